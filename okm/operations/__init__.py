"""Backups and upkeep."""

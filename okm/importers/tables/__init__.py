"""Importers of tables: users, items, events, preferences and variants."""

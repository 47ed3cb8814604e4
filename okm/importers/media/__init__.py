"""Importers of feeds, photos, music and MPEG-7."""

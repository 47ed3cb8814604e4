"""Importers of programme guides: XMLTV and TV-Anytime."""

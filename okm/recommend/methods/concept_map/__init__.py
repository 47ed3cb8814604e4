"""Interests carried across services by a concept map (Kalasapur, Song and Cheng)."""

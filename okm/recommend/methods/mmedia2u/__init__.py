"""Ranking by the context in which a content was made (MMedia2U, CARS 2012)."""

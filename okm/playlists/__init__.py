"""Playlists: the filter of Loeb 1992, which turns the mix that a source offers into the mix that a user wants."""

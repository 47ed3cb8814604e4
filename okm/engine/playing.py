"""Playlists."""

from okm.engine.part import Part


class Playing(Part):
    pass

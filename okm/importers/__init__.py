"""Importers turn a source into a change for the gate. One file holds each kind."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from okm.importers import events, ical, items, preferences, rdf, users, variants
from okm.importers.batch import Batch


class Importer(NamedTuple):
    read: Callable[[Batch, Path], None]
    suffixes: tuple[str, ...]
    """The files that it takes from a folder."""
    finish: Callable[[Batch], None] | None = None
    """What it does once all the files are read."""


_TABLES = (".csv", ".tsv")

IMPORTERS = {
    "items": Importer(items.read, _TABLES),
    "events": Importer(events.read, _TABLES),
    "users": Importer(users.read, _TABLES),
    "preferences": Importer(preferences.read, _TABLES),
    "variants": Importer(variants.read, _TABLES),
    "ical": Importer(ical.read, (".ics", ".ical", ".icalendar"), ical.finish),
    "rdf": Importer(rdf.read, (".ttl", ".owl", ".rdf", ".owx", ".ofn", ".omn", ".nt", ".nq", ".trig", ".jsonld")),
}

"""The kinds of file that can be uploaded, and a guess at a file's kind for when the reader has not chosen one."""

import re
from collections.abc import Mapping
from pathlib import Path

from okm.errors import InputError
from okm.importers.exports.layouts import layouts, telling_columns, unreadable_form
from okm.importers.tables import events, items
from okm.tables.column_names import column_name
from okm.tables.file_trees import TableFile, file_on_disk, files_within, glimpse

KINDS = {
    "items": ("Items", "A table with an id for each, and any of title, service, genre…"),
    "events": ("Events", "Who used what: a table, or an export of Netflix, Spotify, YouTube…"),
    "users": ("Users", "A table of profiles: id, name, birth_year, group…"),
    "preferences": ("Preferences", "A table of user, field, value and weight"),
    "variants": ("Variants", "A table of each item's forms: item, modality, url…"),
    "xmltv": ("XMLTV", "A programme guide"),
    "tva": ("TV-Anytime", "A programme guide"),
    "feed": ("Feed", "A podcast's or a site's RSS or Atom"),
    "mpeg7": ("MPEG-7", "Descriptions of media"),
    "ical": ("Calendar", "One user's iCalendar file"),
    "movielens": ("MovieLens", "One of its zip archives"),
    "rdf": ("RDF", "Individuals, in Turtle or any other syntax"),
}
_BY_SUFFIX = {".ics": "ical", **dict.fromkeys((".ttl", ".nt", ".nq", ".n3", ".trig", ".jsonld", ".owl"), "rdf")}
_BY_XML_ROOT = {"tv": "xmltv", "TVAMain": "tva", "rss": "feed", "feed": "feed", "Mpeg7": "mpeg7", "RDF": "rdf"}
_XML_ROOT = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?(\w+)")
# A table is of the first kind for which it has all of these columns.
_BY_COLUMNS = [
    ("preferences", {"field", "value", "weight"}),
    ("variants", {"modality", "url"}),
    *(("events", {"user", column}) for column in ("item", "service", "title")),
    *(("users", {column}) for column in ("birth_year", "knows")),
    *(("events", {"item", column}) for column in ("time", "action")),
    *(("items", {column}) for column in ("item", "title", "genre")),
    *(("users", {column}) for column in ("user", "group", "timezone")),
]
_KNOWN = frozenset([*events.ALIASES, *items.UNDERSTOOD, *(column for _, columns in _BY_COLUMNS for column in columns)])
_START_BYTES = 8_000


def likely_kind(path: Path, renamed: Mapping[str, str]) -> str:
    """Guess from the file's contents, with its columns `renamed`. Its name decides only what those leave open."""
    try:
        with files_within(path) as files:
            if files is None:
                return (
                    _BY_SUFFIX.get(path.suffix.lower())
                    or _by_contents(file_on_disk(path), renamed)
                    or _by_name(path.name)
                )
            if any(re.search(r"(^|/)(movies\.(csv|dat)|u\.item)$", file.path) for file in files):
                return "movielens"
            return (_by_contents(files[0], renamed) if len(files) == 1 else None) or "events"
    except InputError:
        # The import will say what is wrong with the file.
        return _by_name(path.name)


def _by_contents(file: TableFile, renamed: Mapping[str, str]) -> str | None:
    if unreadable_form(file.path):
        return "events"
    if root := _XML_ROOT.match(file.start(_START_BYTES).decode("utf-8-sig", "replace")):
        return _BY_XML_ROOT.get(root[1])
    seen = glimpse(file, telling_columns() | _KNOWN)
    if any(layout.fits(file.path, seen) for layout in layouts()):
        return "events"
    names = (column_name(renamed.get(header, header), _KNOWN) for header in seen.names)
    columns = {events.ALIASES.get(name, name) for name in names}
    return next((kind for kind, needed in _BY_COLUMNS if needed <= columns), None)


def _by_name(name: str) -> str:
    return next((word for word in re.findall(r"[a-z]+", name.lower()) if word in ("events", "users")), "items")

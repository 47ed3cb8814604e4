"""Holds a guide's programmes and slots in a temporary SQLite database, so that a large guide takes little memory."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from okm.errors import WorkspaceError

# A longer gap between two programmes is taken to be time that the guide does not cover.
LONGEST_GAP = 12 * 3600
_INSTANT = 0.001

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE programmes (item TEXT COLLATE NOCASE, file INTEGER, data BLOB);
CREATE TABLE slots (
  item TEXT COLLATE NOCASE, channel TEXT, start REAL, end REAL, offset INTEGER, length REAL, file INTEGER
);
CREATE TABLE lookups (key TEXT COLLATE NOCASE PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE seen (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE INDEX programmes_by_item ON programmes (item);
CREATE INDEX slots_by_channel ON slots (channel, start);
CREATE INDEX slots_by_item ON slots (item);
"""


@dataclass(slots=True)
class Programme:
    """One description of a programme. A guide may have several, which `Listings.programmes` merges."""

    place: str
    title: str = ""
    episode_title: str = ""
    description: str = ""
    url: str = ""
    season: int | None = None
    episode: int | None = None
    age: int | None = None
    seconds: float | None = None
    """Its length without breaks, if the guide states one."""
    genres: list[str] = field(default_factory=list)
    """The IRIs of genres in the ontology."""
    words: dict[str, list[str]] = field(default_factory=dict)
    """Descriptors as text, by field."""
    terms: dict[str, list[str]] = field(default_factory=dict)
    """Descriptors that are terms of a classification scheme, as IRIs, by field."""
    windows: list[tuple[datetime | None, datetime | None]] = field(default_factory=list)
    """The periods in which it is available on demand."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """References to other parts of the guide, as (relation, key)."""
    partial: bool = False
    """True for the short description inside a schedule entry. A full description takes precedence over it."""

    def add(self, key: str, word: str) -> None:
        if word:
            self.words.setdefault(key, []).append(word)

    def fill_from(self, other: "Programme") -> None:
        """Copy the other's values where this has none. Of two age ratings, keep the higher."""
        if self.age is not None and other.age is not None:
            self.age = max(self.age, other.age)
        self.words, self.terms = other.words | self.words, other.terms | self.terms
        for name in _SIMPLE_FIELDS:
            if getattr(self, name) in (None, "", []):
                setattr(self, name, getattr(other, name))


_SIMPLE_FIELDS = [each.name for each in fields(Programme) if each.name not in ("words", "terms", "windows", "partial")]


class Slot(NamedTuple):
    """One broadcast of a programme."""

    channel: str
    start: float
    end: float
    offset: int
    """Seconds ahead of UTC, as the guide wrote it."""


class Listings:
    """All that the files of one import list. Times are epoch seconds.

    If two files cover the same span of a channel, the later file replaces the earlier one there.
    """

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self.close = weakref.finalize(self, self._database.close)
        self._database.executescript(_TABLES)
        self._file = 0
        self._declared_spans: dict[str, set[tuple[float, float]]] = {}
        self.channels: dict[str, tuple[str, list[str]]] = {}
        """Each channel's id and display names, by its case-folded id."""
        self.spans: dict[str, list[tuple[float, float]]] = {}
        """For each channel, the spans of time that the files cover."""
        self.count = 0

    def add_channel(self, id: str, names: Sequence[str] = ()) -> str:
        """Return the channel's key."""
        key = id.casefold()
        if names or key not in self.channels:
            self.channels[key] = id, list(dict.fromkeys(names))
        return key

    def add_programme(self, item: str, programme: Programme) -> None:
        self.count += 1
        self._run("INSERT INTO programmes VALUES (?, ?, ?)", item, self._file, pickle.dumps(programme))

    def add_slot(
        self, item: str, channel: str, start: datetime, end: datetime | None, length: float | None = None
    ) -> None:
        offset = start.utcoffset()
        times = start.timestamp(), end and end.timestamp(), int(offset.total_seconds()) if offset else 0, length
        self._run("INSERT INTO slots VALUES (?, ?, ?, ?, ?, ?, ?)", item, self.add_channel(channel), *times, self._file)

    def declare_span(self, channel: str, start: datetime, end: datetime) -> None:
        """Record that the current file lists every broadcast of the channel in this span."""
        self._declared_spans.setdefault(self.add_channel(channel), set()).add((start.timestamp(), end.timestamp()))

    def end_file(self) -> None:
        """Remove or shorten the slots of earlier files that the file just read covers."""
        file = self._file
        for channel in self.channels:
            spans = [*self._covered(channel), *self._declared_spans.pop(channel, ())]
            for first, last in spans if channel in self.spans else ():
                earlier = "channel = ?1 AND file < ?2"
                self._run(
                    f"DELETE FROM slots WHERE {earlier} AND start >= ?3 AND start < ?4", channel, file, first, last
                )
                self._run(
                    f"UPDATE slots SET end = ?3 WHERE {earlier} AND start < ?3 AND end > ?3", channel, file, first
                )
            if spans:
                self.spans.setdefault(channel, []).extend(spans)
        self._file += 1

    def covers(self, channel: str, time: float) -> bool:
        return any(first <= time < last for first, last in self.spans.get(channel, ()))

    def end_at_next(self) -> None:
        """End each slot that has no end where the next one on its channel starts."""
        self._run(
            "UPDATE slots SET end = (SELECT min(start) FROM slots AS next WHERE next.channel = slots.channel "
            "AND next.start > slots.start AND next.start <= slots.start + ?) WHERE end IS NULL",
            LONGEST_GAP,
        )

    def slots_without_end(self, channel: str) -> list[tuple[int, float, float | None]]:
        """The row number, the start and the stated length of each slot that still has no end."""
        return self._run("SELECT rowid, start, length FROM slots WHERE channel = ? AND end IS NULL", channel).fetchall()

    def set_end(self, number: int, time: float) -> None:
        self._run("UPDATE slots SET end = ? WHERE rowid = ?", time, number)

    def on_channel(self, channel: str) -> Iterator[tuple[str, float]]:
        return self._run("SELECT item, start FROM slots WHERE channel = ?", channel)

    def slots(self, item: str) -> list[Slot]:
        """An item's slots. One that is listed twice is returned once."""
        query = "SELECT channel, start, max(end), offset FROM slots WHERE item = ? GROUP BY channel, start"
        return list(map(Slot._make, self._run(query, item)))

    def programmes(self) -> Iterator[tuple[str, Programme, int]]:
        """Yield each item's id, its merged description, and the number of descriptions that were merged."""
        rows = self._run("SELECT item, file, data FROM programmes ORDER BY item, rowid")
        for _, group in groupby(rows, lambda row: row[0].encode().lower()):
            said = [(item, file, pickle.loads(data)) for item, file, data in group]
            (item, _, programme), *rest = sorted(said, key=lambda row: (row[2].partial, -row[1]))
            for *_, other in rest:
                programme.fill_from(other)
                programme.windows += other.windows
            yield item, programme, len(said)

    def put(self, key: str, value: object) -> None:
        """Store something that other parts of the guide refer to by key, such as a series or a person's name."""
        self._run("INSERT OR REPLACE INTO lookups VALUES (?, ?)", key, pickle.dumps(value))

    def get(self, key: str) -> Any:
        row = self._run("SELECT data FROM lookups WHERE key = ?", key).fetchone()
        return row and pickle.loads(row[0])

    def first_seen(self, key: str) -> bool:
        """True the first time that it is called with a key."""
        return self._run("INSERT OR IGNORE INTO seen VALUES (?)", key).rowcount == 1

    def _covered(self, channel: str) -> list[tuple[float, float]]:
        """The spans that the current file's slots cover on a channel."""
        spans: list[tuple[float, float]] = []
        query = "SELECT start, end FROM slots WHERE channel = ? AND file = ? ORDER BY start"
        for start, end in self._run(query, channel, self._file):
            last = max(end or start, start + _INSTANT)
            if spans and start - spans[-1][1] <= LONGEST_GAP:
                spans[-1] = spans[-1][0], max(spans[-1][1], last)
            else:
                spans.append((start, last))
        return spans

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise WorkspaceError(
                f"the guide cannot be held in a temporary file ({error}); make room in TMPDIR"
            ) from None

"""A guide's programmes and slots, gathered in a temporary database so that memory does not grow with them."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from itertools import groupby
from typing import Any, NamedTuple

from okm.errors import WorkspaceError

# Across a longer gap between two programmes, a guide says nothing of the channel.
LONGEST_GAP = 12 * 3600
_INSTANT = 0.001

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE programmes (item TEXT COLLATE NOCASE, file INTEGER, data BLOB);
CREATE TABLE slots (
  item TEXT COLLATE NOCASE, channel TEXT, start REAL, end REAL, offset INTEGER, length REAL, file INTEGER
);
CREATE TABLE notes (key TEXT COLLATE NOCASE PRIMARY KEY, data BLOB) WITHOUT ROWID;
CREATE TABLE seen (key TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE INDEX programmes_by_item ON programmes (item);
CREATE INDEX slots_by_channel ON slots (channel, start);
CREATE INDEX slots_by_item ON slots (item);
"""


@dataclass(slots=True)
class Programme:
    """What one place in a guide says of a programme."""

    place: str
    title: str = ""
    episode_title: str = ""
    description: str = ""
    url: str = ""
    season: int | None = None
    episode: int | None = None
    age: int | None = None
    genres: list[str] = field(default_factory=list)
    """The IRIs of genres in the ontology."""
    words: dict[str, list[str]] = field(default_factory=dict)
    """Descriptors as text, by field."""
    terms: dict[str, list[str]] = field(default_factory=dict)
    """Descriptors that are terms of a classification scheme, as IRIs, by field."""
    windows: list[tuple[datetime | None, datetime | None]] = field(default_factory=list)
    """When it is on demand."""
    links: list[tuple[str, str]] = field(default_factory=list)
    """What it refers to elsewhere in the guide: how, and by which key."""
    partial: bool = False
    """It is said in passing, and gives way to a description."""

    def add(self, key: str, word: str) -> None:
        if word:
            self.words.setdefault(key, []).append(word)

    def fill_from(self, other: "Programme") -> None:
        """Take what this lacks, and the higher age."""
        if self.age is not None and other.age is not None:
            self.age = max(self.age, other.age)
        self.words, self.terms = other.words | self.words, other.terms | self.terms
        for name in _FILLED:
            if getattr(self, name) in (None, "", []):
                setattr(self, name, getattr(other, name))


_FILLED = [each.name for each in fields(Programme) if each.name not in ("words", "terms", "windows", "partial")]


class Slot(NamedTuple):
    channel: str
    start: float
    end: float
    offset: int
    """Seconds ahead of UTC, as the guide wrote it."""


class Listings:
    """Times are epoch seconds. Of two files that cover the same span of a channel, the later holds."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self.close = weakref.finalize(self, self._database.close)
        self._database.executescript(_TABLES)
        self._file = 0
        self._declared: dict[str, set[tuple[float, float]]] = {}
        self.channels: dict[str, tuple[str, list[str]]] = {}
        """By the id without case: the id and the names."""
        self.spans: dict[str, list[tuple[float, float]]] = {}
        """What the files cover of each channel."""
        self.count = 0

    def name_channel(self, id: str, names: Sequence[str] = ()) -> str:
        key = id.casefold()
        if names or key not in self.channels:
            self.channels[key] = id, list(dict.fromkeys(names))
        return key

    def describe(self, item: str, programme: Programme) -> None:
        self.count += 1
        self._run("INSERT INTO programmes VALUES (?, ?, ?)", item, self._file, pickle.dumps(programme))

    def air(self, item: str, channel: str, start: datetime, end: datetime | None, length: float | None = None) -> None:
        offset = start.utcoffset()
        times = start.timestamp(), end and end.timestamp(), int(offset.total_seconds()) if offset else 0, length
        self._run(
            "INSERT INTO slots VALUES (?, ?, ?, ?, ?, ?, ?)", item, self.name_channel(channel), *times, self._file
        )

    def cover(self, channel: str, start: datetime, end: datetime) -> None:
        """The file says that it lists all that the channel has in this span."""
        self._declared.setdefault(self.name_channel(channel), set()).add((start.timestamp(), end.timestamp()))

    def end_file(self) -> None:
        file = self._file
        for channel in self.channels:
            spans = [*self._covered(channel), *self._declared.pop(channel, ())]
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
        """A slot with no end lasts until the next one on its channel."""
        self._run(
            "UPDATE slots SET end = (SELECT min(start) FROM slots AS next WHERE next.channel = slots.channel "
            "AND next.start > slots.start AND next.start <= slots.start + ?) WHERE end IS NULL",
            LONGEST_GAP,
        )

    def unended(self, channel: str) -> list[tuple[int, float, float | None]]:
        """The number, the start and the stated length of each slot that still has no end."""
        return self._run("SELECT rowid, start, length FROM slots WHERE channel = ? AND end IS NULL", channel).fetchall()

    def end(self, number: int, time: float) -> None:
        self._run("UPDATE slots SET end = ? WHERE rowid = ?", time, number)

    def on_channel(self, channel: str) -> Iterator[tuple[str, float]]:
        return self._run("SELECT item, start FROM slots WHERE channel = ?", channel)

    def slots(self, item: str) -> list[Slot]:
        """One that is listed twice counts once."""
        query = "SELECT channel, start, max(end), offset FROM slots WHERE item = ? GROUP BY channel, start"
        return list(map(Slot._make, self._run(query, item)))

    def programmes(self) -> Iterator[tuple[str, Programme, int]]:
        """Each item, with all that is said of it put together, and the number of places that say it."""
        rows = self._run("SELECT item, file, data FROM programmes ORDER BY item, rowid")
        for _, group in groupby(rows, lambda row: row[0].encode().lower()):
            said = [(item, file, pickle.loads(data)) for item, file, data in group]
            (item, _, programme), *rest = sorted(said, key=lambda row: (row[2].partial, -row[1]))
            for *_, other in rest:
                programme.fill_from(other)
                programme.windows += other.windows
            yield item, programme, len(said)

    def note(self, key: str, value: object) -> None:
        self._run("INSERT OR REPLACE INTO notes VALUES (?, ?)", key, pickle.dumps(value))

    def noted(self, key: str) -> Any:
        row = self._run("SELECT data FROM notes WHERE key = ?", key).fetchone()
        return row and pickle.loads(row[0])

    def is_first(self, key: str) -> bool:
        """True the first time that it is asked about a key."""
        return self._run("INSERT OR IGNORE INTO seen VALUES (?)", key).rowcount == 1

    def _covered(self, channel: str) -> list[tuple[float, float]]:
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

"""A query whose rows are held in memory, and run again only for the keys that a commit touched."""

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property

import polars as pl

from okm.errors import QueryError
from okm.knowledge.arrays import FEW_ROWS
from okm.knowledge.log import KINDS, Touched
from okm.knowledge.reader import Reader
from okm.knowledge.view_rows import ViewRows
from okm.rdf.terms import Term, text_of
from okm.sparql import bind, with_prefixes

# Up to this size, splitting the text is quicker than starting polars' reader.
_FEW_BYTES = 10_000
_KEYS_A_QUERY = 10_000
PATH_VIEW = "paths-"
"""The view "paths-NAME" is the query in queries/paths/NAME.rq."""
# Appended rows wait in lists until there are this many, because making a frame costs more than recording an event.
_MOST_WAITING_ROWS = 1_000
_LARGE_PART = 10_000

Columns = dict[str, list[str | None]]


class RowChange:
    """The rows that some keys of a view had before a commit (`old`), and those that they have now (`new`)."""

    def __init__(self, old: pl.DataFrame, new: pl.DataFrame | Columns) -> None:
        self.old = old
        self.new_columns = new
        """The same as `new`, and quicker for a handler that only reads whole columns."""
        self.size = len(old) + (len(new) if isinstance(new, pl.DataFrame) else _length(new))

    @cached_property
    def new(self) -> pl.DataFrame:
        return self.new_columns if isinstance(self.new_columns, pl.DataFrame) else _frame(self.new_columns)

    @property
    def only_adds(self) -> bool:
        return self.old.is_empty()


class View:
    """Every column is text, and null where the query left it unbound.

    The query declares its key in a comment, `# key: ?user`, and has a VALUES block for it. One with no key runs
    again when a commit touches a term: anything but a user, an item, a situation or an event. If it is a path,
    it also runs again when a commit touches an item.

    A view with the comment `# on demand` holds only the keys that `require` has been given. Its query must return
    a row for every key.
    """

    def __init__(self, name: str, query: str, reader: Reader, rows: ViewRows | None = None) -> None:
        self.name, self.query, self._reader = name, query, reader
        self.key = key_of(name, query)
        self._on_demand = "# on demand" in query.splitlines()
        self._rows = rows or ViewRows(self.key, self.fetch([]).clear() if self._on_demand else self.fetch())
        self._no_rows = self._rows.settled.clear()
        self._waiting: Columns = {}
        self._waiting_parts: list[pl.DataFrame] = []
        """The parts of a long import. They are merged only when the rows are read, as each merge copies all rows."""
        self.unsaved = 0 if rows else len(self.frame)
        """How many rows have come since it was saved. A new process would have to fetch them."""

    @property
    def rows(self) -> ViewRows:
        self._take_in_waiting()
        return self._rows

    @property
    def frame(self) -> pl.DataFrame:
        return self.rows.frame

    def require(self, keys: Collection[str]) -> None:
        """Fetch the rows of those keys that a view on demand does not hold yet."""
        if self._on_demand and (missing := set(keys) - self._held(keys)):
            new = self._fetch_in_parts(missing)
            self.rows.replace(missing, new)
            self.unsaved += len(new)

    def fetch(self, keys: Collection[Term] | None = None) -> pl.DataFrame:
        if keys is None and self._on_demand:
            return self._fetch_in_parts(set(self.frame[self.key or ""]))
        try:
            query = with_prefixes(self.query) if self.name.startswith(PATH_VIEW) else self.query
            rows = self._reader.store.table(bind(query, {self.key: keys} if self.key else {}))
        except QueryError as error:
            raise QueryError(f"queries/{query_name(self.name)}.rq: {error}") from error
        if len(rows) > _FEW_BYTES or b'"' in rows:
            return pl.read_csv(rows, infer_schema=False)
        names, *lines = (line.split(",") for line in rows.decode().split("\r\n")[:-1])
        return _frame({name: [line[at] or None for line in lines] for at, name in enumerate(names)})

    def follow(self, touched: Touched) -> RowChange | None:
        """Run the query again for the keys that were touched. Returns None if their rows are the same as before."""
        kind = self.key or "term"
        reads_items = self.key is None and self.name.startswith(PATH_VIEW)
        if kind not in touched and not (reads_items and "item" in touched):
            return None
        keys = None if self.key is None or kind in touched.whole else touched.keys[kind]
        if keys and self._on_demand and not (keys := {*self._held([*map(text_of, keys)])}):
            return None
        new = self.fetch(keys)
        old = self.frame if keys is None else self.rows.replace(map(text_of, keys), new)
        self.unsaved += len(new)
        if _same(old, new):
            return None
        if keys is None:
            self._rows = ViewRows(self.key, new)
        return RowChange(old, new)

    def _held(self, keys: Collection[str]) -> set[str]:
        return set(self.rows.of(keys)[self.key or ""].unique())

    def _fetch_in_parts(self, keys: Collection[str]) -> pl.DataFrame:
        ordered = sorted(keys)
        parts = [self.fetch(ordered[at : at + _KEYS_A_QUERY]) for at in range(0, len(ordered), _KEYS_A_QUERY)]
        return pl.concat(parts) if parts else self.frame

    def append(self, new: Columns) -> RowChange:
        """Add the rows of keys that had none, without running the query."""
        if _length(new) >= _LARGE_PART:
            self._waiting_parts.append(_compact_frame(new))
        else:
            for name, cells in new.items():
                self._waiting.setdefault(name, []).extend(cells)
        self.unsaved += _length(new)
        if _length(self._waiting) >= _MOST_WAITING_ROWS:
            self._take_in_waiting()
        return RowChange(self._no_rows, new)

    def _take_in_waiting(self) -> None:
        if self._waiting_parts:
            # In the order of their keys, so that they need no sorting.
            frame = pl.concat(sorted(self._waiting_parts, key=lambda part: part[self.key or ""][0]), rechunk=False)
            self._waiting_parts = []
            self._rows.replace(frame[self.key or ""].unique(), frame)
        if self._waiting:
            frame, self._waiting = _frame(self._waiting), {}
            self._rows.replace(frame[self.key or ""].unique(), frame)


def _frame(columns: Columns) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, cells, pl.String) for name, cells in columns.items()])


def _compact_frame(columns: Columns) -> pl.DataFrame:
    """A frame that holds each text of a column once. Its cells are views of those texts."""
    compact = []
    for name, cells in columns.items():
        positions = {text: position for position, text in enumerate(dict.fromkeys(cells))}
        texts = pl.Series(name, list(positions), pl.String)
        compact.append(texts.gather([positions[cell] for cell in cells]) if texts.count() else texts.clear(len(cells)))
    return pl.DataFrame(compact)


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values()), ()))


def query_name(view: str) -> str:
    return f"paths/{view.removeprefix(PATH_VIEW)}" if view.startswith(PATH_VIEW) else f"views/{view}"


def key_of(name: str, query: str) -> str | None:
    declared = re.search(r"^# key: \?(\w+)", query, re.MULTILINE)
    if declared and declared[1] not in KINDS:
        raise QueryError(f"queries/{query_name(name)}.rq: its key must be one of ?{', ?'.join(KINDS)}")
    return declared[1] if declared else None


def _same(old: pl.DataFrame, new: pl.DataFrame) -> bool:
    if len(old) != len(new):
        return False
    if len(old) <= FEW_ROWS:
        return Counter(old.rows()) == Counter(new.rows())
    return old.equals(new) or old.sort(old.columns).equals(new.sort(new.columns))

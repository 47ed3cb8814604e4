"""Finds the columns of an events table that plainly hold a time or a rating, whatever they are called."""

import re
from collections.abc import Collection
from itertools import islice

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables.identifiers import words_of
from okm.importers.tables.placeholder_cells import ZERO_TIME
from okm.tables import Table
from okm.tables.numerals import readings
from okm.times import AmbiguousDateError, parse_time

# The patterns are searched for in a name's words, joined by `_`.
_OF_USE = re.compile(r"(?:^|_)(?:watch|play|view|listen|scrobble|stream|read|seen|finish|complet|consum|start)")
_OF_BOOKKEEPING = re.compile(r"(?:^|_)(?:rated|added|created|inserted|logged|updated|modified|synced|imported)|^date$")
_OF_SOMETHING_ELSE = re.compile(
    r"releas|publi|premier|(?:^|_)air|birth|(?:^|_)dob|expir|upload|sign_?up|regist|join|availab|export|valid|due"
)
_OF_A_TIME = re.compile(r"time|date|epoch|unix|(?:^|_)(?:u?ts|utc|at|on|when)(?:_|$)")
_OWN_RATING = re.compile(
    r"(?:your|my|user|own|personal|member)_?(?:star_?)?(?:rating|score|stars|vote|grade)|you_rated"
    r"|(?:star_?rating|rating_?(?:value|stars|given)|ratings|bewertung|평점)"
)
_SOME_RATING = re.compile(r"(?:^|_)(?:rating|score|stars)(?:\d+)?(?:_|$)")
_CELLS_LOOKED_AT, _LEAST_SHARE = 50, 0.9


def with_time_and_rating(
    batch: ImportBatch, table: Table, understood: Collection[str], asked: Collection[str]
) -> Table:
    """Name the likeliest columns `time` and `rating`. Of two dates, the one of watching counts."""
    free = [column for column in table.columns if _is_free(batch, column, understood, asked)]
    names = {column: words_of(table.headers[column]) for column in table.columns}
    times = [column for column in free if not _OF_SOMETHING_ELSE.search(names[column]) and holds_times(table, column)]
    if times and "time" not in asked:
        best = min(times, key=lambda column: (_rank(names[column]), not _has_zone(table, column)))
        if "time" not in table.columns:
            table = _taken(batch, table, best, "time")
        elif _rank(names[best]) == 0 and _OF_BOOKKEEPING.search(names["time"]):
            table = _taken(batch, table.renamed({"time": table.headers["time"]}), best, "time")
    ratings = [column for column in free if _OWN_RATING.fullmatch(names[column]) and _holds_numbers(table, column)]
    if ratings and "rating" not in table.columns:
        table = _taken(batch, table, ratings[0], "rating")
    return table


def is_no_context(table: Table, column: str) -> bool:
    """Whether a column holds times or ratings. If so, the table gets a note."""
    header = table.headers[column]
    if holds_times(table, column):
        role = "time"
    elif _SOME_RATING.search(words_of(header)) and _holds_numbers(table, column):
        role = "rating"
    else:
        return False
    remedy = f"if it is the event's {role}, give --map '{header}={role}'"
    table.note(f"{header!r} looks like a {role}, so it is kept but is no context; {remedy}")
    return True


def holds_times(table: Table, column: str) -> bool:
    texts = [text for text in _first_texts(table, column) if not ZERO_TIME.fullmatch(text)]
    name = words_of(table.headers[column])
    # Ten digits may be an id as well.
    if not _OF_A_TIME.search(name) and not name.endswith("ed") and any(map(readings, texts)):
        return False
    return bool(texts) and sum(map(_is_time, texts)) >= _LEAST_SHARE * len(texts)


def _is_free(batch: ImportBatch, column: str, understood: Collection[str], asked: Collection[str]) -> bool:
    field = batch.find_field("context", column)
    is_declared = field and batch.knowledge.ontology.about(field.property)
    return not (column in understood or column in asked or column.startswith(("item.", "user.")) or is_declared)


def _taken(batch: ImportBatch, table: Table, column: str, role: str) -> Table:
    header = table.headers[column]
    batch.report.roles[header] = role
    table.note(f"{header!r} was read as the {role}; if it is not, give --map '{header}=-'")
    return table.renamed({column: role})


def _rank(name: str) -> int:
    return 2 if _OF_BOOKKEEPING.search(name) else 0 if _OF_USE.search(name) else 1


def _first_texts(table: Table, column: str) -> list[str]:
    texts = (str(cell).strip() for cell in table.cells(column) if cell)
    return list(islice((text for text in texts if not table.is_unknown(text)), _CELLS_LOOKED_AT))


def _holds_numbers(table: Table, column: str) -> bool:
    texts = _first_texts(table, column)
    return bool(texts) and all(map(readings, texts))


def _is_time(text: str) -> bool:
    try:
        parse_time(text)
    except InputError as error:
        return isinstance(error, AmbiguousDateError)
    return True


def _has_zone(table: Table, column: str) -> bool:
    try:
        return getattr(parse_time(_first_texts(table, column)[0]).value, "tzinfo", None) is not None
    except InputError:
        return False

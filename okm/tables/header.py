"""Which line of a table is its header, and what separates its cells."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from okm.tables.column_names import column_name
from okm.tables.delimited_rows import QuoteError, split_rows
from okm.tables.table_limits import MAX_COLUMNS

DELIMITERS = ",;\t|"
SEARCHED_LINES = 100
_LONGEST_HEADER = 200

_FILLED_LINE = re.compile(r"^.*\S.*$", re.MULTILINE)
_DECLARED_DELIMITER = re.compile(r'\s*"?sep=([^\w"\n])"?[,;\t ]*\n', re.IGNORECASE)


class Header(NamedTuple):
    delimiter: str
    offset: int
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def find_header(text: str, known: frozenset[str], usual_delimiter: str) -> Header | None:
    if declared := _DECLARED_DELIMITER.match(text):
        delimiters, start = declared[1], declared.end()
    else:
        delimiters, start = usual_delimiter + DELIMITERS.replace(usual_delimiter, ""), 0
    return likeliest(list(_candidates(text, start, delimiters)), known)


def likeliest(candidates: list[Header], known: frozenset[str]) -> Header | None:
    """The early line that has the most known names, or else the first that is as wide as the table."""
    if not candidates:
        return None

    def names(candidate: Header) -> set[str]:
        filled = islice(filter(None, candidate.cells), MAX_COLUMNS)
        return {column_name(cell[:_LONGEST_HEADER], known) for cell in filled}

    def evidence(candidate: Header) -> tuple[int, bool, bool, int, int]:
        is_comment = candidate.cells[0].startswith("#") and candidate.cells[0] != "#"
        recognised = len(known & names(candidate))
        return recognised, not is_comment, candidate.filled > 1, -candidate.line, candidate.filled

    def heads_a_table(candidate: Header) -> bool:
        """In files that were joined, the first header must win over a better one below, or its rows are lost."""
        if candidate.delimiter != best.delimiter or candidate.line + 1 >= best.line or candidate.filled < 2:
            return False
        first = candidate.cells[0]
        if first.startswith("#") or column_name(first, known) not in known:
            return False
        return len(known & names(candidate)) > 1 or first == best.cells[0]

    best = max(candidates, key=evidence)
    if not known & names(best):
        return _first_of_usual_width(candidates)
    return next(filter(heads_a_table, candidates), best)


def given_header(text: str, names: Sequence[str]) -> Header:
    """A header for a text that has none, on line 0. Its delimiter is the one that gives most rows its width."""
    rows = _candidates(text, 0, "\t" + DELIMITERS.replace("\t", ""))
    fits = Counter(row.delimiter for row in rows if len(row.cells) == len(names))
    return Header(max(fits, key=fits.__getitem__, default=","), 0, 0, list(names))


def _candidates(text: str, start: int, delimiters: str) -> Iterator[Header]:
    line, counted = 1, 0
    for found in islice(_FILLED_LINE.finditer(text, start), SEARCHED_LINES):
        line, counted = line + text.count("\n", counted, found.start()), found.start()
        if not found[0].strip(DELIMITERS + '" '):
            continue
        for delimiter in delimiters:
            try:
                _, _, cells = next(split_rows(text, delimiter, found.start(), line))
            except QuoteError:
                # Still a candidate, so that a header with a stray quote is refused and not passed over.
                cells = found[0].replace('"', "").split(delimiter)
            yield Header(delimiter, found.start(), line, cells)


def _first_of_usual_width(candidates: list[Header]) -> Header:
    plain = [other for other in candidates if not other.cells[0].startswith("# ")] or candidates
    shapes = Counter((other.delimiter, len(other.cells)) for other in plain if other.filled > 1)
    if not shapes or 2 * max(shapes.values()) < len({other.line for other in plain}):
        return plain[0]
    (delimiter, width), _ = shapes.most_common(1)[0]
    delimited = [other for other in plain if other.delimiter == delimiter and other.filled > 1]
    return next(other for other in delimited if other.filled > width // 2 or len(other.cells) == width)

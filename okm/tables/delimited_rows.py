"""Delimited text, cut into rows of cells.

The csv module will not do: it does not tell which cells were quoted, so padding cannot be told from
content, and it either refuses `"Heroes" (live)` or drops its quotes.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import islice

# The line that a row starts on, the number of lines that it spans, and its cells.
DelimitedRow = tuple[int, int, list[str]]
# More than a spreadsheet has columns. The rest of a wider line stays one cell, for which the row is refused.
_WIDEST = 20_000


class QuoteError(Exception):
    """A cell opens with a quote that does not close where a cell ends."""

    def __init__(self, line: int) -> None:
        self.line = line


def split_rows(text: str, delimiter: str, start: int = 0, line: int = 1) -> Iterator[DelimitedRow]:
    """The rows of a text that ends in a newline, from the offset `start`, which is on `line`."""
    while start < len(text):
        end = text.index("\n", start)
        written = text[start:end]
        if '"' not in written:
            yield line, 1, list(map(str.strip, written.split(delimiter, _WIDEST)))
            line += 1
        else:
            cells, end = _quoted_row(text, delimiter, start, line)
            span = text.count("\n", start, end) + 1
            yield line, span, cells
            line += span
        start = end + 1


@cache
def _cell_pattern(delimiter: str) -> re.Pattern[str]:
    mark = re.escape(delimiter)
    padding = rf"[^\S\n{mark}]*+"
    # ="007" is how exporters keep a spreadsheet from dropping the zeros.
    return re.compile(rf'(?:{padding}=?"((?>[^"]++|"")*+)"{padding}|([^\n{mark}]*+))(?:{mark}|(\n))')


def _quoted_row(text: str, delimiter: str, start: int, line: int) -> tuple[list[str], int]:
    cells = []
    for found in islice(_cell_pattern(delimiter).finditer(text, start), _WIDEST):
        quoted, bare, newline = found.groups()
        if quoted is not None:
            cells.append(quoted.replace('""', '"'))
        else:
            bare = bare.strip()
            if bare.startswith('"') and not _quotes_are_text(bare, delimiter):
                raise QuoteError(line + text.count("\n", start, found.start()))
            cells.append(bare)
        if newline:
            return cells, found.end() - 1
    end = text.index("\n", found.end())
    return [*cells, text[found.end() : end]], end


def _quotes_are_text(cell: str, delimiter: str) -> bool:
    """Whether a cell is like `"Heroes" (live)`, and not a quoted cell gone wrong."""
    paired = cell.count('"') % 2 == 0 and '\\"' not in cell
    # Tab-separated files are often written with no quoting at all.
    return paired and (delimiter == "\t" or not cell.endswith('"'))

"""CSV and TSV files, read into a grid."""

import re
from collections.abc import Iterator, Sequence

from okm.errors import InputError
from okm.tables.cells import FORBIDDEN_CHARACTER, Cell, Grid, shown
from okm.tables.header import Header, find_header
from okm.tables.names import column_name
from okm.tables.numerals import is_sum, readings
from okm.tables.rows import QuoteError, Row, split_rows

_JSON_OR_MARKUP = re.compile(r'\s*(?:(?P<json>(?:\[\s*)*\{\s*["}]|\[\s*[\[\]])|<(?:\?xml|!doctype|html))', re.I)
_QUOTING = 'put a cell in quotes if it holds {delimiter!r}, and double any quote inside it ("12"" single")'
_TOTAL = re.compile(r"(?:(?:grand |sub)?totals?|sum|summe|gesamt|합계) ?:?", re.I)
# Fewer delimiters than this fall evenly on the lines of a real description by chance.
_DELIMITERS_BEYOND_CHANCE = 8


def read_delimited(name: str, content: bytes, known: frozenset[str]) -> Grid:
    text, notes = _decoded(name, content)
    header = find_header(text, known, "\t" if name.lower().endswith((".tsv", ".tab")) else ",")
    if header is None:
        raise InputError(f"{name}: the file is empty; it needs a header row that names its columns")
    if text[: header.offset].strip():
        notes.append(f"{name}:{header.line}: this is the header; the lines above it were passed over")
    body = _Body(name, header, known)
    try:
        rows = split_rows(text, header.delimiter, header.offset, header.line)
        next(rows)
        body.read(rows)
        body.drop_total()
    except QuoteError as error:
        raise body.unclosed_quote(error.line) from None
    headers, cells = body.columns()
    return Grid(headers, cells, body.lines, (*notes, *body.notes()), dot_may_group=header.delimiter == ";")


def _decoded(name: str, content: bytes) -> tuple[str, list[str]]:
    # Imported here because it is slow to load, and most commands read no file.
    from bs4.dammit import UnicodeDammit

    decoding = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"])
    text = decoding.unicode_markup or ""
    # Joined files keep their byte-order marks, and DOS tools end a file with Ctrl-Z.
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a") + "\n"
    text = text.replace("\n\ufeff", "\n")[1:]
    if found := _JSON_OR_MARKUP.match(text):
        kind = "JSON" if found["json"] else "XML or HTML"
        raise InputError(f"{name}: this is {kind}, not a table of delimited text; save it as CSV")
    if found := FORBIDDEN_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        if found[0] == "\0":
            cause = "a NUL character: the file is binary, damaged, or UTF-16 with no byte-order mark"
            raise InputError(f"{name}:{line}: {cause}; save it as CSV in UTF-8")
        raise InputError(f"{name}:{line}: control character U+{ord(found[0]):04X} cannot be stored; remove it")
    if decoding.contains_replacement_characters:
        line = text.count("\n", 0, text.find("\ufffd")) + 1
        raise InputError(f"{name}:{line}: the text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    if (decoding.original_encoding or "utf").startswith("utf"):
        return text, []
    read_as = f"{name}: not UTF-8, so read as {decoding.original_encoding}"
    return text, [f"{read_as}; if its letters come out wrong, save it as UTF-8"]


class _Body:
    """The rows under a header, each made as wide as the header."""

    def __init__(self, name: str, header: Header, known: frozenset[str]) -> None:
        self.lines: list[int] = []
        self._name = name
        self._header = header
        self._known = known
        self._names = [column_name(cell, known) for cell in header.cells]
        self._width = len(self._names)
        # One flat list: a million small ones would keep the garbage collector busy.
        self._cells: list[str] = []
        self._overlong_lines: list[int] = []
        self._skipped_lines: list[int] = []
        self._short_lines: list[int] = []

    def read(self, rows: Iterator[Row]) -> None:
        header_starts = {
            spelling
            for written in (*self._header.cells, *self._names)
            for spelling in (written, written.title(), written.upper())
        }
        for line, span, cells in rows:
            if not any(cells):
                continue
            if cells[0] in header_starts and self._repeats_header(line, cells):
                self._skipped_lines.append(line)
                continue
            if span > 1 and self._swallows_rows(cells):
                raise self.unclosed_quote(line)
            if len(cells) != self._width:
                if cells[0].startswith("# ") or cells in (["#"], ["```"]):
                    self._skipped_lines.append(line)
                    continue
                cells = self._fitted(line, cells)
            self._cells += cells
            self.lines.append(line)
        # An exporter ends every row with a delimiter. A few such rows are cells pushed along by a stray one.
        if self._overlong_lines and 2 * len(self._overlong_lines) <= len(self.lines):
            raise self._too_many_cells(self._overlong_lines[0])

    def drop_total(self) -> None:
        """Pass over a last row that sums the others, and refuse one that only looks as if it did."""
        label, *figures = self._cells[-self._width :] or [""]
        if len(self.lines) < 2 or not _TOTAL.fullmatch(label):
            return
        if not any(figures) or not all(readings(figure) for figure in figures if figure):
            return
        above = [self._cells[position : -self._width : self._width] for position in range(1, self._width)]
        columns = list(zip(figures, above, strict=True))
        lacks_usual_cell = any(not figure and all(cells) for figure, cells in columns)
        if (lacks_usual_cell or len(self.lines) > 2) and any(is_sum(*column) for column in columns):
            self._skipped_lines.append(self.lines.pop())
            del self._cells[-self._width :]
        elif lacks_usual_cell:
            cause = f"the last row, {shown(label)}, looks like a total"
            raise self._refuse(self.lines[-1], f"{cause}; delete it, or move it up if it is a real row")

    def columns(self) -> tuple[dict[str, str], dict[str, Sequence[Cell]]]:
        headers: dict[str, str] = {}
        columns: dict[str, Sequence[Cell]] = {}
        for position, (column, header) in enumerate(zip(self._names, self._header.cells, strict=True)):
            cells = self._cells[position :: self._width]
            if not any(cells) and (not column or column in columns):
                continue
            if not column:
                cell = next(filter(None, cells))
                cause = f"column {position + 1} holds {shown(cell)} but has no name"
                raise self._refuse(
                    self.lines[cells.index(cell)],
                    f"{cause}; name it on line {self._header.line}, or delete it",
                )
            if any(columns.get(column, ())):
                cause = f"two columns are named {column!r}"
                raise self._refuse(self._header.line, f"{cause}; rename one, or join their values with |")
            headers[column], columns[column] = " ".join(header.split()), cells
        return headers, columns

    def notes(self) -> Iterator[str]:
        for lines, note in (
            (self._skipped_lines, "a comment, a repeated header or a total was passed over"),
            (self._short_lines, "the row has fewer cells than the header, so its last columns are empty"),
        ):
            if lines:
                more = f" (and {len(lines) - 1:,} more)" if len(lines) > 1 else ""
                yield f"{self._name}:{lines[0]}: {note}{more}"

    def unclosed_quote(self, line: int) -> InputError:
        remedy = _QUOTING.format(delimiter=self._header.delimiter)
        return self._refuse(line, f"a quote opens a cell and is not closed at its end; {remedy}")

    def _repeats_header(self, line: int, cells: list[str]) -> bool:
        if self._header.filled == 1:
            return cells == self._header.cells
        names = [column_name(cell, self._known) for cell in cells if cell]
        expected = [name for name in self._names if name]
        if names == expected:
            return True
        others = set(names).difference(expected)
        # A user may be called "user", but that row will have a time or a number in it.
        if len(set(names) & set(expected)) > 1 and not any(map(str.isdigit, "".join(others))):
            cause = f"a second header, with other columns or another order than line {self._header.line}"
            raise self._refuse(line, f"{cause}; import the two tables as separate files")
        return False

    def _swallows_rows(self, cells: list[str]) -> bool:
        """Whether two stray quotes have made one cell of lines that are each a whole row."""
        delimiter = self._header.delimiter
        lines = [line for line in delimiter.join(cells).split("\n") if line]
        if len(lines) < 2 or any(line.count(delimiter) != self._width - 1 for line in lines):
            return False
        return len(lines) * (self._width - 1) >= (2 if delimiter == "\t" else _DELIMITERS_BEYOND_CHANCE)

    def _fitted(self, line: int, cells: list[str]) -> list[str]:
        if any(cells[self._width :]):
            raise self._too_many_cells(line)
        if len(cells) > self._width:
            self._overlong_lines.append(line)
            return cells[: self._width]
        if any(self._names[len(cells) :]):
            # A footer, or a row with another delimiter, would otherwise become an id.
            if len(cells) == 1:
                cause = f"{shown(cells[0])} is one cell where the header has {self._header.filled}"
                remedy = f"separate its cells with {self._header.delimiter!r}, or delete the line"
                raise self._refuse(line, f"{cause}; {remedy}")
            self._short_lines.append(line)
        return cells + [""] * (self._width - len(cells))

    def _too_many_cells(self, line: int) -> InputError:
        cause = f"the row has more cells than the {self._width} of the header on line {self._header.line}"
        return self._refuse(line, f"{cause}; {_QUOTING.format(delimiter=self._header.delimiter)}")

    def _refuse(self, line: int, cause: str) -> InputError:
        return InputError(f"{self._name}:{line}: {cause}")

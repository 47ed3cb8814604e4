"""JSON arrays and JSON Lines, read into a grid."""

import json
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple

from okm.errors import InputError
from okm.tables.cells import FORBIDDEN_CHARACTER, Grid, Wanted
from okm.tables.column_names import chosen_part, column_name, recognised
from okm.tables.records import nested_grid
from okm.tables.table_limits import check_size

# Not `[id],[title]`, which is how some databases write a header.
_STARTS_JSON = re.compile(r"""\s*(?:(?:\[\s*)?\{\s*(?:["'}]|//|\w+\s*:)|\[\s*(?:[\[\]]|//|"[^"\n]*"\s*,))""")
_NEXT = re.compile(r"[^\s,]")
_LIST_OF_ROWS = re.compile(r"\[\s*[{\[\]]")
_COMMENT = re.compile(r"^[ \t]*(?://|#|```).*", re.M)


class _Value(NamedTuple):
    line: int
    value: Any
    in_list: bool


def starts_as_json(text: str) -> bool:
    return bool(_STARTS_JSON.match(_COMMENT.sub("", text[:10_000])))


def read_json(name: str, text: str, wanted: Wanted) -> tuple[str, Grid]:
    """Rows are parsed one at a time, unless one object holds them all."""
    found = _values(name, _COMMENT.sub("", text))
    if wanted.only_known:
        return name, _grid(name, _known_parts(_rows_within(found, wanted.within), wanted.known), wanted)
    start = list(islice(found, 2))
    if len(start) == 1 and isinstance(whole := start[0].value, dict) and not start[0].in_list:
        if frame := _data_frame(name, whole):
            return name, _grid(name, (_Value(0, row, True) for row in frame), wanted)
        if (key := _wrapped(name, whole, wanted)) is not None:
            note = f"{name}: the list {key!r} was read, and what stands beside it was passed over"
            grid = _grid(f"{name}[{key}]", (_Value(0, row, True) for row in whole[key]), wanted)
            return f"{name}[{key}]", replace(grid, notes=(note,) if len(whole) > 1 else ())
    return name, _grid(name, chain(start, found), wanted)


def _rows_within(found: Iterable[_Value], keys: Sequence[str]) -> Iterator[_Value]:
    for line, value, in_list in found:
        rows = value
        for key in keys:
            if isinstance(rows, dict) and isinstance(rows.get(key), dict | list):
                rows = rows[key]
        if rows is not value and isinstance(rows, list):
            yield from (_Value(line, row, True) for row in rows)
        else:
            yield _Value(line, rows, in_list)


def _known_parts(found: Iterable[_Value], known: frozenset[str]) -> Iterator[_Value]:
    """Each object with just its known values, which saves most of the time. The first names the others too."""
    parents = {name[:at] for name in known for at, letter in enumerate(name) if letter == "."}
    names = known | parents

    def known_values(record: dict[str, Any], start: str) -> Iterator[tuple[str, Any]]:
        for key, value in record.items():
            column = column_name(start + key, names)
            if column in parents and isinstance(value, dict):
                yield from known_values(value, f"{start}{key}.")
            elif column in names:
                yield start + key, FORBIDDEN_CHARACTER.sub(" ", value) if isinstance(value, str) else value

    for number, (line, value, in_list) in enumerate(found):
        if isinstance(value, dict):
            others = {key: None for key in value if key.isidentifier()} if number == 0 else {}
            yield _Value(line, others | dict(known_values(value, "")), in_list)
        else:
            yield _Value(line, value, in_list)


def _grid(name: str, found: Iterable[_Value], wanted: Wanted) -> Grid:
    """Rows that are lists take their names from --columns, or else from the first row."""
    rest, empty = iter(found), InputError(f"{name}: the list is empty; there is nothing to import")
    if (first := next(rest, None)) is None:
        raise empty
    header = [str(cell) for cell in wanted.columns or first.value] if isinstance(first.value, list) else None
    has_header_row = header is not None and not wanted.columns
    # A row is placed by its index in a list, or else by its line.
    places = array("L")

    def records() -> Iterator[object]:
        for index, (line, row, _) in enumerate(rest if has_header_row else chain([first], rest), has_header_row):
            places.append(index if first.in_list else line)
            if header is not None and not (isinstance(row, list) and len(row) == len(header) == len(set(header))):
                cause = "its lists do not fit a header of distinct names"
                raise InputError(f"{name}: {cause}; write each row as an object")
            yield row if header is None else dict(zip(header, row, strict=True))

    def place(row: int) -> str:
        return f"{name}[{places[row]}]" if first.in_list else f"{name}:{places[row]}"

    grid = nested_grid(records(), wanted.known, place)
    if not places:
        raise empty
    return replace(grid, lines=places, indexed=first.in_list)


def _values(name: str, text: str) -> Iterator[_Value]:
    """Each value at the top of the text. A list of objects or lists gives its members instead."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    end, counted, line, in_list = 0, 0, 1, False
    while following := _NEXT.search(text, end):
        start = following.start()
        line, counted = line + text.count("\n", counted, start), start
        if text[start] == "]" if in_list else _LIST_OF_ROWS.match(text, start):
            in_list, end = not in_list, start + 1
            continue
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut = not _NEXT.search(text, error.pos)
            cause = "it stops short" if cut else f"{error.msg.lower().removesuffix(' at')} at column {error.colno}"
            raise InputError(f"{name}:{error.lineno - cut}: this is not valid JSON: {cause}; mend it") from None
        except RecursionError:
            raise InputError(f"{name}:{line}: it is nested too deeply; flatten it") from None
        except ValueError as error:
            raise InputError(f"{name}:{line}: {str(error).partition(';')[0]}; mend it") from None
        yield _Value(line, value, in_list)
    if in_list:
        last_line = line + text.count("\n", counted, end)
        raise InputError(f"{name}:{last_line}: this is not valid JSON: it stops short; mend it")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r} twice")
    return found


def _data_frame(name: str, value: dict[str, Any]) -> list[Any]:
    """The rows, if pandas wrote it by columns, which is its default, or split into columns and data."""
    if value.keys() - {"index"} == {"columns", "data"} and all(isinstance(part, list) for part in value.values()):
        return [value["columns"], *value["data"]]
    if all(isinstance(cells, dict) and all(map(str.isdecimal, cells)) for cells in value.values()):
        rows = dict.fromkeys(row for cells in value.values() for row in cells)
        check_size(name, rows=len(rows), columns=len(value))
        return [{column: cells.get(row) for column, cells in value.items()} for row in rows]
    return []


def _wrapped(name: str, value: dict[str, Any], wanted: Wanted) -> str | None:
    """The key of the rows, in an object such as {"items": [...]}. None if the object is itself a row."""
    lists = {key: rows for key, rows in value.items() if isinstance(rows, list) and rows and isinstance(rows[0], dict)}
    scores = {key: recognised(rows[0], wanted.known) for key, rows in lists.items()}
    own = recognised(value.keys() - lists.keys(), wanted.known)
    if wanted.sheet is None and (not lists or (own and own >= max(scores.values()))):
        return None
    likely = [wanted.kind] if wanted.kind in lists else [key for key in lists if scores[key] > 1]
    return chosen_part(name, "list", list(lists), wanted.sheet, likely)

"""JSON arrays and JSON Lines, read into a grid."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from okm.errors import InputError
from okm.tables.cells import Grid, Wanted
from okm.tables.column_names import chosen_part, recognised
from okm.tables.records import nested_grid
from okm.tables.table_limits import MAX_CELLS, check_size

_MAX_CONTAINERS = 20_000_000
# Not `[id],[title]`, which is how some databases write a header.
_STARTS_JSON = re.compile(r"""\s*(?:(?:\[\s*)?\{\s*(?:["'}]|//|\w+\s*:)|\[\s*(?:[\[\]]|//|"[^"\n]*"\s*,))""")
_NEXT = re.compile(r"[^\s,]")
_REMARK = re.compile(r"^[ \t]*(?://|#|```).*", re.M)


def json_in(text: str) -> str | None:
    """The text without its comment lines, if it is JSON."""
    return _REMARK.sub("", text) if _STARTS_JSON.match(_REMARK.sub("", text[:10_000])) else None


def read_json(name: str, text: str, wanted: Wanted) -> tuple[str, Grid]:
    # Counted before parsing, since an empty list takes twenty times the room of its text.
    if text.count("{") + text.count("[") > _MAX_CONTAINERS or text.count(",") > MAX_CELLS:
        limits = f"{_MAX_CONTAINERS:,} objects and lists, or {MAX_CELLS:,} values"
        raise InputError(f"{name}: it has more than the limit of {limits}; split it")
    check_size(name, rows=text.count("\n{"))
    lines, values = map(list, zip(*_values(name, text), strict=True))
    notes: tuple[str, ...] = ()
    if len(values) == 1 and isinstance(values[0], dict) and (frame := _data_frame(name, values[0])):
        lines, values = [], frame
    elif len(values) == 1 and isinstance(values[0], dict) and (key := _wrapped(name, values[0], wanted)) is not None:
        if len(values[0]) > 1:
            notes = (f"{name}: the list {key!r} was read, and what stands beside it was passed over",)
        name, values = f"{name}[{key}]", [values[0][key]]
    if all(isinstance(value, list) and all(isinstance(row, dict | list) for row in value[:1]) for value in values):
        lines, values = [], [row for value in values for row in value]
    first = 0
    if values and all(isinstance(value, list) for value in values):
        first = 0 if wanted.columns else 1
        header = [str(cell) for cell in wanted.columns or values[0]]
        if len(set(header)) < len(header) or any(len(row) != len(header) for row in values):
            raise InputError(f"{name}: its lists do not fit a header of distinct names; write each row as an object")
        values = [dict(zip(header, row, strict=True)) for row in values[first:]]
    if not values:
        raise InputError(f"{name}: the list is empty; there is nothing to import")
    rows = lines[first:] or range(first, first + len(values))
    grid = nested_grid(values, wanted.known, lambda row: f"{name}:{rows[row]}" if lines else f"{name}[{rows[row]}]")
    return name, replace(grid, lines=rows, indexed=not lines, notes=notes)


def _values(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each value at the top, with the line that it starts on."""
    decoder = json.JSONDecoder(object_pairs_hook=_object, strict=False)
    start, counted, line, values = len(text) - len(text.lstrip()), 0, 1, 0
    while start < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cut = error.pos >= len(text.rstrip())
            cause = "it stops short" if cut else f"{error.msg.lower().removesuffix(' at')} at column {error.colno}"
            raise InputError(f"{name}:{error.lineno - cut}: this is not valid JSON: {cause}; mend it") from None
        except RecursionError:
            raise InputError(f"{name}:{line}: it is nested too deeply; flatten it") from None
        except ValueError as error:
            raise InputError(f"{name}:{line}: {str(error).partition(';')[0]}; mend it") from None
        values += 1
        check_size(name, rows=max(values, len(value) if isinstance(value, list) else 0))
        yield line, value
        start = following.start() if (following := _NEXT.search(text, end)) else len(text)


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

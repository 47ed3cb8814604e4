"""Reads a table of requests. A column with the name of a request's option is that option, and others are context."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from okm.importers.tables.column_mapping import TIME_ALIASES, USER_ALIASES, with_usual_names
from okm.importers.tables.table_columns import require
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields
from okm.model import RequestParams, Time, key_and_value
from okm.rdf.terms import NUMBERS
from okm.tables import Table, read_table
from okm.tables.cells import shown
from okm.times import WrittenTime

_ALIASES = USER_ALIASES | TIME_ALIASES | {"with_": "with"}
# In a request, UTC itself stands for Z, which says nothing of the local hour.
_OWN_ZERO_OFFSET = timezone(timedelta(), "+00:00")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _main_type(annotation: Any) -> Any:
    """What an option takes, leaving None aside: str, int, float, bool, datetime, Sequence or Mapping."""
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kinds = [get_origin(member) or member for member in members if member is not NoneType]
    return next((kind for kind in (datetime, Mapping) if kind in kinds), kinds[0])


# The columns follow from RequestParams, so a new option needs no change here.
OPTION_COLUMNS = {
    name.removesuffix("_"): (name, _main_type(annotation)) for name, annotation in get_type_hints(RequestParams).items()
}


def requests_in(
    knowledge: Knowledge, path: Path, common: RequestParams, sheet: str | None = None
) -> tuple[int, Iterator[tuple[str, RequestParams]]]:
    """Return the number of rows, and each row's place in the file, for error messages, with its request.

    `common` fills in what a row leaves out. Every cell is checked now, but a request is made only when it is asked for.
    """
    fields = knowledge[Fields].context
    table = with_usual_names(read_table(path, known=[*OPTION_COLUMNS, *_ALIASES, *fields], sheet=sheet), _ALIASES)
    if common.user is None and not {"recent", "similar_to"} & {*table.columns}:
        require(table, "user")
    usual = vars(RequestParams())
    shared = {name: value for name, value in vars(common).items() if value is not usual[name]}
    shared["context"] = {key.lower(): value for key, value in (common.context or {}).items()}
    columns: list[tuple[str, bool, Sequence[Any]]] = []
    context: list[tuple[str, Sequence[Any]]] = []
    for column in table.columns:
        option, _, key = table.headers[column].partition(".")
        # A context key of the workspace stays one, even if an option has its name.
        if column in OPTION_COLUMNS and column not in fields and not (key and option.lower() == "context"):
            name, kind = OPTION_COLUMNS[column]
            cells = _cells(table, column, kind)
        elif key and option.lower() in ("only", "without", "supposed"):
            name, kind = option.lower(), Mapping
            cells = [{key: "|".join(values)} if values else None for values in table.lists(column, ids=True)]
        else:
            # The whole column settles whether 1,234 has a decimal comma.
            is_number = column in fields and fields[column].range in NUMBERS
            context.append((column, table.numbers(column) if is_number else table.texts(column)))
            continue
        columns.append((name, kind is Mapping, cells))

    def request_of(row: int) -> tuple[str, RequestParams]:
        options = shared.copy()
        for name, is_mapping, cells in columns:
            if cells[row] is not None:
                options[name] = {**dict(options.get(name) or ()), **cells[row]} if is_mapping else cells[row]
        options["context"] = options["context"] | {key: cells[row] for key, cells in context if cells[row] is not None}
        return table.place(row), RequestParams(**options)

    return len(table), map(request_of, range(len(table)))


def _cells(table: Table, column: str, kind: Any) -> Sequence[Any]:
    """An option's value in each row, or None where the row leaves it out."""
    if kind is datetime:
        return [*map(_time, table.times(column))]
    if kind is Sequence:
        return [values or None for values in table.lists(column, ids=True)]
    if column == "supposed":
        # A JSON list of pairs has been flattened to id, action, id, action.
        pairs = [
            tuple(map("=".join, zip(cell[::2], cell[1::2], strict=True)))
            if isinstance(cell, tuple) and len(cell) % 2 == 0 and "=" not in "".join(cell[-1:])
            else cell
            for cell in table.cells(column)
        ]
        table = table.with_column(column, table.headers[column], pairs)
    if kind is Mapping:
        return [_pairs(table, row, column, values) or None for row, values in enumerate(table.lists(column, ids=True))]
    if kind in (int, float):
        return [
            int(number) if number is not None and number.is_integer() else number for number in table.numbers(column)
        ]
    if kind is bool:
        texts = table.texts(column)
        for row, text in enumerate(texts):
            if text and text.lower() not in _TRUTH:
                raise table.refuse(row, f"{column} {shown(text)} is neither true nor false")
        return [_TRUTH[text.lower()] if text else None for text in texts]
    return table.ids(column)


def _pairs(table: Table, row: int, column: str, parts: Sequence[str]) -> dict[str, str]:
    """A cell such as genre=comedy|drama|year>=2015. A part with no key is another value of the key before it."""
    found: dict[str, str] = {}
    key = None
    for part in parts:
        key, value = key_and_value(part, compares=column in ("only", "without")) or (key, part)
        if key is None:
            raise table.refuse(row, f"{column} {shown(part)} is not KEY=VALUE; or name the column {column}.KEY")
        found[key] = f"{found[key]}|{value}" if key in found else value
    return found


def _time(written: WrittenTime | None) -> Time | None:
    if written and written.own_offset and isinstance(written.value, datetime) and not written.value.utcoffset():
        return written.value.replace(tzinfo=_OWN_ZERO_OFFSET)
    return written.value if written else None

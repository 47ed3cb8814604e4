"""Reads a table of requests."""

from datetime import datetime
from pathlib import Path

from okm.importers.tables.column_mapping import TIME_ALIASES, USER_ALIASES, with_usual_names
from okm.importers.tables.table_columns import require
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields
from okm.model import RequestParams, Time
from okm.rdf.terms import NUMBERS
from okm.tables import read_table
from okm.times import WrittenTime

_UNDERSTOOD = ("user", "service", "time")
_ALIASES = USER_ALIASES | TIME_ALIASES


def requests_in(
    knowledge: Knowledge, path: Path, common: RequestParams, sheet: str | None = None
) -> list[tuple[str, RequestParams]]:
    """Return each row's place in the file, for error messages, and its request.

    `common` fills in what a row leaves out.
    """
    fields = knowledge[Fields].context
    table = with_usual_names(read_table(path, known=[*_UNDERSTOOD, *_ALIASES, *fields], sheet=sheet), _ALIASES)
    if common.user is None:
        require(table, "user")
    context = {
        # The whole column settles whether 1,234 has a decimal comma.
        column: table.numbers(column) if column in fields and fields[column].range in NUMBERS else table.texts(column)
        for column in table.columns
        if column not in _UNDERSTOOD
    }
    shared = {key.lower(): value for key, value in (common.context or {}).items()}
    rows = zip(table.ids("user"), table.ids("service"), table.times("time"), strict=True)
    found, options = [], dict(vars(common))
    for row, (user, service, time) in enumerate(rows):
        options["user"], options["service"] = user or common.user, service or common.service
        options["time"] = _time(time) or common.time
        options["context"] = shared | {key: cells[row] for key, cells in context.items() if cells[row] is not None}
        found.append((table.place(row), RequestParams(**options)))
    return found


def _time(written: WrittenTime | None) -> Time | None:
    if written and written.own_offset and isinstance(written.value, datetime) and not written.value.utcoffset():
        return written.value.isoformat()  # as a datetime, +00:00 could not be told from Z
    return written.value if written else None

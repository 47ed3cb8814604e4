"""How large a table may be. A file's cells are held in memory while it is imported."""

from collections.abc import Collection

from okm.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 500
MAX_CELLS = 50_000_000
MAX_JSON_CONTAINERS = 20_000_000
MAX_ARCHIVE_FILES = 100_000
# For all the tables of one export together. They are read one after another.
MAX_EXPORT_BYTES = 2_000_000_000
# For an id, a column's name or a context value.
MAX_ID_CHARACTERS = 2_000
# Each value that a cell lists may become an individual, and its text a part of that one's IRI.
MAX_VALUES, MAX_VALUE_CHARACTERS = 10_000, 100_000
# A user's own token can write these, while everyone's requests wait.
MAX_CONTEXT_VALUES = 100


def check_size(name: str, *, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    for found, limit, unit in (
        (size / 10**6, MAX_BYTES // 10**6, "MB, unpacked"),
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if found > limit:
            remedy = "leave some out" if unit == "columns" else "split it, and import the parts one after another"
            raise InputError(f"{name}: it has more than the limit of {limit:,} {unit}; {remedy}")


def check_export_size(name: str, size: int) -> None:
    if size > MAX_EXPORT_BYTES:
        limit = f"{MAX_EXPORT_BYTES // 10**6:,} MB, unpacked"
        raise InputError(f"{name}: its tables have more than the limit of {limit}; import them one after another")


def check_json_size(name: str, *, containers: int, values: int) -> None:
    if containers > MAX_JSON_CONTAINERS or values > MAX_CELLS:
        limits = f"{MAX_JSON_CONTAINERS:,} objects and lists, or {MAX_CELLS:,} values"
        raise InputError(f"{name}: it has more than the limit of {limits}; split it")


def check_values(values: Collection[str], most: int = MAX_VALUES, longest: int = MAX_VALUE_CHARACTERS) -> None:
    """Check the values that one cell lists. The caller puts the column's name before an error's message."""
    if len(values) > most:
        raise InputError(f"lists more than the limit of {most:,} values; leave some out")
    for value in values:
        if len(value) > longest:
            raise InputError(f"has a value of more than {longest:,} characters; shorten it, or leave the column out")

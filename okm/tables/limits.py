"""How large a table may be. An import is one transaction, and is held in memory whole."""

from okm.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 1_200_000
MAX_COLUMNS = 500
MAX_CELLS = 50_000_000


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

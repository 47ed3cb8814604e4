"""Parquet files, read into a grid."""

import io

import polars as pl
from polars.exceptions import PanicException, PolarsError

from okm.errors import InputError
from okm.tables.cells import Grid, Wanted
from okm.tables.records import nested_grid
from okm.tables.table_limits import check_size


def read_parquet(name: str, content: bytes, wanted: Wanted) -> Grid:
    try:
        # pandas stores its row numbers under this name.
        scan = pl.scan_parquet(io.BytesIO(content)).select(pl.exclude("^__index_level_[0-9]+__$"))
        check_size(name, rows=scan.select(pl.len()).collect().item(), columns=len(scan.collect_schema()))
        frame = scan.collect()
        check_size(name, size=max(sum(map(_text_bytes, frame)), int(frame.estimated_size())))
        frame = frame.with_columns(
            pl.selectors.by_dtype(pl.Binary).cast(pl.String),
            # By way of its text, so that 4.1 does not become 4.099999904.
            pl.selectors.by_dtype(pl.Float32).cast(pl.String).cast(pl.Float64),
        )
        # A file with no rows still has its columns.
        records = frame.iter_rows(named=True) if len(frame) else [dict.fromkeys(frame.columns)]
        grid = nested_grid(records, wanted.known, lambda row: f"{name}[{row}]")
    except (PolarsError, PanicException, OSError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{name}: this Parquet file cannot be read ({cause}); write it again") from None
    return grid if len(frame) else Grid(grid.headers, dict.fromkeys(grid.cells, ()), (), indexed=True)


def _text_bytes(column: pl.Series) -> int:
    """A dictionary holds a long text once, however many rows have it."""
    if column.dtype == pl.List or column.dtype == pl.Array:
        return _text_bytes(column.explode(empty_as_null=False))
    if column.dtype == pl.Struct:
        return sum(map(_text_bytes, column.struct.unnest()))
    if column.dtype in (pl.Categorical, pl.Enum):
        return int(column.cat.len_bytes().cast(pl.Int64).sum())
    if column.dtype in (pl.String, pl.Binary):
        return int(column.cast(pl.Binary).bin.size().cast(pl.Int64).sum())
    return 0

"""Writes answers to a file as they come, with one row for each result."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import polars as pl

from okm.errors import InputError
from okm.model import Answer, Row, Step
from okm.tables.inert_csv import write_csv

# The requested `fields` follow these, as fields.NAME.
_TYPES: dict[str, Any] = {
    "user": pl.String,
    "rank": pl.Int32,
    "item": pl.String,
    "title": pl.String,
    "service": pl.String,
    "score": pl.Float64,
    "reasons": pl.List(pl.String),
    "answer": pl.String,
}
_ROWS_IN_A_GROUP = 20_000


@dataclass
class Written:
    answers: int = 0
    rows: int = 0


def write(step: Step | None, answers: Iterable[Answer], output: str | os.PathLike[str]) -> Written:
    """The file's suffix gives its format. It takes the place of an older file only once it is complete."""
    path = Path(output)
    if (writer := _WRITERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: the output's name must end in one of {', '.join(_WRITERS)}")
    if not path.parent.is_dir() or path.is_dir():
        raise InputError(f"{path}: the output must be a file in a folder that exists")
    # The first result shows which fields were asked for.
    rest, first = iter(answers), list[Answer]()
    for answer in rest:
        first.append(answer)
        if answer.results:
            break
    fields = [f"fields.{name}" for answer in first for result in answer.results[:1] for name in result.fields or ()]
    columns = [name for name in (*_TYPES, *fields) if step != "services" or name not in ("item", "title")]
    written, known = Written(), {*_TYPES, *fields}

    def rows() -> Iterator[Row]:
        for answer in chain(first, rest):
            written.answers += 1
            written.rows += len(answer.results)
            for row in _rows_of(answer, step):
                if not known.issuperset(row):
                    raise InputError(
                        "all the rows of one file have the same columns, so ask for the same fields in each"
                    )
                yield {column: row.get(column) for column in columns}

    with TemporaryDirectory(prefix=".okm-", dir=path.parent) as folder:
        draft = Path(folder, "answers")
        writer(draft, columns, rows())
        draft.replace(path)
    return written


def _rows_of(answer: Answer, step: Step | None) -> Iterator[Row]:
    for rank, result in enumerate(answer.results, 1):
        yield {
            "user": answer.user,
            "rank": rank,
            "item": result.id,
            "title": result.title,
            "service": result.id if step == "services" else result.service,
            "score": float(result.score),
            "reasons": [reason.text for reason in result.reasons],
            "answer": answer.id,
            **{f"fields.{name}": value for name, value in (result.fields or {}).items()},
        }


def _write_json_lines(path: Path, _: list[str], rows: Iterator[Row]) -> None:
    encode = msgspec.json.Encoder().encode
    with path.open("wb") as file:
        file.writelines(encode(row) + b"\n" for row in rows)


def _write_csv(path: Path, columns: list[str], rows: Iterator[Row]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_csv(file, chain([columns], (map(_joined, row.values()) for row in rows)))


def _write_parquet(path: Path, columns: list[str], rows: Iterator[Row]) -> None:
    """Polars cannot append to a file, so each group of rows is saved by itself and the groups are then joined."""
    schema = {column: _TYPES.get(column, pl.String) for column in columns}
    fields = [column for column in columns if column not in _TYPES]
    groups: list[Path] = []
    # Polars builds a column of lists five times faster from JSON than from Python's lists.
    encode = msgspec.json.Encoder().encode_lines
    while group := list(islice(rows, _ROWS_IN_A_GROUP)):
        for row in group if fields else ():
            row.update({column: str(_joined(row[column])) for column in fields if row[column] is not None})
        groups.append(path.with_name(f"group-{len(groups)}"))
        pl.read_ndjson(encode(group), schema=schema).write_parquet(groups[-1], compression="lz4")
    (pl.scan_parquet(groups, glob=False) if groups else pl.LazyFrame(schema=schema)).sink_parquet(path)


def _joined(cell: Any) -> Any:
    return "|".join(map(str, cell)) if isinstance(cell, list) else cell


_WRITERS: dict[str, Callable[[Path, list[str], Iterator[Row]], None]] = {
    ".parquet": _write_parquet,
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
}

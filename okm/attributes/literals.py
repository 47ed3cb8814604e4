"""Reads the values of facts as numbers, times, texts or addresses."""

from urllib.parse import unquote

import polars as pl

from okm.rdf.vocabulary import BASE
from okm.tables.numerals import readings

# A column of a table holds individuals under this, each named by its cell.
_CELL = rf"^{BASE}value/[^/]+/(.+)$"
_MAY_BE_NUMBER = r"^[-+.\d%][\d.,%a-fA-F+-]*$"
_DATE = r"^\d{4}-\d\d-\d\d"
_TIMES = ["#dateTime", "#dateTimeStamp", "#date", "#time", "#gYearMonth"]
_LONGEST_NAME = 60

_VALUE, _KIND = pl.col("value"), pl.col("kind")


def cell_text() -> pl.Expr:
    """A literal's text, or the cell that an individual was made from, still percent-encoded. Else null."""
    return pl.when(_KIND.is_null()).then(_VALUE.str.extract(_CELL)).otherwise(_VALUE)


def with_numbers(facts: pl.DataFrame) -> pl.DataFrame:
    """Add the column `number`, which is null where the value is none."""
    values = facts.select("value", "kind").unique().with_columns(text=cell_text())
    values = values.filter(pl.col("text").str.contains(_MAY_BE_NUMBER) & ~pl.col("text").str.contains(_DATE))
    plain = values["text"].cast(pl.Float64, strict=False)
    # What polars cannot read may have a decimal comma or a thousands separator.
    spelled = {text: _number(text) for text in values["text"].filter(plain.is_null())}
    others = values["text"].replace_strict(spelled, default=None, return_dtype=pl.Float64) if spelled else plain
    numbers = (
        values.select("value", number=plain.fill_null(others)).filter(pl.col("number").is_finite()).unique("value")
    )
    return facts.join(numbers, on="value", how="left")


def _number(text: str) -> float | None:
    found = readings(unquote(text))
    return found.get(".", found.get(","))


def is_time() -> pl.Expr:
    return (_KIND.is_in(_TIMES) | cell_text().str.contains(_DATE)).fill_null(False)


def is_address() -> pl.Expr:
    return ((_KIND == "#anyURI") | cell_text().str.contains(r"^(?i)https?(:|%3A)")).fill_null(False)


def is_prose() -> pl.Expr:
    """A literal that is too long to be a name counts by its words."""
    return _KIND.is_not_null() & (_VALUE.str.len_chars() > _LONGEST_NAME)

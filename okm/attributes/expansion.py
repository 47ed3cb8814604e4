"""Follows the paths from items' facts and texts to their attributes."""

import polars as pl

from okm.attributes.closure import DIRECT
from okm.attributes.item_facts import ItemFacts
from okm.attributes.literals import is_prose
from okm.attributes.words import words_of

WORD = "word"
"""The step of the paths from a text to its words, and the scope of those attributes."""
ITEM = "item"
"""The scope of the attributes that are other items."""
NUMBER = "number"
"""The step of the paths to values that are numbers."""

_SCHEMA = {"value": pl.String, "reached": pl.String, "discount": pl.Float64, "step": pl.String}


def attribute_rows(source: ItemFacts, facts: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """Rows of item, scope, value, property, step and discount.

    An attribute is a value in a scope, which is mostly the first property of its path. So "made in California", by
    way of the state's country, shares an attribute with "made in the USA", and none with "set in the USA".
    """
    columns = ["item", "property", "value"]
    numbers = facts.drop_nulls("number").select(columns)
    facts = facts.filter(pl.col("number").is_null())
    things = facts.filter(pl.col("kind").is_null()).select(columns)
    values = things["value"].unique().to_list()
    things = things.join(_reach(source, values), on="value", how="left").select(
        "item",
        "property",
        value=pl.coalesce("reached", "value"),
        step=pl.col("step").fill_null(DIRECT),
        discount=pl.col("discount").fill_null(1.0),
    )
    linked = [value for value in things["value"].unique() if source.is_item(value)]
    scope = pl.when(pl.col("value").is_in(linked)).then(pl.lit(ITEM)).otherwise("property")
    names = facts.filter(pl.col("kind").is_not_null() & ~is_prose()).select(columns)
    words = words_of(pl.concat([texts.select(columns), facts.filter(is_prose()).select(columns)]))
    parts = [
        things.with_columns(scope=scope),
        names.with_columns(scope="property", step=pl.lit(DIRECT), discount=pl.lit(1.0)),
        numbers.with_columns(scope="property", step=pl.lit(NUMBER), discount=pl.lit(1.0)),
        words.with_columns(scope=pl.lit(WORD), step=pl.lit(WORD), discount=pl.lit(1.0)),
    ]
    rows = pl.concat(parts, how="diagonal")
    return rows.filter(pl.col("value") != pl.col("item"))


def _reach(source: ItemFacts, values: list[str]) -> pl.DataFrame:
    """What each value leads to, for those that lead anywhere."""
    second_steps, closure = source.second_steps(values), source.closure
    leading = (value for value in values if value in second_steps or closure.has_links(value))
    rows = [(value, *reached) for value in leading for reached in closure.reach(value, second_steps)]
    found = pl.DataFrame(rows, _SCHEMA, orient="row")
    return found.filter(~pl.col("reached").is_in(source.never_shown(found["reached"].unique().to_list())))

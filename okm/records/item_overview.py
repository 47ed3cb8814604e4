"""The facts that the graph holds about one item, stated or inferred, by their labels."""

from typing import NamedTuple

import polars as pl

from okm.attributes.closure import BROADER
from okm.attributes.item_facts import ItemFacts
from okm.attributes.labels import Labels
from okm.attributes.properties import describes_taste
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.records.stored_rows import item_iri

_MOST_VALUES, _MOST_ONWARD = 24, 4


class FactValue(NamedTuple):
    label: str
    item: str | None
    """Its id, if the value is another item."""
    onward: list[str]
    """What the value leads to in turn, such as "movement Impressionism"."""


class FactGroup(NamedTuple):
    property: str
    values: list[FactValue]
    more: int
    """How many further values are left out."""


def item_overview(knowledge: Knowledge, id: str) -> list[FactGroup]:
    """The facts that ranking may use, so no ids, addresses, policies or facts about people."""
    if (iri := item_iri(knowledge, id)) is None:
        return []
    facts, labels, catalogue = knowledge[ItemFacts], knowledge[Labels], knowledge[Catalogue]
    rows = facts.of([iri]).unique(["property", "value"])
    second_steps = facts.second_steps(rows.filter(pl.col("kind").is_null())["value"])

    def described(value: str, is_literal: bool) -> FactValue:
        if is_literal:
            return FactValue(value, None, [])
        if facts.is_item(value):
            return FactValue(labels.name(value), catalogue.ids[knowledge.items.get(value)], [])
        reached = facts.closure.reach(value, second_steps)[1:]
        hidden = facts.never_shown([each.value for each in reached])
        onward = [
            f"{'under' if each.step == BROADER else labels.phrase(each.step)} {labels.name(each.value)}"
            for each in reached
            if each.value not in hidden
        ]
        return FactValue(labels.name(value), None, list(dict.fromkeys(onward))[:_MOST_ONWARD])

    groups = []
    for (property,), own in rows.sort("value").group_by("property"):
        if describes_taste(knowledge, str(property)):
            shown = own.head(_MOST_VALUES).select("value", pl.col("kind").is_not_null()).iter_rows()
            values = sorted((described(*row) for row in shown), key=lambda value: value.label)
            groups.append(FactGroup(labels.phrase(str(property)), values, len(own) - len(values)))
    return sorted(groups, key=lambda group: group.property)

"""Adds the items' own columns to the results of an answer, for the option `fields`."""

from collections.abc import Sequence
from dataclasses import replace

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.model import Answer
from okm.records.stored_rows import item_columns, item_iri, item_rows


def with_fields(knowledge: Knowledge, answer: Answer, fields: Sequence[str]) -> Answer:
    """A column in which an item has no value is None."""
    if not fields:
        return answer
    if isinstance(fields, str) or not isinstance(fields, Sequence) or not all(isinstance(one, str) for one in fields):
        raise InputError(f"fields takes a list of column names, such as ['image'], not {fields!r}")
    known = set(item_columns(knowledge).values())
    names = [name.strip().lower() for one in fields for name in ([one] if one in known else one.split(","))]
    for name in names:
        if name not in known:
            raise InputError(f"fields: the items have no column {name!r}; {nearest(name, known)}")
    iris = [item_iri(knowledge, result.id) for result in answer.results]
    found = list(filter(None, iris))
    rows = dict(zip(found, item_rows(knowledge, found, names), strict=True))
    results = [
        result._replace(fields={name: rows[iri].get(name) if iri else None for name in names})
        for result, iri in zip(answer.results, iris, strict=True)
    ]
    return replace(answer, results=results)

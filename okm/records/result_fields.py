"""Adds the items' own columns to the results of an answer, for the option `fields`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from okm.attributes.properties import names_an_identifier
from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Descriptions
from okm.knowledge.fields import Values
from okm.model import Answer
from okm.rdf.vocabulary import OWL, RDF
from okm.records.stored_rows import columns_of, item_columns, item_iri, item_rows

# A code such as 007 is no number, and nor is one too long for JSON to keep exactly.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")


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
    for name in knowledge[_descriptor_columns_of_numbers].intersection(names):
        for row in rows.values():
            row[name] = _as_number(row.get(name))
    results = [
        result._replace(fields={name: rows[iri].get(name) if iri else None for name in names})
        for result, iri in zip(answer.results, iris, strict=True)
    ]
    return replace(answer, results=results)


def _descriptor_columns_of_numbers(knowledge: Knowledge) -> set[str]:
    """A column with few different numbers, such as a year, is stored as descriptors."""
    descriptions, values, found = knowledge[Descriptions], knowledge[Values], set()
    direct, iris, columns = descriptions.direct, knowledge.descriptors.keys, columns_of(knowledge, "descriptor")
    for field, property in enumerate(descriptions.fields):
        # A series may be called 24.
        if property in columns and OWL.ObjectProperty not in knowledge.ontology.objects(property, RDF.type):
            used = np.flatnonzero(np.bincount(direct.descriptor[direct.field == field]))
            if all(_NUMBER.fullmatch(values.name(iris[code])) for code in used):
                found.add(columns[property])
    return {column for column in found if not names_an_identifier(column)}


def _as_number(cell: object) -> object:
    if isinstance(cell, list):
        return [*map(_as_number, cell)]
    if isinstance(cell, str) and _NUMBER.fullmatch(cell):
        return float(cell) if "." in cell else int(cell)
    return cell

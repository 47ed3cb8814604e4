"""The columns of an items table that hold measurements, lengths or vectors."""

import json
import math
import re

from okm.attributes.properties import names_an_identifier
from okm.importers.import_batch import ImportBatch
from okm.knowledge.durations import parse_duration
from okm.rdf.columnar import PropertyColumn
from okm.rdf.terms import Literal, decimal
from okm.tables import Table
from okm.tables.cells import shown
from okm.tables.numerals import readings

# A column with fewer different numbers, such as a year or a season, also names groups of items. Its values stay
# descriptors, which preferences, rules and mixes can point to. Ranking and filters read both kinds as numbers.
_MANY_WHOLE_NUMBERS, _MANY_FRACTIONS = 300, 20
_LARGEST = 1e15
_LONGEST_VECTOR = 8_192


def holds_measurements(table: Table, column: str) -> bool:
    texts = set(table.texts(column)) - {None}
    if len(texts) <= _MANY_FRACTIONS or names_an_identifier(column):
        return False
    has_fractions = False
    for text in filter(None, texts):
        values = set(readings(text).values())
        if (len(values) != 1 and not (values and "," not in text)) or re.match(r"0\d", text):
            return False
        if max(map(abs, values)) >= _LARGEST:
            return False
        has_fractions |= not min(values).is_integer()
    return has_fractions or len(texts) > _MANY_WHOLE_NUMBERS


def durations(table: Table, column: str) -> PropertyColumn:
    """Seconds, or a length such as 3:25 or PT1H30M. Exports write 0 or less for a length that they do not know."""

    def seconds(text: str) -> str | float:
        found = None if readings(text) else parse_duration(text)
        return text if found is None else found

    cells = table.respelled(column, seconds).numbers(column)
    for row, cell in enumerate(cells):
        if cell is not None and cell >= _LARGEST:
            raise table.refuse(row, f"{table.headers[column]} {cell:g} is not a length; give seconds, as 205 or 3:25")
    return [(decimal(round(cell, 3)),) if cell and cell > 0 else () for cell in cells]


def vectors(batch: ImportBatch, table: Table, column: str, items: set[str]) -> PropertyColumn:
    """Each cell is a list of numbers, written as in JSON or joined by |, commas or spaces. All have one length."""
    others = (
        text
        for item, source, text in batch.knowledge.view("embeddings").iter_rows()
        if source == column and item not in items
    )
    length = next((text.count(",") + 1 for text in others), None)
    header = table.headers[column]
    found: PropertyColumn = []
    for row, text in enumerate(table.texts(column)):
        parts = re.findall(r"[^\s,;|\[\](){}'\"]+", text or "")
        try:
            vector = [float(part) for part in parts]
        except ValueError:
            vector = [math.nan]
        if not all(map(math.isfinite, vector)):
            raise table.refuse(row, f"{header} {shown(text or '')} is not a list of numbers, such as [0.1, -0.4]")
        if len(vector) > _LONGEST_VECTOR:
            raise table.refuse(row, f"{header} has more than the limit of {_LONGEST_VECTOR:,} numbers")
        length = length or len(vector)
        if vector and len(vector) != length:
            remedy = "to change to another model, import the vectors of all items at once"
            raise table.refuse(row, f"{header} has {len(vector):,} numbers, and other items' have {length:,}; {remedy}")
        found.append((Literal(json.dumps(vector, separators=(",", ":"))),) if vector else ())
    return found

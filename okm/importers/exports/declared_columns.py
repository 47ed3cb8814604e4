"""Turns an export's table into okm's columns, as its layout declares."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from okm.importers.exports.layouts import SLOT, Layout
from okm.tables import Table

# A pattern is tried on no more of a cell than this.
_LONGEST_CELL = 1_000


class DeclaredColumns(NamedTuple):
    rows: list[int]
    """The rows that stay."""
    cells: dict[str, list[str]]
    """Each of okm's columns, with a cell for every row of the source."""
    sources: dict[str, list[str]]
    """For each of okm's columns, the export's columns that went into it."""
    left_out: Counter[str]


def declared_columns(table: Table, layout: Layout, dropped: Collection[str]) -> DeclaredColumns:
    """The `dropped` columns go into no template."""
    blank = [""] * len(table)
    texts = {column: _tidied(table.joined(column)) for column in layout.columns if column in table.columns}
    rows, left_out = list(range(len(table))), Counter[str]()
    cells: dict[str, list[str]] = {}
    sources: dict[str, list[str]] = {}
    # What a template may name, each with the export's column that it comes from.
    slots = {column: column for column in texts if column not in dropped}
    for rule in layout.rules:
        fitting = rows
        for column, pattern in rule.when.items():
            fitting, groups = _fitting(texts.get(column, blank), pattern, fitting)
            if column in slots:
                texts |= groups
                slots |= dict.fromkeys(groups, column)
        if fitting and rule.leave_out:
            left_out[rule.leave_out] += len(fitting)
            rows = sorted(set(rows).difference(fitting))
        for name, templates in rule.columns.items() if fitting else ():
            for template in templates:
                used = [slot.lower() for slot in SLOT.findall(template)]
                if slots.keys() >= set(used) and _fill(cells.setdefault(name, blank[:]), template, texts, fitting):
                    sources[name] = list(dict.fromkeys([*sources.get(name, ()), *map(slots.__getitem__, used)]))
    return DeclaredColumns(rows, {name: cells[name] for name in sources}, sources, left_out)


def _tidied(cells: list[str]) -> list[str]:
    """With one spelling of each accent and space, since ids are made of these texts."""
    tidy = {cell: unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in set(cells) if not cell.isascii()}
    return [tidy.get(cell, cell) for cell in cells] if tidy else cells


def _fitting(cells: Sequence[str], pattern: re.Pattern[str], rows: list[int]) -> tuple[list[int], dict[str, list[str]]]:
    """Those of the rows whose cell matches, and a column for each of the pattern's named groups."""
    matches = {cell: pattern.fullmatch(cell[:_LONGEST_CELL]) for cell in {cells[row] for row in rows}}
    rows = [row for row in rows if matches[cells[row]]]
    groups = {name: [""] * len(cells) for name in pattern.groupindex}
    for name, column in groups.items():
        parts = {cell: (match[name] or "").strip() for cell, match in matches.items() if match}
        for row in rows:
            column[row] = parts[cells[row]]
    return rows, groups


def _fill(column: list[str], template: str, texts: Mapping[str, Sequence[str]], rows: list[int]) -> bool:
    """Fill the rows' empty cells, and tell whether any was filled."""
    sources = [texts[slot.lower()] for slot in SLOT.findall(template)]
    pattern, filled = SLOT.sub("{}", template), dict[tuple[str, ...], str]()
    for row in rows:
        if not column[row] and all(parts := tuple(source[row] for source in sources)):
            column[row] = filled.get(parts) or filled.setdefault(parts, pattern.format(*parts))
    return bool(filled)

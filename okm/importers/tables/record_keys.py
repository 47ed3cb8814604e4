"""Gives the rows that a caller sends as Python values or JSON the usual column names, as a file's get them."""

from collections.abc import Collection, Mapping

from okm.tables import Table
from okm.tables.column_names import column_name


class UsualKeys:
    def __init__(self, aliases: Mapping[str, str]) -> None:
        self._aliases, self._names = aliases, frozenset(aliases)

    def renames(self, table: Table, known: Collection[str]) -> dict[str, str]:
        """For each column that has another usual name for one of okm's, that one, unless the table has it too.

        A `known` column keeps its meaning, since the workspace already has data under that name.
        """
        found: dict[str, str] = {}
        for column, header in table.headers.items():
            ours = None if column in known else self._aliases.get(column_name(header, self._names))
            if ours and ours not in table.columns and ours not in found.values():
                found[column] = ours
        return found

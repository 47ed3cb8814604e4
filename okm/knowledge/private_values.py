"""Values that only users' own data names: an appointment, a mood typed in freely, the text of a preference."""

import polars as pl

from okm.knowledge.base import Knowledge
from okm.knowledge.views import RowChange


class PrivateValues:
    """The IRIs of the values that are described in the personal graph."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.terms: set[str] = set()
        self.descriptors: set[str] = set()
        """Those of the terms that are descriptors. The rest are context values."""
        self._add(knowledge.follow_view("private-values", self._on_rows))

    def _on_rows(self, change: RowChange) -> None:
        self.terms.difference_update(change.old["term"])
        self.descriptors.difference_update(change.old["term"])
        self._add(change.new)

    def _add(self, rows: pl.DataFrame) -> None:
        for term, family in rows.iter_rows():
            self.terms.add(term)
            if family == "descriptor":
                self.descriptors.add(term)

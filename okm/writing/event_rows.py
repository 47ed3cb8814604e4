"""The rows that a commit gives the view of events, told from the change itself.

To ask the store for them takes longer than to write them.
"""

import re
from collections.abc import Sequence

import polars as pl

from okm.assets import Assets
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Touched
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import OKM
from okm.writing.delta import Delta

_VIEW = "events"


def _columns(knowledge: Knowledge) -> dict[str, str | None]:
    """The property that each of the view's columns shows, but for the event's own.

    A workspace's own query may do more, so it has to be run.
    """
    query = knowledge.reader.text(f"views/{_VIEW}")
    if query != Assets().query(f"views/{_VIEW}"):
        return {}
    properties = {column: OKM.iri + name for name, column in re.findall(r"okm:(\w+) \?(\w+)", query)}
    selected = query.partition("SELECT")[2].partition("WHERE")[0]
    return {column: properties.get(column) for column in re.findall(r"\w+", selected)}


def foreseen(knowledge: Knowledge, delta: Delta, touched: Touched) -> dict[str, pl.DataFrame]:
    """For `Knowledge.advance`. It is asked before the commit, and is empty if that touches other events too."""
    events, columns = delta.events, knowledge[_columns]
    if not (events and columns) or touched.keys.get("commit") != {delta.commit}:
        return {}
    if any(OKM.recordedIn in facts for facts in delta.after.values()):
        return {}
    if _VIEW not in knowledge.views:
        # Learning needs it next, and would then fetch it with the new events.
        knowledge.view(_VIEW)
    cells = (_texts(events.column(property)) if property else events.subjects for property in columns.values())
    return {_VIEW: pl.DataFrame([pl.Series(name, own, pl.String) for name, own in zip(columns, cells, strict=True)])}


def _texts(cells: Sequence[tuple[Term, ...]]) -> list[str | None]:
    return [text_of(cell[0]) if cell else None for cell in cells]

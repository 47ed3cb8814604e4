"""Builds the rows that new events add to the view of events, from the change itself.

Querying the store for those rows would take longer than writing the events.
"""

import re
from collections.abc import Iterator, Sequence

from okm.assets import Assets
from okm.knowledge.base import EVENTS, Knowledge
from okm.knowledge.log import Touched
from okm.knowledge.views import Columns
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import OKM
from okm.writing.delta import Delta


def _columns(knowledge: Knowledge) -> dict[str, str | None]:
    """The property that each of the view's columns shows, but for the event's own.

    A workspace's own query may do more, so it has to be run.
    """
    query = knowledge.reader.text(f"views/{EVENTS}")
    if query != Assets().query(f"views/{EVENTS}"):
        return {}
    properties = {column: OKM.iri + name for name, column in re.findall(r"okm:(\w+) \?(\w+)", query)}
    selected = query.partition("SELECT")[2].partition("WHERE")[0]
    return {column: properties.get(column) for column in re.findall(r"\w+", selected)}


def new_event_rows(knowledge: Knowledge, delta: Delta, touched: Touched) -> Columns | None:
    """Call it before the commit. It returns None if the query must be run, as when stored events change too."""
    events, columns = delta.events, knowledge[_columns]
    if not (events and columns) or touched.keys.get("commit") != {delta.commit}:
        return None
    if any(OKM.recordedIn in facts for facts in delta.after.values()):
        return None
    if EVENTS not in knowledge.views:
        # Learning needs it next, and would then fetch it with the new events.
        knowledge.view(EVENTS)
    cells: Iterator[list[str | None]] = (
        _texts(events.column(property)) if property else [*events.subjects] for property in columns.values()
    )
    return dict(zip(columns, cells, strict=True))


def _texts(cells: Sequence[tuple[Term, ...]]) -> list[str | None]:
    return [text_of(cell[0]) if cell else None for cell in cells]

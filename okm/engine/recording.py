"""Putting events and catalogues in."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from okm.engine.part import Part
from okm.errors import InputError
from okm.importers import rdf
from okm.importers.report import ImportArguments, ImportOptions, Report
from okm.ingest import imports, recording
from okm.model import Context, Time

if TYPE_CHECKING:
    import rdflib


class Recording(Part):
    def feedback(
        self,
        user: str,
        *,
        item: str | None = None,
        service: str | None = None,
        action: str | None = None,
        rating: float | None = None,
        time: Time | None = None,
        context: Context | None = None,
        with_: Sequence[str] = (),
        id: str | None = None,
    ) -> Report:
        """Record one event. It is on disk when this returns, and counts in the very next answer.

        Its context is completed as a request's is: from the stored context, the schedule and who is present.
        """
        own = {
            "user": user,
            "item": item,
            "service": service,
            "action": action,
            "rating": rating,
            "time": time,
            "id": id,
        }
        for key in context or {}:
            if key.lower() in own:
                raise InputError(f"{key!r} is not a context key; it is an argument of its own")
        return recording.record_events(self.workspace, "feedback", [{**own, **(context or {})}], with_)

    def record(self, events: Sequence[Mapping[str, object]], *, with_: Sequence[str] = ()) -> Report:
        """Record events, given as rows of the events table, all or nothing."""
        return recording.record_events(self.workspace, "events", events, with_)

    def import_files(self, kind: str, *paths: str | os.PathLike[str], **options: Unpack[ImportArguments]) -> Report:
        """Import files or folders of one kind, all or nothing."""
        return imports.import_files(self.workspace, kind, paths, ImportOptions(**options))

    def import_graph(self, graph: "rdflib.Graph") -> Report:
        """Import an rdflib graph, as `import_files("rdf", ...)` does a file."""
        from okm.rdf.rdflib_terms import triples_of

        triples = triples_of(graph.triples((None, None, None)))
        return imports.run(self.workspace, "rdf", ImportOptions(), lambda batch: rdf.add(batch, "graph", triples))

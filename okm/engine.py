"""The public face of okm. It only wires: the work is done in the layers below."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

from okm.errors import InputError
from okm.importers import rdf
from okm.importers.report import ImportArguments, ImportOptions, Report
from okm.model import Answer, Ask, Context, Options, Time
from okm.operations import imports, queries, tuning
from okm.operations.overview import overview
from okm.operations.requests import requests_in
from okm.recommend import steps
from okm.recommend.plain import plain_query
from okm.recommend.request import resolved
from okm.recommend.situation import Conclusion, Situations
from okm.stores import QueryResult
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.checks import stored_faults

if TYPE_CHECKING:
    import rdflib

Step = Literal["services", "contents"]
_STEPS = {
    "services": steps.recommend_services,
    "contents": steps.recommend_contents,
    None: steps.recommend_both,
}


class Engine:
    """Get one from `okm.open`. Threads may share it. Every refusal is an `OkmError`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.workspace.close()

    def recommend_services(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Step 1: which service?"""
        return self.answer("services", Ask(user, **options))

    def recommend_contents(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Step 2: which contents, of one service or of the whole catalogue?"""
        return self.answer("contents", Ask(user, **options))

    def recommend(self, user: str | None, **options: Unpack[Options]) -> Answer:
        """Both steps: the answer has `services`, and the contents of the first as its `results`."""
        return self.answer(None, Ask(user, **options))

    def answer(self, step: Step | None, ask: Ask) -> Answer:
        with self.workspace.turn() as knowledge:
            return _STEPS[step](resolved(knowledge, ask, self.workspace.zone))

    def answers(
        self, step: Step | None, requests: str | os.PathLike[str], **options: Unpack[Options]
    ) -> Iterator[Answer]:
        """One answer for each row of a requests table, in order. The options fill in what a row leaves out."""
        with self.workspace.turn() as knowledge:
            rows = requests_in(knowledge, Path(requests), Ask(**options))
        for place, ask in rows:
            try:
                yield self.answer(step, ask)
            except InputError as error:
                raise InputError(f"{place}: {error}") from error

    def sparql(self, step: Step, user: str | None, **options: Unpack[Options]) -> str:
        """A plain SPARQL query that ranks as the `okm` method does for this request."""
        with self.workspace.turn() as knowledge:
            return plain_query(resolved(knowledge, Ask(user, **options), self.workspace.zone), step)

    def situation(self, user: str | None = None, **options: Unpack[Options]) -> dict[str, Any]:
        """The context dimensions, given and inferred."""
        return self.explain_situation(user, **options)[0]

    def explain_situation(
        self, user: str | None = None, **options: Unpack[Options]
    ) -> tuple[dict[str, Any], list[Conclusion], list[str]]:
        """The situation, each inferred fact with its rule, and notes."""
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, Ask(user, **options), self.workspace.zone)
            situation = request.situation
            return dict(situation.shown), knowledge[Situations].conclusions(situation), request.notes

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
        id: str | None = None,
    ) -> Report:
        """Record one event. It is on disk when this returns, and counts in the very next answer."""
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
        return imports.record_events(self.workspace, "feedback", [{**own, **(context or {})}])

    def record(self, events: Sequence[Mapping[str, object]]) -> Report:
        """Record events, given as rows of the events table, all or nothing."""
        return imports.record_events(self.workspace, "events", events)

    def import_files(self, kind: str, *paths: str | os.PathLike[str], **options: Unpack[ImportArguments]) -> Report:
        """Import files or folders of one kind, all or nothing."""
        return imports.import_files(self.workspace, kind, paths, ImportOptions(**options))

    def import_graph(self, graph: "rdflib.Graph") -> Report:
        """Import an rdflib graph, as `import_files("rdf", ...)` does a file."""
        from okm.interop import triples_of

        triples = triples_of(graph.triples((None, None, None)))
        return imports.run(self.workspace, "rdf", ImportOptions(), lambda batch: rdf.add(batch, "graph", triples))

    def query(self, query: str, bind: Mapping[str, str] | None = None) -> QueryResult:
        """Run SPARQL: its text, a file's path, or a stored query's name. `bind` fills VALUES blocks with text."""
        with self.workspace.turn() as knowledge:
            return queries.run_query(knowledge, queries.query_text(knowledge, query), bind or {})

    def export(self, format: str = "turtle", *, stated: bool = False) -> bytes:
        """The published graphs; with `stated`, nothing that is inferred or learned."""
        with self.workspace.turn() as knowledge:
            return queries.exported(knowledge, format, stated_only=stated)

    def validate(self) -> tuple[int, list[str]]:
        """Check all that is stated against the shapes: how many individuals there are, and their faults."""
        with self.workspace.turn() as knowledge:
            return stored_faults(knowledge)

    def info(self) -> dict[str, Any]:
        with self.workspace.turn() as knowledge:
            return overview(knowledge)

    def settings(self) -> dict[str, tuning.Setting]:
        with self.workspace.turn() as knowledge:
            return tuning.settings(knowledge)

    def set(self, key: str, value: float | None) -> None:
        """Change a setting, or with None return it to its default. `repeats.SERVICE` states a repeat policy."""
        with self.workspace.turn(writes=True) as knowledge:
            self.workspace.gate.write(tuning.setting_change(knowledge, key, value))

    def refresh(self) -> None:
        """Take up edits that were made straight in the store: drop the caches, then infer and learn again."""
        with self.workspace.turn(writes=True) as knowledge:
            knowledge.head = knowledge.log.head()
            knowledge.forget()
            self.workspace.gate.write(Change("refresh", infer_again=True))

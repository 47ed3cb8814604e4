"""Asking for services and contents."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Unpack

from okm.batch.request_table import requests_in
from okm.engine.part import Part
from okm.errors import InputError, OkmError
from okm.model import Answer, Ask, Options
from okm.recommend import steps
from okm.recommend.answer_rdf import as_rdf
from okm.recommend.methods.okm.plain_query import plain_query
from okm.recommend.request import resolved
from okm.records.merging import merge_users
from okm.workspace import Workspace

if TYPE_CHECKING:
    from okm.batch.clusters import Cluster

Step = Literal["services", "contents"]
_STEPS = {
    "services": steps.recommend_services,
    "contents": steps.recommend_contents,
    None: steps.recommend_both,
}
_ROWS_IN_A_JOB = 200


class Recommending(Part):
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
            return self.workspace.noted(_STEPS[step](resolved(knowledge, ask, self.workspace.zone)))

    def answers(
        self,
        step: Step | None,
        requests: str | os.PathLike[str],
        sheet: str | None = None,
        *,
        cluster: "Cluster | None" = None,
        **options: Unpack[Options],
    ) -> Iterator[Answer]:
        """One answer for each row of a requests table, in order. The options fill in what a row leaves out.

        With `cluster`, Dask's workers answer: a number of processes to start, a scheduler's address, or a Client.
        """
        from okm.batch.clusters import crew_for

        with self.workspace.turn() as knowledge:
            rows = requests_in(knowledge, Path(requests), Ask(**options), sheet)
        with crew_for(self.workspace, cluster if rows else None) as crew:
            size = min(_ROWS_IN_A_JOB, len(rows) // crew.size + 1)
            jobs = ((step, rows[at : at + size]) for at in range(0, len(rows), size))
            for answers, refusal in crew.map(_answered, jobs):
                yield from map(self.workspace.noted, answers) if crew.is_remote else answers
                if refusal:
                    raise refusal

    def answer_as_rdf(self, step: Step | None, answer: Answer, format: str = "turtle") -> bytes:
        """The answer to a step in the ontology's terms, as "turtle" or "jsonld"."""
        with self.workspace.turn() as knowledge:
            return as_rdf(knowledge, step, answer, format)

    def merge_user(self, visitor: str, user: str) -> dict[str, int]:
        """Move a visitor's events, preferences and playlists to a user, in one commit. It tells how many of each."""
        return merge_users(self.workspace, visitor, user)

    def sparql(self, step: Step, user: str | None, **options: Unpack[Options]) -> str:
        """A plain SPARQL query that ranks as the `okm` method does for this request."""
        with self.workspace.turn() as knowledge:
            return plain_query(resolved(knowledge, Ask(user, **options), self.workspace.zone), step)


def _answered(
    workspace: Workspace, job: tuple[Step | None, list[tuple[str, Ask]]]
) -> tuple[list[Answer], OkmError | None]:
    """The answers up to the first row that is refused, and that refusal."""
    (step, rows), recommending, answers = job, Recommending(workspace), []
    for place, ask in rows:
        try:
            answers.append(recommending.answer(step, ask))
        except OkmError as error:
            return answers, InputError(f"{place}: {error}") if isinstance(error, InputError) else error
    return answers, None

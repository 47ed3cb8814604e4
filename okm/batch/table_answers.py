"""Answers a table of requests, here or on a cluster."""

from collections.abc import Iterator
from pathlib import Path

from okm.batch.clusters import Cluster, crew_for
from okm.batch.request_table import requests_in
from okm.errors import InputError, OkmError
from okm.model import Answer, Ask, Step
from okm.recommend import steps
from okm.workspace import Workspace

_ROWS_IN_A_JOB = 200
# Other requests wait for at most this many.
_ROWS_IN_A_TURN = 24


def answers(
    workspace: Workspace, step: Step | None, table: Path, sheet: str | None, common: Ask, cluster: "Cluster | None"
) -> Iterator[Answer]:
    with workspace.turn() as knowledge:
        rows = requests_in(knowledge, table, common, sheet)
    with crew_for(workspace, cluster if rows else None) as crew:
        size = min(_ROWS_IN_A_JOB, len(rows) // crew.size + 1)
        jobs = ((step, rows[at : at + size]) for at in range(0, len(rows), size))
        for answers, refusal in crew.map(_answered, jobs):
            yield from map(workspace.noted, answers) if crew.is_remote else answers
            if refusal:
                raise refusal


def _answered(
    workspace: Workspace, job: tuple[Step | None, list[tuple[str, Ask]]]
) -> tuple[list[Answer], OkmError | None]:
    """The answers up to the first row that is refused, and that refusal."""
    (step, rows), answers = job, []
    for first in range(0, len(rows), _ROWS_IN_A_TURN):
        some = rows[first : first + _ROWS_IN_A_TURN]
        try:
            answers += steps.answer_all(workspace, step, [ask for _, ask in some])
        except OkmError:
            # Going through them one by one finds the row at fault.
            for place, ask in some:
                try:
                    answers.append(steps.answer(workspace, step, ask))
                except OkmError as error:
                    return answers, InputError(f"{place}: {error}") if isinstance(error, InputError) else error
    return answers, None

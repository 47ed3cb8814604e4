"""Answers a table of requests, here or on a cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from okm.batch.clusters import Cluster, workers_for
from okm.batch.request_table import requests_in
from okm.errors import InputError, OkmError
from okm.model import Answer, RequestParams, Step
from okm.recommend import steps
from okm.workspace import Workspace

_ROWS_IN_A_JOB = 200
# The workspace is locked for this many rows at a time, so that other requests do not wait long.
_ROWS_IN_A_TURN = 24


def answers(
    workspace: Workspace,
    step: Step | None,
    table: Path,
    sheet: str | None,
    common: RequestParams,
    cluster: "Cluster | None",
) -> Iterator[Answer]:
    with workspace.turn() as knowledge:
        rows = requests_in(knowledge, table, common, sheet)
    with workers_for(workspace, cluster if rows else None) as workers:
        size = min(_ROWS_IN_A_JOB, len(rows) // workers.size + 1)
        jobs = ((step, rows[at : at + size]) for at in range(0, len(rows), size))
        for answers, refusal in workers.map(_answered, jobs):
            yield from map(workspace.noted, answers) if workers.is_remote else answers
            if refusal:
                raise refusal


def _answered(
    workspace: Workspace, job: tuple[Step | None, list[tuple[str, RequestParams]]]
) -> tuple[list[Answer], OkmError | None]:
    """Answer the rows until one is refused. Return the answers so far, and the error if there was one."""
    (step, rows), answers = job, list[Answer]()
    try:
        for answer in in_batches([params for _, params in rows], partial(steps.answer_all, workspace, step)):
            answers.append(answer)
    except OkmError as error:
        return answers, InputError(f"{rows[len(answers)][0]}: {error}") if isinstance(error, InputError) else error
    return answers, None


def in_batches(
    param_sets: Sequence[RequestParams], answer_all: Callable[[Sequence[RequestParams]], list[Answer]]
) -> Iterator[Answer]:
    """The answers in order. A refusal is raised after the answers to all the requests before the one at fault."""
    for first in range(0, len(param_sets), _ROWS_IN_A_TURN):
        some = param_sets[first : first + _ROWS_IN_A_TURN]
        try:
            yield from answer_all(some)
        except OkmError:
            for params in some:
                yield from answer_all([params])

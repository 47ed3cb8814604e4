"""Answers a table of requests or one request for each user, here or on a cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from okm.batch.clusters import Cluster, workers_for
from okm.batch.request_table import requests_in
from okm.errors import InputError, OkmError
from okm.knowledge.people import People
from okm.model import Answer, RequestParams, Step
from okm.workspace import Workspace

AnswerAll = Callable[[Workspace, Step | None, Sequence[RequestParams]], list[Answer]]

# On a cluster. In this process, so many answers held at once would keep the garbage collector busy.
_ROWS_IN_A_JOB = 200
# The workspace is locked for this many rows at a time, so that other requests do not wait long.
_ROWS_IN_A_TURN = 16


def source(requests: str | os.PathLike[str] | None, all_users: bool) -> Path | None:
    if (requests is None) != all_users:
        raise InputError("give either a table of requests or all_users=True")
    return None if requests is None else Path(requests)


def answers(
    workspace: Workspace,
    answer_all: AnswerAll,
    step: Step | None,
    table: Path | None,
    sheet: str | None,
    common: RequestParams,
    cluster: "Cluster | None",
) -> Iterator[Answer]:
    """Answer each row of the table in order. With no table, answer for each known user, in the order of their ids."""
    with workspace.turn() as knowledge:
        row_count, rows = requests_in(knowledge, table, common, sheet) if table else (0, iter(()))
        users = [] if table else sorted(knowledge[People].by_id)
    count = row_count + len(users)
    # A user's request is made only when its turn comes, so memory does not grow with their number.
    placed = chain(rows, ((f"user {user!r}", replace(common, user=user)) for user in users))
    with workers_for(workspace, cluster if count else None) as workers:
        size = min(_ROWS_IN_A_JOB, count // workers.size + 1) if workers.is_remote else _ROWS_IN_A_TURN
        jobs = ((answer_all, step, some) for some in iter(lambda: list(islice(placed, size)), []))
        for answers, refusal in workers.map(_answered, jobs):
            yield from map(workspace.noted, answers) if workers.is_remote else answers
            if refusal:
                raise refusal


def _answered(
    workspace: Workspace, job: tuple[AnswerAll, Step | None, list[tuple[str, RequestParams]]]
) -> tuple[list[Answer], OkmError | None]:
    """Answer the rows until one is refused. Return the answers so far, and the error if there was one."""
    (answer_all, step, rows), answers = job, list[Answer]()
    try:
        for answer in in_batches([params for _, params in rows], partial(answer_all, workspace, step)):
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

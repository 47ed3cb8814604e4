"""Answers requests with all their options: it sends one for a `row` to the home page, and adds the `fields`."""

from collections.abc import Sequence

from okm.errors import InputError
from okm.home import page
from okm.model import Answer, RequestParams, Step
from okm.recommend import steps
from okm.records.result_fields import with_fields
from okm.workspace import Workspace


def answer(workspace: Workspace, step: Step | None, params: RequestParams) -> Answer:
    found = (steps.answer if params.row is None else page.row_answer)(workspace, step, params)
    return _with_fields(workspace, step, found, params.fields) if params.fields else found


def answer_all(workspace: Workspace, step: Step | None, param_sets: Sequence[RequestParams]) -> list[Answer]:
    if any(params.row is not None for params in param_sets):
        return [answer(workspace, step, params) for params in param_sets]
    return [
        _with_fields(workspace, step, found, params.fields) if params.fields else found
        for found, params in zip(steps.answer_all(workspace, step, param_sets), param_sets, strict=True)
    ]


def _with_fields(workspace: Workspace, step: Step | None, found: Answer, fields: Sequence[str]) -> Answer:
    if step == "services":
        raise InputError("fields are columns of the items; leave them out when asking for services alone")
    with workspace.turn() as knowledge:
        return with_fields(knowledge, found, fields)

"""Runs an evaluation: samples the requests, divides them into rounds, and collects each method's lists."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from okm.batch.clusters import Workers, workers_for
from okm.errors import InputError, nearest
from okm.evaluation.design import BASELINES, STEPS, Design
from okm.evaluation.evaluation_result import Evaluation
from okm.evaluation.findings import step_findings
from okm.evaluation.held_out_requests import HeldOutRequest, questions
from okm.evaluation.rounds import EvaluationRound, Lists, Run, run_round
from okm.evaluation.splits import Split, split
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.history import History
from okm.model import Progress, RequestParams
from okm.option_spelling import spelled
from okm.recommend.methods import registry
from okm.workspace import Workspace

WITHOUT_CONTEXT = "blend-no-context"
FEWEST_REQUESTS = 10
_FEW_USERS = 10


@dataclass
class _Step:
    name: str
    asked: list[HeldOutRequest]
    total: int
    offered: int
    lists: dict[str, Lists] = field(default_factory=dict)
    """Each method's answers so far."""

    def share(self, fold: int, part: int, parts: int) -> list[HeldOutRequest]:
        asked = [question for question in self.asked if question.fold == fold]
        return asked[len(asked) * part // parts : len(asked) * (part + 1) // parts]


def evaluate(workspace: Workspace, design: Design) -> Evaluation:
    design.advance("copying the workspace", 0)
    # Everything is read from one copy, so that the workspace goes on serving and taking events meanwhile.
    with workspace.scratch() as whole, whole.turn() as knowledge:
        param_sets = _requests_by_method(knowledge, design)
        parts = split(knowledge, design, whole.zone)
        steps, notes = _steps(knowledge, parts, design)
        knowledge.save()
        for step in steps:
            step.lists = {name: [] for name in param_sets}
        hidden = {
            fold: knowledge[History].iris(parts.events[parts.fold == fold])
            for fold in sorted({question.fold for step in steps for question in step.asked})
        }
        with workers_for(whole, design.cluster) as workers:
            notes += _gather(workers, steps, hidden, param_sets, design)
    found = {step.name: step_findings(step.asked, step.lists, design.limit, step.total, step.offered) for step in steps}
    design.advance("done", 1)
    held_out = int((parts.fold != NONE).sum())
    return Evaluation(
        parts.description, len(parts.events), held_out, design.limit, design.seed, found, [*map(spelled, notes)]
    )


def _gather(
    workers: Workers,
    steps: list[_Step],
    hidden: dict[int, list[str]],
    param_sets: dict[str, RequestParams],
    design: Design,
) -> list[str]:
    """Run the rounds and fill in each step's `lists`. Return notes on the methods that were skipped."""
    # Every round has to learn again, so a fold is cut into only as many rounds as will keep the workers busy.
    parts, needed = math.ceil(workers.size / len(hidden)), {next(iter(param_sets)), *design.methods, *BASELINES}

    def progress(done: int) -> Progress:
        prefix = f"fold {done + 1} of {len(hidden)}: " if design.folds else ""
        return lambda doing, share: design.advance(prefix + doing, (done + share) / len(hidden))

    def rounds() -> Iterator[EvaluationRound]:
        for done, (fold, events) in enumerate(hidden.items()):
            for part in range(parts):
                runs = [
                    Run(step.name, name, param_sets[name], asked, name in needed, len(step.asked) // workers.size)
                    for step in steps
                    for asked in [step.share(fold, part, parts)]
                    for name in step.lists
                ]
                yield EvaluationRound(events, runs, None if workers.is_remote else progress(done))

    notes, total = [], parts * len(hidden)
    if workers.is_remote:
        design.advance(f"learning and asking on {workers.size} workers", 0)
    for done, found in enumerate(workers.map(run_round, rounds()), 1):
        for step in steps:
            for name in list(step.lists):
                if isinstance(lists := found[step.name, name], str):
                    del step.lists[name]
                    notes.append(f"{name} is left out of {step.name}: {lists}")
                else:
                    step.lists[name] += lists
        if workers.is_remote:
            design.advance(f"round {done} of {total} is back", done / total)
    return notes


def _requests_by_method(knowledge: Knowledge, design: Design) -> dict[str, RequestParams]:
    """The request options for each method, by name. The first method is the one that the others are compared with."""
    known = {name: RequestParams(method=name, limit=design.limit) for name in registry.method_names(knowledge)}
    known[WITHOUT_CONTEXT] = RequestParams(method="blend", limit=design.limit, contexts=())
    for name in design.methods:
        if name not in known:
            raise InputError(f"there is no method {name!r}; {nearest(name, known)}")
    wanted = design.methods or [registry.DEFAULT_METHOD, *(name for name in sorted(known) if name not in BASELINES)]
    return {name: known[name] for name in (*wanted, *BASELINES)}


def _steps(knowledge: Knowledge, parts: Split, design: Design) -> tuple[list[_Step], list[str]]:
    """The steps that these events can measure, and the notes on them."""
    steps, notes, obstacles = [], [*parts.notes], []
    for name in [design.step] if design.step else STEPS:
        random = np.random.default_rng([design.seed, STEPS.index(name)])
        asked, total = questions(knowledge, parts, name, design.sample, random)
        offered = len(knowledge[Services].codes if name == "services" else knowledge[Catalogue].codes)
        if obstacle := _obstacle(name, parts, total, offered):
            obstacles.append(f"{name} cannot be measured: {obstacle}")
        else:
            steps.append(_Step(name, sorted(asked, key=lambda question: question.fold), total, offered))
    if not steps:
        raise InputError("\n".join(obstacles))
    if any(len(step.asked) < step.total for step in steps):
        notes.append(f"to bound the time, at most {design.sample:,} requests were asked in a step; --sample sets that")
    for step in steps:
        if step.offered <= design.limit:
            notes.append(
                f"a list of {design.limit} has room for all {step.offered} {step.name}, so only top-1 and NDCG "
                "tell the methods apart; for precision and recall, lower --limit"
            )
    users = min(len({question.user for question in step.asked}) for step in steps)
    if users == 1:
        notes.append("one user made all the requests, so the intervals are over requests and hold for that user alone")
    elif users < _FEW_USERS:
        notes.append(f"only {users} users made requests, so the intervals are wide")
    return steps, [*obstacles, *notes]


def _obstacle(step: str, parts: Split, requests: int, offered: int) -> str | None:
    if step == "contents" and (parts.events["item"] == NONE).all():
        return "no event names an item"
    if offered < 2:
        return f"there is {'only one' if offered else 'none'} to choose from"
    if requests < FEWEST_REQUESTS:
        return (
            f"holding out {parts.description} leaves {requests} of the {FEWEST_REQUESTS} requests that it takes; "
            "import more events, or hold out more of them, as with --folds 5"
        )
    return None

"""Runs an evaluation: hides events in a copy of the workspace, learns again, and puts each request to each method."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import numpy as np

from okm.errors import InputError, OkmError, nearest
from okm.evaluation.design import BASELINES, STEPS, Design
from okm.evaluation.findings import Evaluation, step_findings
from okm.evaluation.questions import Question, questions
from okm.evaluation.splits import Split, split
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.history import History
from okm.model import Ask
from okm.operations import concept_maps, least_squares, refitting
from okm.recommend import methods
from okm.recommend.steps import recommend_contents, recommend_services
from okm.workspace import Workspace
from okm.writing.change import Change

WITHOUT_CONTEXT = "blend-no-context"
FEWEST_REQUESTS = 10
_FEW_USERS = 10
# A method that nobody named is left out of a step that it would need longer than this for.
PATIENCE_SECONDS = 300.0
_SERVING = {"services": recommend_services, "contents": recommend_contents}
# The part of a round that goes to hiding and learning, for the progress that is shown.
_LEARNING = 0.4


@dataclass
class _Step:
    name: str
    asked: list[Question]
    total: int
    offered: int
    lists: dict[str, list[list[str]]] = field(default_factory=dict)
    """Each method's answers so far."""


def evaluate(workspace: Workspace, design: Design) -> Evaluation:
    design.advance("copying the workspace", 0)
    # Everything is read from one copy, so that the workspace goes on serving and taking events meanwhile.
    with workspace.scratch() as whole, whole.turn() as knowledge:
        asks = _contestants(knowledge, design)
        parts = split(knowledge, design, whole.zone)
        steps, notes = _steps(knowledge, parts, design)
        knowledge.save()
        for step in steps:
            step.lists = {name: [] for name in asks}
        folds = sorted({question.fold for step in steps for question in step.asked})
        for done, fold in enumerate(folds):
            prefix = f"fold {done + 1} of {len(folds)}: " if design.folds else ""
            design.advance(f"{prefix}learning without the held-out events", done / len(folds))
            runs = [(step, name) for step in steps for name in step.lists]
            with _without(whole, knowledge[History].iris(parts.events[parts.fold == fold])) as training:
                for at, (step, name) in enumerate(runs):
                    share = _LEARNING + (1 - _LEARNING) * at / len(runs)
                    design.advance(f"{prefix}{step.name} by {name}", (done + share) / len(folds))
                    needed = name in (next(iter(asks)), *design.methods, *BASELINES)
                    try:
                        step.lists[name] += _answers(training, step, fold, asks[name], needed)
                    except OkmError as error:
                        if needed:
                            raise
                        del step.lists[name]
                        notes.append(f"{name} is left out of {step.name}: {error}")
    found = {step.name: step_findings(step.asked, step.lists, design.limit, step.total, step.offered) for step in steps}
    design.advance("done", 1)
    held_out = int((parts.fold != NONE).sum())
    return Evaluation(parts.description, len(parts.events), held_out, design.limit, design.seed, found, notes)


def _contestants(knowledge: Knowledge, design: Design) -> dict[str, Ask]:
    """What is asked of each, by its name. The first is the one that the others are compared with."""
    known = {name: Ask(method=name, limit=design.limit) for name in methods.method_names(knowledge)}
    known[WITHOUT_CONTEXT] = Ask(method="blend", limit=design.limit, contexts=())
    for name in design.methods:
        if name not in known:
            raise InputError(f"there is no method {name!r}; {nearest(name, known)}")
    wanted = design.methods or [methods.DEFAULT_METHOD, *(name for name in sorted(known) if name not in BASELINES)]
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


@contextmanager
def _without(whole: Workspace, events: Sequence[str]) -> Iterator[Workspace]:
    """A copy from which these events are gone, with all that was inferred, learned or fitted from them."""
    with whole.scratch() as training:
        with training.turn(writes=True):
            training.gate.write(Change("hold out events", deleted=set(events)))
        # What is otherwise learned only on demand.
        for corpus in ("histories", "personal"):
            if concept_maps.drop(training, corpus, None):
                concept_maps.build(training, corpus, (), None)
        if least_squares.forget(training):
            with suppress(InputError):  # too few events are left, and the paper's weights stand
                least_squares.fit(training)
        refitting.learn(training)
        yield training


def _answers(training: Workspace, step: _Step, fold: int, ask: Ask, needed: bool) -> list[list[str]]:
    lists: list[list[str]] = []
    with training.turn() as knowledge:
        for question in (question for question in step.asked if question.fold == fold):
            answer = _SERVING[step.name](question.request(knowledge, ask, training.zone))
            lists.append([result.id for result in answer.results])
            if len(lists) == 1:
                # The first answer also builds the method's caches, and says nothing of its pace.
                start = time.monotonic()
                continue
            spent = time.monotonic() - start
            expected = spent * len(step.asked) / (len(lists) - 1)
            if not needed and spent > PATIENCE_SECONDS / 30 and expected > PATIENCE_SECONDS:
                raise InputError(
                    f"it would take about {expected / 60:.0f} minutes; name it with --method, or lower --sample"
                )
    return lists

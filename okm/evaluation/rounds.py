"""One round of an evaluation: hides events in a copy of the workspace, learns again, and asks each method."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from okm.errors import InputError, OkmError
from okm.evaluation.questions import Question
from okm.model import Ask, Progress
from okm.recommend import refitting
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.mmedia2u import least_squares
from okm.recommend.steps import recommend_contents, recommend_services
from okm.workspace import Workspace
from okm.writing.change import Change

# A method that nobody named is left out of a step that it would need longer than this for.
PATIENCE_SECONDS = 300.0
_SERVING = {"services": recommend_services, "contents": recommend_contents}
# The part of a round that goes to hiding and learning, for the progress that is shown.
_LEARNING = 0.4

Lists = list[list[str]]


@dataclass(frozen=True)
class Run:
    """Some of a step's questions, for one method."""

    step: str
    method: str
    ask: Ask
    questions: Sequence[Question]
    needed: bool
    """Whether it is waited for, and its failure stops the evaluation."""
    in_all: int
    """How many questions the step has for one worker, over all rounds."""


@dataclass(frozen=True)
class Round:
    hidden: Sequence[str]
    runs: Sequence[Run]
    progress: Progress | None = None


def play(whole: Workspace, round: Round) -> dict[tuple[str, str], Lists | str]:
    """By step and method: the lists that it gave, or why it is left out."""
    tell = round.progress or (lambda doing, share: None)
    tell("learning without the held-out events", 0)
    found: dict[tuple[str, str], Lists | str] = {}
    with _without(whole, round.hidden) as training:
        for at, run in enumerate(round.runs):
            tell(f"{run.step} by {run.method}", _LEARNING + (1 - _LEARNING) * at / len(round.runs))
            try:
                found[run.step, run.method] = _answers(training, run)
            except OkmError as error:
                if run.needed:
                    raise
                found[run.step, run.method] = str(error)
    return found


@contextmanager
def _without(whole: Workspace, events: Sequence[str]) -> Iterator[Workspace]:
    """A copy from which these events are gone, with all that was inferred, learned or fitted from them."""
    with whole.scratch() as training:
        with training.turn(writes=True):
            training.gate.write(Change("hold out events", deleted=set(events)))
        # What is otherwise learned only on demand.
        for corpus in ("histories", "personal"):
            if stored_maps.drop(training, corpus, None):
                stored_maps.build(training, corpus, (), None)
        if least_squares.forget(training):
            with suppress(InputError):  # too few events are left, and the paper's weights stand
                least_squares.fit(training)
        refitting.learn(training)
        yield training


def _answers(training: Workspace, run: Run) -> Lists:
    lists: Lists = []
    with training.turn() as knowledge:
        for question in run.questions:
            answer = _SERVING[run.step](question.request(knowledge, run.ask, training.zone))
            lists.append([result.id for result in answer.results])
            if len(lists) == 1:
                # The first answer also builds the method's caches, and says nothing of its pace.
                start = time.monotonic()
                continue
            spent = time.monotonic() - start
            expected = spent * run.in_all / (len(lists) - 1)
            if not run.needed and spent > PATIENCE_SECONDS / 30 and expected > PATIENCE_SECONDS:
                raise InputError(
                    f"it would take about {expected / 60:.0f} minutes; name it with --method, or lower --sample"
                )
    return lists

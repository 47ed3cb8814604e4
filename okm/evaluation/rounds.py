"""One round of an evaluation: hides events in a copy of the workspace, learns again, and asks each method."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from okm.errors import InputError, OkmError
from okm.evaluation.held_out_requests import HeldOutRequest
from okm.model import Progress, RequestParams
from okm.recommend import refitting
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.mmedia2u import least_squares
from okm.recommend.steps import recommend
from okm.workspace import Workspace
from okm.writing.change import Change

# A method that the caller did not name is skipped in a step if it would take longer than this.
TIME_LIMIT_SECONDS = 300.0
_BATCH = 8
# The share of the progress bar that hiding events and learning take up.
_LEARNING_SHARE = 0.4

Lists = list[list[str]]


@dataclass(frozen=True)
class Run:
    """A part of one step's requests, to be answered by one method."""

    step: str
    method: str
    params: RequestParams
    questions: Sequence[HeldOutRequest]
    needed: bool
    """If true, the method has no time limit, and its failure stops the evaluation."""
    total_requests: int
    """The number of this step's requests that one worker answers over all rounds."""


@dataclass(frozen=True)
class EvaluationRound:
    hidden: Sequence[str]
    runs: Sequence[Run]
    progress: Progress | None = None


def run_round(whole: Workspace, round: EvaluationRound) -> dict[tuple[str, str], Lists | str]:
    """For each step and method, return its lists, or the reason why it was skipped."""
    tell = round.progress or (lambda doing, share: None)
    tell("learning without the held-out events", 0)
    found: dict[tuple[str, str], Lists | str] = {}
    with _without(whole, round.hidden) as training:
        for at, run in enumerate(round.runs):
            tell(f"{run.step} by {run.method}", _LEARNING_SHARE + (1 - _LEARNING_SHARE) * at / len(round.runs))
            try:
                found[run.step, run.method] = _answers(training, run)
            except OkmError as error:
                if run.needed:
                    raise
                found[run.step, run.method] = str(error)
    return found


@contextmanager
def _without(whole: Workspace, events: Sequence[str]) -> Iterator[Workspace]:
    """Yield a copy of the workspace without these events, and without anything inferred or learned from them."""
    with whole.scratch() as training:
        with training.turn(writes=True):
            training.gate.write(Change("hold out events", deleted=set(events)))
        # Concept maps and fitted weights are only learned on demand, so learn them again if the workspace has them.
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
        for first in range(0, len(run.questions), _BATCH):
            requests = [
                each.request(knowledge, run.params, training.zone) for each in run.questions[first : first + _BATCH]
            ]
            answers = recommend("services" if run.step == "services" else "contents", requests)
            lists += ([result.id for result in answer.results] for answer in answers)
            if not first:
                # The first batch also builds the method's caches, and says nothing of its pace.
                start = time.monotonic()
                continue
            spent = time.monotonic() - start
            expected = spent * run.total_requests / (len(lists) - _BATCH)
            if not run.needed and spent > TIME_LIMIT_SECONDS / 30 and expected > TIME_LIMIT_SECONDS:
                raise InputError(
                    f"it would take about {expected / 60:.0f} minutes; name it with --method, or lower --sample"
                )
    return lists

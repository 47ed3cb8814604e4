"""Other methods and extensions in the blend. The setting `blend.NAME` gives each its weight."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from okm.errors import OkmError
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.history import services_of
from okm.model import Reason
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.blend.learned import Asked
from okm.recommend.blend.present import counts
from okm.recommend.blend.scorecard import PLACES
from okm.recommend.blend.world import Step
from okm.recommend.methods.mmedia2u.capture_contexts import CaptureContexts
from okm.recommend.methods.registry import method_named
from okm.recommend.ranking import deeper
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal

PREFIX = "blend."
_COORDINATES = (CONTEXT.iri + "latitude", CONTEXT.iri + "longitude")
_NOMINATED, _NEWCOMER_EVENTS, _LATEST_EVENTS = 30, 3, 1000


def _gives_coordinates(asked: Asked) -> bool:
    request, texts = asked.request, asked.request.situation.texts
    given = _COORDINATES[0] in texts and all(name in texts and counts(request, name) for name in _COORDINATES)
    return given and request.knowledge[CaptureContexts].any


def _is_newcomer(asked: Asked) -> bool:
    """Whether the user has interests, but hardly any events in what is asked for."""
    request = asked.request
    if asked.habits().size >= _NEWCOMER_EVENTS:
        return False
    events = request.events[-_LATEST_EVENTS:]
    if not len(events) or request.service == NONE:
        return not len(events) and bool(request.preferences)
    within = np.count_nonzero(services_of(events, request.knowledge[Catalogue].service) == request.service)
    return bool(within < min(_NEWCOMER_EVENTS, len(events)))


# These two have a weight by default, so they join only the contents requests that they can help.
_OCCASIONS: dict[str, Callable[[Asked], bool]] = {"mmedia2u": _gives_coordinates, "concept-map": _is_newcomer}


class Guest(NamedTuple):
    name: str
    weight: float
    signal: Signal
    request: Request

    def candidates(self) -> Codes:
        return self.signal.candidates(self.request)

    def score(self, candidates: Codes) -> Scores:
        """Its reasons become one."""
        scores = self.signal.score(self.request, candidates)
        values = (self.weight * scores.values).round(PLACES)

        def explain(at: int) -> list[Reason]:
            if not values[at]:
                return []
            # The concepts of one content are near one another, so a second would repeat the first.
            told = 1 if self.name == "concept-map" else 2
            chief = sorted(scores.explain(at), key=lambda reason: -abs(reason.contribution))[:told]
            return [Reason(self.name, float(values[at]), "; ".join(reason.text for reason in chief) or self.name)]

        return Scores(values, explain, scores.outputs)


def guest_weights(knowledge: Knowledge) -> dict[str, float]:
    setting = knowledge[Parameters]
    names = (key.removeprefix(PREFIX) for key in setting.rows if key.startswith(PREFIX) and setting[key])
    return {name: setting[PREFIX + name] for name in names if name not in ("", "blend")}


def guests(asked: Asked, step: Step) -> Iterator[Guest]:
    request, knowledge = asked.request, asked.request.knowledge
    for name, weight in knowledge[guest_weights].items():
        if name in _OCCASIONS and not (step == "contents" and _OCCASIONS[name](asked)):
            continue
        try:
            signal = knowledge[getattr(method_named(knowledge, name), step)]
        except OkmError as error:
            request.note(f"{PREFIX}{name} has a weight, but is left out: {error}")
        else:
            yield Guest(name, weight, signal, deeper(request, max(request.ask.limit, _NOMINATED)))

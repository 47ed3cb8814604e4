"""Other methods and extensions in the blend. The setting `blend.NAME` gives each its weight."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from okm.errors import OkmError
from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Parameters
from okm.knowledge.history import services_of
from okm.model import Reason
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.blend.catalogue_snapshot import Step
from okm.recommend.blend.circumstances import counts
from okm.recommend.blend.scoring import PLACES
from okm.recommend.blend.stated_position import StatedPosition
from okm.recommend.methods.mmedia2u.capture_contexts import CaptureContexts
from okm.recommend.methods.registry import method_named
from okm.recommend.ranking import deeper
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal

PREFIX = "blend."
# It is the blend's own, and no method.
_POSITION = "position"
_COORDINATES = (CONTEXT.iri + "latitude", CONTEXT.iri + "longitude")
_PROPOSED, _NEWCOMER_EVENTS, _LATEST_EVENTS = 30, 3, 1000


def _gives_coordinates(request: Request) -> bool:
    texts = request.situation.texts
    given = _COORDINATES[0] in texts and all(name in texts and counts(request, name) for name in _COORDINATES)
    return given and request.knowledge[CaptureContexts].any


def _is_newcomer(request: Request) -> bool:
    """Whether the user has interests, but hardly any events in what is asked for, nor in anything described alike."""
    events = request.events
    if not len(events) or request.service == NONE:
        return not len(events) and bool(request.preferences)
    events = events[-_LATEST_EVENTS:]
    services = services_of(events, request.knowledge[Catalogue].service)
    if np.count_nonzero(services == request.service) >= min(_NEWCOMER_EVENTS, len(events)):
        return False
    # Where the services have a field in common, the content features carry the user's taste over, and do it better.
    fields = request.knowledge[_fields_by_service]
    return not (fields[np.unique(services[services != request.service])] & fields[request.service]).any()


def _fields_by_service(knowledge: Knowledge) -> Mask:
    """By service, with NONE last, and by descriptor field: whether any of its items has that field."""
    descriptions = knowledge[Descriptions]
    found = np.zeros((knowledge[Services].size, len(descriptions.fields)), np.bool_)
    found[knowledge[Catalogue].service[descriptions.direct.item], descriptions.direct.field] = True
    return found


# These join only the contents requests that they can help.
_OCCASIONS: dict[str, Callable[[Request], bool]] = {
    _POSITION: _gives_coordinates,
    "mmedia2u": _gives_coordinates,
    "concept-map": _is_newcomer,
}


class JoinedMethod(NamedTuple):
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


def joined_weights(knowledge: Knowledge) -> dict[str, float]:
    setting = knowledge[Parameters]
    names = (key.removeprefix(PREFIX) for key in setting.rows if key.startswith(PREFIX) and setting[key])
    return {name: setting[PREFIX + name] for name in names if name not in ("", "blend")}


def joined_methods(request: Request, step: Step) -> list[JoinedMethod]:
    knowledge, found = request.knowledge, []
    for name, weight in knowledge[joined_weights].items():
        if name in _OCCASIONS and not (step == "contents" and _OCCASIONS[name](request)):
            continue
        try:
            signal = knowledge[StatedPosition if name == _POSITION else getattr(method_named(knowledge, name), step)]
        except OkmError as error:
            request.note(f"{PREFIX}{name} has a weight, but is left out: {error}")
        else:
            found.append(JoinedMethod(name, weight, signal, deeper(request, max(request.params.limit, _PROPOSED))))
    return found

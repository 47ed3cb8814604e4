"""Ranks for several people at once: the user, and those whom the request names in `with`."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from okm.knowledge.arrays import Codes
from okm.model import Reason
from okm.rdf.vocabulary import OKM
from okm.recommend.ranking import deeper
from okm.recommend.request import Request
from okm.recommend.signal import Scores, Signal
from okm.situation.inferred import Situations

_SECOND_PERSON = re.compile(r"(?<=, which )you\b|(?<= what )you(?= choose)|\byour(?= choices| taste)")
# What suits the whole group may be at the top of nobody's own list, so each member contributes this many more
# candidates.
_DEPTH = 200


def members(request: Request) -> list[Request]:
    """The request as each member of the group would make it.

    People who are only sensed to be present are not members.
    """
    params = request.params
    if not params.with_ or params.together == "own":
        return [request]
    situations, found = request.knowledge[Situations], [request]
    context = [fact for fact in request.situation.given if fact[0] not in (OKM.viewer, OKM.with_)]
    present = [person for person in (request.person, *request.others) if person]
    for person in request.others:
        if person.id in params.with_:
            others = [other for other in present if other is not person]
            situation = situations.of(context, [(OKM.viewer, person.iri), *((OKM.with_, one.iri) for one in others)])
            named = [one.id for one in others if one is request.person or one.id in params.with_]
            own = replace(params, user=person.id, with_=named, recent=(), supposed=())
            found.append(replace(request, params=own, person=person, others=others, situation=situation, recent=None))
    return found


class GroupSignal:
    """The mean of the members' scores, or with `least-misery`, the lowest."""

    def __init__(self, signal: Signal, group: Sequence[Request]) -> None:
        self._signal, self._group = signal, group

    def candidates(self, request: Request) -> Codes:
        first, *rest = (
            self._signal.candidates(deeper(member, request.params.limit + _DEPTH)) for member in self._group
        )
        return first if all(codes is first for codes in rest) else np.unique(np.concatenate([first, *rest]))

    def score(self, request: Request, candidates: Codes) -> Scores:
        each = [self._signal.score(member, candidates) for member in self._group]
        names = [member.params.user or "the visitor" for member in self._group]
        values, lowest = np.array([scores.values for scores in each]), request.params.together == "least-misery"

        def explain(at: int) -> list[Reason]:
            counted = [int(values[:, at].argmin())] if lowest else range(len(each))
            return [
                Reason(reason.signal, reason.contribution / len(counted), f"{names[member]}: {_of_them(reason.text)}")
                for member in counted
                for reason in each[member].explain(at)
            ]

        return Scores(values.min(axis=0) if lowest else values.mean(axis=0), explain, each[0].outputs)


def _of_them(text: str) -> str:
    """A reason speaks to its user as "you". In a group's list, someone else may be reading it."""
    return _SECOND_PERSON.sub(lambda found: "they" if found[0] == "you" else "their", text)

"""Step 1 for a method that ranks contents: a service is as good as the best content that it can offer now."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, runs
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Parameters
from okm.model import Reason
from okm.recommend.methods.okm.service_usage import ServiceUsage
from okm.recommend.pruning import Bounded, rivals
from okm.recommend.ranking import PLACES
from okm.recommend.request import Request
from okm.recommend.shaping.options import asked_policy
from okm.recommend.signal import Method, Scores, Signal

_SAMPLE = 32


class BestContent:
    """Scores a service by its best content.

    Habits and stated preferences count too, since a service may have no contents.
    """

    def __init__(self, knowledge: Knowledge, contents: Callable[[Knowledge], Signal]) -> None:
        self._knowledge, self._contents = knowledge, contents

    def candidates(self, request: Request) -> Codes:
        return self._knowledge[Services].codes

    def score(self, request: Request, candidates: Codes) -> Scores:
        knowledge = self._knowledge
        catalogue, weight = knowledge[Catalogue], knowledge[Parameters]["services.habit_weight"]
        habits = knowledge[ServiceUsage].score(request, candidates)
        # The request's exclusions and cursor name services, so they do not apply to the contents.
        inner = replace(request, params=replace(request.params, exclude=()), cursor=None, service=NONE)
        signal, allows = knowledge[self._contents], asked_policy(inner).allows

        def best_of(items: Codes) -> tuple[Codes, Scores, dict[int, int]]:
            """The allowed items, their scores, and the position of each service's best."""
            items = items[allows(items)]
            scores, services = signal.score(inner, items), catalogue.service[items]
            order = np.lexsort((catalogue.rank[items], -scores.values.round(PLACES), services))
            return items, scores, {service: int(order[run.start]) for service, run in runs(services[order]).items()}

        codes = candidates.tolist()
        if not isinstance(signal, Bounded):
            items, scores, best = best_of(signal.candidates(inner))
        else:
            ceilings = signal.ceilings(inner)
            held = {code: catalogue.of_service(code) for code in codes}
            tops = {code: ceilings[items] for code, items in held.items()}
            items, scores, best = best_of(np.concatenate([NO_CODES, *(held[c][_highest(tops[c])] for c in held)]))
            for code, at in best.items():
                held[code] = rivals(held[code], tops[code], int(items[at]), float(scores.values[at]), catalogue.rank)
            if not np.isin(contenders := np.concatenate([NO_CODES, *held.values()]), items).all():
                items, scores, best = best_of(contenders)

        def explain(at: int) -> list[Reason]:
            reasons = [found._replace(contribution=weight * found.contribution) for found in habits.explain(at)]
            if (place := best.get(codes[at])) is not None:
                title = catalogue.titles[items[place]] or catalogue.ids[items[place]]
                reasons += [found._replace(text=f"it has {title}: {found.text}") for found in scores.explain(place)]
            return [reason for reason in reasons if reason.contribution]

        values = np.array([scores.values[best[code]] if code in best else 0.0 for code in codes])
        return Scores(values + weight * habits.values, explain)


def _highest(values: Floats) -> Codes:
    return np.argpartition(-values, _SAMPLE)[:_SAMPLE] if len(values) > _SAMPLE else np.arange(len(values))


@dataclass(frozen=True)
class _Builder:
    """Builds a `BestContent`. Builders of the same contents signal are equal, so the knowledge caches only one."""

    contents: Callable[[Knowledge], Signal]

    def __call__(self, knowledge: Knowledge) -> BestContent:
        return BestContent(knowledge, self.contents)


def by_contents(contents: Callable[[Knowledge], Signal]) -> Method:
    return Method(_Builder(contents), contents)

"""Step 1 for a method that ranks contents: a service is as good as the best content that it can offer now."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats, runs
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Parameters
from okm.model import Reason
from okm.recommend.ranking import PLACES
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores, Signal
from okm.recommend.signals.bounded import Bounded, policy_of, rivals
from okm.recommend.signals.usage import ServiceUsage

_SAMPLE = 32


class BestContent:
    """Habits and stated preferences count beside the best content, since a service may have no contents."""

    def __init__(self, knowledge: Knowledge, contents: Callable[[Knowledge], Signal]) -> None:
        self._knowledge, self._contents = knowledge, contents

    def candidates(self, request: Request) -> Codes:
        return self._knowledge[Services].codes

    def score(self, request: Request, candidates: Codes) -> Scores:
        knowledge = self._knowledge
        catalogue, weight = knowledge[Catalogue], knowledge[Parameters]["services.habit_weight"]
        habits = knowledge[ServiceUsage].score(request, candidates)
        # What this request excludes, and has been shown, are services.
        inner = replace(request, ask=replace(request.ask, exclude=()), cursor=None, service=NONE)
        signal, allows = knowledge[self._contents], policy_of(inner).allows

        def best_of(items: Codes) -> dict[int, tuple[int, float]]:
            items = items[allows(items)]
            values = signal.score(inner, items).values
            services = catalogue.service[items]
            order = np.lexsort((catalogue.rank[items], -values.round(PLACES), services))
            firsts = {service: order[run.start] for service, run in runs(services[order]).items()}
            return {service: (int(items[at]), float(values[at])) for service, at in firsts.items()}

        if isinstance(signal, Bounded):
            ceilings = signal.ceilings(inner)
            held = {code: catalogue.of_service(code) for code in candidates.tolist()}
            tops = {code: ceilings[items] for code, items in held.items()}
            best = best_of(np.concatenate([NO_CODES, *(held[code][_highest(tops[code])] for code in held)]))
            held |= {code: rivals(held[code], tops[code], *leader, catalogue.rank) for code, leader in best.items()}
            best = best_of(np.concatenate([NO_CODES, *held.values()]))
        else:
            best = best_of(signal.candidates(inner))
        codes = candidates.tolist()

        def explain(at: int) -> list[Reason]:
            reasons = [found._replace(contribution=weight * found.contribution) for found in habits.explain(at)]
            if codes[at] in best:
                item = best[codes[at]][0]
                title = catalogue.titles[item] or catalogue.ids[item]
                own = signal.score(inner, np.array([item])).explain(0)
                reasons += [found._replace(text=f"it has {title}: {found.text}") for found in own]
            return [reason for reason in reasons if reason.contribution]

        values = np.array([best[code][1] if code in best else 0.0 for code in codes])
        return Scores(values + weight * habits.values, explain)


def _highest(values: Floats) -> Codes:
    return np.argpartition(-values, _SAMPLE)[:_SAMPLE] if len(values) > _SAMPLE else np.arange(len(values))


@dataclass(frozen=True)
class _Builder:
    """Equal for the same contents signal, so that the knowledge keeps one."""

    contents: Callable[[Knowledge], Signal]

    def __call__(self, knowledge: Knowledge) -> BestContent:
        return BestContent(knowledge, self.contents)


def by_contents(contents: Callable[[Knowledge], Signal]) -> Method:
    return Method(_Builder(contents), contents)

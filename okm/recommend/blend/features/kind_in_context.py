"""The user's habits in context, by descriptor: it carries "cartoons in the morning" to items that are new to them."""

import numpy as np

from okm.compiling import Matrix, Vector, compiled, helper
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import lift
from okm.recommend.blend.batch import Batch, BlendRequest, Kernels
from okm.recommend.blend.candidates import term_matches
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.clock import ALIKE, KERNELS
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.wording import Wording

_EVENTS, _KERNEL_NAME = 200, "hours_weekpart"
_KERNEL = KERNELS.index(_KERNEL_NAME)


class KindInContext(Feature):
    name, reason = "kind_context", "context"
    is_optional = True

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self.columns = [Column(_KERNEL_NAME, 0.5), *(Column("same", 0.5, about=each) for each in usage.dimensions)]

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, ALIKE)

    def explain(self, words: Wording, candidate: int, helps: bool, best: int, worst: int, /) -> str:
        term = best if helps else worst
        where, hits, size = words.tally(helps, term=term)
        if not where:
            return f"its kind is chosen {'more' if helps else 'less'} than usual in situations like this"
        only = "" if helps or not hits else "only "
        return f"{words.term(term)} in {only}{hits} of {size} choice{'s' * (size != 1)} {where}"


@compiled
def _fill(batch: Batch, column: int, feature: int, kernels: Kernels) -> None:
    """A candidate's value is the mean lift of its terms."""
    for request in batch.requests:
        terms, candidates, values, evidence = (
            request.terms,
            request.candidates,
            request.values,
            request.evidence[feature],
        )
        lifts, overall = _term_lifts(request, kernels)
        previous, highest, lowest = NONE, np.float32(0), np.float32(0)
        for match in term_matches(request):
            term, candidate = match.term, match.candidate
            share = np.float32(1) / np.float32(candidates[candidate].term_count)
            for way in range(len(lifts)):
                values[column + way, candidate] += share * lifts[way, term]
            if candidate != previous or overall[term] > highest:
                evidence[candidate, 0], highest = terms[term], overall[term]
            if candidate != previous or overall[term] < lowest:
                evidence[candidate, 1], lowest = terms[term], overall[term]
            previous = candidate


@helper
def _term_lifts(request: BlendRequest, kernels: Kernels) -> tuple[Matrix, Vector]:
    """Each term's lift by the clock and in each dimension, and the sum of those."""
    history, event_terms, same, size = request.history, request.event_terms, request.same, len(request.terms)
    ways = 1 + len(same)
    # The last line counts every event in full.
    sums, totals = np.zeros((ways + 1, size), np.float32), np.zeros(ways + 1, np.float32)
    for at in range(max(len(history) - _EVENTS, 0), len(history)):
        event = history[at]
        for way in range(ways + 1):
            weight = event.weight
            if way < ways:
                weight *= same[way - 1, at] if way else kernels[request.slot, event.slot, _KERNEL]
            totals[way] += weight
            for entry in range(event.first_term, event.end_term):
                sums[way, event_terms[entry]] += weight
    overall, usual = np.zeros(size, np.float32), sums[ways]
    for way in range(ways):
        line, part = sums[way], totals[way] / max(totals[ways], np.float32(1e-9))
        for term in range(size):
            line[term] = lift(line[term], part * usual[term], np.float32(1.5))
            overall[term] += line[term]
    return sums[:ways], overall

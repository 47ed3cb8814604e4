"""How much commoner an item's descriptors are in the user's latest items than in everyone's. It carries new items."""

from math import sqrt

import numpy as np

from okm.compiling import Ints, Matrix, Vector, compiled, helper
from okm.knowledge.arrays import Mask
from okm.recommend.blend.arithmetic import largest, log1p
from okm.recommend.blend.batch import RECENT, SPANS, Batch, BlendRequest
from okm.recommend.blend.candidates import take
from okm.recommend.blend.catalogue_snapshot import NUMBERINGS, CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.user_history import recent_events
from okm.recommend.blend.wording import Wording

_TERMS_PROPOSED, _PROPOSED, _DEPTH = 6, 48, 64


class Descriptors(Feature):
    name = reason = "descriptors"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        spans = zip(SPANS, (0.1, 0.1, 0.5), strict=True)
        self.columns = [Column(span, prior, about=field) for span, prior in spans for field in catalogue.fields]
        # Two third episodes are not alike.
        self._counts = np.array([field not in NUMBERINGS for field in catalogue.fields])

    def propose(self, batch: Batch) -> None:
        _propose(batch, self._counts)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._counts)

    def explain(self, words: Wording, candidate: int, helps: bool, term: int, uses: int, /) -> str:
        if words.history_length == 1:
            return f"{words.term(term)}, as in the last choice"
        return f"{words.term(term)}, as in {uses} of the last {min(words.history_length, RECENT)} choices"


@helper
def _term_lifts(request: BlendRequest, field_counts: Mask) -> tuple[Matrix, Vector, Ints]:
    """For each of the user's terms: its lift in each span, how much it tells, and how many recent choices have it."""
    terms, event_terms, recent, shares = (
        request.terms,
        request.event_terms,
        recent_events(request),
        request.recent_shares,
    )
    term_share, term_field = request.tables.term_share, request.tables.term_field
    lifts, telling = np.zeros((len(terms), len(SPANS)), np.float32), np.zeros(len(terms), np.float32)
    uses = np.zeros(len(terms), np.int32)
    for at in range(len(recent)):
        for entry in range(recent[at].first_term, recent[at].end_term):
            uses[event_terms[entry]] += 1
            for span in range(len(SPANS)):
                # The liking counts again: what someone enjoys tells far more than what they merely sat through.
                lifts[event_terms[entry], span] += shares[span, at] * recent[at].liking
    for at in range(len(terms)):
        if uses[at]:
            share, scale = lifts[at, -1], field_counts[term_field[terms[at]]] / term_share[terms[at]]
            for span in range(len(SPANS)):
                lifts[at, span] = log1p(lifts[at, span] * scale)
            telling[at] = sqrt(share) * lifts[at, -1] ** 2
    return lifts, telling, uses


@compiled
def _propose(batch: Batch, field_counts: Mask) -> None:
    """From the lists of the most telling terms in turn, and from both ends: the popular, and what nobody has chosen."""
    for request in batch.requests:
        tables, chief = request.tables, largest(_term_lifts(request, field_counts)[1], _TERMS_PROPOSED)
        items, goal = np.empty(2 * _TERMS_PROPOSED, np.int32), request.candidate_count + _PROPOSED
        for depth in range(_DEPTH):
            count = 0
            for term in chief:
                start, end = tables.term_starts[request.terms[term]], tables.term_starts[request.terms[term] + 1]
                if 2 * depth < end - start:
                    items[count], items[count + 1] = (
                        tables.term_items[start + depth],
                        tables.term_items[end - 1 - depth],
                    )
                    count += 2
            take(request, items[:count], count, True)
            if not count or request.candidate_count >= goal:
                break


@compiled
def _fill(batch: Batch, column: int, feature: int, field_counts: Mask) -> None:
    for request in batch.requests:
        terms, term_field, values, evidence = (
            request.terms,
            request.tables.term_field,
            request.values,
            request.evidence[feature],
        )
        lifts, telling, uses = _term_lifts(request, field_counts)
        best = np.zeros(len(request.candidates), np.float32)
        for match in request.matches:
            term, candidate = match.term, match.candidate
            first = column + term_field[terms[term]]
            for span in range(len(SPANS)):
                values[first + span * len(field_counts), candidate] += match.share * lifts[term, span]
            if telling[term] > best[candidate]:
                best[candidate], evidence[candidate, 0], evidence[candidate, 1] = telling[term], terms[term], uses[term]

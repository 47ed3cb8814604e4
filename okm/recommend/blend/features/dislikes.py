"""What the user has turned down, and its kind. No fit changes these weights."""

import numpy as np

from okm.attributes.index import Attributes, current_attributes
from okm.compiling import IntMatrix, Vector, compiled, helper
from okm.knowledge.arrays import NONE, Mask
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.batch import Batch, BlendRequest
from okm.recommend.blend.candidates import candidate_of, term_matches
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Feature
from okm.recommend.blend.wording import Wording, times


class Dislikes(Feature):
    name = reason = "dislike"
    columns = (Column("itself", -4.0, fitted=False), Column("kind", -2.0, fitted=False))
    needs = (current_attributes,)

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, attributes: Attributes) -> None:
        # To turn down one film says nothing against films, nor against its year.
        no_kinds = {OKM.service, *(measure.iri for measure in attributes.measures)}
        self._is_kind = np.array([field not in no_kinds for field in catalogue.fields], np.bool_)

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._is_kind)

    def explain(self, words: Wording, candidate: int, helps: bool, term: int, detail: int, /) -> str:
        if term == NONE:
            return f"turned down {times(detail)}"
        return f"{words.term(term)}, like {words.option(detail)}, which was turned down"


@compiled
def _fill(batch: Batch, column: int, feature: int, is_kind: Mask) -> None:
    """Both values are the part of a reward that was negative: the option's own, and that of its worst term."""
    for request in batch.requests:
        refusals = 0
        for event in request.events:
            refusals += event.reward < 0
        if refusals:
            _fill_kind(request, request.values[column + 1], request.evidence[feature], is_kind)
            _fill_itself(request, request.values[column], request.evidence[feature])


@helper
def _fill_itself(request: BlendRequest, values: Vector, evidence: IntMatrix) -> None:
    totals, refusals = np.zeros(len(values)), np.zeros(len(values), np.int32)
    for event in request.events:
        candidate = candidate_of(request, event.id)
        if candidate != NONE:
            totals[candidate] += abs(event.reward)
            values[candidate] += max(-event.reward, 0)
            refusals[candidate] += event.reward < 0
    for candidate in range(len(values)):
        if refusals[candidate]:
            values[candidate] /= totals[candidate] + 1
            evidence[candidate, 0], evidence[candidate, 1] = NONE, refusals[candidate]


@helper
def _fill_kind(request: BlendRequest, values: Vector, evidence: IntMatrix, is_kind: Mask) -> None:
    """`is_kind` is by field."""
    terms, event_terms, term_field = request.terms, request.event_terms, request.tables.term_field
    shares, totals, example = np.zeros(len(terms), np.float32), np.zeros(len(terms)), np.zeros(len(terms), np.int32)
    for event in request.events:
        for entry in range(event.first_term, event.end_term):
            totals[event_terms[entry]] += abs(event.reward)
            if event.reward < 0:
                shares[event_terms[entry]] -= event.reward
                example[event_terms[entry]] = event.id
    for at in range(len(terms)):
        shares[at] = shares[at] / (totals[at] + 1) if is_kind[term_field[terms[at]]] else 0
    for match in term_matches(request):
        if shares[match.term] > values[match.candidate]:
            values[match.candidate] = shares[match.term]
            evidence[match.candidate, 0], evidence[match.candidate, 1] = terms[match.term], example[match.term]

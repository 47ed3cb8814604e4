"""Step 2 of Moon 2009 (§4.3.2): the weighted likings for a content's descriptors, overall and in this company.

queries/recommend-contents.rq gives the same scores to a SPARQL client.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Descriptions, Services
from okm.knowledge.fields import Fields, Parameters, Values
from okm.knowledge.history import PastSituations
from okm.learning.tastes import Taste, Tastes
from okm.learning.totals import Population
from okm.model import Reason
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.methods.okm.preference_reasons import stated_about, stated_text, total
from okm.recommend.methods.okm.service_usage import ServiceUsage
from okm.recommend.request import Request
from okm.recommend.signal import Method, Scores


class _Learned(NamedTuple):
    signal: str
    weight: float
    taste: Taste
    where: str


class Likings:
    def __init__(self, knowledge: Knowledge) -> None:
        from scipy.sparse import csr_array

        self._knowledge, self._catalogue, self._setting = (
            knowledge,
            knowledge[Catalogue],
            knowledge[Parameters],
        )
        descriptions, fields = knowledge[Descriptions], knowledge[Fields].by_property
        self._described = described = descriptions.inherited
        self._keys = [fields[property].key for property in descriptions.fields]
        field_weights = np.array([self._setting.by_term.get(property, 0.0) for property in descriptions.fields])
        self._weights = field_weights[described.field] * described.share
        shape = (self._catalogue.size, descriptions.size)
        self._matrix = csr_array((self._weights, described.descriptor, described.rows.starts), shape)

    def candidates(self, request: Request) -> Codes:
        return self._catalogue.of_service(request.service)

    def score(self, request: Request, candidates: Codes) -> Scores:
        knowledge, setting, catalogue = self._knowledge, self._setting, self._catalogue
        alpha, own_weight = setting["alpha"], setting["item_weight"]
        learned, entries = self._learned(request), request.entries
        popularity = knowledge[Population].popularity
        descriptors, items, services = (
            stated_about(request, index) for index in (knowledge.descriptors, knowledge.items, knowledge.services)
        )

        likings = np.zeros(len(knowledge.descriptors))
        for part in learned:
            likings[part.taste.descriptors] += part.weight * part.taste.likings
        for code, found in descriptors.items():
            likings[code] += alpha * total(found)
        values: Floats = self._matrix @ likings[: self._matrix.shape[1]]
        values += setting["popularity_weight"] * popularity
        values[entries["item"]] += own_weight * setting["beta"] * entries["liking"]
        for code, found in items.items():
            values[code] += own_weight * alpha * total(found)
        for code, found in services.items():
            values[catalogue.of_service(code)] += alpha * total(found)

        def reasons(item: int) -> Iterator[Reason]:
            for descriptor, weight, what in self._descriptors(item):
                for signal, part_weight, taste, where in learned:
                    at = int(taste.descriptors.searchsorted(descriptor))
                    if at < len(taste.descriptors) and taste.descriptors[at] == descriptor:
                        liking = float(taste.likings[at])
                        seen = f"in {taste.uses[at]:.0f} of {taste.events:.0f} events{where}"
                        text = f"{what} {seen}" if liking > 0 else f"{what} was turned down, {seen}"
                        yield Reason(signal, weight * part_weight * liking, text)
                for found in descriptors.get(descriptor, ()):
                    yield Reason("stated", weight * alpha * found.weight, stated_text(request, what, found))
            at = int(entries["item"].searchsorted(item))
            if at < len(entries) and entries["item"][at] == item:
                liking, times = float(entries["liking"][at]), int(entries["events"][at])
                text = f"{'chosen' if liking > 0 else 'turned down'} before ({times} event{'s' * (times != 1)})"
                yield Reason("history", own_weight * setting["beta"] * liking, text)
            for found in items.get(item, ()):
                yield Reason("stated", own_weight * alpha * found.weight, stated_text(request, "it", found))
            service = int(catalogue.service[item])
            for found in services.get(service, ()):
                name = knowledge[Services].ids[service]
                yield Reason("stated", alpha * found.weight, stated_text(request, name, found))
            share = float(popularity[item])
            text = "others use it too" if share > 0 else "others turn it down"
            yield Reason("popularity", setting["popularity_weight"] * share, text)

        return Scores(
            values[candidates],
            lambda at: [reason for reason in reasons(int(candidates[at])) if reason.contribution],
        )

    def _learned(self, request: Request) -> list[_Learned]:
        knowledge, beta = self._knowledge, self._setting["beta"]
        tastes = knowledge[Tastes]
        learned = [_Learned("liking", beta, tastes.of(request.user, request.recent), "")]
        company = request.situation.cells.get(CONTEXT.companion, ())
        if cells := tuple(code for code in map(knowledge[PastSituations].cells.get, company) if code != NONE):
            where = f" when companion was {' or '.join(knowledge[Values].name(value) for _, value in company)}"
            weight = beta * self._setting["companion_weight"]
            learned.append(_Learned("companion", weight, tastes.within(learned[0].taste, cells), where))
        return learned

    def _descriptors(self, item: int) -> Iterator[tuple[int, float, str]]:
        """Each descriptor of an item, and those above it: its code, its weight and its name."""
        described, knowledge, row = self._described, self._knowledge, self._described.rows.of(item)
        weights: dict[tuple[int, int], float] = {}
        keys = zip(described.field[row].tolist(), described.descriptor[row].tolist(), strict=True)
        for key, weight in zip(keys, self._weights[row].tolist(), strict=True):
            weights[key] = weights.get(key, 0.0) + weight
        for (field, code), weight in weights.items():
            yield (
                code,
                weight,
                f"{self._keys[field]} {knowledge[Values].name(knowledge.descriptors.keys[code])}",
            )


METHOD = Method(ServiceUsage, Likings)

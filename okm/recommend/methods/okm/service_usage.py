"""Step 1 of Moon 2009 (§4.3.1): stated preference, plus the usage tables' rows for the present situation.

queries/recommend-services.rq gives the same scores to a SPARQL client.
"""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.fields import Fields, Parameters, Values
from okm.knowledge.history import PastSituations
from okm.learning.totals import Population
from okm.learning.usage import UsageTables
from okm.model import Reason
from okm.recommend.methods.okm.preference_reasons import stated_about, stated_text, total
from okm.recommend.request import Request
from okm.recommend.signal import Scores


class _Row(NamedTuple):
    """One weighted row of a usage table, by service."""

    signal: str
    shares: dict[int, float]
    choices: dict[int, float] | None
    where: str


class ServiceUsage:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._services, self._setting = knowledge[Services], knowledge[Parameters]

    def candidates(self, request: Request) -> Codes:
        return self._services.codes

    def score(self, request: Request, candidates: Codes) -> Scores:
        rows, stated = self._rows(request), stated_about(request, self._knowledge.services)
        codes, alpha = candidates.tolist(), self._setting["alpha"]
        values = [
            sum([row.shares.get(code, 0.0) for row in rows]) + alpha * total(stated.get(code, ())) for code in codes
        ]

        def explain(at: int) -> list[Reason]:
            code = codes[at]
            reasons = [Reason(row.signal, share, _text(row, code)) for row in rows if (share := row.shares.get(code))]
            return reasons + [
                Reason("stated", alpha * found.weight, stated_text(request, self._services.ids[code], found))
                for found in stated.get(code, ())
                if alpha * found.weight
            ]

        return Scores(np.array(values, np.float64), explain)

    def _rows(self, request: Request) -> list[_Row]:
        knowledge, beta = self._knowledge, self._setting["beta"]
        usage, past = knowledge[UsageTables].of(request.user, request.recent), knowledge[PastSituations]
        fields, values = knowledge[Fields].by_property, knowledge[Values]
        rows = []
        for dimension, weight in usage.weights.items():
            cells = request.situation.cells.get(dimension, ())
            known = [usage.rows[code] for code in map(past.cells.get, cells) if code in usage.rows]
            if (
                known
                and (shares := _shares(usage.services, usage.rewards[known].sum(axis=0), beta * weight)) is not None
            ):
                where = f" when {fields[dimension].key} was {' or '.join(values.name(value) for _, value in cells)}"
                choices = dict(zip(usage.services.tolist(), usage.choices[known].sum(axis=0).tolist(), strict=True))
                rows.append(_Row("habit", shares, choices, where))
        if rows:
            return rows
        if (shares := _shares(usage.services, usage.overall, beta)) is not None:
            choices = dict(zip(usage.services.tolist(), usage.overall_choices.tolist(), strict=True))
            return [_Row("habit", shares, choices, " in all")]
        codes = self._services.codes
        shares = _shares(codes, knowledge[Population].service_rewards[codes], beta)
        return [] if shares is None else [_Row("popularity", shares, None, "")]


def _shares(services: Codes, rewards: Floats, weight: float) -> dict[int, float] | None:
    """The rewards divided by the sum of their absolute values, times the weight. None if they are all 0."""
    row = rewards.tolist()
    size = sum(map(abs, row))
    if size < 1e-9:
        return None
    return {service: weight * reward / size for service, reward in zip(services.tolist(), row, strict=True)}


def _text(row: _Row, code: int) -> str:
    if row.shares[code] < 0:
        return f"more often turned down than liked{row.where}" if row.choices else "most people turn it down"
    if row.choices is None:
        return f"{row.shares[code] / sum(map(abs, row.shares.values())):.0%} of everyone's use"
    return f"chosen {row.choices[code]:.0f} of {sum(row.choices.values()):.0f} times{row.where}"

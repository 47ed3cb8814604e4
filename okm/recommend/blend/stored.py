"""The last fit, as the graph holds it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from okm.knowledge.base import Knowledge
from okm.rdf.layout import CATALOGUE_LEARNED, digest_iri
from okm.rdf.terms import Literal, Quad, Term, decimal, integer
from okm.rdf.vocabulary import RDF, Namespace
from okm.recommend.blend.features import FEATURES


class BLEND(Namespace, prefix="okm"):
    BlendWeight: str
    blend: str
    blendFeature: str
    blendField: str
    blendSignal: str
    blendStep: str
    blendWeight: str
    fittedBasis: str
    fittedEvents: str
    fittedThrough: str


class Key(NamedTuple):
    """What a weight is stored under: its step, its feature, its column, and what that column reads."""

    step: str
    signal: str
    feature: str
    about: str


Weights = Mapping[Key, float]

SMALL = 200
"""Under this many events, everyone's habits are counted again at each new one."""


@dataclass(frozen=True)
class Fit:
    through: int = 0
    """The ordinal of the last event that it read; 0 where there is no fit."""
    events: int = 0
    basis: str = ""
    weights: Weights = field(default_factory=dict)

    @property
    def steps(self) -> list[str]:
        """Those that had enough choices to learn from. The others have their starting weights."""
        return [
            step
            for step, features in FEATURES.items()
            if any(
                self.weights.get(Key(step, feature.name, column.name, column.about), column.prior) != column.prior
                for feature in features
                for column in feature.columns
            )
        ]

    def to_json(self) -> dict[str, Any]:
        weights = [
            {**key._asdict(), "about": key.about or None, "weight": weight} for key, weight in self.weights.items()
        ]
        return {"events": self.events, "through": self.through, "fitted": self.steps, "weights": weights}

    def quads(self) -> set[Quad]:
        if not self.events:
            return set()
        facts: list[tuple[str, str, Term]] = [
            (BLEND.blend, BLEND.fittedThrough, integer(self.through)),
            (BLEND.blend, BLEND.fittedEvents, integer(self.events)),
            (BLEND.blend, BLEND.fittedBasis, Literal(self.basis)),
        ]
        for key, weight in self.weights.items():
            about: dict[str, Term] = {
                RDF.type: BLEND.BlendWeight,
                BLEND.blendStep: Literal(key.step),
                BLEND.blendSignal: Literal(key.signal),
                BLEND.blendFeature: Literal(key.feature),
                BLEND.blendField: key.about,
                BLEND.blendWeight: decimal(weight),
            }
            facts += [(digest_iri("blend-weight", *key), p, o) for p, o in about.items() if o]
        return {(*fact, CATALOGUE_LEARNED) for fact in facts}


def stored_fit(knowledge: Knowledge) -> Fit:
    rows = knowledge.view("blend").rows()
    if not rows:
        return Fit()
    weights = {Key(step, signal, name, about or ""): float(weight) for *_, step, signal, name, about, weight in rows}
    through, events, basis = rows[0][:3]
    return Fit(int(through), int(events), basis, weights)


def stored_quads(knowledge: Knowledge) -> set[Quad]:
    nodes = knowledge.reader.subjects_with(RDF.type, [BLEND.BlendWeight], [CATALOGUE_LEARNED])
    return set(knowledge.reader.about([BLEND.blend, *(node for node, _ in nodes)], [CATALOGUE_LEARNED]))

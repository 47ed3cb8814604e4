"""CoMeR (Yu 2006): the cosine to the user's profile, plus the probability of the present situation."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from okm.delivery.choice import Variants
from okm.errors import InputError, nearest
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields, Parameters, Values
from okm.knowledge.history import PastSituations
from okm.knowledge.term_vectors import Terms
from okm.learning.tastes import Tastes
from okm.model import Reason
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.best_content import by_contents
from okm.recommend.methods.comer.bayes import ChosenContents, Classifier
from okm.recommend.pruning import Bounded
from okm.recommend.request import Request
from okm.recommend.signal import Scores

OUTPUTS = ("score", "similarity", "probability", "modality", "format", "frame_size", "frame_rate")
# The hour and the weekday would split a history into up to 168 classes. Unless a request names them, the daypart and
# the weekpart are used instead.
_TOO_FINE = (CONTEXT.hour, CONTEXT.weekday)


class _CurrentSituation(NamedTuple):
    classifier: Classifier
    code: int
    """The class of the present situation; NONE if it has no records."""
    text: str


@dataclass(frozen=True)
class _Prepared:
    profile: Floats
    """The user's weight for each term. It is normalised to length 1, counting stated terms that no item has."""
    stated: Collection[int]
    present: _CurrentSituation | None
    preference_weight: float
    outputs: Sequence[str]


class Comer(Bounded[_Prepared]):
    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._terms = terms = knowledge[Terms]
        self._setting, vectors = knowledge[Parameters], terms.inherited
        self._weights, self._squares = vectors.matrix(vectors.weight), vectors.matrix(vectors.weight**2)
        self._features = terms.direct.matrix(np.ones(len(terms.direct.weight)))

    def prepare(self, request: Request) -> _Prepared | None:
        outputs = _outputs(request)
        (profile, stated), present = self._profile(request), self._current_situation(request)
        if present is None and not profile.any():
            return None
        preference, situation = self._setting["comer.preference_weight"], self._setting["comer.situation_weight"]
        weight = preference / (preference + situation) if present and situation else 1.0
        return _Prepared(profile, stated, present, weight, outputs)

    def ceilings_of(self, prepared: _Prepared) -> Floats:
        profile, present, weight = prepared.profile, prepared.present, prepared.preference_weight
        values: Floats = self._weights @ (weight * profile)
        values /= _lengths(self._squares @ (profile != 0).astype(np.float64))
        if present and present.code != NONE:
            constant, weights = present.classifier.odds_ceiling(present.code)
            against = np.exp(np.minimum(self._features @ -weights - constant, 700))
            values += (1 - weight) / (1 + against)
        return values

    def scores_of(self, request: Request, prepared: _Prepared, candidates: Codes) -> Scores:
        vectors, present, weight = self._terms.inherited, prepared.present, prepared.preference_weight
        owners, entries = vectors.rows.gather(candidates)
        wanted = prepared.profile[vectors.column[entries]]
        held = vectors.weight[entries] * (wanted != 0)
        lengths = _lengths(np.bincount(owners, held**2, len(candidates)))
        similarity = np.bincount(owners, wanted * held, len(candidates)) / lengths
        probability = np.zeros(len(candidates))
        if present and present.code != NONE:
            probability = present.classifier.probability(present.code, candidates)

        def explain(at: int) -> list[Reason]:
            row, reasons = vectors.rows.of(candidates[at]), []
            for term, importance in zip(vectors.column[row].tolist(), vectors.weight[row].tolist(), strict=True):
                if part := float(weight * prepared.profile[term] * importance / lengths[at]):
                    source = "stated" if term in prepared.stated else "learned"
                    text = f"a {source} {'liking for' if part > 0 else 'dislike of'} {self._terms.name(term)}"
                    reasons.append(Reason("similarity", part, text))
            if present and (part := float((1 - weight) * probability[at])):
                text = f"{probability[at]:.0%} likely that its kind is chosen when {present.text}"
                reasons.append(Reason("situation", part, text))
            return reasons

        def outputs(at: int) -> dict[str, Any]:
            chance = float(probability[at]) if present else None
            return _output_values(request, prepared.outputs, int(candidates[at]), float(similarity[at]), chance)

        return Scores(weight * similarity + (1 - weight) * probability, explain, outputs if prepared.outputs else None)

    def unranked(self, request: Request, candidates: Codes) -> Scores:
        scores, names = super().unranked(request, candidates), _outputs(request)
        if not names:
            return scores
        return replace(scores, outputs=lambda at: _output_values(request, names, int(candidates[at]), 0.0, None))

    def _profile(self, request: Request) -> tuple[Floats, set[int]]:
        knowledge, terms, alpha = self.knowledge, self._terms, self._setting["alpha"]
        taste = knowledge[Tastes].of(request.user, request.recent)
        learned = self._setting["beta"] * taste.likings
        profile = np.bincount(terms.of_descriptor[taste.descriptors], learned, len(terms.index)).astype(np.float64)
        stated: dict[str, float] = {}
        for preference in request.preferences if alpha else ():
            if knowledge.items.get(preference.about) == knowledge.services.get(preference.about) == NONE:
                key = terms.key(preference.about)
                stated[key] = stated.get(key, 0.0) + alpha * preference.weight
        codes = {key: code for key in stated if (code := terms.index.get(key)) != NONE}
        profile[list(codes.values())] += [stated[key] for key in codes]
        # Rewards that cancel must take the term out of the profile, whatever order they were added in.
        profile[np.abs(profile) < 1e-12] = 0
        length = np.sqrt(profile @ profile + sum(weight**2 for key, weight in stated.items() if key not in codes))
        return profile / (length or 1), set(codes.values())

    def _current_situation(self, request: Request) -> _CurrentSituation | None:
        knowledge, cells = self.knowledge, request.situation.cells
        fields, choices = knowledge[Fields], knowledge[ChosenContents]
        records = choices.of(request.user, request.recent)
        if request.params.contexts is None:
            dimensions = [found for found in cells if found in records.dimensions and found not in _TOO_FINE]
        else:
            dimensions = []
            for key in _named("contexts", request.params.contexts, fields.context):
                if fields.context[key].property in cells:
                    dimensions.append(fields.context[key].property)
                elif fields.context[key].learnable:
                    request.note(f"the context {key!r} does not count, since this situation has no value for it")
        if not dimensions or not len(records.items):
            return None
        classifier, past, name = (
            choices.classifier(records, dimensions),
            knowledge[PastSituations],
            knowledge[Values].name,
        )
        now = frozenset(past.cells.get(cell) for dimension in dimensions for cell in cells[dimension])
        text = ", ".join(
            f"{fields.by_property[dimension].key} is {' and '.join(name(value) for _, value in cells[dimension])}"
            for dimension in sorted(dimensions)
        )
        return _CurrentSituation(classifier, classifier.classes.get(now, NONE), text)


def _lengths(squares: Any) -> Floats:
    """Vector lengths from their squares, kept above 0 so that they can be divided by."""
    lengths: Floats = np.sqrt(np.maximum(squares, 1e-300))
    return lengths


def _named(option: str, given: Sequence[str], known: Collection[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else given
    names = [name.strip().lower() for text in texts for name in str(text).split(",") if name.strip()]
    for name in names:
        if name not in known:
            raise InputError(f"{option}: there is no {name!r}; {nearest(name, known)}")
    return list(dict.fromkeys(names))


def _outputs(request: Request) -> list[str]:
    return [name for name in _named("outputs", request.params.outputs or (), OUTPUTS) if name != "score"]


def _output_values(
    request: Request, names: Sequence[str], item: int, similarity: float, probability: float | None
) -> dict[str, Any]:
    form = request.knowledge[Variants].choose(item, request.situation)
    known = {
        "similarity": round(similarity, 6),
        "probability": probability and round(probability, 6),
        "modality": form and form.modality,
        "format": form and form.format,
        "frame_size": f"{form.width}x{form.height}" if form and form.width and form.height else None,
        "frame_rate": form and form.fps,
    }
    return {name: known[name] for name in names}


METHOD = by_contents(Comer)

"""Tells what each property, path and number of the items is worth."""

from typing import NamedTuple

from okm.attributes.closure import BROADER, DIRECT, MATCH, RELATED
from okm.attributes.expansion import NUMBER, WORD
from okm.attributes.field_weights import FieldWeights
from okm.attributes.labels import Labels
from okm.attributes.properties import key_of
from okm.knowledge.base import Knowledge
from okm.recommend.blend.features.numbers import Numbers
from okm.recommend.blend.model_cache import Model
from okm.recommend.blend.quotas import QUOTA
from okm.recommend.blend.stored import Key, stored_fit

_STEPS = {
    DIRECT: "",
    NUMBER: " (numbers as names)",
    WORD: " → words",
    BROADER: " → broader",
    RELATED: " → related",
    MATCH: " → exact match",
}
# Size counts if the highest items gain about this much on the lowest.
_NOTICEABLE = 0.3


class PathWeight(NamedTuple):
    path: str
    field: str
    """The key in the setting `weight.FIELD`."""
    weight: float
    """For a number, that of its nearness to the user's own."""
    note: str


def is_parameter(key: Key) -> bool:
    """Whether a stored weight is not a column's: it is one of those that `path_weights` tells, or a quota."""
    is_of_a_number = key.signal == Numbers.name and bool(key.about)
    return is_of_a_number or key.feature.startswith("path") or key.feature in ("cosine", "density", QUOTA)


def path_weights(knowledge: Knowledge) -> list[PathWeight]:
    model, scales, stored = knowledge[Model], knowledge[FieldWeights].scales, knowledge[stored_fit].weights
    model.refresh()
    ranker, labels = model.ranker("contents"), knowledge[Labels]
    priors = (parameter.prior for feature in ranker.features for parameter in feature.parameters)
    weights = {key: stored.get(key, prior) for key, prior in zip(ranker.parameter_keys, priors, strict=True)}
    found = []
    for key, weight in weights.items():
        path = field = key_of(key.about) if key.about else key.signal
        if key.feature == "near":
            size, top = (weights[key._replace(feature=term)] for term in ("size", "top"))
            gain = size + 3 * top
            better = (
                "" if abs(gain) < _NOTICEABLE else f"; {'higher' if gain > 0 else 'lower'} is chosen more ({gain:+.1f})"
            )
            note = "a number" + better
        elif key.feature.startswith("path"):
            step = key.feature.removeprefix("path").strip()
            path, note = field + (_STEPS[step] if step in _STEPS else f" → {labels.phrase(step)}"), ""
        elif key.feature == "cosine":
            note = "a vector"
        else:
            continue
        found.append(PathWeight(path, field, round(weight * scales.get(field, 1.0), 4), note))
    found += [PathWeight(field, field, 0.0, "switched off") for field, scale in scales.items() if not scale]
    return sorted(found, key=lambda each: (-each.weight, each.path))

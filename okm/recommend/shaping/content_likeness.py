"""How alike items are by what is known of them: their facts and words, their vectors, and their numbers."""

import numpy as np

from okm.attributes.embeddings import EmbeddingSpace, current_embeddings
from okm.attributes.entry_text import attribute_text
from okm.attributes.expansion import ITEM, WORD
from okm.attributes.index import FULL_WEIGHT, Path, current_attributes
from okm.attributes.labels import Labels
from okm.attributes.measures import BOUNDS, UNKNOWN
from okm.attributes.postings import entry_positions
from okm.attributes.properties import key_of
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Parameters
from okm.knowledge.growth import padded
from okm.recommend.blend.catalogue_snapshot import NUMBERINGS

# The weights of a property that has no setting of its own, and of words.
_PROPERTY_WEIGHT, _WORD_WEIGHT = 0.5, 0.25
# The most that each kind of vector, and all the numbers together, add to a likeness.
_VECTOR_WEIGHTS, _NUMBERS_WEIGHT = {"embedding": 1.0, "meaning": 0.6}, 0.15
# Up to this cosine two vectors have nothing in common. Two numbers have nothing in common this far apart in rank.
_CHANCE_COSINE, _FAR = 0.15, 0.4
_ATTRIBUTES_NAMED, _ROWS_AT_ONCE = 4, 10_000
_VECTOR_TEXTS = {"embedding": "its embedding is close to that of", "meaning": "its text is close to that of"}


class Profiles:
    """Each item's attributes as a unit vector, weighted by their field and their rarity."""

    def __init__(self, knowledge: Knowledge) -> None:
        from scipy.sparse import csr_array

        attributes, settings = knowledge[current_attributes], knowledge[Parameters].by_term

        def weight(path: Path) -> float:
            usual = _WORD_WEIGHT if path.step == WORD else _PROPERTY_WEIGHT
            return max(settings.get(path.property, usual * attributes.scales.get(key_of(path.property), 1.0)), 0)

        starts, ends = attributes.spans[:, 0], attributes.spans[:, 2]
        entries = attributes.entries[entry_positions(starts, ends)]
        fields = np.array([*map(weight, attributes.paths)], np.float32) * (attributes.path_uses > 0)
        is_link = np.array([path.property == ITEM for path in attributes.paths], np.bool_)[entries["path"]]
        shares = attributes.shares[entries["attribute"]]
        rarity = np.log1p(1 / np.maximum(shares, 1 / max(attributes.described, 1))) * ~(is_link & (shares == 0))
        values = fields[entries["path"]] * rarity * entries["weight"] / np.float32(FULL_WEIGHT)
        owners = np.arange(len(starts)).repeat(ends - starts)
        values /= np.sqrt(np.maximum(np.bincount(owners, values**2, len(starts)), 1e-18))[owners]
        rows = values, entries["attribute"].copy(), np.append(0, (ends - starts).cumsum())
        self._matrix = csr_array(rows, (len(starts), len(attributes.shares)))

    def mean_of(self, items: list[int]) -> Floats:
        profile = np.zeros(self._matrix.shape[1], np.float32)
        for item in items:
            codes, values = self.of(item)
            profile[codes] += values / len(items)
        return profile

    def of(self, item: int) -> tuple[Codes, Floats]:
        """Its attributes and their values, in the order of its entries."""
        row = slice(*self._matrix.indptr[item : item + 2]) if item < self._matrix.shape[0] else slice(0)
        return self._matrix.indices[row], self._matrix.data[row]

    def cosines(self, profile: Floats) -> Floats:
        return np.asarray(self._matrix @ profile, np.float64)


class ContentLikeness:
    """How like some given items every item is. `name` is what the reasons call those."""

    def __init__(self, knowledge: Knowledge, seeds: list[int], name: str, size: int) -> None:
        self._attributes, self._profiles = knowledge[current_attributes], knowledge[Profiles]
        self._labels, self._name = knowledge[Labels], name
        self._profile = self._profiles.mean_of(seeds)
        self._vectors = {space.key: _closeness(space, seeds, size) for space in knowledge[current_embeddings].spaces}
        self.values: Floats = sum(self._vectors.values(), padded(self._profiles.cosines(self._profile), size))
        """The likeness without numeric properties, since a similar year alone does not make two items alike."""
        self._nearness = self._number_nearness(seeds, size)

    def numbers(self) -> Floats:
        return sum(self._nearness.values(), np.zeros(len(self.values)))

    def reasons(self, item: int) -> list[tuple[float, str]]:
        """The item's reasons. Their contributions add up to its `values` plus its `numbers`."""
        codes, values = self._profiles.of(item)
        parts = (values * self._profile[codes.astype(np.int64)]).tolist()
        shared = sorted((at for at, part in enumerate(parts) if part), key=lambda at: -parts[at])
        found = [(parts[at], self._shares(item, at)) for at in shared[:_ATTRIBUTES_NAMED]]
        if rest := shared[_ATTRIBUTES_NAMED:]:
            found.append((sum(parts[at] for at in rest), f"shares {len(rest)} more with {self._name}"))
        found += [(each.item(item), f"{_VECTOR_TEXTS[key]} {self._name}") for key, each in self._vectors.items()]
        if near := {iri: each.item(item) for iri, each in self._nearness.items() if each[item]}:
            named = " and ".join(map(self._labels.phrase, sorted(near, key=lambda iri: -near[iri])[:2]))
            found.append((sum(near.values()), f"close to {self._name} in {named}"))
        return [(part, text) for part, text in found if part]

    def _shares(self, item: int, at: int) -> str:
        entry = self._attributes.spans.item(item, 0) + at
        path = self._attributes.paths[self._attributes.entries["path"][entry]]
        if path.property == ITEM:
            return f"linked from {self._name}"
        text = attribute_text(self._attributes, self._labels, entry)
        is_noun = text.startswith(key_of(path.property) + " ")
        return f"shares {text} with {self._name}" if is_noun else f"{text}, like {self._name}"

    def _number_nearness(self, seeds: list[int], size: int) -> dict[str, Floats]:
        attributes, ranks, found = self._attributes, (BOUNDS[:-1] + BOUNDS[1:]) / 2, {}
        for measure, levels in zip(attributes.measures, attributes.levels.T, strict=True):
            own = [ranks[levels[seed]] for seed in seeds if seed < len(levels) and levels[seed] != UNKNOWN]
            if own and measure.iri not in NUMBERINGS:
                by_level = np.maximum(1 - np.abs(ranks[:, None] - own) / _FAR, 0).sum(1) / len(seeds)
                weight = _NUMBERS_WEIGHT / len(attributes.measures) * attributes.scales.get(key_of(measure.iri), 1.0)
                found[measure.iri] = padded(padded(weight * by_level, UNKNOWN + 1)[levels], size)
        return found


def _closeness(space: EmbeddingSpace, seeds: list[int], size: int) -> Floats:
    """The cosine beyond chance. A sentence model's vectors all lean one way, so their mean is first taken out."""
    rows = padded(space.rows, size, NONE)[:size]
    centre = space.mean * (space.key == "meaning") * (1 - 4 / (np.count_nonzero(rows != NONE) + 4))
    own = [row for row in rows[seeds] if row != NONE]
    profile = (
        (space.numbers[own] * space.scales[own, None] - centre).sum(0) / len(seeds) / max(1 - centre @ centre, 0.01)
    )
    parts = range(0, len(space.numbers), _ROWS_AT_ONCE)
    products = np.concatenate([space.numbers[at : at + _ROWS_AT_ONCE] @ profile.astype(np.float32) for at in parts])
    cosines = np.append((products * space.scales - centre @ profile).round(4), 0)[rows]
    found: Floats = np.clip((cosines - _CHANCE_COSINE) / (1 - _CHANCE_COSINE), 0, 1)
    return found * _VECTOR_WEIGHTS[space.key] * space.weight

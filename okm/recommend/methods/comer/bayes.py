"""CoMeR's naive Bayes (Yu 2006): in which of a user's situations would they choose a content?"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Floats, numbered, positions
from okm.knowledge.base import Knowledge
from okm.knowledge.history import Events
from okm.knowledge.per_user import PerUser
from okm.knowledge.term_vectors import Terms, Vectors

_SMOOTHING = 0.5
# Items are scored in batches whose table has about this many cells.
_CELLS = 1 << 20


class Classifier:
    """A class is a combination of context values, as the set of its cells; a feature is a term of an item.

    log P(f | C) is `unseen[C]` for a feature that C never had, and `lifts[f, C]` more for one that it had.
    """

    def __init__(
        self, vectors: Vectors, items: Codes, counts: Floats, classes: list[frozenset[int]], of_record: Codes
    ) -> None:
        """`of_record` gives each record's index in `classes`."""
        from scipy.sparse import csr_array

        self._vectors = vectors
        self.classes = {cells: code for code, cells in enumerate(dict.fromkeys(classes))}
        codes, size = np.array([self.classes[cells] for cells in classes])[of_record], len(self.classes)
        self.records = np.bincount(codes, counts, size)
        owners, entries = vectors.rows.gather(items)
        self._features, feature = numbered(vectors.column[entries])
        pairs, pair = numbered(feature * size + codes[owners])
        occurrences, of_class = np.bincount(pair, counts[owners]), pairs % size
        self._prior = self.records / self.records.sum()
        self._unseen = np.log(_SMOOTHING / np.bincount(of_class, occurrences + _SMOOTHING, size))
        starts = np.searchsorted(pairs // size, np.arange(len(self._features) + 1))
        self._lifts = csr_array((np.log1p(occurrences / _SMOOTHING), of_class, starts), (len(self._features), size))

    def probability(self, of_class: int, items: Codes) -> Floats:
        """P(C | x) for each item x."""
        from scipy.sparse import csr_array

        step, found = max(_CELLS // len(self.classes), 1), np.zeros(len(items))
        for start in range(0, len(items), step):
            batch = items[start : start + step]
            owners, entries = self._vectors.rows.gather(batch)
            feature, seen = positions(self._features, self._vectors.column[entries])
            starts = np.searchsorted(owners[seen], np.arange(len(batch) + 1))
            held = csr_array((np.ones(starts[-1]), feature[seen], starts), (len(batch), len(self._features)))
            logs = (held @ self._lifts).toarray() + np.log(self._prior)
            logs += np.outer(np.bincount(owners, minlength=len(batch)), self._unseen)
            odds = np.exp(logs - logs.max(axis=1, keepdims=True))
            found[start : start + step] = odds[:, of_class] / odds.sum(axis=1)
        return found

    def odds_ceiling(self, of_class: int) -> tuple[float, Floats]:
        """An upper bound on the class's log odds: a constant, plus a weight for each of an item's terms.

        The log of the other classes' total is at least its mean under their priors, by Jensen's inequality.
        """
        weights, others = np.zeros(self._vectors.shape[1]), 1 - self._prior[of_class]
        if len(self.classes) == 1:
            return np.inf, weights
        against = -self._prior / others
        against[of_class] = 1
        weights += against @ self._unseen
        weights[self._features] += self._lifts @ against
        return float(np.log(self._prior[of_class] / others)), weights


@dataclass(frozen=True)
class Records:
    """The contents that a user chose, and in which situations."""

    items: Codes
    counts: Floats
    situation: Codes
    """Each record's index in `cells`."""
    cells: list[list[int]]
    dimensions: frozenset[str]
    classifiers: dict[frozenset[str], Classifier] = field(default_factory=dict)


class ChosenContents(PerUser[Records]):
    users_kept = 5_000

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._terms = knowledge[Terms]

    def build(self, events: Events) -> Records:
        starts, items = self._terms.direct.rows.starts, events["item"]
        # A class of contents with no features would give every feature a probability of 0.5 / 0.
        chosen = np.flatnonzero((items != NONE) & (events["reward"] > 0) & (starts[items + 1] > starts[items]))
        situations, situation = numbered(events["situation"][chosen])
        owners, codes = self.situations.cells_of(situations)
        cells: list[list[int]] = [[] for _ in situations]
        for owner, code in zip(owners.tolist(), codes.tolist(), strict=True):
            cells[owner].append(code)
        dimensions = frozenset(self.situations.cells.keys[code][0] for code in set(codes.tolist()))
        return Records(items[chosen], events["count"][chosen], situation, cells, dimensions)

    def classifier(self, records: Records, dimensions: Collection[str]) -> Classifier:
        """The classifier that has one class for each combination of these dimensions' values."""
        key, keys = frozenset(dimensions), self.situations.cells.keys
        if key not in records.classifiers:
            classes = [frozenset(code for code in cells if keys[code][0] in key) for cells in records.cells]
            # Callers choose the dimensions, so only the latest choice is kept.
            records.classifiers.clear()
            records.classifiers[key] = Classifier(
                self._terms.direct, records.items, records.counts, classes, records.situation
            )
        return records.classifiers[key]

"""The features of one step with their weights. It takes a batch through the stages, for serving and fitting alike."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.candidates import describe_candidates
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.circumstances import CLOCK_PARTS
from okm.recommend.blend.clock import FIRST_DIMENSION, MAX_CIRCUMSTANCES
from okm.recommend.blend.content_feature import UNUSED, ContentFeature, keep_those_with_unused
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Feature
from okm.recommend.blend.features import FEATURES
from okm.recommend.blend.item_lists import ItemLists
from okm.recommend.blend.patterns import find_patterns
from okm.recommend.blend.precedence import apply_patterns, propose_for_patterns
from okm.recommend.blend.quotas import QUOTA, SHORTLIST, UNLIMITED, make_room
from okm.recommend.blend.reasons import Explainer
from okm.recommend.blend.scoring import new_weighting, score
from okm.recommend.blend.shortlist import cut_to_shortlists
from okm.recommend.blend.stored import Key, Weights
from okm.recommend.blend.user_history import new_batch

Needed = Mapping[Callable[[Knowledge], Any], Any]
"""The value of each cache that a feature `needs`."""
NEEDS = list({need: 0 for features in FEATURES.values() for feature in features for need in feature.needs})


class Ranker:
    def __init__(
        self,
        usage: Usage,
        catalogue: CatalogueSnapshot,
        needed: Needed,
        weights: Weights,
        only: type[Feature] = Feature,
    ) -> None:
        """A column that has no weight, such as that of a new dimension, takes its prior."""
        self.usage, self.catalogue, self.lists = usage, catalogue, ItemLists(usage, catalogue)
        dropped = _without_weight(weights, usage.step)
        kinds = [kind for kind in FEATURES[usage.step] if issubclass(kind, only)]
        kinds = [kind for kind in kinds if not (kind.is_optional and kind.name in dropped)]
        built = (kind(usage, catalogue, *(needed[need] for need in kind.needs)) for kind in kinds)
        self.features = [feature for feature in built if feature.columns]
        self.parameter_keys: list[Key] = []
        for feature in self.features:
            priors = {Key(usage.step, feature.name, one.name, one.about): one.prior for one in feature.parameters}
            feature.use_parameters(np.array([weights.get(key, prior) for key, prior in priors.items()]))
            self.parameter_keys += priors
        self._line_up_proposers(weights)
        self.features.sort(key=lambda feature: not feature.screens)
        self._lay_out_columns(weights)
        self._line_up_fillers()
        self._some = new_batch(0)
        """Holds those requests of a batch that a stage applies to."""
        weighed = {key.about for key, weight in zip(self.keys, self.weights, strict=True) if weight}
        self.weighed_circumstances = self._circumstances(weighed.__contains__)
        self._clock_circumstances = self._circumstances(CLOCK_PARTS.__contains__)

    def _line_up_proposers(self, weights: Weights) -> None:
        """Each has its position among the quotas, or NONE, and its quota."""
        proposing = [each for each in self.features if type(each).propose is not Feature.propose]
        limited = [each for each in proposing if each.has_quota]
        names = [*(each.name for each in limited), SHORTLIST]
        self.quota_keys = [Key(self.usage.step, name, QUOTA, "") for name in names]
        self.quotas = [int(weights.get(key, UNLIMITED)) for key in self.quota_keys]
        numbered = {each: (number, self.quotas[number]) for number, each in enumerate(limited)}
        self._proposers = [(each.propose, *numbered.get(each, (NONE, UNLIMITED))) for each in proposing]
        self._shortlist = self.quotas[-1]

    def _lay_out_columns(self, weights: Weights) -> None:
        """The derived columns come last, so that each of the others has the number of its line in the matrix."""
        owned = [(number, column) for number, feature in enumerate(self.features) for column in feature.columns]
        owned.sort(key=lambda each: bool(each[1].source))
        owners, self.columns = [number for number, _ in owned], [column for _, column in owned]
        self.keys = [Key(self.usage.step, self.features[number].name, each.name, each.about) for number, each in owned]
        for number, feature in enumerate(self.features):
            feature.number, feature.first_column = number, owners.index(number)

        filled = [(number, each.name, each.about) for number, each in owned if not each.source]
        line_of = {name: line for line, name in enumerate(filled)}
        self.line_count = len(filled)
        self.screening_lines = sum(self.features[number].screens for number, _, _ in filled)
        self.lines = np.array([line_of[number, one.source or one.name, one.about] for number, one in owned], np.int32)
        self.knees = np.array([column.knee for column in self.columns], np.float32)
        self.decays = np.array([column.decay for column in self.columns], np.int32)
        self.priors = np.array([column.prior for column in self.columns], np.float32)
        self.weights = self.priors.copy()
        for at, (key, column) in enumerate(zip(self.keys, self.columns, strict=True)):
            # content_fitting.py sets the weights for unused items.
            if key in weights and (column.fitted or column.name == UNUSED):
                self.weights[at] = weights[key]
        self.weighting = new_weighting(self.weights, self.priors, self.decays, self.lines, self.knees)
        self.explainer = Explainer(self.features, self.lines, self.knees, owners)

    def _line_up_fillers(self) -> None:
        """Where the crowd says all there is to say of used items, most requests can do without the content."""
        pairs = zip(self.keys, self.weights, strict=True)
        of_used = {key.signal for key, weight in pairs if weight and key.feature != UNUSED}
        for_unused = [each for each in self.features if isinstance(each, ContentFeature) and each.name not in of_used]
        self._screeners = [each.fill for each in self.features if each.screens]
        self._fillers = [each.fill for each in self.features if not each.screens and each not in for_unused]
        self._fillers_for_unused = [each.fill for each in for_unused]

    def propose(self, batch: Batch) -> None:
        """Find the users' patterns, and collect candidates."""
        find_patterns(batch, self._clock_circumstances)
        if self.usage.step == "contents":
            some = self._some
            for propose, number, quota in self._proposers:
                if make_room(batch, some, number, quota):
                    propose(some)
            make_room(batch, some, NONE, UNLIMITED)
            propose_for_patterns(some)

    def score(self, batch: Batch) -> None:
        """Fill the matrices of the candidates' features, and multiply them by the weights."""
        describe_candidates(batch, self.screening_lines, len(self._screeners))
        for fill in self._screeners:
            fill(batch)
        cut_to_shortlists(batch, self.weighting, self._shortlist, self.line_count, len(self.features))
        for fill in self._fillers:
            fill(batch)
        if self._fillers_for_unused and keep_those_with_unused(batch, self._some):
            for fill in self._fillers_for_unused:
                fill(self._some)
        score(batch, self.weighting)
        apply_patterns(batch)

    def _circumstances(self, includes: Callable[[str], bool]) -> int:
        """The bits of the clock's circumstances, and of some dimensions."""
        included = [*[True] * FIRST_DIMENSION, *map(includes, self.usage.dimensions)]
        return sum(1 << bit for bit in range(min(len(included), MAX_CIRCUMSTANCES)) if included[bit])


def _without_weight(weights: Weights, step: str) -> set[str]:
    """The names of the features whose columns a fit has all set to 0."""
    columns = [(key.signal, weight) for key, weight in weights.items() if key.step == step and key.feature != QUOTA]
    return {name for name, _ in columns} - {name for name, weight in columns if weight}

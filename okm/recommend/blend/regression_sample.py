"""What the two regressions over used items share: `features/lookalikes.py` and `features/resemblance.py`.

Each is solved on a bounded sample of the items, once for a fit, and saved. An edit to an item leaves it as it is.
"""

import json
from collections.abc import Callable
from typing import Any

import numpy as np

from okm.attributes.index import Attributes
from okm.attributes.measures import BOUNDS, LEVELS
from okm.attributes.postings import entry_positions
from okm.compiling import Ints
from okm.knowledge.arrays import NONE, Codes, Floats
from okm.knowledge.cache_files import Arrays, digest, fingerprint
from okm.recommend.blend.crowd_usage import Usage

# A regression on fewer items takes a few milliseconds, so it does follow every edit.
_FEWEST_KEPT = 200


def described_rows(usage: Usage, attributes: Attributes) -> Codes:
    """The rows of the usage whose items have attributes, the most used first."""
    rows = np.flatnonzero(usage.ids < len(attributes.spans))
    return rows[attributes.is_described[usage.ids[rows]]]


def sample_of(rows: Codes, most: int) -> Codes:
    """The first of them, and every few of the others."""
    half = most // 2
    if len(rows) <= most:
        return rows
    return np.append(rows[:half], rows[np.linspace(half, len(rows) - 1, half).astype(np.int64)])


def saved_regression(
    name: str, usage: Usage, attributes: Attributes, rows: Codes, solve: Callable[[], Arrays]
) -> Arrays:
    """It is solved again after a fit, when a field is switched on or off, and when `rows` grow by about a half."""
    off = [key for key, scale in attributes.scales.items() if not scale]
    parts = [*sorted(off), *sorted(measure.iri for measure in attributes.measures), str(int(2 * np.log(len(rows))))]
    if len(rows) < _FEWEST_KEPT:
        parts += [str(attributes.checksums[usage.ids[rows]].sum()), fingerprint(usage.reward)]
    return usage.saved(name, lambda _: solve(), digest(usage.basis, *parts))


def choose_inputs(items: Ints, attributes: Attributes, knot_count: int) -> Arrays:
    """The attributes that two of the items have, and the numbers that any has, with some quantiles of each.

    They are listed by name, since codes differ from run to run.
    """
    entries = attributes.entries[entry_positions(attributes.spans[items, 0], attributes.spans[items, 2])]
    counted = entries["attribute"][attributes.path_uses[entries["path"]] > 0]
    codes, seen_at, holders = np.unique(counted, return_index=True, return_counts=True)
    shared = np.flatnonzero(holders > 1)
    shared = shared[seen_at[shared].argsort()]
    numbers = {measure.iri: measure.padded(len(attributes.spans))[items] for measure in attributes.measures}
    iris = sorted(iri for iri, values in numbers.items() if not np.isnan(values).all())
    knots = [np.nanquantile(numbers[iri], BOUNDS[:: LEVELS // (knot_count - 1)]) for iri in iris]
    names = [[attributes.names[code] for code in codes[shared].tolist()], iris]
    return {
        "names": np.frombuffer(json.dumps(names).encode(), np.uint8),
        "holders": holders[shared],
        "knots": np.array(knots).reshape(-1, knot_count),
    }


def find_inputs(chosen: Arrays, attributes: Attributes) -> tuple[Ints, Floats]:
    """By attribute, its place among those of `choose_inputs`, or NONE; and by measure and item, the numbers."""
    names, iris = json.loads(chosen["names"].tobytes())
    codes, place = attributes.index.get_all(names), np.full(len(attributes.shares), NONE, np.int32)
    known = np.flatnonzero((codes != NONE) & (codes < len(place)))
    place[codes[known]] = known
    measures: dict[str, Any] = {measure.iri: measure for measure in attributes.measures}
    size = len(attributes.spans)
    return place, np.array([measures[iri].padded(size) for iri in iris]).reshape(-1, size)

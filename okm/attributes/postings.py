"""For each attribute, the items that have it, in a fixed order. Candidates are read from the heads of these lists."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from okm.compiling import Ints
from okm.knowledge.arrays import NO_CODES, Codes, Mask

# Past this many edited items, the two sets of lists are made one again.
_MOST_EDITED = 2_000
_MOST_FACTS_COUNTED = 127


def priorities(items: list[str], fact_counts: Codes) -> Codes:
    """Lower comes first: the items of which most is known, and then in an arbitrary order that follows from the IRI."""
    arbitrary = (pl.Series(items, dtype=pl.String).hash().to_numpy() >> 40).astype(np.int64)
    found: Codes = ((_MOST_FACTS_COUNTED - np.minimum(fact_counts, _MOST_FACTS_COUNTED)) << 24) + arbitrary
    return found


def entry_positions(starts: Codes, ends: Codes) -> Codes:
    """The ranges from each start to its end, one after the other."""
    lengths = ends - starts
    positions: Codes = np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)
    return positions


@dataclass(frozen=True)
class Postings:
    """An edit leaves the main lists alone. It marks the item as `edited`, and puts it in a second, short set of lists.

    A reader merges the two by `priority`, and so gets the same order as from lists that were built afresh.
    """

    starts: Codes
    """By attribute: where its list begins in `items`. A later attribute has none."""
    items: Ints
    edited: Mask
    edited_attributes: Ints
    """In order. Beside each, `edited_items` has an edited item that has it."""
    edited_items: Ints
    priority: Codes

    @classmethod
    def empty(cls) -> "Postings":
        none = np.zeros(0, np.int32)
        return cls(np.zeros(1, np.int64), none, np.zeros(0, np.bool_), none, none, NO_CODES)

    def updated(self, changed: Codes, attributes: Ints, spans: Codes, priority: Codes) -> "Postings":
        """`spans` has a row for each item, with the start and the end of its `attributes`."""
        edited = np.append(self.edited, np.zeros(len(spans) - len(self.edited), np.bool_))
        edited[changed] = True
        if len(self.items) and np.count_nonzero(edited) <= _MOST_EDITED:
            return Postings(
                self.starts, self.items, edited, *_sorted(edited.nonzero()[0], attributes, spans, priority), priority
            )
        listed, items = _sorted(np.arange(len(spans)), attributes, spans, priority)
        starts = np.append(0, np.bincount(listed).cumsum())
        return Postings(starts, items, np.zeros_like(edited), listed[:0].copy(), items[:0], priority)


def _sorted(items: Codes, attributes: Ints, spans: Codes, priority: Codes) -> tuple[Ints, Ints]:
    """Pairs of an attribute and an item that has it, by attribute and then by priority."""
    items = items[priority[items].argsort()]
    starts, ends = spans[items].T
    keys = attributes[entry_positions(starts, ends)].astype(np.int64) << 32
    keys += np.arange(len(items)).repeat(ends - starts)
    keys.sort()
    return (keys >> 32).astype(np.int32), items.astype(np.int32)[keys & 0xFFFFFFFF]

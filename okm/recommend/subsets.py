"""Parts of the catalogue that requests ask for again and again, such as what a rule boosts or a filter lets pass."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from okm.knowledge.arrays import Codes, Mask


@dataclass(frozen=True)
class Subset:
    """A membership test over codes.

    Subsets with equal keys have the same members, as long as the catalogue is unchanged.
    """

    key: Hashable
    """None if the members may differ from one request to the next."""
    has: Callable[[Codes], Mask]

    def __call__(self, codes: Codes) -> Mask:
        return self.has(codes)


def among_all(codes: Codes, within: Sequence[Subset]) -> Codes:
    for subset in within:
        codes = codes[subset(codes)]
    return codes

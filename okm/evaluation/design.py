"""The options of an evaluation, and their checks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

from okm.errors import InputError, nearest
from okm.model import Progress, Time

if TYPE_CHECKING:
    from okm.batch.clusters import Cluster

STEPS = ("services", "contents")
BASELINES = ("most-used", "popular")
DEFAULT_HOLDOUT = 0.2
MAX_FOLDS, MAX_LIMIT = 20, 100


class DesignArguments(TypedDict, total=False):
    """The keyword arguments of an evaluation: the fields of Design, but for the step."""

    methods: Sequence[str]
    holdout: float | None
    since: Time | None
    folds: int | None
    limit: int
    sample: int
    seed: int
    cluster: "Cluster | None"
    progress: Progress | None


@dataclass(frozen=True)
class Design:
    step: str | None = None
    """"services" or "contents". By default both are evaluated."""
    methods: Sequence[str] = ()
    """The methods to evaluate, by default all.

    The baselines always run, and the first method is compared with the rest.
    """
    holdout: float | None = None
    """Hold out this share of each user's latest events. If no split is chosen, the latest fifth is held out."""
    since: Time | None = None
    """Hold out everyone's events from this time on."""
    folds: int | None = None
    """Split the events into this many random folds, and hold out each in turn."""
    limit: int = 10
    sample: int = 2_000
    """The most requests to ask in each step."""
    seed: int = 0
    cluster: "Cluster | None" = None
    """Run on Dask. Give a number of local processes, a scheduler's address, or a Client."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.step not in (None, *STEPS):
            raise InputError(f"there is no step {self.step!r}; {nearest(str(self.step), STEPS)}")
        if isinstance(self.methods, str):
            raise InputError(f"methods takes a list of names, such as [{self.methods!r}]")
        splits = [name for name in ("holdout", "since", "folds") if getattr(self, name) is not None]
        if len(splits) > 1:
            raise InputError(f"{' and '.join(splits)} are different ways to split the events; give one of them")
        if self.holdout is not None and not (isinstance(self.holdout, float) and 0 < self.holdout < 1):
            raise InputError(f"holdout is a share between 0 and 1, such as 0.2, not {self.holdout!r}")
        if self.folds is not None:
            _check_whole("folds", self.folds, 2, MAX_FOLDS)
        _check_whole("limit", self.limit, 1, MAX_LIMIT)
        _check_whole("sample", self.sample, 10, 1_000_000)
        _check_whole("seed", self.seed, 0, 2**32 - 1)

    def advance(self, doing: str, share: float) -> None:
        if self.progress:
            self.progress(doing, share)


def _check_whole(name: str, value: object, lowest: int, highest: int) -> None:
    if not isinstance(value, int) or not lowest <= value <= highest:
        raise InputError(f"{name} must be a whole number from {lowest} to {highest:,}, not {value!r}")

"""What each of the blend's features provides. `features/routine.py` is a short example."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from math import inf
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from okm.knowledge.arrays import Floats
from okm.knowledge.base import Knowledge
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage

if TYPE_CHECKING:
    from okm.recommend.blend.wording import Wording


class Decay(IntEnum):
    """How a column fades with the time since the user's last choice.

    So one set of weights serves both a request in mid-session and one that comes weeks later.
    """

    NEVER = 0
    MINUTES = 1
    HOURS = 2
    TODAY = 3
    WEEK = 4


class Column(NamedTuple):
    """One number that a feature gives each candidate. It has a weight of its own."""

    name: str
    prior: float
    """Its weight until a fit says otherwise."""
    decay: Decay = Decay.NEVER
    about: str = ""
    """The IRI of the context dimension or the property that it reads."""
    fitted: bool = True
    """False keeps its weight at the prior."""
    source: str = ""
    """For a derived column, the name of the one whose values it weighs again. The feature does not fill it."""
    knee: float = 0
    """If it is not 0, only the part of a value that lies above this counts."""
    highest: float = inf
    """No fit raises its weight above this."""


def just_now(source: str, prior: float = 0) -> Column:
    """A further weight on a column, for a request in the middle of a session."""
    return Column(f"{source}_just_now", prior, Decay.MINUTES, source=source)


def above(source: str, knee: float) -> Column:
    """A further weight on the high values of a column, so that its effect can bend."""
    return Column(f"{source}_above_{knee:g}", 0, source=source, knee=knee)


class Feature:
    """It is built once for a fit and a catalogue, and then serves every request.

    An item that came later and has no descriptors may still be a candidate, so check an id against the length of any
    array of your own that you look it up in. A candidate's `row` is always valid.
    """

    name: ClassVar[str]
    reason: ClassVar[str]
    """Features that tell the same story share a reason. The one that counts most gives the text."""
    joins: ClassVar[Sequence[str]] = ()
    """Reasons that tell its story better. Its part goes to the one that counts most in its direction, if any does."""
    needs: ClassVar[Sequence[Callable[[Knowledge], Any]]] = ()
    """Caches of the knowledge, whose values `__init__` gets after the catalogue. It runs again when one is rebuilt.

    A fit reads them in another thread. A value with a `digest` makes an import refit when that text changes.
    """
    has_quota: ClassVar[bool] = True
    """Whether the fit may limit what it proposes. Not if it answers to something that a fit does not see."""
    screens: ClassVar[bool] = False
    """Whether it reads every candidate, to choose the shortlist that the others read. See `shortlist.py`."""
    needs_times: ClassVar[bool] = False
    """Whether it keeps its priors if most events have no time, since a fit would take their order for a sequence."""
    is_optional: ClassVar[bool] = False
    """Whether a fit may set all its fitted weights to 0. Only if it says nothing of a user with no history."""
    columns: Sequence[Column] = ()
    """A feature with no columns is left out."""
    parameters: Sequence[Column] = ()
    """Weights that the feature applies itself, inside its columns. See `content_feature.py`."""

    first_column = number = 0
    """Its place in `BlendRequest.values` and in `BlendRequest.evidence`. The ranker sets both."""

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot, *needed: Any) -> None:
        pass

    def use_parameters(self, values: Floats, *, alone: bool = False) -> None:
        """Take the values of `parameters`. If they are to count `alone`, settings and unfitted weights are left out."""

    def propose(self, batch: Batch) -> None:
        """Add the items that this feature favours to each request's candidates, with `candidates.take`."""

    def fill(self, batch: Batch) -> None:
        """Write this feature's columns of each request's `values`, which start as zeros."""
        raise NotImplementedError

    def explain(self, words: "Wording", candidate: int, helps: bool, first: int, second: int, /) -> str:
        """The facts about a candidate, given whether they count in its favour, and its two numbers of `evidence`."""
        raise NotImplementedError

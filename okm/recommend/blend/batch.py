"""The data that the blend's stages share. Compiled code reads and writes it; Python only passes a Batch along.

An option is what can be chosen: an item in the contents step, a service in the services step. Its `id` is its code
in the knowledge. Codes differ from run to run, so no result may depend on their order.
"""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from okm.compiling import IntMatrix, Ints, Matrix, Struct, Vector
from okm.knowledge.arrays import Codes, Floats, Mask
from okm.knowledge.history import EVENT
from okm.learning.totals import Entries

WINDOW = 1000
"""The features read this many of a user's latest events."""
RECENT = 40
"""The latest choices that stand for the user's present taste."""
SPANS = ("last", "few", "many")
"""Three ways to weigh the recent choices: with half-lives of 0.7, 3 and 15 choices."""
SPARE = 540
"""The features may propose this many candidates more than are wanted."""


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()), align=True)


OPTION = _record(
    row=np.int32,  # in the crowd's tables; see Usage
    first_term=np.int32,  # its descriptors lie from here to `end_term` in Tables.descriptors
    end_term=np.int32,
    service=np.int32,
    exists=np.bool_,  # false for an item that events name and the catalogue lacks
)
DESCRIPTOR = _record(
    term=np.int32,
    share=np.float32,  # 1 over the number of values that the item has in the field
)
PAST_EVENT = _record(
    time=np.float64,  # epoch seconds, or NaN
    circumstances=np.int64,  # a bit for each one that it shares with the request; see clock.py
    id=np.int32,
    row=np.int32,
    service=np.int32,
    choice=np.int32,  # its position in BlendRequest.choices, or NONE
    slot=np.int32,
    situation=np.int32,
    first_term=np.int32,  # its terms lie from here to `end_term` in BlendRequest.event_terms
    end_term=np.int32,
    count=np.float32,  # how many uses it stands for
    reward=np.float32,  # for many uses it grows with their logarithm, so that one row cannot drown the rest
    false_start=np.bool_,
    liking=np.float32,  # the reward, up to that of a like
    lasting_liking=np.float32,  # the same, but it does not fade with the years
    weight=np.float32,  # the reward, halved for every 150 later choices
)
CHOICE = _record(
    id=np.int32,
    row=np.int32,
    candidate=np.int32,  # its position among the candidates, or NONE
    uses=np.float32,
    weight=np.float32,
    share=np.float32,  # of the weight of all choices
)
CANDIDATE = _record(
    id=np.int32,
    row=np.int32,
    choice=np.int32,  # NONE if it is new to the user
    note=np.uint32,  # its position in BlendRequest.notes
    term_count=np.int32,
    service=np.int32,
    proposer=np.int32,  # which of the proposing features took it, or NONE
    is_kept=np.bool_,  # a feature with no quota has asked for it
)
MATCH = _record(
    candidate=np.int32,
    term=np.int32,  # a position in BlendRequest.terms
    share=np.float32,
)
NOTE = _record(
    id=np.int32,
    choice=np.int32,
    candidate=np.int32,
    filled=np.bool_,
    seen=np.bool_,  # the user has an event on it, other than a false start
    judged=np.bool_,  # the user has liked, disliked or rated it
    disliked=np.bool_,
)
PATTERN = _record(
    circumstances=np.int64,
    key=np.int32,  # a position in BlendRequest.terms, or one in `choices` counted on from the last term
    term=np.int32,  # what is chosen: a term, or else NONE and an option
    id=np.int32,
    hits=np.int32,
    size=np.int32,
    by_clock=np.bool_,
    avoided=np.bool_,  # then `share` and `hits` are those of all other options
    share=np.float64,  # of the reward in its circumstances
    amount=np.float64,  # what it adds to the scores of its options
)

Events = Annotated[NDArray[Any], EVENT]
Options = Annotated[NDArray[Any], OPTION]
Descriptors = Annotated[NDArray[Any], DESCRIPTOR]
PastEvents = Annotated[NDArray[Any], PAST_EVENT]
Choices = Annotated[NDArray[Any], CHOICE]
Candidates = Annotated[NDArray[Any], CANDIDATE]
Matches = Annotated[NDArray[Any], MATCH]
Notes = Annotated[NDArray[Any], NOTE]
Patterns = Annotated[NDArray[Any], PATTERN]
Contexts = Annotated[Ints, 3]
Evidence = Annotated[Ints, 3]
Kernels = Annotated[Vector, 3]


class Tables(Struct):
    """What all the requests of one step share.

    A term is a descriptor in one field, such as the genre jazz. An item's service is a term too, under its own code.
    """

    for_contents: bool
    options: Options
    """By id. The last is blank, and stands for every item that has come since the tables were made."""
    service: Codes
    """By item."""
    repeats: Mask
    """By service, with NONE last: whether what has been used is offered again."""
    services_are_terms: bool
    """False if there is only one service, which then tells nothing."""
    descriptors: Descriptors
    term_field: Ints
    term_share: Vector
    """Each term's share of everyone's use."""
    term_starts: Ints
    term_items: Ints
    """Each term's items, the most popular first, from `term_starts[term]` on."""
    term_scratch: Ints
    """By term. A function may write in it, but must leave it as it found it, all NONE."""
    popular: Ints
    """The options, the most popular first."""
    checks_availability: bool
    available_from: Floats
    available_until: Floats
    only_on_air: Mask
    slots: Ints
    """By situation, with NONE last."""
    contexts: Contexts
    """By situation and dimension: the codes of the values, filled up with NONE."""


class BlendRequest(Struct):
    """One request on its way through the stages."""

    tables: Tables
    time: float
    until: float
    slot: int
    context: IntMatrix
    """By dimension: the codes of the present values, filled up with NONE."""
    service: int
    """The service that was asked for, or NONE."""

    # user_history.py sets these.
    events: PastEvents
    """The latest events in order, whatever their reward."""
    history: PastEvents
    """Those with a positive reward. The features take only these for a liking."""
    gap: float
    """Seconds since the last of `history`, or NaN."""
    choices: Choices
    """The distinct options in `history`, the latest first."""
    same: Matrix
    """By dimension and event of `history`: the share of the present values that the event had."""
    recent_shares: Matrix
    """By span and recent event: its share of the span, times its liking."""
    terms: Ints
    """The distinct terms of `events`."""
    event_terms: Ints
    """Positions in `terms`."""
    notes: Notes
    """A hash table of what is known of each option in the history or among the candidates."""
    entries: Entries
    """For a history that is longer than the window or has part plays: all its items, in the order of the codes."""

    patterns: Patterns

    # candidates.py sets these.
    wanted: int
    """About how many candidates to collect."""
    room: int
    """No more are taken once there are so many."""
    has_quotas: bool
    proposer: int
    """See quotas.py."""
    candidate_count: int
    has_outsiders: bool
    proposed: int
    """How many of the candidates the blend proposed itself. The others follow them."""
    candidates: Candidates
    is_described: bool
    has_few_used: bool
    """It is noted when the candidates are described, since no shortlist may change it."""
    has_matches: bool
    matches: Matches
    """Read them through `term_matches`."""

    # The features and scoring.py set these.
    values: Matrix
    """By column and candidate. A value is 0 where there is no evidence, so that a reason reads as a gain or a loss."""
    evidence: Evidence
    """By feature and candidate: two numbers of the feature's own choosing, from which it words its reason."""
    weights: Vector
    """By column, with the derived ones after the others."""
    learned: Floats
    """By candidate: the weighted sum of its values."""
    scores: Floats
    """The same, with what the patterns add."""


class Batch(Struct):
    requests: list[BlendRequest]
    groups: list[BlendRequest]
    """For each request, the history of the others in the user's groups. Most are empty."""

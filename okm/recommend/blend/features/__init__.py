"""One file for each feature. They propose candidates in this order, and popular ones fill the room that is left."""

from okm.recommend.blend.catalogue_snapshot import Step
from okm.recommend.blend.feature import Feature
from okm.recommend.blend.features.close_vectors import CloseEmbedding, CloseMeaning
from okm.recommend.blend.features.closest_choices import ClosestChoices
from okm.recommend.blend.features.crowd_in_context import CrowdInContext
from okm.recommend.blend.features.dislikes import Dislikes
from okm.recommend.blend.features.freshness import Freshness
from okm.recommend.blend.features.group import Group
from okm.recommend.blend.features.habit import Habit
from okm.recommend.blend.features.habit_in_context import HabitInContext
from okm.recommend.blend.features.kind_in_context import KindInContext
from okm.recommend.blend.features.lookalikes import Lookalikes
from okm.recommend.blend.features.nearness import Nearness
from okm.recommend.blend.features.neighbours import Neighbours
from okm.recommend.blend.features.numbers import Numbers
from okm.recommend.blend.features.peers import Peers
from okm.recommend.blend.features.popularity import Popularity, ServicePopularity
from okm.recommend.blend.features.resemblance import Resemblance
from okm.recommend.blend.features.resume import Resume
from okm.recommend.blend.features.routine import Routine
from okm.recommend.blend.features.sequel import Sequel
from okm.recommend.blend.features.service_share import ServiceShare
from okm.recommend.blend.features.sessions import Sessions
from okm.recommend.blend.features.shared_attributes import SharedFacts, SharedWords
from okm.recommend.blend.features.taste import Taste
from okm.recommend.blend.features.trend import Trend

_BOTH = (Habit, HabitInContext, Routine, Dislikes, Group, CrowdInContext)
_CONTENT = (Numbers, SharedFacts, SharedWords, CloseEmbedding, CloseMeaning, Lookalikes, Resemblance, ClosestChoices)

FEATURES: dict[Step, tuple[type[Feature], ...]] = {
    "services": (*_BOTH, ServicePopularity),
    "contents": (
        *_BOTH,
        Resume,
        Neighbours,
        Sessions,
        Taste,
        Peers,
        ServiceShare,
        KindInContext,
        Nearness,
        Trend,
        Freshness,
        *_CONTENT,
        Popularity,
        Sequel,  # Keep it last: it reads the candidates that all the others have proposed.
    ),
}

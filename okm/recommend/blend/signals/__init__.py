"""One file for each signal. They put items forward in this order, and popular ones fill the room that is left."""

from okm.recommend.blend.signal import Signal
from okm.recommend.blend.signals.crowd import CrowdContext
from okm.recommend.blend.signals.descriptors import Descriptors
from okm.recommend.blend.signals.dislikes import Dislikes
from okm.recommend.blend.signals.group import Group
from okm.recommend.blend.signals.habit import Habit
from okm.recommend.blend.signals.kind_context import KindContext
from okm.recommend.blend.signals.nearness import Nearness
from okm.recommend.blend.signals.neighbours import Neighbours
from okm.recommend.blend.signals.own_context import OwnContext
from okm.recommend.blend.signals.peers import Peers
from okm.recommend.blend.signals.popularity import Popularity, ServicePopularity
from okm.recommend.blend.signals.routine import Routine
from okm.recommend.blend.signals.sequel import Sequel
from okm.recommend.blend.signals.taste import Taste
from okm.recommend.blend.signals.trend import Trend
from okm.recommend.blend.world import Step

_BOTH = (Habit, OwnContext, Routine, Dislikes, Group, CrowdContext)

SIGNALS: dict[Step, tuple[type[Signal], ...]] = {
    "services": (*_BOTH, ServicePopularity),
    "contents": (*_BOTH, Sequel, Neighbours, Taste, Peers, Descriptors, KindContext, Nearness, Trend, Popularity),
}

"""Builds what requests need before they come."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import tzinfo

from okm.attributes.index import current_attributes
from okm.compiling import compile_all
from okm.errors import OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.history import History
from okm.knowledge.people import People
from okm.knowledge.private_values import PrivateValues
from okm.model import RequestParams
from okm.recommend.arms import Experiments
from okm.recommend.blend.joined_methods import joined_weights
from okm.recommend.methods.concept_map.concepts import OF_CONTENTS
from okm.recommend.request import resolved
from okm.recommend.steps import recommend_both, recommend_contents


def preload_views(knowledge: Knowledge) -> None:
    """Load the views of the methods that are mixed into the blend.

    Otherwise the first request to need them would hold up all others.
    """
    for view in (*OF_CONTENTS, "concepts") if knowledge[joined_weights] else ():
        with suppress(OkmError):
            knowledge.view(view)


def index_ahead(knowledge: Knowledge) -> None:
    """After an import: index the items' attributes, which also saves them for the next process."""
    with suppress(OkmError):
        knowledge[current_attributes]


def warm_up(knowledge: Knowledge, builders: Iterable[Callable[[Knowledge], object]], zone: tzinfo) -> None:
    """Compile the code, build the caches and answer a few sample requests.

    Errors are ignored here, and reported by the first request that meets them.
    """
    compile_all()
    # The first write that names something new would otherwise have to load the private values.
    for build in (*builders, PrivateValues):
        with suppress(OkmError):
            knowledge[build]
    preload_views(knowledge)
    for view in knowledge.views.values():
        # An import leaves the large ones packed.
        _ = view.rows.settled
    # Much is built only when an answer first needs it.
    history = knowledge[History]
    busiest = max(knowledge[People].by_id.values(), key=lambda person: len(history.of(person.code)), default=None)
    for params in (RequestParams(busiest.id if busiest else None), RequestParams(None)):
        for step in (recommend_both, recommend_contents):
            with suppress(OkmError):
                for arm in dict.fromkeys([knowledge, knowledge[Experiments].treated]):
                    step(resolved(arm, params, zone))

"""The methods that `method=` names."""

from functools import cache
from importlib import import_module

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.recommend.extensions import extension_method, extension_signals
from okm.recommend.methods.okm.edited_query import with_edited_queries
from okm.recommend.signal import Method

DEFAULT_METHOD = "blend"

# The module of each built-in method. It defines METHOD, and is imported when the method is first used.
_MODULES = {
    "blend": "okm.recommend.blend.serving",
    "comer": "okm.recommend.methods.comer.hybrid_score",
    "concept-map": "okm.recommend.methods.concept_map.carried_interests",
    "lyrictime": "okm.recommend.methods.lyrictime",
    "mmedia2u": "okm.recommend.methods.mmedia2u.context_similarity",
    "most-used": "okm.recommend.methods.most_used",
    "okm": "okm.recommend.methods.okm.likings",
    "popular": "okm.recommend.methods.popular",
}
BUILT_IN = sorted(_MODULES)


def method_names(knowledge: Knowledge) -> list[str]:
    """The built-in ones, then the extensions. An extension cannot take a built-in name."""
    return list(dict.fromkeys([*BUILT_IN, *extension_signals(knowledge)]))


def method_named(knowledge: Knowledge, name: str | None) -> Method:
    name = name or DEFAULT_METHOD
    if name == "okm":
        return with_edited_queries(knowledge, _built_in(name))
    if name in BUILT_IN:
        return _built_in(name)
    if method := extension_method(knowledge, name):
        return method
    raise InputError(f"there is no method {name!r}; {nearest(name, method_names(knowledge))}")


@cache
def _built_in(name: str) -> Method:
    method: Method = import_module(_MODULES[name]).METHOD
    return method

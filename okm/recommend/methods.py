"""The methods that `method=` names."""

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.recommend.signal import Method
from okm.recommend.signals.likings import Likings
from okm.recommend.signals.usage import ServiceUsage

DEFAULT_METHOD = "okm"

METHODS = {
    "okm": Method(ServiceUsage, Likings),
}


def method_named(knowledge: Knowledge, name: str | None) -> Method:
    name = name or DEFAULT_METHOD
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}; {nearest(name, METHODS)}")
    return METHODS[name]

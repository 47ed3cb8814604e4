"""The methods that `method=` names. Each is one file here that defines METHOD, and is loaded when first used."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.recommend.signal import Method

DEFAULT_METHOD = "okm"

BUILT_IN = sorted(module.name.replace("_", "-") for module in iter_modules(__path__))


def method_named(knowledge: Knowledge, name: str | None) -> Method:
    name = name or DEFAULT_METHOD
    if name not in BUILT_IN:
        raise InputError(f"there is no method {name!r}; {nearest(name, BUILT_IN)}")
    return _built_in(name)


@cache
def _built_in(name: str) -> Method:
    method: Method = import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
    return method

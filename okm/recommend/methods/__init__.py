"""The methods that `method=` names. Each is one file here that defines METHOD, and is loaded when first used."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.recommend.extensions import extension_method, extension_signals
from okm.recommend.signal import Method

DEFAULT_METHOD = "blend"

BUILT_IN = sorted(module.name.replace("_", "-") for module in iter_modules(__path__))


def method_names(knowledge: Knowledge) -> list[str]:
    """The built-in ones, then the extensions. An extension cannot take a built-in name."""
    return list(dict.fromkeys([*BUILT_IN, *extension_signals(knowledge)]))


def method_named(knowledge: Knowledge, name: str | None) -> Method:
    name = name or DEFAULT_METHOD
    if name in BUILT_IN:
        return _built_in(name)
    if method := extension_method(knowledge, name):
        return method
    raise InputError(f"there is no method {name!r}; {nearest(name, method_names(knowledge))}")


@cache
def _built_in(name: str) -> Method:
    method: Method = import_module(f"{__name__}.{name.replace('-', '_')}").METHOD
    return method

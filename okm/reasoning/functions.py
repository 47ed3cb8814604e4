"""Functions that rules may call and SPARQL lacks."""

import math
import re
from collections.abc import Callable
from decimal import Decimal

import pyoxigraph as ox

from okm.geography import distance_metres
from okm.rdf.layout import local_name
from okm.rdf.terms import DECIMAL, STRING, Literal, decimal, to_oxigraph
from okm.rdf.vocabulary import BASE

FUNCTION = BASE + "function/"

_NUMERAL = re.compile(r"[+-]?[0-9]{1,18}(\.[0-9]{1,18})?")


def _translate(text: str, old: str, new: str) -> str:
    # XPath: the first mention of a character counts, and one without a partner is dropped.
    return text.translate({ord(old[at]): new[at : at + 1] for at in reversed(range(len(old)))})


_OF_NUMBERS: dict[str, Callable[..., float]] = {
    "pow": math.pow,
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "roundHalfToEven": lambda number, places=0: float(round(Decimal(repr(number)), int(places))),
    "distanceMetres": lambda *degrees: float(distance_metres(*degrees)),
}


def _callable(compute: Callable[..., Literal]) -> Callable[..., object]:
    def call(*arguments: ox.Literal) -> object:
        try:
            return to_oxigraph(compute(*(argument.value for argument in arguments)))
        except (ValueError, ArithmeticError, TypeError):
            return None  # a SPARQL error, which fails the solution

    return call


def _numeric(function: Callable[..., float]) -> Callable[..., Literal]:
    return lambda *texts: decimal(function(*map(float, texts)))


def _name(value: ox.NamedNode | ox.Literal) -> ox.Literal:
    """A value's name, read from its IRI. A request's value need not be stored, so it may have no okm:id."""
    return value if isinstance(value, ox.Literal) else ox.Literal(local_name(value.value))


def _plain(value: ox.NamedNode | ox.Literal) -> object:
    name = _name(value)
    is_numeral = name.datatype.value == STRING and _NUMERAL.fullmatch(name.value)
    return ox.Literal(name.value, datatype=ox.NamedNode(DECIMAL)) if is_numeral else name


FUNCTIONS: dict[ox.NamedNode, Callable[..., object]] = {
    ox.NamedNode(FUNCTION + "name"): _name,
    ox.NamedNode(FUNCTION + "value"): _plain,
    ox.NamedNode(FUNCTION + "translate"): _callable(lambda *texts: Literal(_translate(*texts))),
    **{ox.NamedNode(FUNCTION + name): _callable(_numeric(function)) for name, function in _OF_NUMBERS.items()},
}

"""SWRL's comparison, arithmetic and string built-ins, as SPARQL expressions (SWRL §8.1 to 8.4)."""

from collections.abc import Callable
from functools import reduce

from okm.errors import nearest
from okm.rdf.terms import DECIMAL, INTEGER
from okm.rdf.vocabulary import PREFIXES, short
from okm.reasoning.functions import FUNCTION
from okm.reasoning.rule import UnsupportedError

SWRLB = PREFIXES["swrlb"]

# A built-in has a template for each number of arguments that it takes.
_TESTS = {
    "notEqual": ["{0} != {1}"],
    "lessThan": ["{0} < {1}"],
    "lessThanOrEqual": ["{0} <= {1}"],
    "greaterThan": ["{0} > {1}"],
    "greaterThanOrEqual": ["{0} >= {1}"],
    "stringEqualIgnoreCase": ["LCASE(STR({0})) = LCASE(STR({1}))"],
    "contains": ["CONTAINS(STR({0}), STR({1}))"],
    "containsIgnoreCase": ["CONTAINS(LCASE(STR({0})), LCASE(STR({1})))"],
    "startsWith": ["STRSTARTS(STR({0}), STR({1}))"],
    "endsWith": ["STRENDS(STR({0}), STR({1}))"],
    "matches": ["REGEX(STR({0}), {1})", "REGEX(STR({0}), {1}, {2})"],
}
_QUOTIENT = f"<{INTEGER}>({{0}} / {{1}})"
# These give their first argument the value that they compute from the others.
_FUNCTIONS = {
    "equal": ["{0}"],
    "subtract": ["{0} - {1}"],
    "divide": ["{0} / {1}"],
    "integerDivide": [_QUOTIENT],
    "mod": [f"{{0}} - {{1}} * {_QUOTIENT}"],
    "unaryPlus": ["+ {0}"],
    "unaryMinus": ["- {0}"],
    "abs": ["ABS({0})"],
    "ceiling": ["CEIL({0})"],
    "floor": ["FLOOR({0})"],
    "round": ["ROUND({0})"],
    "roundHalfToEven": [f"<{FUNCTION}roundHalfToEven>({{0}})", f"<{FUNCTION}roundHalfToEven>({{0}}, {{1}})"],
    "pow": [f"<{FUNCTION}pow>({{0}}, {{1}})"],
    **{name: [f"<{FUNCTION}{name}>({{0}})"] for name in ("sin", "cos", "tan")},
    "booleanNot": ["! {0}"],
    "substring": ["SUBSTR(STR({0}), {1})", "SUBSTR(STR({0}), {1}, {2})"],
    "stringLength": ["STRLEN(STR({0}))"],
    "normalizeSpace": [r'REPLACE(REPLACE(STR({0}), "\\s+", " "), "^ | $", "")'],
    "upperCase": ["UCASE(STR({0}))"],
    "lowerCase": ["LCASE(STR({0}))"],
    "translate": [f"<{FUNCTION}translate>({{0}}, {{1}}, {{2}})"],
    "substringBefore": ["STRBEFORE(STR({0}), STR({1}))"],
    "substringAfter": ["STRAFTER(STR({0}), STR({1}))"],
    "replace": ["REPLACE(STR({0}), {1}, {2})", "REPLACE(STR({0}), {1}, {2}, {3})"],
}


def _product(factors: list[str]) -> str:
    # Oxigraph fails a product that has more than 18 decimal places, where XPath would round it.
    exact = reduce(lambda left, right: f"({left} * {right})", factors)
    rounded = reduce(lambda left, right: f"({left} * {right})", factors, "1e0")
    return f"COALESCE({exact}, <{DECIMAL}>{rounded})"


_OF_ANY_NUMBER: dict[str, Callable[[list[str]], str]] = {
    "add": " + ".join,
    "multiply": _product,
    "stringConcat": lambda parts: f"CONCAT({', '.join(f'STR({part})' for part in parts)})",
}


def computes(builtin: str) -> bool:
    """Whether the built-in can give its first argument a value."""
    return builtin.removeprefix(SWRLB) in _FUNCTIONS or builtin.removeprefix(SWRLB) in _OF_ANY_NUMBER


def reads_text(builtin: str) -> bool:
    name = builtin.removeprefix(SWRLB)
    return name in ("stringConcat", "translate") or "STR(" in (_TESTS | _FUNCTIONS).get(name, [""])[0]


def expression(builtin: str, arguments: list[str]) -> str:
    """The test itself, or for one that computes, the value that its first argument must have."""
    name = builtin.removeprefix(SWRLB)
    inputs = arguments[1:] if computes(builtin) else arguments
    if name in _OF_ANY_NUMBER and inputs:
        return f"({_OF_ANY_NUMBER[name](inputs)})"
    known = {*_TESTS, *_FUNCTIONS, *_OF_ANY_NUMBER}
    if name not in known:
        raise UnsupportedError(f"the built-in {short(builtin)} is not supported; {nearest(name, known)}")
    for template in (_TESTS | _FUNCTIONS).get(name, []):
        if f"{{{len(inputs) - 1}}}" in template and f"{{{len(inputs)}}}" not in template:
            return f"({template.format(*inputs)})"
    raise UnsupportedError(f"{short(builtin)} does not take {len(arguments)} arguments")

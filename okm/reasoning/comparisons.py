"""Reads a rule's query to tell whether it only compares a property's values, and with what."""

from collections import defaultdict
from functools import lru_cache
from typing import Any, TypedDict

import rdflib
from pyparsing import ParseResults
from rdflib.paths import Path
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.parserutils import CompValue

from okm.reasoning.functions import FUNCTION

# These give the same result for any two numbers of one datatype.
_TYPE_TESTS = {f"Builtin_{name}" for name in ("BOUND", "DATATYPE", "isNUMERIC", "isLITERAL")}


class Comparisons(TypedDict):
    """What a query compares a property's values with. It is saved as JSON, because parsing a query is slow."""

    constants: list[str]
    properties: list[str]
    """The other properties with whose values it compares them."""
    variables: list[str]
    """The variables that hold the values."""
    tests_wholeness: bool


@lru_cache(256)
def comparisons(query: str, property: str) -> Comparisons | None:
    """None if the query does anything else with the values, or anything that is not recognised here."""
    try:
        uses = _Uses(prepareQuery(query).algebra)
    except Exception:  # rdflib raises several kinds, and the rule still runs: it is only not cached by region
        return None
    wanted = rdflib.URIRef(property)
    holders = {value for value, sources in uses.sources.items() if any(p == wanted for _, p in sources)}
    if wanted in uses.otherwise_used:
        return None

    constants: set[str] = set()
    properties: set[str] = set()
    for holder in holders:
        if isinstance(holder, rdflib.Literal):
            constants.add(str(holder))
            continue
        if holder in uses.otherwise_used or holder in uses.otherwise_bound:
            return None
        # A variable that is the value of two properties compares them for equality.
        joined = [p for _, p in uses.sources[holder]]
        joined.remove(wanted)
        properties.update(map(str, joined))
        for other in uses.compared_with[holder]:
            if isinstance(other, rdflib.Literal | rdflib.URIRef):
                constants.add(str(other))
            elif other in uses.otherwise_bound:
                return None
            else:
                properties.update(str(p) for _, p in uses.sources[other])
    return {
        "constants": sorted(constants),
        "properties": sorted(properties),
        "variables": sorted(f"?{holder}" for holder in holders if isinstance(holder, rdflib.Variable)),
        "tests_wholeness": not holders.isdisjoint(uses.tested_for_wholeness),
    }


class _Uses:
    """Every place where an rdflib algebra uses a variable or a constant, sorted by the kind of use."""

    def __init__(self, algebra: Any) -> None:
        self.sources: defaultdict[Any, set[tuple[Any, Any]]] = defaultdict(set)
        """For the object of a triple pattern, the pattern's subject and property."""
        self.compared_with: defaultdict[Any, set[Any]] = defaultdict(set)
        self.tested_for_wholeness: set[Any] = set()
        self.otherwise_used: set[Any] = set()
        """What an expression computes with, sorts by or groups by, and the properties in paths."""
        self.otherwise_bound: set[Any] = set()
        """The variables that can get a value other than as the object of a named property."""
        self._visit(algebra, self.otherwise_bound)

    def _visit(self, node: Any, found: set[Any]) -> None:
        """Put each term in `found`, unless it stands in a place that is recognised."""
        if isinstance(node, rdflib.URIRef):
            self.otherwise_used.add(node)
        elif isinstance(node, rdflib.Variable | rdflib.BNode):
            found.add(node)
        elif isinstance(node, Path):
            self._visit(list(vars(node).values()), found)
        elif isinstance(node, CompValue):
            self._visit_operator(node, found)
        elif isinstance(node, dict):
            self._visit(list(node.items()), found)
        elif isinstance(node, list | tuple | ParseResults):
            for part in node:
                self._visit(part, found)

    def _visit_operator(self, node: Any, found: set[Any]) -> None:
        # rdflib hangs the translated pattern of an EXISTS on an attribute.
        parts = dict(dict.items(node)) | {name: value for name, value in vars(node).items() if name == "graph"}
        if node.name == "BGP":
            for s, p, o in parts["triples"]:
                self._visit(s, self.otherwise_bound)
                if isinstance(p, rdflib.URIRef):
                    self.sources[o].add((s, p))
                else:
                    self._visit([p, o], self.otherwise_bound)
        elif node.name in _TYPE_TESTS and _operand(parts["arg"]) is not None:
            pass
        elif node.name != "RelationalExpression" or not self._add_comparison(parts["expr"], parts["other"]):
            for name, part in parts.items():
                if name not in ("_vars", "PV"):
                    self._visit(part, {"expr": self.otherwise_used, "graph": self.otherwise_bound}.get(name, found))

    def _add_comparison(self, left: Any, right: Any) -> bool:
        """Record a comparison of plain operands, and tell whether it was one."""
        first = _operand(left)
        if first is not None and getattr(right, "name", "") == "Builtin_FLOOR" and _operand(right.arg) == first:
            self.tested_for_wholeness.add(first)
            return True
        others = [_operand(other) for other in (right if isinstance(right, list) else [right])]
        if first is None or any(other is None for other in others):
            return False
        for other in others:
            self.compared_with[first].add(other)
            self.compared_with[other].add(first)
        return True


def _operand(expression: Any) -> Any:
    """The variable or the constant that an expression is, or None. `function:value` leaves a number as it is."""
    name = getattr(expression, "name", "")
    if name == "Function" and str(expression.iri) == FUNCTION + "value" and len(expression.expr or ()) == 1:
        return _operand(expression.expr[0])
    if name == "UnaryMinus" and isinstance(expression.expr, rdflib.Literal):
        return rdflib.Literal(f"-{expression.expr}".removeprefix("--"))
    return expression if isinstance(expression, rdflib.term.Identifier) else None

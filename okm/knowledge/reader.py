"""Runs the queries in queries/ against a store."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any

from okm.assets import Assets
from okm.rdf.layout import PUBLISHED
from okm.rdf.terms import Quad, Term, Triple
from okm.sparql import Bindings, bind
from okm.stores import Solutions, Store

_ROWS_A_QUERY = 10_000


class Reader:
    def __init__(self, store: Store, assets: Assets) -> None:
        self.store = store
        self.text = cache(assets.query)

    def select(self, name: str, bindings: Bindings | None = None, graphs: Sequence[str] = PUBLISHED) -> list[Any]:
        """The rows of queries/NAME.rq, as tuples of terms."""
        result = self.store.query(bind(self.text(name), bindings or {}), graphs)
        assert isinstance(result, Solutions)
        return result.rows

    def triples(self, *graphs: str) -> list[Triple]:
        return [triple for graph in graphs for triple in self.select("store/graph", graphs=[graph])]

    def about(self, subjects: Iterable[str], graphs: Sequence[str]) -> Iterator[Quad]:
        return self._each("store/about", "subject", subjects, graphs)

    def values_of(self, subjects: Iterable[str], property: str, graphs: Sequence[str]) -> Iterator[tuple[str, Term]]:
        return self._each("store/values-of", "subject property", ((s, property) for s in subjects), graphs)

    def subjects_with(self, property: str, values: Iterable[Term], graphs: Sequence[str]) -> Iterator[tuple[str, Term]]:
        return self._each("store/subjects-with", "property value", ((property, o) for o in values), graphs)

    def referrers(self, individuals: Iterable[str], graphs: Sequence[str]) -> set[str]:
        return {subject for (subject,) in self._each("store/referrers", "value", individuals, graphs)}

    def links(self, individuals: Iterable[str], graphs: Sequence[str]) -> Iterator[Quad]:
        """The facts that point at these."""
        return self._each("store/links", "value", individuals, graphs)

    def rule_facts(self, keys: Collection[str], graphs: Sequence[str]) -> list[Quad]:
        """The facts whose property or class is among the keys."""
        return self.select("store/rule-facts", {"property": keys, "value": keys}, graphs)

    def _each(self, name: str, variables: str, rows: Iterable[Any], graphs: Sequence[str]) -> Iterator[Any]:
        rest = iter(rows)
        while chunk := list(islice(rest, _ROWS_A_QUERY)):
            yield from self.select(name, {variables: chunk}, graphs)

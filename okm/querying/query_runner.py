"""Checks and evaluates one query, in whichever process calls it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple, TypeVar

import pyoxigraph as ox

from okm.errors import ForbiddenGraphError, QueryError, nearest
from okm.querying.query_limits import too_large
from okm.querying.sparql_scan import QUERY_FORMS, resolved, tokens
from okm.rdf.layout import PUBLISHED
from okm.rdf.sparql_vetting import explained, refuse_fetching
from okm.rdf.terms import Term, from_oxigraph, text_of, triple_from_oxigraph
from okm.rdf.vocabulary import PREFIXES
from okm.sparql import IS_UPDATE, MAX_QUERY_CHARACTERS
from okm.stores import QueryResult, Solutions

RowT = TypeVar("RowT", bound=tuple[Term | None, ...])

_UPDATES = ("INSERT", "DELETE", "WITH", "LOAD", "CLEAR", "DROP", "CREATE", "ADD", "COPY", "MOVE")


class Dataset(NamedTuple):
    default: Sequence[str]
    named: Sequence[str]


@dataclass(frozen=True)
class Scope:
    """The graphs that a caller may read, which are also the dataset of a query that names none."""

    default: Sequence[str] = PUBLISHED
    named: Sequence[str] = PUBLISHED

    def dataset(self, asked: Dataset | None) -> Dataset:
        """The dataset to query. A graph that the store lacks counts as empty, and is never fetched."""
        if asked is None:
            return Dataset(self.default, self.named)
        for graph in (*asked.default, *asked.named):
            if graph in PUBLISHED and graph not in self.named:
                raise ForbiddenGraphError(graph)
            if graph.startswith(PREFIXES["graph"]) and graph not in self.named:
                raise QueryError(f"<{graph}> is not a published graph; {nearest(graph, self.default)}")
        return Dataset(*([graph for graph in dict.fromkeys(graphs) if graph in self.named] for graphs in asked))


class QueryOutline(NamedTuple):
    variables: frozenset[str]
    """The variables that a SELECT returns."""
    names_dataset: bool


def checked(text: str) -> Dataset | None:
    """Refuse an update, or a query that would fetch something. Return the graphs that its FROM clauses name."""
    if len(text) > MAX_QUERY_CHARACTERS:
        raise QueryError(f"the query is longer than {MAX_QUERY_CHARACTERS:,} characters")
    outer = [token.text for token in tokens(text) if not token.depth]
    prologue = list(takewhile(lambda word: word.upper() not in (*QUERY_FORMS, *_UPDATES), outer))
    if any(word.upper() in _UPDATES for word in outer[len(prologue) :][:1]):
        raise QueryError(IS_UPDATE)
    with explained(text):
        refuse_fetching(text)
    asked: tuple[list[str], list[str]] = [], []
    for at, word in enumerate(outer[:-2]):
        if found := re.fullmatch(r"FROM(NAMED)?", word, re.IGNORECASE):
            named = outer[at + 1].upper() == "NAMED"
            asked[bool(named or found[1])].append(resolved(" ".join(prologue), outer[at + 1 + named]))
    return Dataset(*asked) if any(asked) else None


def outline(text: str) -> QueryOutline:
    asked = checked(text)
    with explained(text):
        found = ox.Store().query(text)
    variables = found.variables if isinstance(found, ox.QuerySolutions) else ()
    return QueryOutline(frozenset(variable.value for variable in variables), asked is not None)


def evaluate(store: ox.Store, text: str, scope: Scope, asked: Dataset | None, most_bytes: int) -> QueryResult:
    """Run a query. By the SPARQL protocol, a dataset that is `asked` for overrides the query's FROM clauses."""
    own = checked(text)
    default, named = ([*map(ox.NamedNode, graphs)] for graphs in scope.dataset(asked or own))
    with explained(text):
        found = store.query(text, default_graph=[*default], named_graphs=[*named])
        if isinstance(found, ox.QueryBoolean):
            return bool(found)
        if isinstance(found, ox.QueryTriples):
            return list(bounded(map(triple_from_oxigraph, found), most_bytes))
        rows = (tuple([None if term is None else from_oxigraph(term) for term in row]) for row in found)
        return Solutions([variable.value for variable in found.variables], list(bounded(rows, most_bytes)))


def bounded(rows: Iterable[RowT], most_bytes: int) -> Iterator[RowT]:
    size = 0
    for row in rows:
        size += 1 + sum([len(text_of(term)) for term in row if term])
        if size > most_bytes:
            raise too_large(most_bytes)
        yield row

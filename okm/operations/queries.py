"""Users' SPARQL queries and exports. Both reach the published graphs and no others."""

import re
from collections.abc import Mapping
from pathlib import Path

from okm.assets import read_text
from okm.errors import InputError, QueryError, nearest
from okm.knowledge.base import Knowledge
from okm.layout import PUBLISHED, STATED
from okm.owl.axioms import for_protege
from okm.owl.writing import SYNTAXES, serialise
from okm.sparql import bind, parameters, vetted, with_prefixes
from okm.stores import QueryResult
from okm.terms import Literal, Term
from okm.vocabulary import PREFIXES


def query_text(knowledge: Knowledge, source: str) -> str:
    """A query that is given as itself, as a file, or by the name of a stored one."""
    if "{" in source:
        return source
    if re.fullmatch(r"[\w-]+", source) and not Path(source).is_file():
        return knowledge.assets.query(source)
    is_query = re.match(r"\s*(SELECT|ASK|DESCRIBE|CONSTRUCT|PREFIX|DROP|CLEAR|LOAD)\s", source, re.IGNORECASE)
    return source if is_query else read_text(Path(source))


def run_query(knowledge: Knowledge, text: str, values: Mapping[str, str]) -> QueryResult:
    known = parameters(text)
    for name in values:
        if name not in known:
            raise QueryError(f"the query has no VALUES block for ?{name}; {nearest(name, known)}")
    text = with_prefixes(bind(text, {name: [Literal(value)] for name, value in values.items()}))
    clauses = vetted(text).datasetClause or []
    if not clauses:
        return knowledge.reader.store.query(text, PUBLISHED)
    default, named = ([str(clause[kind]) for clause in clauses if kind in clause] for kind in ("default", "named"))
    for graph in (*default, *named):
        if graph not in PUBLISHED:
            raise QueryError(f"<{graph}> is not a published graph; {nearest(graph, PUBLISHED)}")
    return knowledge.reader.store.query(text, default, named)


def exported(knowledge: Knowledge, syntax: str, *, stated_only: bool) -> bytes:
    if syntax not in SYNTAXES:
        raise InputError(f"{syntax!r} is not an export format; {nearest(syntax, SYNTAXES)}")
    quads: list[tuple[str, str, Term, str]] = []
    for graph in STATED if stated_only else PUBLISHED:
        triples = knowledge.reader.triples(graph)
        # Individuals keep the IRIs that their blank nodes were given, since other graphs speak of them.
        quads += [(*triple, graph) for triple in (for_protege(triples) if graph == STATED[0] else triples)]
    quads.sort(key=lambda quad: quad[:2])
    return serialise(quads, syntax, PREFIXES)

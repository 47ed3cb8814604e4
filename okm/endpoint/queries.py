"""Users' SPARQL queries and exports. Both reach the published graphs and those that clients made, and no others."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from okm.assets import Assets, read_text
from okm.endpoint.recommend_service import with_recommendations
from okm.errors import InputError, QueryError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import own_graphs, registration
from okm.knowledge.log import Head
from okm.owl.axiom_values import for_protege
from okm.owl.serializing import SYNTAXES, serialise
from okm.querying.jobs import result
from okm.querying.query_runner import Dataset, Scope
from okm.querying.sandbox import Sandbox, sandbox_of, unconfined
from okm.rdf.layout import PUBLIC, PUBLISHED, STATED
from okm.rdf.terms import Literal, Quad
from okm.rdf.vocabulary import PREFIXES
from okm.sparql import bind, parameters, with_prefixes
from okm.stores import QueryResult
from okm.workspace import Workspace

T = TypeVar("T")

_OPENING = re.compile(r"\s*(SELECT|ASK|DESCRIBE|CONSTRUCT|PREFIX|BASE|DROP|CLEAR|LOAD|CREATE|ADD|COPY|MOVE)\s", re.I)


def query_text(assets: Assets, source: str) -> str:
    """Return a query's text. `source` is the text itself, a file's path, or the name of a stored query."""
    if re.fullmatch(r"[\w-]+", source) and not Path(source).is_file():
        return assets.query(source)
    return text_or_file(source)


def text_or_file(source: str) -> str:
    return source if "{" in source or not source.strip() or _OPENING.match(source) else read_text(Path(source))


def run_query(workspace: Workspace, text: str, values: Mapping[str, str]) -> QueryResult:
    known = parameters(text)
    for name in values:
        if name not in known:
            raise QueryError(f"the query has no VALUES block for ?{name}; {nearest(name, known)}")
    text = with_prefixes(bind(text, {name: [Literal(value)] for name, value in values.items()}))
    text = with_recommendations(workspace, text, public=False)
    if sandbox := sandbox_of(workspace):
        return run_sandboxed(sandbox, text, None, lambda job: job, public=False)
    with workspace.snapshot() as knowledge:
        return unconfined(knowledge, text, scope_of(knowledge, public=False))


def scope_of(knowledge: Knowledge, *, public: bool) -> Scope:
    return Scope(PUBLIC, PUBLIC) if public else Scope(PUBLISHED, (*PUBLISHED, *own_graphs(knowledge)))


def run_sandboxed(
    sandbox: Sandbox,
    text: str,
    asked: Dataset | None,
    formatted: Callable[[Callable[[], QueryResult]], Callable[[], T]],
    *,
    public: bool,
) -> T:
    """Run a query in a worker, on an up-to-date copy of the store. `formatted` adds a last step to the job."""

    def run(copy: Path, head: Head) -> T:
        with sandbox.workspace.turn() as knowledge:
            scope = scope_of(knowledge, public=public)
            search = sandbox.withheld.search(knowledge, copy, head, sandbox.pool) if public else frozenset[Quad]
        job = partial(result, copy, text, scope, asked, sandbox.limits.result_bytes, search())
        return sandbox.pool.run(formatted(job))

    with sandbox.pool.slot():
        return sandbox.on_copy(run)


def exported(knowledge: Knowledge, syntax: str, *, stated_only: bool) -> bytes:
    if syntax not in SYNTAXES:
        raise InputError(f"{syntax!r} is not an export format; {nearest(syntax, SYNTAXES)}")
    own = own_graphs(knowledge) if syntax in ("nquads", "jsonld") else []
    by_subject = defaultdict(list, {graph: [registration(graph)] for graph in own})
    for graph in (*(STATED if stated_only else PUBLISHED), *own):
        triples = knowledge.reader.triples(graph)
        # Individuals keep the IRIs that their blank nodes were given, since other graphs speak of them.
        for triple in for_protege(triples) if graph == STATED[0] else triples:
            by_subject[triple[0]].append((*triple, graph))
    # One sort of all the quads would keep other threads waiting for seconds.
    quads = (quad for subject in sorted(by_subject) for quad in sorted(by_subject.pop(subject), key=itemgetter(1)))
    return serialise(quads, syntax, PREFIXES)

"""Computes the effect of a SPARQL update, on a private copy of the store.

Oxigraph's own update does not report what it changed, and cannot use a union as its default graph. So this module
splits the update into operations, and Oxigraph parses and evaluates their templates and patterns.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from uuid import uuid4

import pyoxigraph as ox

from okm.errors import QueryError
from okm.querying.graph_edit import DATA, DERIVED, Edit, require_writable
from okm.querying.query_runner import Dataset, Scope, bounded
from okm.querying.sparql_scan import SparqlToken, is_variable, resolved, tokens
from okm.rdf.layout import PUBLISHED
from okm.rdf.sparql_vetting import NO_FETCHING, explained, refuse_fetching
from okm.rdf.terms import LooseQuad, Term, from_oxigraph, is_blank, quad_to_oxigraph, text_of, triple_from_oxigraph
from okm.sparql import MAX_QUERY_CHARACTERS

_VARIABLE = f"urn:uuid:{uuid4()}:"
_END = SparqlToken("", 0, 0, 0)


def edit_of(copy: Path | None, text: str, own: Sequence[str], using: Dataset | None, most_bytes: int) -> Edit:
    """`own` are the client's graphs. `copy` may be None for an update that only inserts and deletes data."""
    return _Update(_Draft(copy, own), text, using, most_bytes).run()


class _Draft:
    """The edit so far. The copy is brought up to date with it only when an operation is about to read."""

    def __init__(self, copy: Path | None, own: Sequence[str]) -> None:
        self.edit, self._copy, self._own = Edit(), copy, own
        self._pending: list[Callable[[ox.Store], object]] = []

    @property
    def own(self) -> list[str]:
        return [graph for graph, exists in (dict.fromkeys(self._own, True) | self.edit.exists).items() if exists]

    def change(self, removed: Sequence[LooseQuad], added: Sequence[LooseQuad]) -> None:
        for fact in removed:
            self.edit.remove(fact)
        for fact in added:
            self.edit.add(fact)
        self._pending.append(partial(_apply, removed, added))

    def clear(self, graph: str | None, *, drop: bool = False) -> None:
        self.edit.clear(graph, drop=drop)
        for name in map(_named, [graph] if graph else (None, *DATA)):
            self._pending.append(partial(_empty, name))

    def solutions(self, text: str, asked: Dataset | None) -> ox.QuerySolutions:
        dataset = Scope(named=[*PUBLISHED, *self.own]).dataset(asked)
        default: list[ox.NamedNode | ox.BlankNode | ox.DefaultGraph] = [*map(_named, dataset.default)]
        default += [] if asked else [ox.DefaultGraph()]
        found = self._read().query(text, default_graph=default, named_graphs=[*map(ox.NamedNode, dataset.named)])
        assert isinstance(found, ox.QuerySolutions)
        return found

    def facts(self, source: str | None, target: str | None) -> Iterator[LooseQuad]:
        for graph in [source] if source else (None, *DATA):
            for quad in self._read().quads_for_pattern(None, None, None, _named(graph)):
                yield *triple_from_oxigraph(quad), target

    def _read(self) -> ox.Store:
        self.edit.reads = True
        for step in self._pending:
            step(self._store)
        self._pending.clear()
        return self._store

    @cached_property
    def _store(self) -> ox.Store:
        assert self._copy
        return ox.Store(self._copy)


def _named(graph: str | None) -> ox.NamedNode | ox.DefaultGraph:
    return ox.NamedNode(graph) if graph else ox.DefaultGraph()


def _empty(graph: ox.NamedNode | ox.DefaultGraph, store: ox.Store) -> None:
    store.clear_graph(graph)


def _apply(removed: Iterable[LooseQuad], added: Iterable[LooseQuad], store: ox.Store) -> None:
    for s, p, o, graph in removed:
        for name in [graph] if graph else (None, *PUBLISHED):
            store.remove(quad_to_oxigraph(s, p, o, name))
    # A triple that is in two graphs would count twice in their union.
    store.extend(
        quad_to_oxigraph(s, p, o, graph)
        for s, p, o, graph in added
        if graph or not any(quad_to_oxigraph(s, p, o, name) in store for name in PUBLISHED)
    )


class _Update:
    """Follows the grammar of SPARQL 1.1 Update, from rule 29 to rule 47."""

    def __init__(self, draft: _Draft, text: str, using: Dataset | None, most_bytes: int) -> None:
        self._draft, self._text, self._using, self._most_bytes = draft, text, using, most_bytes
        self._rest = (token for token in tokens(text) if token.depth <= 0)
        self._next = next(self._rest, _END)
        self._prologue: dict[str, str] = {}
        self._base, self._line, self._counted = "", 1, 0

    def run(self) -> Edit:
        while True:
            self._declarations()
            if self._next is _END:
                return self._draft.edit
            self._operation()
            if self._next is not _END:
                self._expect(";")

    def _declarations(self) -> None:
        while word := self._take("BASE", "PREFIX"):
            if word == "BASE":
                self._base = f"BASE <{self._iri()}> "
            else:
                name = self._advance().text
                if not name.endswith(":") or not self._next.text.startswith("<"):
                    raise self._fault("a prefix and its IRI")
                self._prologue[name] = f"PREFIX {name} <{self._iri()}> "

    @property
    def _declared(self) -> str:
        return self._base + "".join(self._prologue.values())

    def _operation(self) -> None:
        if self._take("LOAD"):
            raise QueryError(NO_FETCHING.format("LOAD") + "; send the file to /graphs, or use `okm import rdf`")
        if self._take("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"):
            raise QueryError("this is a query, not an update; run it with `okm query`, or send it as `query`")
        if word := self._take("CLEAR", "DROP", "CREATE", "ADD", "COPY", "MOVE"):
            silent = bool(self._take("SILENT"))
            (self._manage if word in ("CLEAR", "DROP", "CREATE") else self._transfer)(word, silent)
        else:
            self._modify()

    def _manage(self, word: str, silent: bool) -> None:
        draft = self._draft
        which = self._expect("GRAPH", *(() if word == "CREATE" else ("DEFAULT", "NAMED", "ALL")))
        if which != "GRAPH":
            graphs: dict[str, list[str | None]]
            graphs = {"DEFAULT": [None], "NAMED": [*DATA, *draft.own], "ALL": [None, *draft.own]}
            for graph in graphs[which]:
                draft.clear(graph, drop=word == "DROP")
            return
        graph = require_writable(self._iri())
        if word != "CREATE":
            if self._exists(graph, silent):
                draft.clear(graph, drop=word == "DROP")
        elif not self._exists(graph, silent=True):
            draft.edit.create(graph)
        elif not silent:
            raise QueryError(f"the graph <{graph}> exists already; write CREATE SILENT to pass over that")

    def _transfer(self, word: str, silent: bool) -> None:
        source, _, target = self._graph_or_default(), self._expect("TO"), self._graph_or_default()
        if source == target or (source and not self._exists(source, silent)):
            return
        with explained(self._text):
            facts = list(bounded(self._draft.facts(source, target), self._most_bytes))
        if word != "ADD":
            self._draft.clear(target)
        if word == "MOVE":
            self._draft.clear(source, drop=True)
        if target:
            self._draft.edit.create(target)
        self._draft.change([], facts)

    def _exists(self, graph: str, silent: bool) -> bool:
        self._draft.edit.reads = True
        found = graph in (*PUBLISHED, *self._draft.own)
        if not (found or silent):
            raise QueryError(f"there is no graph <{graph}>; write SILENT after the verb to pass over that")
        return found

    def _modify(self) -> None:
        within = self._iri() if self._take("WITH") else None
        word = self._expect("DELETE", "INSERT")
        if not within and self._take("DATA"):
            facts = self._template(*self._block(), deletes=word == "DELETE", variables=False)
            return self._draft.change(facts, []) if word == "DELETE" else self._draft.change([], facts)
        if not within and word == "DELETE" and self._take("WHERE"):
            pattern = self._block()
            return self._match(pattern, self._using, self._template(*pattern, deletes=True), [], None)
        removed = self._template(*self._block(), deletes=True) if word == "DELETE" else []
        added = self._template(*self._block(), deletes=False) if word == "INSERT" or self._take("INSERT") else []
        using: tuple[list[str], list[str]] = [], []
        while self._take("USING"):
            using[bool(self._take("NAMED"))].append(self._iri())
        if self._using and (within or any(using)):
            raise QueryError("using-graph-uri and using-named-graph-uri cannot be given beside USING or WITH")
        self._expect("WHERE")
        whole = Dataset([within], [*PUBLISHED, *self._draft.own]) if within else self._using
        return self._match(self._block(), Dataset(*using) if any(using) else whole, removed, added, within)

    def _match(
        self,
        pattern: tuple[str, int],
        asked: Dataset | None,
        removed: list[LooseQuad],
        added: list[LooseQuad],
        within: str | None,
    ) -> None:
        if len(pattern[0]) > MAX_QUERY_CHARACTERS:
            raise QueryError(f"line {pattern[1]}: WHERE is longer than {MAX_QUERY_CHARACTERS:,} characters; split it")
        text = f"{self._declared}SELECT * WHERE {pattern[0]}"
        with explained(text, pattern[1]):
            refuse_fetching(text)
            found = self._draft.solutions(text, asked)
            names = [_VARIABLE + variable.value.encode().hex() for variable in found.variables]
            terms = (tuple([None if term is None else from_oxigraph(term) for term in row]) for row in found)
            rows = [dict(zip(names, row, strict=True)) for row in bounded(terms, self._most_bytes)]
        if within and removed:
            require_writable(within)
        gone, come = (list(bounded(_filled(side, rows, within), self._most_bytes)) for side in (removed, added))
        # A variable may have matched an inferred graph. Such a fact goes when its premises do.
        self._draft.change([(*fact[:3], None) if fact[3] in DERIVED else fact for fact in gone], come)

    def _template(self, block: str, line: int, *, deletes: bool, variables: bool = True) -> list[LooseQuad]:
        """Parse a template into quads. Oxigraph parses it as data, with an IRI in place of each variable."""
        # Its parser recurses on these, and data has no limit on its length.
        if "<<" in block and any(block.startswith("<<", token.start) for token in tokens(block)):
            raise QueryError(f"line {line}: triple terms (RDF 1.2) cannot be stored; name the statement with an IRI")
        pieces, at = [], 0
        for token in filter(is_variable, tokens(block)) if variables else ():
            pieces += [block[at : token.start], f"<{_VARIABLE}{token.text[1:].encode().hex()}>"]
            at = token.end
        text, store = f"{self._declared}INSERT DATA {''.join(pieces)}{block[at:]}", ox.Store()
        with explained(text, line):
            refuse_fetching(text, update=True)
            store.update(text)
            facts = [(*triple_from_oxigraph(quad), getattr(quad.graph_name, "value", "") or None) for quad in store]
        if "--" in block and any(getattr(quad.object, "direction", None) for quad in store):
            raise QueryError(f"line {line}: text directions (RDF 1.2) cannot be stored; give a language alone")
        if deletes:
            if any(is_blank(s) or is_blank(o) for s, _, o, _ in facts):
                raise QueryError(f"line {line}: DELETE cannot name a blank node; match it with a variable")
            for graph in {fact[3] for fact in facts}:
                if graph and not graph.startswith(_VARIABLE):
                    require_writable(graph)
        return facts

    def _block(self) -> tuple[str, int]:
        """The text in braces, and the line on which it starts."""
        start, line = self._next.start, self._line_now()
        self._expect("{")
        end = self._next.end
        self._expect("}")
        return self._text[start:end], line

    def _graph_or_default(self) -> str | None:
        return None if self._take("DEFAULT", "GRAPH") == "DEFAULT" else self._iri()

    def _iri(self) -> str:
        if not (self._next.text.startswith("<") or ":" in self._next.text):
            raise self._fault("an IRI")
        line = self._line_now()
        return resolved(self._declared, self._advance().text, line)

    def _advance(self) -> SparqlToken:
        token, self._next = self._next, next(self._rest, _END)
        return token

    def _take(self, *words: str) -> str | None:
        return self._advance().text.upper() if self._next.text.upper() in words else None

    def _expect(self, *words: str) -> str:
        if word := self._take(*words):
            return word
        raise self._fault(" or ".join(words))

    def _line_now(self) -> int:
        at = len(self._text.rstrip()) if self._next is _END else self._next.start
        self._line, self._counted = self._line + self._text.count("\n", self._counted, at), at
        return self._line

    def _fault(self, wanted: str) -> QueryError:
        found = f"`{self._next.text[:40]}`" if self._next.text else "the end"
        return QueryError(f"line {self._line_now()}: not valid SPARQL Update: expected {wanted}, and found {found}")


def _filled(
    template: Sequence[LooseQuad], rows: Iterable[dict[str, Term | None]], within: str | None
) -> Iterator[LooseQuad]:
    """As the standard says, a triple is left out if a variable is unbound or a literal stands where it cannot."""
    blanks = {term for fact in template for term in fact if term and is_blank(term)}
    for number, row in enumerate(rows):
        values = row | {text_of(blank): f"{blank}n{number}" for blank in blanks}
        for fact in template:
            s, p, o, graph = (_value(term, values) for term in fact)
            placed = fact[3] is None or (isinstance(graph, str) and not is_blank(graph))
            if isinstance(s, str) and isinstance(p, str) and not is_blank(p) and o is not None and placed:
                yield s, p, o, text_of(graph) if graph else within


def _value(term: Term | None, values: dict[str, Term | None]) -> Term | None:
    return values.get(term) if isinstance(term, str) and term.startswith((_VARIABLE, "_:")) else term

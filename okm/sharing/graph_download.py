"""Reads whole graphs from the server, in pages that each stay within its time limit."""

import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from okm.errors import WorkspaceError
from okm.knowledge.client_graphs import registration
from okm.owl.axiom_values import skolemise
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import DECIMAL, DOUBLE, FLOAT, Quad, ntriples, text_of
from okm.stores.disk import on_disk
from okm.stores.parts import PART_QUADS, Part, blocks, normal
from okm.stores.sparql_server import ServerStore

HAS_BLANK = "isBlank(?s) || isBlank(?o)"

# A page is all the triples of some properties. Those with fewer than this many share one.
_PAGE_ROWS = 200_000
# TSV is a sixth of JSON's size, and its terms are written as in Turtle.
_TSV = "text/tab-separated-values"
# A server may take this many times longer to count a graph than store_timeout_seconds allows for a call.
_COUNTING = 10
# Servers have spellings of their own for these, and match them by value.
_BY_VALUE = (*(f"^^<{kind}>" for kind in (DECIMAL, DOUBLE, FLOAT)),)


def own_graphs_on(store: ServerStore) -> list[str]:
    query = f"SELECT ?graph WHERE {{ GRAPH <{SYSTEM}> {{ ?graph <{registration('')[1]}> true }} }}"
    return sorted(graph for (graph,) in store.select(query))


class Download:
    """Pages are not of one moment. Replaying the patches that were written meanwhile makes them so."""

    def __init__(self, store: ServerStore, folder: Path | None = None, *, notes_oddities: bool = False) -> None:
        self._store, self._folder, self._notes_oddities = store, folder, notes_oddities
        self.named_blanks: dict[str, list[Quad]] = {}
        """By graph: its facts with blank nodes, with an IRI for each. Only an edit from outside okm leaves those."""
        self.respellings: list[Part] = []
        """They put literals from such edits into the form by which okm would remove them."""

    def lines(self, graph: str, properties: Sequence[str] = ()) -> Iterator[bytes]:
        """The graph, or some properties of it, as N-Quads in the embedded store's normal form, in pieces."""
        has_blanks = False
        for chunk in self._chunks(graph, properties):
            plain = [row for row in chunk if not any(term.startswith((b"_:", b"<<")) for term in row[::2])]
            if len(plain) < len(chunk):
                has_blanks = True
                if any(row[2].startswith(b"<<") for row in chunk):
                    logging.getLogger("okm").warning("<%s> holds triple terms, which okm leaves out", graph)
            yield self._normal(graph, b" .\n".join(map(b" ".join, plain)).decode())
        if has_blanks:
            # A blank node's label holds only within one answer.
            pattern = f"GRAPH <{graph}> {{ ?s ?p ?o }} FILTER ({HAS_BLANK})"
            triples = skolemise(self._store.select(f"SELECT ?s ?p ?o WHERE {{ {pattern} }}"), merge_equal=False)
            self.named_blanks[graph] = [(*triple, graph) for triple in triples]
            yield lines_of(blocks({graph: ntriples(triples)}))

    def _normal(self, graph: str, turtle: str) -> bytes:
        trig = blocks({graph: turtle})
        try:
            lines = lines_of(trig)
        except SyntaxError as error:
            raise WorkspaceError(f"<{graph}> in the store is not sound RDF: {error}; correct it there") from None
        if self._notes_oddities and '"^^<' in turtle:
            given = ox.serialize(ox.parse(trig, ox.RdfFormat.TRIG), format=ox.RdfFormat.N_QUADS) or b""
            changed = (line.decode().rsplit(" ", 2)[0] for line in set(given.split(b"\n")) - set(lines.split(b"\n")))
            if odd := "".join(f"{triple} .\n" for triple in changed if not triple.endswith(_BY_VALUE)):
                dump = normal(odd, ox.RdfFormat.N_TRIPLES).dump(None, ox.RdfFormat.TURTLE, from_graph=ox.DefaultGraph())
                self.respellings.append(Part({graph: odd}, {graph: (dump or b"").decode()}))
        return lines

    def _chunks(self, graph: str, properties: Sequence[str]) -> Iterator[list[list[bytes]]]:
        everything = f"GRAPH <{graph}> {{ ?s ?p ?o }}"
        pages: Iterable[Sequence[str]] = [properties]
        if not properties:
            counting = f"SELECT ?p (COUNT(*) AS ?rows) WHERE {{ {everything} }} GROUP BY ?p"
            counts = self._store.select(counting, self._store.endpoint.seconds * _COUNTING)
            pages = _pages((p, int(text_of(rows))) for p, rows in counts if p)
        for page in pages:
            rows = self._rows(f"VALUES ?p {{ <{'> <'.join(page)}> }} {everything}")
            while chunk := list(islice(rows, PART_QUADS)):
                yield chunk

    def _rows(self, pattern: str) -> Iterator[list[bytes]]:
        """TSV that is cut at a line's end looks whole, so the same query also counts its rows."""
        counted = f"SELECT (COUNT(*) AS ?rows) WHERE {{ {pattern} }}"
        query = f"SELECT ?s ?p ?o ?rows WHERE {{ {{ {pattern} }} UNION {{ {counted} }} }}"
        endpoint, read, promised = self._store.endpoint, 0, b"an unknown number"
        with on_disk(self._folder), tempfile.TemporaryFile(dir=self._folder) as page:
            # The server's transaction lasts until its answer has been taken.
            with endpoint.query(query, _TSV) as response:
                shutil.copyfileobj(response, page)
            page.seek(0)
            page.readline()
            for line in page:
                *terms, count = line.rstrip(b"\r\n").split(b"\t")
                if len(terms) != 3:
                    raise endpoint.unreadable(f"a broken line after {read:,} rows")
                if count:
                    promised = count.removeprefix(b'"').partition(b'"')[0]
                else:
                    read += 1
                    yield terms
        if promised != b"%d" % read:
            raise endpoint.unreadable(f"{read:,} rows of {promised.decode(errors='replace')}")


def lines_of(trig: str) -> bytes:
    return normal(trig, ox.RdfFormat.TRIG).dump(format=ox.RdfFormat.N_QUADS) or b""


def _pages(counts: Iterable[tuple[str, int]]) -> Iterator[list[str]]:
    page: list[str] = []
    size = 0
    for property, rows in counts:
        if page and size + rows > _PAGE_ROWS:
            yield page
            page, size = [], 0
        page.append(property)
        size += rows
    if page:
        yield page

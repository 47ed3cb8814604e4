"""Reads whole graphs from the server, in pages that each stay within its time limit."""

import logging
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from okm.knowledge.client_graphs import registration
from okm.owl.axiom_values import skolemise
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import DECIMAL, DOUBLE, FLOAT, Quad, ntriples, text_of
from okm.stores.changesets import CHANGESET_QUADS, Changeset, graph_blocks, normalised
from okm.stores.disk import on_disk
from okm.stores.sparql_server import ServerStore

log = logging.getLogger("okm")

HAS_BLANK = "isBlank(?s) || isBlank(?o)"

# A page is all the triples of some properties. Small properties share a page, up to this many rows.
_PAGE_ROWS = 200_000
# TSV is a sixth of JSON's size, and its terms are written as in Turtle.
_TSV = "text/tab-separated-values"
# A server may take this many times longer to count a graph than store_timeout_seconds allows for a call.
_COUNTING = 10
# Servers spell literals of these types in their own way, and match them by value, so they need no respelling.
_BY_VALUE = (*(f"^^<{kind}>" for kind in (DECIMAL, DOUBLE, FLOAT)),)


def own_graphs_on(store: ServerStore) -> list[str]:
    """The graphs that clients have made through okm's endpoint."""
    query = f"SELECT ?graph WHERE {{ GRAPH <{SYSTEM}> {{ ?graph <{registration('')[1]}> true }} }}"
    return sorted(graph for (graph,) in store.select(query))


class Download:
    """The pages are read at different moments. Replaying the patches of the commits in between makes them agree."""

    def __init__(self, store: ServerStore, folder: Path | None = None, *, finds_respellings: bool = False) -> None:
        self._store, self._folder, self._finds_respellings = store, folder, finds_respellings
        self.named_blanks: dict[str, list[Quad]] = {}
        """By graph, the facts that had blank nodes, with an IRI for each node. Only a direct edit leaves any."""
        self.respellings: list[Changeset] = []
        """They rewrite a direct edit's literals, such as "07"^^xsd:int, as okm spells them when it deletes them."""
        self._checksums: dict[str, int] = {}

    def lines(self, graph: str, properties: Sequence[str] = ()) -> Iterator[bytes]:
        """The graph, or some properties of it, as N-Quads in the embedded store's normal form, in pieces."""
        has_blanks = False
        self._checksums[graph] = 0
        for chunk in self._chunks(graph, properties):
            plain = [b" ".join(row) for row in chunk if not any(term.startswith((b"_:", b"<<")) for term in row[::2])]
            self._checksums[graph] += sum(map(hash, plain)) + len(chunk)
            if len(plain) < len(chunk):
                has_blanks = True
                if any(row[2].startswith(b"<<") for row in chunk):
                    log.warning("<%s> holds triple terms, which okm leaves out", graph)
            yield self._normalised(graph, plain)
        if has_blanks:
            # A blank node's label holds only within one answer.
            pattern = f"GRAPH <{graph}> {{ ?s ?p ?o }} FILTER ({HAS_BLANK})"
            triples = skolemise(self._store.select(f"SELECT ?s ?p ?o WHERE {{ {pattern} }}"), merge_equal=False)
            self.named_blanks[graph] = [(*triple, graph) for triple in triples]
            yield normalised_nquads(graph_blocks({graph: ntriples(triples)}))

    def is_outdated(self, graphs: Iterable[str]) -> bool:
        """Read some of the downloaded graphs again, and tell whether any has changed."""
        again = Download(self._store, self._folder)
        for graph in graphs:
            for _ in again.lines(graph):
                pass
            if again._checksums[graph] != self._checksums.get(graph, 0):
                return True
        return False

    def _normalised(self, graph: str, triples: list[bytes]) -> bytes:
        turtle = b" .\n".join(triples).decode()
        trig = graph_blocks({graph: turtle})
        try:
            lines = normalised_nquads(trig)
        except SyntaxError as error:
            # Fuseki only warns of a malformed IRI or language tag. One such triple must not stop every download.
            sound = list(filter(_parses, triples))
            if len(sound) == len(triples):
                raise self._store.endpoint.unreadable(error) from None
            log.warning("<%s> holds %d malformed triples, which okm leaves out", graph, len(triples) - len(sound))
            return self._normalised(graph, sound)
        if self._finds_respellings and '"^^<' in turtle:
            self._find_respellings(graph, trig, lines)
        return lines

    def _find_respellings(self, graph: str, trig: str, normal_lines: bytes) -> None:
        given = ox.serialize(ox.parse(trig, ox.RdfFormat.TRIG), format=ox.RdfFormat.N_QUADS) or b""
        changed = set(given.split(b"\n")) - set(normal_lines.split(b"\n"))
        triples = (line.decode().rsplit(" ", 2)[0] for line in changed)
        if old := "".join(f"{triple} .\n" for triple in triples if not triple.endswith(_BY_VALUE)):
            new = normalised(old, ox.RdfFormat.N_TRIPLES).dump(None, ox.RdfFormat.TURTLE, from_graph=ox.DefaultGraph())
            self.respellings.append(Changeset({graph: old}, {graph: (new or b"").decode()}))

    def _chunks(self, graph: str, properties: Sequence[str]) -> Iterator[list[list[bytes]]]:
        everything = f"GRAPH <{graph}> {{ ?s ?p ?o }}"
        pages: Iterable[Sequence[str]] = [properties]
        if not properties:
            counting = f"SELECT ?p (COUNT(*) AS ?rows) WHERE {{ {everything} }} GROUP BY ?p"
            counts = self._store.select(counting, self._store.endpoint.seconds * _COUNTING)
            pages = _pages((p, int(text_of(rows))) for p, rows in counts if p)
        for page in pages:
            rows = self._rows(f"VALUES ?p {{ <{'> <'.join(page)}> }} {everything}")
            while chunk := list(islice(rows, CHANGESET_QUADS)):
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


def normalised_nquads(trig: str) -> bytes:
    return normalised(trig, ox.RdfFormat.TRIG).dump(format=ox.RdfFormat.N_QUADS) or b""


def _parses(triple: bytes) -> bool:
    try:
        list(ox.parse(triple + b" .", ox.RdfFormat.TURTLE))
    except SyntaxError:
        return False
    return True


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

"""An embedded store's folder holds numbered generations, and a file that names the current one."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import pyoxigraph as ox

from okm.rdf.layout import PUBLISHED
from okm.stores.disk import put_in_place
from okm.stores.quads import PIECE, chunks, load_blocks


def current(folder: Path) -> Path:
    return folder / str(int((folder / "current").read_text()))


def next_generation(generation: Path) -> Path:
    return generation.with_name(str(int(generation.name) + 1))


def set_current(folder: Path, generation: int) -> None:
    draft = folder / "current.new"
    draft.write_text(f"{generation}\n")
    put_in_place(draft, folder / "current")


def drop_old_diagnostics(generation: Path) -> None:
    """Delete RocksDB's old LOG files. It writes 140 kB each time that it opens, and would keep a thousand."""
    for path in sorted(generation.glob("LOG.old.*"))[:-1]:
        with suppress(OSError):
            path.unlink()


def rebuilt(store: ox.Store, path: Path, without: Collection[str]) -> ox.Store:
    """Copy a store's facts into the generation after `path`, leaving out the published facts about some subjects."""
    published, rows = set(map(ox.NamedNode, PUBLISHED)), path / "all.tsv"
    # MINUS compares terms as they are stored. Spelling them out is nearly all that a dump costs.
    minus = f"MINUS {{ VALUES ?s {{ {' '.join([f'<{subject}>' for subject in without])} }} }}" if without else ""
    graphs = set(store.named_graphs())
    new_store = ox.Store(next_generation(path))
    for named, less in ((graphs & published, minus), (graphs - published, "")):
        found = store.query(f"SELECT ?g ?s ?p ?o {{ GRAPH ?g {{ ?s ?p ?o }} {less} }}", named_graphs=list(named))
        assert isinstance(found, ox.QuerySolutions)
        found.serialize(rows, ox.QueryResultsFormat.TSV)
        load_blocks(new_store, _as_trig(rows))
    rows.unlink()
    return new_store


def _as_trig(rows: Path) -> Iterator[bytes]:
    """SPARQL 1.1 TSV writes terms in Turtle's syntax, with tabs and line ends escaped."""
    with rows.open("rb") as lines:
        next(lines)
        for chunk in chunks(lines, PIECE):
            yield b"".join([line.replace(b"\t", b"{", 1) + b"}" for line in chunk])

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


def following(generation: Path) -> Path:
    return generation.with_name(str(int(generation.name) + 1))


def point(folder: Path, generation: int) -> None:
    draft = folder / "current.new"
    draft.write_text(f"{generation}\n")
    put_in_place(draft, folder / "current")


def drop_old_diagnostics(generation: Path) -> None:
    """RocksDB writes 140 kB of them each time that it opens, and would keep the last thousand files."""
    for path in sorted(generation.glob("LOG.old.*"))[:-1]:
        with suppress(OSError):
            path.unlink()


def rebuilt(store: ox.Store, path: Path, without: Collection[str]) -> ox.Store:
    """The generation that follows the one at `path`, less what okm's graphs say of some subjects."""
    published, rows = set(map(ox.NamedNode, PUBLISHED)), path / "all.tsv"
    # MINUS compares terms as they are stored. Spelling them out is nearly all that a dump costs.
    minus = f"MINUS {{ VALUES ?s {{ {' '.join([f'<{subject}>' for subject in without])} }} }}" if without else ""
    graphs = set(store.named_graphs())
    anew = ox.Store(following(path))
    for named, less in ((graphs & published, minus), (graphs - published, "")):
        found = store.query(f"SELECT ?g ?s ?p ?o {{ GRAPH ?g {{ ?s ?p ?o }} {less} }}", named_graphs=list(named))
        assert isinstance(found, ox.QuerySolutions)
        found.serialize(rows, ox.QueryResultsFormat.TSV)
        load_blocks(anew, _as_trig(rows))
    rows.unlink()
    return anew


def _as_trig(rows: Path) -> Iterator[bytes]:
    """SPARQL 1.1 TSV writes terms in Turtle's syntax, with tabs and line ends escaped."""
    with rows.open("rb") as lines:
        next(lines)
        for chunk in chunks(lines, PIECE):
            yield b"".join([line.replace(b"\t", b"{", 1) + b"}" for line in chunk])

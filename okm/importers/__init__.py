"""Importers read files into a change to the graph. `okm import KIND` uses the IMPORTER of the module named KIND."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from okm.importers.import_batch import ImportBatch


class Importer(NamedTuple):
    read: "Callable[[ImportBatch, Path], None]"
    suffixes: tuple[str, ...]
    """The endings of the files that it takes from a folder. With none, `read` gets the folder itself."""
    finish: "Callable[[ImportBatch], None] | None" = None
    """What it does once all the files are read."""
    fetch: "Callable[[ImportBatch, str], None] | None" = None
    """How it reads an http or https address, if it takes them."""
    recursive: bool = False
    """It searches the folders within a folder too."""
    takes_folders: bool = False
    """`read` gets a folder itself, and adds the files that it reads to the report."""
    lenient: bool = False
    """A folder's file for which `read` raises InputError is named in the report, and the rest go in."""
    unit: str = "rows"
    """What `report.rows` counts."""


class _Importers(Mapping[str, Importer]):
    """Loads a kind when it is asked for, since some rest on libraries that are slow to load."""

    def __getitem__(self, kind: str) -> Importer:
        module = import_module(_modules()[kind])
        found: Importer | None = getattr(module, "IMPORTER", None)
        if found is None:
            raise KeyError(kind)
        return found

    def __iter__(self) -> Iterator[str]:
        return (kind for kind in _modules() if kind in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def _modules() -> dict[str, str]:
    """Every module in this folder and the folders within it, by the name of its file."""
    folder = Path(__file__).parent
    paths = sorted(folder.rglob("[a-z]*.py"), key=lambda path: path.stem)
    return {path.stem: ".".join([__name__, *path.relative_to(folder).with_suffix("").parts]) for path in paths}


IMPORTERS: Mapping[str, Importer] = _Importers()

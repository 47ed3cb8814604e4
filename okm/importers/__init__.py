"""Importers turn a source into a change for the gate. A kind is the file of its name that defines IMPORTER."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from okm.importers.batch import Batch


class Importer(NamedTuple):
    read: "Callable[[Batch, Path], None]"
    suffixes: tuple[str, ...]
    """How the names end of the files that it takes from a folder. With none, `read` gets the folder itself."""
    finish: "Callable[[Batch], None] | None" = None
    """What it does once all the files are read."""
    fetch: "Callable[[Batch, str], None] | None" = None
    """How it reads an http or https address, if it takes them."""
    recursive: bool = False
    """It searches the folders within a folder too."""
    lenient: bool = False
    """A folder's file for which `read` raises InputError is named in the report, and the rest go in."""
    unit: str = "rows"
    """What `report.rows` counts."""


class _Importers(Mapping[str, Importer]):
    """Loads a kind when it is asked for, since some rest on libraries that are slow to load."""

    def __getitem__(self, kind: str) -> Importer:
        module = import_module(f"{__name__}.{kind}") if kind in _modules() else None
        found: Importer | None = getattr(module, "IMPORTER", None)
        if found is None:
            raise KeyError(kind)
        return found

    def __iter__(self) -> Iterator[str]:
        return (kind for kind in _modules() if kind in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _modules() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]


IMPORTERS: Mapping[str, Importer] = _Importers()

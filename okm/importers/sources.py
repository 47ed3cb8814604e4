"""The files and addresses that an import is given."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from okm.errors import InputError, listed, nearest
from okm.importers import IMPORTERS
from okm.importers.import_batch import ImportBatch
from okm.importers.report import Report
from okm.tables.file_trees import files_in

_ADDRESS = re.compile(r"(https?://)(?:[^/?#]*@)?([^?#]*).*", re.I | re.S)


class _PartlyReadError(Exception):
    """The batch may hold a part of a file that was then given up."""


class Sources:
    def __init__(self, kind: str, paths: Sequence[str | os.PathLike[str]]) -> None:
        if kind not in IMPORTERS:
            raise InputError(f"{kind!r} is not a kind of import; {nearest(kind, IMPORTERS)}")
        if not paths:
            raise InputError("there is nothing to import; name a file or a folder")
        self._importer = IMPORTERS[kind]
        self._sources: list[Path | str] = []
        self._folders: dict[Path | str, Path] = {}
        self._unread: dict[str, str] = {}
        for given in (os.fspath(path) for path in paths):
            if _ADDRESS.match(given):
                if not self._importer.fetch:
                    raise InputError(
                        f"{_without_secrets(given)}: {kind} are read from files, not from an address; download it first"
                    )
                self._sources.append(given)
            elif self._importer.suffixes and not self._importer.takes_folders and Path(given).is_dir():
                files = files_of(Path(given), self._importer.suffixes, recursive=self._importer.recursive)
                self._sources += files
                self._folders.update(dict.fromkeys(files, Path(given)))
            else:
                self._sources.append(Path(given))

    def imported(self, run: Callable[[Callable[[ImportBatch], None]], Report]) -> Report:
        """Call `run` with a function that reads all the sources. If files are left out, start again without them."""
        while True:
            try:
                return run(self._read)
            except _PartlyReadError:
                self._sources = [source for source in self._sources if str(source) not in self._unread]
                if not self._sources:
                    raise InputError(listed(list(self._unread.values()))) from None

    def _read(self, batch: ImportBatch) -> None:
        importer, unread_before = self._importer, len(self._unread)
        batch.report.unit, batch.report.unread = importer.unit, self._unread
        for source in self._sources:
            batch.report.files.append(str(source) if isinstance(source, Path) else _without_secrets(source))
            batch.folder = self._folders.get(source)
            try:
                if isinstance(source, Path):
                    importer.read(batch, source)
                elif importer.fetch:
                    importer.fetch(batch, source)
            except InputError as error:
                if not (importer.lenient and batch.folder):
                    raise
                self._unread[str(source)] = str(error)
        if len(self._unread) > unread_before:
            raise _PartlyReadError
        if importer.finish:
            importer.finish(batch)


def files_of(folder: Path, suffixes: tuple[str, ...], *, recursive: bool) -> list[Path]:
    if not (found := files_in(folder, suffixes, recursive=recursive)):
        raise InputError(f"{folder}: the folder holds no {', '.join(suffixes)} file")
    return found


def _without_secrets(address: str) -> str:
    """A private feed has a password before its host, or a token in its query."""
    return _ADDRESS.sub(r"\1\2", address)

"""The files in a folder tree or a zip archive, and a quick look at the names of a file's columns."""

import codecs
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from okm.errors import InputError
from okm.tables.cells import Wanted
from okm.tables.files import SUFFIXES, read_grid
from okm.tables.header import find_header
from okm.tables.json_rows import starts_as_json
from okm.tables.packing import ZIP, Archive, content_of, start_of

_START = 2**16
# A workbook shows its header only when all of it is read, so a larger one is not looked into.
_LARGEST_WORKBOOK = 5_000_000
_KEY = re.compile(r'"([^"\\\n]{1,100})"\s*:')


class TableFile(NamedTuple):
    name: str
    """As messages call it."""
    path: str
    """With the folders that it lies in, joined by slashes."""
    size: int
    start: Callable[[int], bytes]
    content: Callable[[], bytes]

    @property
    def is_table(self) -> bool:
        return self.path.lower().endswith(SUFFIXES)


class Glimpse(NamedTuple):
    """What the start of a file shows."""

    names: list[str]
    """The cells of its header. Of JSON, the keys at any depth."""
    start: str = ""
    """Its first lines."""
    is_json: bool = False


def files_in(folder: Path, suffixes: tuple[str, ...], *, recursive: bool) -> list[Path]:
    """Hidden files, the lock files of open workbooks (~$) and okm's own workspaces are passed over."""
    found = []
    for parent, folders, names in os.walk(folder):
        inner = (name for name in folders if recursive and not name.startswith("."))
        folders[:] = [name for name in inner if not Path(parent, name, "store", "current").exists()]
        found += [Path(parent, name) for name in names if name.lower().endswith(suffixes or "")]
    return sorted(file for file in found if not file.name.startswith((".", "~$")))


def file_on_disk(path: Path, name: str | None = None) -> TableFile:
    size = path.stat().st_size if path.is_file() else 0
    place = f"{path.absolute().parent.name}/{path.name}"
    return TableFile(name or path.name, place, size, partial(start_of, path), partial(content_of, path))


@contextmanager
def files_within(path: Path) -> Iterator[list[TableFile] | None]:
    """All the files of a folder tree or a zip archive. None for any other file."""
    if path.is_dir():
        names = {file: file.relative_to(path).as_posix() for file in files_in(path, (), recursive=True)}
        root = path.absolute().name
        yield [file_on_disk(file, name)._replace(path=f"{root}/{name}") for file, name in names.items()]
    elif path.is_file() and start_of(path, len(ZIP), unpacked=False) == ZIP:
        with closing(Archive(path.name, path)) as archive:
            files = [
                TableFile(
                    f"{path.name}[{name}]",
                    name.replace("\\", "/"),
                    entry.file_size,
                    partial(archive.start, name),
                    partial(archive.read, name),
                )
                for name, entry in sorted(archive.files.items())
            ]
            yield None if {"[Content_Types].xml", "mimetype"} & archive.files.keys() else files
    else:
        yield None


def parts_of_one_table(files: list[TableFile]) -> list[TableFile]:
    """The tables among the files, if there are several and all have the same columns, as monthly logs do."""
    tables = [file for file in files if file.is_table]
    if len(tables) < 2:
        return []
    names = set(glimpse(tables[0], frozenset()).names)
    return tables if names and all(set(glimpse(file, frozenset()).names) == names for file in tables[1:]) else []


def glimpse(file: TableFile, known: frozenset[str]) -> Glimpse:
    """A pipe has no size and is not looked into, since it can be read only once."""
    start = file.start(_START) if file.size else b""
    if start.startswith(ZIP):
        if file.size <= _LARGEST_WORKBOOK:
            with suppress(InputError):
                _, grid = read_grid(file.name, file.content(), Wanted(known), archived=True)
                return Glimpse(list(grid.headers.values()))
        return Glimpse([])
    is_utf16 = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = re.sub(r"\r\n?", "\n", start.decode("utf-16" if is_utf16 else "utf-8-sig", "replace")) + "\n"
    if starts_as_json(text):
        return Glimpse(list(dict.fromkeys(_KEY.findall(text))), is_json=True)
    header = find_header(text, known, ",")
    return Glimpse([cell for cell in header.cells if cell] if header else [], text.lstrip()[:2_000])

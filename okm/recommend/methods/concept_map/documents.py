"""Files of running text, as documents in which to look for concepts."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from okm.assets import read_at_most
from okm.errors import InputError

SUFFIXES = (".txt", ".text", ".md", ".html", ".htm")
MAX_BYTES = 20_000_000


class TextDocument(NamedTuple):
    text: str
    folder: str | None
    """The name of the subfolder that it was found in."""


def documents(paths: Sequence[str | os.PathLike[str]]) -> Iterator[TextDocument]:
    """Read each file. For a folder, read all the text files in it and its subfolders."""
    for path in map(Path, paths):
        if not path.is_dir():
            yield TextDocument(_text(path), None)
            continue
        files = [
            file
            for file in sorted(path.rglob("*"))
            if file.suffix.lower() in SUFFIXES and file.is_file()
            if not any(part.startswith(".") for part in file.relative_to(path).parts)
        ]
        if not files:
            raise InputError(f"{path}: the folder holds no {', '.join(SUFFIXES)} file")
        yield from (TextDocument(_text(file), None if file.parent == path else file.parent.name) for file in files)


def _text(path: Path) -> str:
    from bs4 import BeautifulSoup, UnicodeDammit

    content = read_at_most(path, MAX_BYTES, "split it, one document a file")
    markup = path.suffix.lower() in (".html", ".htm")
    text = UnicodeDammit(content or b" ", user_encodings=["utf-8", "windows-1252"], is_html=markup).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: this is a binary file; save its text as UTF-8")
    return BeautifulSoup(text, "html.parser").get_text(" ") if markup else text

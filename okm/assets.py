"""Finds the ontology, rule and query files: those that ship, and a workspace's own beside them."""

import codecs
import io
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from okm.errors import InputError, WorkspaceError, nearest

MAX_TEXT_BYTES = 100_000_000
_CHUNK_BYTES = 1 << 16

_PACKAGE = Path(__file__).parent
# A wheel holds the folders under okm/data; an editable install leaves them at the repository's root.
SHIPPED = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def read_at_most(path: Path, most_bytes: int, remedy: str) -> bytes:
    """Read a file, or refuse it if it is over the limit.

    A pipe has no size, so the limit is also checked while reading.
    """
    try:
        with path.open("rb") as file:
            content = bytearray()
            while (fits := max(path.stat().st_size, len(content)) <= most_bytes) and (part := file.read(_CHUNK_BYTES)):
                content += part
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not fits:
        raise InputError(f"{path}: it is larger than {most_bytes // 10**6:,} MB; {remedy}")
    return bytes(content)


def read_text(path: Path) -> str:
    """A query, a rule or a TOML file, which is UTF-8 by its specification. PowerShell saves UTF-16, and marks it."""
    content = read_at_most(path, MAX_TEXT_BYTES, "split it")
    encoding = "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except ValueError as error:  # also for a number of thousands of digits
        raise WorkspaceError(f"{path}: {error}") from error
    except RecursionError:
        raise WorkspaceError(f"{path}: its brackets are nested too deeply") from None


@dataclass(frozen=True)
class Assets:
    workspace: Path | None = None

    def files(self, folder: str, *suffixes: str) -> list[Path]:
        """A folder's files by name. A workspace's file takes the place of a shipped one of the same name."""
        roots = [SHIPPED, *([self.workspace] if self.workspace else [])]
        found = {
            path.name: path
            for root in roots
            for path in (root / folder).glob("*")
            if path.suffix.lower() in suffixes and not path.name.startswith(".")
        }
        return [found[name] for name in sorted(found)]

    def shapes(self) -> list[Path]:
        return [path for path in self.files("ontology", ".ttl") if path.stem.endswith("shapes")]

    def knowledge(self) -> list[Path]:
        """The files that make up the ontology and its rules."""
        syntaxes = (".ttl", ".owl", ".rdf", ".owx", ".ofn", ".omn")
        apart = {*self.shapes(), SHIPPED / "ontology" / "alignments.ttl"}
        paths = self.files("ontology", *syntaxes) + self.files("rules", *syntaxes, ".rq")
        return [path for path in paths if path not in apart]

    def query(self, name: str) -> str:
        """The text of queries/NAME.rq."""
        folder, _, stem = f"queries/{name}".rpartition("/")
        paths = {path.stem: path for path in self.files(folder, ".rq")}
        if stem not in paths:
            raise InputError(f"there is no stored query {name!r}; {nearest(stem, paths)}")
        return read_text(paths[stem])

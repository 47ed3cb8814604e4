"""Finds the ontology, rule and query files: those that ship, and a workspace's own beside them."""

from dataclasses import dataclass
from pathlib import Path

from okm.errors import InputError, nearest

_PACKAGE = Path(__file__).parent
# A wheel holds the folders under okm/data; an editable install leaves them at the repository's root.
SHIPPED = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent


def read_text(path: Path) -> str:
    """A query or a rule, which is UTF-8 by its specification."""
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8; save the file as UTF-8") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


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

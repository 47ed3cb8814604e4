"""The folders that media may be served from, and the addresses of the files in them.

They are in the system graph, which no import of RDF, update or upload can write, and no query can read. A variant's
address is `local:ROOT/PATH`, so the published graphs hold no path of this machine.
"""

import os
import secrets
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit

from okm.errors import OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.rdf.layout import SYSTEM, digest_iri, local_name
from okm.rdf.terms import Literal, Quad, text_of
from okm.rdf.vocabulary import BASE

LOCAL = "local:"

_MEDIA, _ROOT, _KEY = BASE + "system/media", LOG + "mediaRoot", LOG + "linkKey"


class NotServedError(OkmError):
    """There is no such form, or its file is not one that may be served. The message names no path."""


def is_file_url(url: str) -> bool:
    return url[:5].lower() == "file:"


def is_local(url: str) -> bool:
    return url.startswith(LOCAL) or is_file_url(url)


def without_path(url: str) -> str:
    """For a caller on another machine. Only an address that was stated by hand can hold a path."""
    return f"{LOCAL}/{url.rpartition('/')[2]}" if is_file_url(url) else url


def path_of(url: str) -> Path:
    """What a `file:` URL names."""
    return _unquoted(urlsplit(url).path)


def _unquoted(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))


def _name(root: Path) -> str:
    return local_name(digest_iri("media-root", root.as_uri()))


def address(root: Path, file: Path) -> str:
    """`root` is a resolved folder, or the file itself."""
    within = Path(file.name) if file == root else file.relative_to(root)
    return f"{LOCAL}{_name(root)}/{quote(os.fsencode(within.as_posix()))}"


class Roots:
    """As they are when it is built. No view follows the system graph, so this is not for `knowledge[...]`."""

    def __init__(self, knowledge: Knowledge) -> None:
        facts = [(p, text_of(o)) for _, p, o, _ in knowledge.reader.about([_MEDIA], [SYSTEM])]
        self.paths = {path_of(text) for p, text in facts if p == _ROOT}
        self.key = next((text for p, text in facts if p == _KEY), None)
        """Signs the links. It is made with the first root."""

    def admit(self, root: Path) -> set[Quad]:
        """What the system graph lacks for this to be a root."""
        new: set[Quad] = set() if root in self.paths else {root_quad(root)}
        self.paths.add(root)
        if self.key is None:
            self.key = secrets.token_hex(32)
            new.add((_MEDIA, _KEY, Literal(self.key), SYSTEM))
        return new

    def file(self, url: str, workspace: Path | None) -> Path:
        """The real file at a local address, if it may be served."""
        try:
            if is_file_url(url):
                named = [(root, path_of(url)) for root in self.paths]
            else:
                name, _, within = url.removeprefix(LOCAL).partition("/")
                roots = (root for root in self.paths if _name(root) == name)
                named = [(root, (root if root.is_dir() else root.parent) / _unquoted(within)) for root in roots]
            for root, path in named:
                real = path.resolve()
                if ".." not in path.parts and holds(root, real) and _is_apart(root, real, workspace) and real.is_file():
                    return real
        except (OSError, ValueError, RuntimeError):
            pass  # a null byte, a loop of links, a name that is too long
        raise NotServedError("its file is missing, or outside the media folders; `okm media roots` lists them")


def roots_in_use(knowledge: Knowledge) -> set[Path]:
    """Those that some variant's address names."""
    roots = Roots(knowledge).paths
    named = {url.partition("/")[0] for url in knowledge.view("variants")["url"]} if roots else set()
    return {root for root in roots if LOCAL + _name(root) in named}


def root_quad(root: Path) -> Quad:
    return _MEDIA, _ROOT, Literal(root.as_uri()), SYSTEM


def holds(root: Path, real: Path) -> bool:
    """Hidden files are never imported, and a home folder keeps its secrets in them."""
    return real.is_relative_to(root) and not any(part.startswith(".") for part in real.relative_to(root).parts)


def _is_apart(root: Path, real: Path, workspace: Path | None) -> bool:
    """A workspace often lies in the folder that was imported from, and its files are not media."""
    own = workspace and workspace.resolve()
    return not (own and real.is_relative_to(own) and own.is_relative_to(root))

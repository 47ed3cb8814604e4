"""Media roots, which are the folders that local media may be served from, and the addresses of the files in them.

Roots are stored in the system graph, which no import of RDF, update or upload can write, and no query can read. A
variant's address is `local:ROOT/PATH`, where ROOT is a digest, so the published graphs hold no path of this machine.
"""

import os
import secrets
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes, urlsplit

from okm.errors import NotServedError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.rdf.layout import SYSTEM, digest_iri, local_name
from okm.rdf.terms import Literal, Quad, text_of
from okm.rdf.vocabulary import BASE

LOCAL = "local:"
# In a temporary copy of a workspace, this file holds the path of the original, where the media are.
ORIGINAL_WORKSPACE = "copy-of"

_MEDIA, _ROOT, _KEY = BASE + "system/media", LOG + "mediaRoot", LOG + "linkKey"
# Of a root: its path within the workspace, or the empty text if it lies outside.
_IN_WORKSPACE = LOG + "pathInWorkspace"


def is_file_url(url: str) -> bool:
    return url[:5].lower() == "file:"


def is_local(url: str) -> bool:
    return url.startswith(LOCAL) or is_file_url(url)


def without_path(url: str) -> str:
    """The address as a caller on another machine sees it. Only one that was stated by hand can hold a path."""
    return f"{LOCAL}/{url.rpartition('/')[2]}" if is_file_url(url) else url


def path_of(url: str) -> Path:
    """The path that a `file:` URL names."""
    return _unquoted(urlsplit(url).path)


class Roots:
    """The roots at the time that this is built. No view follows the system graph, so it is not for `knowledge[...]`.

    A root is identified by the `file:` URL that it had when it was added. One inside the workspace moves with it.
    """

    def __init__(self, knowledge: Knowledge) -> None:
        self._reader, self._workspace = knowledge.reader, _original(knowledge.assets.workspace)
        facts = [(p, text_of(o)) for _, p, o, _ in self._reader.about([_MEDIA], [SYSTEM])]
        self.key = next((text for p, text in facts if p == _KEY), None)
        """The key that signs links. It is made with the first root."""
        urls = sorted(text for p, text in facts if p == _ROOT)
        inside = {s: text_of(o) for s, _, o, _ in self._reader.about([_iri(url) for url in urls], [SYSTEM])}
        self._paths = {url: self._located(url, inside.get(_iri(url))) for url in urls}
        self._by_name = {local_name(_iri(url)): path for url, path in self._paths.items()}
        self._by_path = {path: url for url, path in self._paths.items()}
        self._added: set[Path] = set()

    @property
    def paths(self) -> set[Path]:
        return set(self._paths.values())

    def add(self, root: Path) -> set[Quad]:
        """Make a resolved folder or file a root. It returns the facts that the caller must store for that."""
        if root in self._added:
            return set()
        if (url := self._by_path.get(root)) is None:
            url = root.as_uri()
            while url in self._paths:  # a root that has moved with the workspace still goes by this URL
                url += "/"
        self._added.add(root)
        self._by_path[root] = url
        self._paths[url] = self._by_name[local_name(_iri(url))] = root
        new: set[Quad] = set()
        if not any(self._reader.about([_iri(url)], [SYSTEM])):
            inside = self._workspace and self._workspace in root.parents and root.relative_to(self._workspace)
            new.add((_MEDIA, _ROOT, Literal(url), SYSTEM))
            new.add((_iri(url), _IN_WORKSPACE, Literal(_quoted(inside) if inside else ""), SYSTEM))
        if self.key is None:
            self.key = secrets.token_hex(32)
            new.add((_MEDIA, _KEY, Literal(self.key), SYSTEM))
        return new

    def address(self, root: Path, file: Path) -> str:
        """The address of a file in a root. The root may be the file itself."""
        within = Path(file.name) if file == root else file.relative_to(root)
        return f"{LOCAL}{local_name(_iri(self._by_path[root]))}/{_quoted(within)}"

    def facts_of(self, roots: Collection[Path]) -> set[Quad]:
        """The stored facts to remove in order to forget these roots."""
        urls = [url for url, path in self._paths.items() if path in roots]
        listed: set[Quad] = {(_MEDIA, _ROOT, Literal(url), SYSTEM) for url in urls}
        return listed | set(self._reader.about([_iri(url) for url in urls], [SYSTEM]))

    def named_by(self, addresses: Collection[str]) -> set[Path]:
        named = {address.partition("/")[0] for address in addresses}
        return {root for name, root in self._by_name.items() if LOCAL + name in named}

    def file(self, url: str) -> Path:
        """The real file at a local address, if it may be served."""
        try:
            for root, path in self._candidates(url):
                real = path.resolve()
                if ".." not in path.parts and holds(root, real) and not self._is_okms(root, real) and real.is_file():
                    return real
        except (OSError, ValueError, RuntimeError):
            pass  # a null byte, a loop of links, a name that is too long
        raise NotServedError("its file is missing, or outside the media folders; `okm media roots` lists them")

    def _candidates(self, url: str) -> list[tuple[Path, Path]]:
        """Each root that the address may lie in, with the path that it names."""
        if is_file_url(url):
            return [(root, path_of(url)) for root in self._paths.values()]
        name, _, within = url.removeprefix(LOCAL).partition("/")
        if (root := self._by_name.get(name)) is None:
            return []
        return [(root, (root if root.is_dir() else root.parent) / _unquoted(within))]

    def _is_okms(self, root: Path, real: Path) -> bool:
        """A workspace often lies in the folder that was imported from, and its own files are not media."""
        return bool(self._workspace and real.is_relative_to(self._workspace) and self._workspace.is_relative_to(root))

    def _located(self, url: str, in_workspace: str | None) -> Path:
        """Where a root is now. A backup holds no media, so a restored workspace may still find them at the old path."""
        old = path_of(url)
        if self._workspace is None or in_workspace == "":
            return old
        if in_workspace is not None:
            moved = self._workspace / _unquoted(in_workspace)
            return moved if _exists(moved) else old
        if _exists(old):
            return old
        # okm 0.1.0 did not store whether a root was inside. It was if the folder around it is gone, and this workspace
        # has the rest of its path.
        for former in reversed(old.parents):
            moved = self._workspace / old.relative_to(former)
            if not _exists(former) and _exists(moved):
                return moved
        return old


def roots_in_use(knowledge: Knowledge) -> set[Path]:
    """The roots that some variant's address names."""
    roots = Roots(knowledge)
    return roots.named_by(knowledge.view("variants")["url"].to_list()) if roots.paths else set()


def holds(root: Path, real: Path) -> bool:
    """Whether a file lies in a root and is not hidden. A home folder keeps its secrets in hidden files."""
    return real.is_relative_to(root) and not any(part.startswith(".") for part in real.relative_to(root).parts)


def _original(workspace: Path | None) -> Path | None:
    if workspace and (workspace / ORIGINAL_WORKSPACE).is_file():
        workspace = Path(os.fsdecode((workspace / ORIGINAL_WORKSPACE).read_bytes()))
    return workspace and workspace.resolve()


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  (Path.exists raises where a folder may not be read)


def _iri(url: str) -> str:
    return digest_iri("media-root", url)


def _quoted(path: Path) -> str:
    return quote(os.fsencode(path.as_posix()))


def _unquoted(text: str) -> Path:
    return Path(os.fsdecode(unquote_to_bytes(text)))

"""Tracks which local variants' files exist, so that a moved or unmounted folder gives no dead links."""

import logging
import time
from collections.abc import Iterable
from pathlib import Path

from okm.errors import NotServedError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.media.roots import Roots
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal, Quad, text_of
from okm.rdf.vocabulary import BASE

log = logging.getLogger("okm")

FRESH_SECONDS = 1.0
_SURVEY, _LACKS = BASE + "system/media-survey", LOG + "lacksFile"


class _Folder:
    """Which of a folder's files exist. That is valid until the folder's modification time changes."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.changed: int | None = None
        self.checked_at = -FRESH_SECONDS
        self.files: dict[str, bool] = {}


class PresentFiles:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._head = knowledge, knowledge.head
        self._roots = Roots(knowledge)
        self._folders: dict[str, _Folder] = {}
        self._warned = False
        missing = {text_of(o) for _, _, o, _ in knowledge.reader.about([_SURVEY], [SYSTEM])}
        self._known_missing = missing or None

    def exists(self, url: str) -> bool:
        if self._known_missing:
            return url not in self._known_missing
        if self._knowledge.head != self._head:
            self._head, known = self._knowledge.head, self._roots.paths
            self._roots = Roots(self._knowledge)
            if self._roots.paths != known:
                self._folders.clear()
        within = url.rpartition("/")[0]
        folder = self._folders.get(within) or self._folders.setdefault(within, _Folder())
        if (now := time.monotonic()) - folder.checked_at >= FRESH_SECONDS:
            changed = _modified_at(folder.path)
            if changed is None or changed != folder.changed:
                folder.files.clear()
            folder.checked_at, folder.changed = now, changed
        if url not in folder.files:
            folder.files[url] = self._look_up(url, folder)
        return folder.files[url]

    def _look_up(self, url: str, folder: _Folder) -> bool:
        try:
            folder.path = self._roots.file(url).parent
        except NotServedError:
            if not self._warned:
                self._warned = True
                log.warning("some local media are not offered, since their files are gone; import their folder again")
            return False
        folder.changed = folder.changed or _modified_at(folder.path)
        return True

    def as_facts(self, urls: Iterable[str]) -> set[Quad]:
        """The missing files as facts, for a copy of the workspace on another machine, which cannot see this disk."""
        missing = [url for url in urls if not self.exists(url)]
        return {(_SURVEY, _LACKS, Literal(url), SYSTEM) for url in ("", *missing)}


def _modified_at(folder: Path | None) -> int | None:
    try:
        return folder.stat().st_mtime_ns if folder else None
    except OSError:
        return None

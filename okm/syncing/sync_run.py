"""Runs one sync: it reads the whole server, then stores what has changed, and then writes the playlists."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from okm.errors import InputError, MediaServerError, OkmError, nearest
from okm.model import Progress
from okm.rdf.layout import STATED, digest_iri
from okm.rdf.terms import text_of
from okm.syncing import status
from okm.syncing.connection import Connection
from okm.syncing.jellyfin import Jellyfin
from okm.syncing.library import Library, MediaServer
from okm.syncing.library_import import LibraryImport
from okm.syncing.picks import write_picks
from okm.syncing.status import Source
from okm.syncing.subsonic import Subsonic
from okm.syncing.sync_settings import Login, SyncSettings, checked, configured
from okm.workspace import Workspace

_LEFT_OUT = "-"
_READING_SHARE = 0.3

_one_at_a_time: WeakKeyDictionary[Workspace, threading.Lock] = WeakKeyDictionary()


def sync_configured(
    workspace: Workspace, name: str, progress: Progress | None, environment: Mapping[str, str]
) -> Source:
    known = configured(workspace.folder)
    if name not in known:
        raise InputError(f"okm.toml has no table [sync.{name}]; {nearest(name, known)}")
    return _sync(workspace, known[name], lambda: known[name].logins(workspace.folder or Path(), environment), progress)


def sync_given(workspace: Workspace, given: Mapping[str, Any], secret: str | None, progress: Progress | None) -> Source:
    """`given` has keys of a table of okm.toml. The environment's secrets are never sent to a caller's address."""
    settings = checked({key: value for key, value in given.items() if value is not None})
    if not secret:
        raise InputError(f"give the server's {'API key' if settings.kind == 'jellyfin' else 'password'}")
    return _sync(workspace, settings, lambda: [Login(settings.user, secret)], progress)


def _sync(
    workspace: Workspace, settings: SyncSettings, logins: Callable[[], Sequence[Login]], progress: Progress | None
) -> Source:
    with _one_at_a_time.setdefault(workspace, threading.Lock()):
        run = _Run(workspace, settings, progress or (lambda doing, share: None))
        try:
            run.sync(logins())
        except OkmError as error:
            # A mistyped address should not become a source.
            if run.source.succeeded or settings.url in (other.url for other in configured(workspace.folder).values()):
                run.record(str(error))
            raise
        run.record(None)
    return next(source for source in status.sources(workspace) if source.url == settings.url)


class _Run:
    def __init__(self, workspace: Workspace, settings: SyncSettings, progress: Progress) -> None:
        self._workspace, self._settings, self._progress, self._began = workspace, settings, progress, time.monotonic()
        self._names = {name.casefold(): user for name, user in settings.map.items()}
        self._met: set[str] = set()
        """The names of the server's accounts."""
        self._digests: dict[str, str] = {}
        self._listed: dict[str, set[str]] = defaultdict(set)
        """The ids of each server's items."""
        # The query takes seconds on a large library, and requests must not wait for it.
        with workspace.snapshot() as knowledge:
            records = status.records(knowledge)
            for server, id, digest in knowledge.reader.select("store/synced-items", graphs=STATED):
                self._digests[text_of(id)] = text_of(digest)
                self._listed[server].add(text_of(id))
        earlier = [server for server, source in records.items() if source.url == settings.url]
        self._server = earlier[0] if earlier else digest_iri("media-server", settings.url, len(records))
        source = records.get(self._server) or Source(settings.kind, settings.kind, settings.url)
        self.source = replace(source, kind=settings.kind, time=datetime.now(UTC).replace(microsecond=0))

    def record(self, error: str | None) -> None:
        seconds = round(time.monotonic() - self._began, 1)
        status.keep(self._workspace, self._server, replace(self.source, error=error, seconds=seconds))

    def sync(self, logins: Sequence[Login]) -> None:
        settings, folder = self._settings, self._workspace.folder
        pages = folder and folder / "cache" / "sync" / digest_iri("pages", settings.url).rpartition("/")[2]
        with closing(Connection(settings.url, settings.timeout_seconds, pages)) as connection:
            server = (Jellyfin if settings.kind == "jellyfin" else Subsonic)(connection, logins, self._wants)
            library = Library(self._digests, lambda doing, share: self._progress(doing, _READING_SHARE * share))
            server.read(library)
            connection.forget_pages()
            users = self._store(server, library)
            for account in library.accounts if settings.playlists else ():
                self._progress("writing playlists", 1)
                user, length = users[account.id], settings.playlist_length
                made = write_picks(self._workspace, server, self._server, account, user, library.services, length)
                self.source.counts["playlists"] += made
                if not made and account.visible:
                    self._note("a user has no playlist, since nothing can be offered; `okm recommend` says why")

    def _wants(self, name: str) -> bool:
        self._met.add(name)
        return self._names.get(name.casefold()) != _LEFT_OUT

    def _store(self, server: MediaServer, library: Library) -> dict[str, str]:
        settings = self._settings
        if not self._listed[self._server]:
            # A server whose address has changed is known by its items.
            moved = (other for other, ids in self._listed.items() if 2 * len(ids & library.ids) > len(ids))
            self._server = next(moved, self._server)
        listed = self._listed[self._server]
        importing = LibraryImport(self._workspace, self._server, settings.url, library, listed)
        # A mistyped name would bring in an account that was to be left out. A deleted account's name does no harm.
        if library.is_whole and importing.has_new_accounts():
            for name in settings.map:
                if name.casefold() not in map(str.casefold, self._met):
                    raise InputError(f"{settings.url} has no account {name!r} to map; {nearest(name, self._met)}")
        missing = importing.missing()
        if not library.ids and importing.deleted(missing):
            cause = f"it lists no items, and had {len(listed):,}; check that its disks are there"
            raise MediaServerError(f"{settings.url}: {cause}. Nothing was withdrawn")
        deleted = importing.deleted(missing - server.still_has(missing))
        changed = sum(row["id"] in listed for row, _ in library.changed)
        report = importing.store(
            deleted,
            self._names,
            lambda doing, share: self._progress(doing, _READING_SHARE + (1 - _READING_SHARE) * share),
        )
        counts = {
            "items": len(library.ids),
            "users": len(library.accounts),
            "new items": len(library.ids - listed),
            "changed items": changed,
            "withdrawn items": report.withdrawn,
            "new events": report.created["events"],
            "playlists": 0,
        }
        self.source = replace(self.source, succeeded=self.source.time, counts=counts, notes=report.notes)
        if not library.ids:
            self._note("the server lists nothing to play; if it is still scanning, sync again when it is done")
        return importing.users

    def _note(self, text: str) -> None:
        if text not in self.source.notes:
            self.source.notes.append(text)

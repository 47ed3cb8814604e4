"""Finds edits that were made straight in the server store, by comparing it with the replica, and has them taken up."""

import json
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from okm.errors import OkmError, StoreAwayError, WorkspaceError
from okm.knowledge.client_graphs import own_graphs
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED, STATED
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.sharing.server_state import read_state
from okm.stores import Solutions
from okm.workspace.replica import Replica

log = logging.getLogger("okm")

# A comparison is repeated no sooner than this many times what it took.
_REST_TIMES = 50
# Up to this many triples, a comparison is quick enough for every start of okm.
_QUICK_TRIPLES = 20_000
_DOWNLOAD = "download"


class ComparedPart(NamedTuple):
    """What one comparison reads: some properties of a graph, or all of it."""

    graph: str
    properties: Sequence[str] = ()

    @property
    def name(self) -> str:
        return f"{self.graph} ages" if self.properties else self.graph


# A large graph is compared seldom, so the facts behind the age limit are also compared by themselves.
_AGES = (
    ComparedPart(CATALOGUE_STATED, [OKM.minimumAge]),
    ComparedPart(PERSONAL_STATED, [OKM.birthYear, PREFIXES["profile"] + "age", OKM.memberOf]),
)


class EditFinder:
    def __init__(
        self,
        workspace: Replica,
        schedule: Path,
        *,
        edited: Callable[[str, Sequence[str]], bool | None],
        refresh: Callable[[], object],
        refresh_locally: Callable[[str], None],
    ) -> None:
        """`edited` compares one part with the server. `refresh` takes up edits, and `refresh_locally` is its fallback.

        The `schedule` is a file, so that a series of short commands compares no more often than a server does.
        """
        self._workspace, self._schedule = workspace, schedule
        self._edited, self._refresh_store, self._refresh_locally = edited, refresh, refresh_locally
        self._interval = workspace.settings.refresh_seconds
        self._next_check = self._next_refresh = 0.0
        self._has_downloaded = False
        self._last: dict[str, tuple[float, float]] = {}
        """For each scope's last comparison, and for the last download: when it started and how long it took."""
        with suppress(OSError, ValueError):
            self._last = json.loads(schedule.read_text())

    def check_at_start(self) -> None:
        """A command may end before the first check in the background, so all that is quick or due is compared now."""
        if self._interval < math.inf:
            self._check_now([] if self._has_downloaded else list(self._due(starting=True)))
            self._next_check = time.monotonic() + self._interval

    def check_all(self) -> None:
        self._check_now(list(map(ComparedPart, self._graphs())))

    def check_if_due(self) -> None:
        """For the background thread, which calls it often."""
        if self._interval == math.inf:
            return
        if self._workspace.needs_refresh and time.monotonic() >= self._next_refresh:
            self._refresh()
        elif time.monotonic() >= self._next_check:
            if any(map(self._is_edited, self._due(starting=False))):
                self._refresh()
            self._next_check = time.monotonic() + self._interval

    def downloaded(self, started: float) -> None:
        """A download is as good as a comparison of everything."""
        self._has_downloaded = True
        self._last = {_DOWNLOAD: (started, time.time() - started)}
        self._save()

    def _check_now(self, scopes: list[ComparedPart]) -> None:
        """Reading must go on from the replica, whatever is wrong with the server or the disk."""
        workspace = self._workspace
        if workspace.stale:
            return
        try:
            with workspace.write_lock.held():
                workspace.follow(read_state(workspace.store))
            if workspace.needs_refresh or any(map(self._is_edited, scopes)):
                self._refresh()
        except WorkspaceError as error:
            log.warning("direct edits of the store could not be looked for: %s", error)
            if isinstance(error, StoreAwayError):
                workspace.follow_error = error

    def _refresh(self) -> None:
        """If the refresh fails, this okm at least goes by the edits itself, since one may be a stricter age."""
        log.warning("the store was edited directly, so it is read anew")
        self._next_refresh = time.monotonic() + self._interval
        try:
            self._refresh_store()
        except StoreAwayError:
            raise
        except OkmError as error:
            log.warning("until a refresh succeeds, only this okm has taken up the direct edits: %s", error)
            self._refresh_locally(str(error))

    def _is_edited(self, scope: ComparedPart) -> bool:
        started = time.time()
        edited = self._edited(*scope)
        if edited is False:
            self._last[scope.name] = started, time.time() - started
            self._save()
        return bool(edited)

    def _graphs(self) -> list[str]:
        with self._workspace.turn() as knowledge:
            return [*STATED, *own_graphs(knowledge)]

    def _due(self, *, starting: bool) -> Iterator[ComparedPart]:
        compared_whole = set()
        for scope in [*map(ComparedPart, self._graphs()), *_AGES]:
            if scope.graph not in compared_whole and self._is_due(scope, starting):
                compared_whole.add(scope.graph)
                yield scope

    def _is_due(self, scope: ComparedPart, starting: bool) -> bool:
        started, took = self._last.get(scope.name) or self._last.get(_DOWNLOAD, (0, 0))
        waited = abs(time.time() - started)  # the clock may have been set back
        if waited >= max(self._interval, _REST_TIMES * took):
            return True
        # A download's time says nothing about a small part of it.
        return (starting or scope.name not in self._last) and self._is_quick(scope)

    def _is_quick(self, scope: ComparedPart) -> bool:
        if scope.graph == ONTOLOGY_STATED:
            return True
        chosen = f"VALUES ?p {{ <{'> <'.join(scope.properties)}> }}" if scope.properties else ""
        beyond = f"SELECT ?s WHERE {{ {chosen} ?s ?p ?o }} OFFSET {_QUICK_TRIPLES} LIMIT 1"
        with self._workspace.turn() as knowledge:
            found = knowledge.reader.store.query(beyond, [scope.graph])
        return isinstance(found, Solutions) and not found.rows

    def _save(self) -> None:
        with suppress(OSError):
            self._schedule.write_text(json.dumps(dict(self._last)))

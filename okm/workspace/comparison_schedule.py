"""Decides when a replica is compared with the server, to find edits that were made straight in the store."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from okm.knowledge.reader import Reader
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, PERSONAL_STATED
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.stores import Solutions

# A comparison is repeated no sooner than this many times what it took.
_REST_TIMES = 50
# Up to this many triples, a comparison is quick enough for every start of okm.
_QUICK_TRIPLES = 20_000
_DOWNLOAD = "download"


class Scope(NamedTuple):
    """What one comparison reads: some properties of a graph, or all of it."""

    graph: str
    properties: Sequence[str] = ()

    @property
    def name(self) -> str:
        return f"{self.graph} ages" if self.properties else self.graph


# A large graph is compared seldom, so the facts behind the age limit are also compared by themselves.
_AGES = (
    Scope(CATALOGUE_STATED, [OKM.minimumAge]),
    Scope(PERSONAL_STATED, [OKM.birthYear, PREFIXES["profile"] + "age", OKM.memberOf]),
)


class ComparisonSchedule:
    """It is kept in a file, so that short commands share one schedule as the threads of a server do."""

    def __init__(self, path: Path, interval: float) -> None:
        self._path, self._interval = path, interval
        self._last: dict[str, tuple[float, float]] = {}
        """For each scope, and for the last download: when it started and how long it took."""
        with suppress(OSError, ValueError):
            self._last = json.loads(path.read_text())

    def due(self, graphs: Iterable[str], reader: Reader, *, starting: bool) -> Iterator[Scope]:
        """The scopes whose time has come. When okm is `starting`, so has that of each one that is quick to compare."""
        whole = set()
        for scope in [*map(Scope, graphs), *_AGES]:
            if scope.graph not in whole and self._is_due(scope, reader, starting):
                whole.add(scope.graph)
                yield scope

    def compared(self, scope: Scope, started: float) -> None:
        self._last[scope.name] = started, time.time() - started
        if not scope.properties:
            for ages in _AGES:
                if ages.graph == scope.graph:
                    self._last[ages.name] = started, self._last.get(ages.name, (0, 0))[1]
        self._save()

    def downloaded(self, started: float) -> None:
        self._last = {_DOWNLOAD: (started, time.time() - started)}
        self._save()

    def _is_due(self, scope: Scope, reader: Reader, starting: bool) -> bool:
        if scope.name not in self._last:
            download = self._last.get(_DOWNLOAD, (0, 0))
            self._last[scope.name] = (download[0], 0) if _is_quick(reader, scope) else download
        started, took = self._last[scope.name]
        waited = abs(time.time() - started)
        return waited >= max(self._interval, _REST_TIMES * took) or (starting and _is_quick(reader, scope))

    def _save(self) -> None:
        with suppress(OSError):
            self._path.write_text(json.dumps(dict(self._last)))


def _is_quick(reader: Reader, scope: Scope) -> bool:
    if scope.graph == ONTOLOGY_STATED:
        return True
    chosen = f"VALUES ?p {{ <{'> <'.join(scope.properties)}> }}" if scope.properties else ""
    beyond = f"SELECT ?s WHERE {{ {chosen} ?s ?p ?o }} OFFSET {_QUICK_TRIPLES} LIMIT 1"
    found = reader.store.query(beyond, [scope.graph])
    return isinstance(found, Solutions) and not found.rows

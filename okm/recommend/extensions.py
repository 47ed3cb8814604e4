"""Signals from outside: a workspace's queries/*.rq that return ?item and ?score, and `okm.signals` entry points."""

import logging
import re
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from okm.assets import read_text
from okm.errors import InputError, OkmError, QueryError
from okm.knowledge.base import Knowledge
from okm.querying.sandbox import stored_outline
from okm.recommend.best_content import by_contents
from okm.recommend.query_signal import ServicesOf, SignalQuery
from okm.recommend.signal import Method, Signal
from okm.sparql import with_prefixes

GROUP = "okm.signals"

log = logging.getLogger("okm")


def extension_signals(knowledge: Knowledge) -> dict[str, Callable[[Knowledge], Signal]]:
    """The contents signal of each extension, by name. One that is broken is left out, with a warning."""
    found = {}
    for name in sorted({*_files(knowledge), *knowledge[_installed]}):
        try:
            if method := extension_method(knowledge, name):
                found[name] = method.contents
        except OkmError as error:
            if str(error) not in knowledge[_warned]:
                knowledge[_warned].add(str(error))
                log.warning("the signal %s is left out: %s", name, error)
    return found


def extension_method(knowledge: Knowledge, name: str) -> Method | None:
    """The extension with this name. A workspace's query takes precedence over an installed class."""
    path = _files(knowledge).get(name)
    if path and (query := _query(knowledge, name, read_text(path))):
        return Method(ServicesOf(query), query)
    point = knowledge[_installed].get(name)
    return _loaded(point) if point else None


def _files(knowledge: Knowledge) -> dict[str, Path]:
    folder = knowledge.assets.workspace
    paths = (folder / "queries").glob("*.[rR][qQ]") if folder else ()
    return {path.stem: path for path in paths if not path.name.startswith(".")}


def _installed(knowledge: Knowledge) -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def _warned(knowledge: Knowledge) -> set[str]:
    return set()


def _query(knowledge: Knowledge, name: str, text: str) -> SignalQuery | None:
    """Check a stored query. Return None if it does not select ?item and ?score, and so is not a signal."""
    if not all(re.search(rf"[?$]{variable}\b", text) for variable in ("item", "score")):
        return None
    text = with_prefixes(text)
    try:
        outline = stored_outline(knowledge, text)
    except QueryError as error:
        raise QueryError(f"queries/{name}.rq: {error}") from error
    if not {"item", "score"} <= outline.variables:
        return None
    if outline.names_dataset:
        raise QueryError(f"queries/{name}.rq: a signal reads the published graphs; take FROM out")
    return SignalQuery(name, text)


def _loaded(point: EntryPoint) -> Method:
    where = f"the {GROUP} entry point {point.name} = {point.value}"
    try:
        found = point.load()
    except Exception as error:  # a package's own code may raise anything
        raise InputError(f"{where} cannot be loaded ({error!r}); repair or uninstall its package") from error
    if isinstance(found, Method):
        return found
    if not all(hasattr(found, name) for name in ("candidates", "score")):
        raise InputError(f"{where} must name a class with `candidates` and `score`, or a Method")
    return by_contents(found)

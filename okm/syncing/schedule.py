"""Runs the syncs of okm.toml when they are due, for as long as a server is up."""

import logging
import os
import threading
from datetime import UTC, datetime, timedelta

from okm.errors import OkmError
from okm.syncing import status
from okm.syncing.status import Source
from okm.syncing.sync_run import sync_configured
from okm.workspace import Workspace

log = logging.getLogger("okm.server")

_RETRY_MINUTES = 5
# okm.toml is read again this often, so a new sync needs no restart.
_LOOK_SECONDS = 30.0


def run_when_due(workspace: Workspace, stopped: threading.Event) -> None:
    # A try that could not even be recorded must still wait its turn.
    tried: dict[str, datetime] = {}
    last_fault = None
    while not stopped.is_set():
        pause = _LOOK_SECONDS
        try:
            for source in status.sources(workspace):
                if source.every_minutes and not stopped.is_set():
                    now = datetime.now(UTC)
                    if is_due(source, now, tried.get(source.name)):
                        tried[source.name] = now
                        _run(workspace, source.name)
                    pause = min(pause, max(60 * source.every_minutes, 1))
            last_fault = None
        except OkmError as error:
            if str(error) != last_fault and not stopped.is_set():
                log.warning("no sync can run: %s", error)
            last_fault = str(error)
        stopped.wait(pause)


def is_due(source: Source, now: datetime, tried: datetime | None = None) -> bool:
    """The interval counts from the last try by any okm, so a restart does not sync again at once."""
    if not source.every_minutes:
        return False
    last = max(filter(None, (source.time, tried)), default=None)
    minutes = min(source.every_minutes, _RETRY_MINUTES) if source.error else source.every_minutes
    return last is None or not last <= now < last + timedelta(minutes=minutes, seconds=source.seconds)


def _run(workspace: Workspace, name: str) -> None:
    try:
        source = sync_configured(workspace, name, None, os.environ)
    except Exception as error:
        log.warning(
            "the sync %s failed, and will be tried again: %s", name, error, exc_info=not isinstance(error, OkmError)
        )
    else:
        log.info("synced", extra={"fields": {"source": name, "seconds": source.seconds, **source.counts}})

"""Runs a slow task in its own thread, and streams its progress back on the request that started it.

No second request has to find the same server, and the task carries on if the browser leaves.
"""

import json
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from flask import Blueprint, Response, copy_current_request_context, current_app, g, request
from flask.blueprints import BlueprintSetupState
from werkzeug.exceptions import ServiceUnavailable

from okm.errors import InputError
from okm.model import Progress
from okm.option_spelling import options_spelled
from okm.web.ui.option_labels import in_the_page
from okm.web.ui.pages import problem_for
from okm.web.uploads import private_folder

blueprint = Blueprint("work", __name__)

_MOST_AT_ONCE, _BEAT_SECONDS, _NAME_BYTES = 3, 0.25, 200


class SlowTask:
    def __init__(self, doing: str) -> None:
        self.id, self._began = secrets.token_hex(8), monotonic()
        self._progress: tuple[str, float | None] = doing, None
        self.outcome: dict[str, str] = {}
        """`html` or `fault`, once it has `ended`."""
        self.ended = threading.Event()

    def advance(self, doing: str, share: float) -> None:
        self._progress = doing, share

    def followed(self) -> Response:
        def lines() -> Iterator[bytes]:
            while not self.ended.is_set():
                doing, share = self._progress
                yield _line({"doing": doing, "share": share, "seconds": int(monotonic() - self._began)})
                self.ended.wait(_BEAT_SECONDS)
            yield _line(self.outcome)

        return Response(lines(), mimetype="application/x-ndjson", headers={"X-Accel-Buffering": "no"})


class Upload(NamedTuple):
    path: Path
    held: ExitStack
    """Closing it deletes the file."""

    def without_folder(self, text: str) -> str:
        """The reader knows the file by its name, and not by where the server has put it."""
        return text.replace(f"{self.path.parent}{os.sep}", "")


class _TaskRegistry:
    def __init__(self) -> None:
        self.latest: dict[str, SlowTask] = {}
        """The latest task of each kind, so that a reloaded page can show it again."""
        self.places = threading.Semaphore(_MOST_AT_ONCE)


@blueprint.record_once
def _set_up(state: BlueprintSetupState) -> None:
    registry = state.app.extensions["okm.work"] = _TaskRegistry()
    # A task's result may name users, so forget the results when a user is erased.
    state.app.config["ENGINE"].on_erasure(registry.latest.clear)


def _registry() -> _TaskRegistry:
    found: _TaskRegistry = current_app.extensions["okm.work"]
    return found


def latest(kind: str, *, ended: bool = False) -> SlowTask | None:
    """This server's latest task of a kind, if it is still running. With `ended`, also if it has finished."""
    work = _registry().latest.get(kind)
    return work if work and (ended or not work.ended.is_set()) else None


def begin(kind: str | None, doing: str, task: Callable[[Progress], str], upload: Upload | None = None) -> Response:
    """Start `task`, which returns HTML, and stream its progress.

    The `upload` is deleted when it ends. Only a task with a `kind` can be shown again.
    """
    registry, work, caller, held = _registry(), SlowTask(doing), g.caller, upload.held if upload else ExitStack()

    @copy_current_request_context
    def run() -> None:
        g.caller = caller
        try:
            with held, options_spelled(in_the_page):
                outcome = _outcome_of(task, work)
            work.outcome = {key: upload.without_folder(text) if upload else text for key, text in outcome.items()}
        finally:
            registry.places.release()
            work.ended.set()

    if not registry.places.acquire(blocking=False):
        held.close()
        raise ServiceUnavailable(f"{_MOST_AT_ONCE} slow jobs are under way on this server; wait for one to end")
    if kind:
        registry.latest[kind] = work
    threading.Thread(target=run, name="okm admin work", daemon=True).start()
    return work.followed()


def _outcome_of(task: Callable[[Progress], str], work: SlowTask) -> dict[str, str]:
    try:
        return {"html": task(work.advance)}
    except Exception as error:
        return {"fault": problem_for(error)["detail"]}


def received() -> Upload:
    """Save the form's file under its own name in a temporary folder."""
    file = request.files.get("file")
    if not (file and file.filename):
        raise InputError("choose a file first")
    name = "".join(filter(str.isprintable, file.filename.replace("\\", "/").rpartition("/")[2])).lstrip(". ")
    with ExitStack() as held:
        path = held.enter_context(private_folder()) / (name.encode()[-_NAME_BYTES:].decode(errors="ignore") or "file")
        file.save(path)
        return Upload(path, held.pop_all())


def _line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


@blueprint.get("/work")
def follow() -> Response:
    for work in list(_registry().latest.values()):
        if work.id == request.args.get("id"):
            return work.followed()
    elsewhere = {"fault": "This work goes on, but on another server, so its progress cannot be shown here."}
    return Response(_line(elsewhere), mimetype="application/x-ndjson")

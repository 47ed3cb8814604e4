"""Runs an import or a report of events through the gate, all or nothing."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from okm.errors import InputError, nearest
from okm.importers import IMPORTERS, events
from okm.importers.batch import Batch
from okm.importers.report import ImportOptions, Report
from okm.knowledge.base import Knowledge
from okm.knowledge.context import Fact, Moment
from okm.knowledge.people import People
from okm.operations.refitting import after_write
from okm.recommend.sensing import named_company, sensed
from okm.recommend.situation import Situations
from okm.tables import Table
from okm.workspace import Workspace
from okm.writing.inference import recorded


def import_files(
    workspace: Workspace, kind: str, paths: Sequence[str | os.PathLike[str]], options: ImportOptions
) -> Report:
    if kind not in IMPORTERS:
        raise InputError(f"{kind!r} is not a kind of import; {nearest(kind, IMPORTERS)}")
    if options.rating_scale and not options.rating_scale[0] < options.rating_scale[1]:
        raise InputError("a rating scale runs from its lowest mark to a higher one, as in 1:10")
    files = [file for path in paths for file in _files(Path(path), IMPORTERS[kind].suffixes)]

    def read(batch: Batch) -> None:
        for file in files:
            batch.report.files.append(str(file))
            IMPORTERS[kind].read(batch, file)
        if finish := IMPORTERS[kind].finish:
            finish(batch)

    with _without_collection():
        return run(workspace, kind, options, read)


def record_events(
    workspace: Workspace, name: str, records: Sequence[Mapping[str, object]], with_: Sequence[str] = ()
) -> Report:
    def read(batch: Batch) -> None:
        batch.change.message = "record events"
        table = Table.from_records(name, records, known=[*events.UNDERSTOOD, *batch.keys("context")])
        if len(table):
            events.add(batch, table, lambda *event: _sensed(batch.knowledge, with_, *event))

    return run(workspace, "events", ImportOptions(), read, bulk=False)


def run(
    workspace: Workspace, kind: str, options: ImportOptions, read: Callable[[Batch], None], *, bulk: bool = True
) -> Report:
    with workspace.turn(writes=not options.dry_run) as knowledge:
        batch = Batch(knowledge, workspace.settings, kind, options)
        read(batch)
        batch.advance("checking and inferring", 0.3)
        plan = workspace.gate.plan(batch.change)
        batch.tally(plan.delta)
        batch.report.notes += plan.skipped_rules()
        if not options.dry_run:
            batch.advance("storing and learning", 0.45)
            workspace.gate.commit(plan)
    if plan and not options.dry_run:
        after_write(workspace, bulk=bulk)
    batch.advance("done", 1)
    return batch.report


def _sensed(knowledge: Knowledge, with_: Sequence[str], user: str, moment: Moment, given: list[Fact]) -> list[Fact]:
    """What the rules conclude from who is there is stated with the event, since its situation names nobody."""
    reasoner, person = knowledge[Situations].reasoner, knowledge[People].by_id.get(user)
    found = sensed(knowledge, person, named_company(knowledge, user, with_), moment, given)
    anonymous = set(recorded(reasoner, found.context))
    concluded = recorded(reasoner, [*found.context, *found.people])
    return [*found.context, *(fact for fact in concluded if fact not in anonymous)]


def _files(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = sorted(file for file in path.iterdir() if file.suffix.lower() in suffixes and not file.name.startswith("."))
    if not found:
        raise InputError(f"{path}: the folder holds no {', '.join(suffixes)} file")
    return found


@contextmanager
def _without_collection() -> Iterator[None]:
    """An import makes millions of tuples and no cycles, and scanning them again and again doubles its time."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()

"""Finds all the bad rows in a list of events, since recording stops at the first. A sender can then fix them all."""

from collections.abc import Mapping, Sequence

from okm.errors import SHOWN_FAULTS, InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables import events
from okm.importers.tables.event_records import table_of
from okm.ingest.company_events import split_companies
from okm.workspace import Workspace

_ROWS_READ = 1_000


def unreadable_events(workspace: Workspace, records: Sequence[Mapping[str, object]]) -> list[str]:
    """Each row is read alone, in a turn of its own, and nothing is stored."""
    faults: list[str] = []
    for index, record in enumerate(records[:_ROWS_READ]):
        with workspace.turn() as knowledge:
            batch = ImportBatch(knowledge, workspace.settings, "events", ImportOptions())
            try:
                rows, _ = split_companies(place := f"events[{index}]", [record], ())
                events.add(batch, table_of(batch, place, rows))
            except InputError as error:
                faults.append(str(error))
        if len(faults) == SHOWN_FAULTS:
            break
    return faults

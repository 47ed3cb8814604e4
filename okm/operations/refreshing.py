"""Takes up edits that did not pass through the gate."""

import logging

from okm.recommend import refitting
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.set_aside import open_reports, record_quads


def refresh(workspace: Workspace) -> list[str]:
    """Read the store anew, then infer and learn again. It returns a line for each edit that stands set aside."""
    with workspace.read_anew() as change:
        if change:
            workspace.gate.write(change)
            refitting.after_write(workspace, bulk=True)
    with workspace.turn() as knowledge:
        reports = list(open_reports(knowledge.reader))
    if reports:
        logging.getLogger("okm").warning("invalid direct edits set aside: %d; `okm validate` lists them", len(reports))
    return reports


def dismiss_set_aside(workspace: Workspace) -> None:
    """Forget the edits that were set aside, and accept the values that stand in for them."""
    with workspace.turn(writes=True) as knowledge:
        records = record_quads(knowledge.reader, open_too=True)
        workspace.gate.write(Change("dismiss the edits that were set aside", system_remove=records))

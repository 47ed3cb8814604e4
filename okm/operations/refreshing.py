"""Brings a workspace up to date with edits that were made directly in the store, bypassing the write gate."""

import logging

from okm.recommend import refitting
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.set_aside import open_reports, record_quads


def refresh(workspace: Workspace, *, files: bool = False, dismiss: bool = False) -> list[str]:
    """Read the store again, then infer and learn again. Return a line for each invalid edit that is set aside."""
    if dismiss:
        _dismiss_set_aside(workspace)
    with workspace.read_anew() as change:
        if change:
            workspace.gate.write(change)
            refitting.after_write(workspace, bulk=True)
    with workspace.turn() as knowledge:
        reports = list(open_reports(knowledge.reader))
    if reports:
        logging.getLogger("okm").warning("invalid direct edits set aside: %d; `okm validate` lists them", len(reports))
    if files:
        workspace.load_files()
    return reports


def _dismiss_set_aside(workspace: Workspace) -> None:
    """Forget the edits that were set aside, and accept the values that stand in for them."""
    with workspace.turn(writes=True) as knowledge:
        records = record_quads(knowledge.reader, open_too=True)
        workspace.gate.write(Change("dismiss the edits that were set aside", system_remove=records))

"""Whether a workspace is in good order, for health checks and metrics."""

from typing import NamedTuple

from okm.workspace import Workspace
from okm.writing.set_aside import open_reports


class Health(NamedTuple):
    commits: int
    stale: str | None
    """Why the replica cannot keep up with the server store at the moment, if it cannot."""
    direct_edits: str | None
    """What needs attention about edits that were made straight in the store."""


def health(workspace: Workspace) -> Health:
    with workspace.turn() as knowledge:
        trouble = None
        if workspace.refresh_error:
            trouble = "the refresh failed; see the log"
        elif any(open_reports(knowledge.reader)):
            trouble = "invalid ones were set aside; see `okm validate`"
        return Health(knowledge.head.sequence, workspace.stale, trouble)

"""Takes up edits that did not pass through the gate."""

from okm.recommend import refitting
from okm.workspace import Workspace
from okm.writing.change import Change


def refresh(workspace: Workspace) -> None:
    with workspace.read_anew() as knowledge:
        if knowledge:
            workspace.gate.write(Change("refresh", infer_again=True))
            refitting.after_write(workspace, bulk=True)

"""What every part of the engine shares."""

from okm.workspace import Workspace


class Part:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

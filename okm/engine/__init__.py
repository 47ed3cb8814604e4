"""The public face of okm. It only wires: the work is done in the layers below."""

from typing import Self

from okm.engine.admitting import Admitting
from okm.engine.delivering import Delivering
from okm.engine.describing import Describing
from okm.engine.editing import Editing
from okm.engine.evaluating import Evaluating
from okm.engine.fitting import Fitting
from okm.engine.inspecting import Inspecting
from okm.engine.keeping import Keeping
from okm.engine.mapping import Mapping
from okm.engine.playing import Playing
from okm.engine.recommending import Recommending
from okm.engine.recording import Recording
from okm.engine.safeguarding import Safeguarding
from okm.engine.sensing import Sensing
from okm.engine.undoing import Undoing
from okm.recommend.warming import warm_up
from okm.workspace import Workspace


class Engine(
    Admitting,
    Recommending,
    Sensing,
    Recording,
    Undoing,
    Keeping,
    Safeguarding,
    Inspecting,
    Describing,
    Delivering,
    Editing,
    Playing,
    Mapping,
    Fitting,
    Evaluating,
):
    """Get one from `okm.open`. Threads may share it. Every refusal is an `OkmError`."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        workspace.warm_up = warm_up

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.workspace.close()

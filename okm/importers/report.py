"""What an import is told, and what it tells."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from okm.errors import InputError
from okm.tables import MISSING

# Called with what is being done, and the share of the whole import that is finished.
Progress = Callable[[str, float], None]


class ImportArguments(TypedDict, total=False):
    """The keyword arguments of an import: the fields of ImportOptions."""

    service: str | None
    user: str | None
    prefix: str
    timezone: str | None
    map: Mapping[str, str]
    missing: Collection[str]
    rating_scale: tuple[float, float] | None
    day_first: bool | None
    dry_run: bool
    progress: Progress | None


@dataclass(frozen=True)
class ImportOptions:
    service: str | None = None
    """The service of rows that name none."""
    user: str | None = None
    """The user of rows that name none."""
    prefix: str = ""
    """Goes before each item and event id, to keep two sources apart."""
    timezone: str | None = None
    """The zone of times that carry none; by default the workspace's."""
    map: Mapping[str, str] = field(default_factory=dict)
    """Renames columns, from theirs to ours; "-" drops one."""
    missing: Collection[str] = MISSING
    rating_scale: tuple[float, float] | None = None
    day_first: bool | None = None
    dry_run: bool = False
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.rating_scale and not self.rating_scale[0] < self.rating_scale[1]:
            raise InputError("a rating scale runs from its lowest mark to a higher one, as in 1:10")


@dataclass
class Report:
    kind: str
    dry_run: bool = False
    files: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The files of a folder that were left out, each with the cause."""
    rows: int = 0
    unit: str = "rows"
    """What `rows` counts."""
    roles: dict[str, str] = field(default_factory=dict)
    """How each column was understood, by its header."""
    created: Counter[str] = field(default_factory=Counter)
    updated: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    """What the source names that was there already, and stays as it was."""
    first: datetime | None = None
    last: datetime | None = None
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def to_json(self) -> dict[str, Any]:
        times = {name: time and time.isoformat() for name, time in (("first", self.first), ("last", self.last))}
        return {**vars(self), **times}

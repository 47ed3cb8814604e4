"""The options of an import, and its report."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypedDict

from okm.errors import InputError
from okm.model import MISSING, Progress, rating_scale_of


class ImportArguments(TypedDict, total=False):
    """The keyword arguments of an import: the fields of ImportOptions."""

    service: str | None
    user: str | None
    prefix: str
    timezone: str | None
    map: Mapping[str, str]
    set: Mapping[str, str]
    match: str | None
    sheet: str | None
    columns: Sequence[str]
    separator: str | None
    missing: Collection[str]
    rating_scale: tuple[float, float] | None
    day_first: bool | None
    mirror: bool
    dry_run: bool
    uploaded: bool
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
    set: Mapping[str, str] = field(default_factory=dict)
    """Makes columns from templates, such as {"item": "{artist} - {track}"}."""
    match: str | None = None
    """With "title", events are tied to the catalogue's items by their titles."""
    sheet: str | None = None
    """A workbook's sheet, a zip archive's file, or the key of a JSON object's list."""
    columns: Sequence[str] = ()
    """The names of the columns of a table that has no header."""
    separator: str | None = None
    """What joins several values in a cell, besides |."""
    missing: Collection[str] = MISSING
    rating_scale: tuple[float, float] | None = None
    day_first: bool | None = None
    mirror: bool = False
    """Withdraw the items that the source no longer has."""
    dry_run: bool = False
    uploaded: bool = False
    """The file is not the operator's own, so no address in it is looked for on this machine."""
    progress: Progress | None = None

    def __post_init__(self) -> None:
        # Every interface may write a list as A,B,C and a rating scale as LOW:HIGH.
        for name, parse in (("columns", _listed), ("missing", _listed), ("rating_scale", rating_scale_of)):
            if isinstance(text := getattr(self, name), str):
                object.__setattr__(self, name, parse(text))
        if self.rating_scale and not self.rating_scale[0] < self.rating_scale[1]:
            raise InputError("a rating scale runs from its lowest mark to a higher one, as in 1:10")
        if self.match is not None and self.match.lower() != "title":
            raise InputError(
                f"events cannot be matched by {self.match!r}; use --match title, with --map 'THEIRS=title'"
            )


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


@dataclass
class Report:
    kind: str
    dry_run: bool = False
    id: int | None = None
    """What `okm imports undo` takes. None if nothing was stored."""
    files: list[str] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The files of a folder that were left out, each with the cause."""
    exports: list[str] = field(default_factory=list)
    """The known exports that were found, such as "Netflix viewing activity"."""
    rows: int = 0
    unit: str = "rows"
    """What `rows` counts."""
    roles: dict[str, str] = field(default_factory=dict)
    """How each column was understood, by its header."""
    created: Counter[str] = field(default_factory=Counter)
    updated: Counter[str] = field(default_factory=Counter)
    known: Counter[str] = field(default_factory=Counter)
    """What the source names that was there already, and stays as it was."""
    withdrawn: int = 0
    """The items that a mirrored source no longer has."""
    left_out: Counter[str] = field(default_factory=Counter)
    """The rows that are no choice of the user's, by the reason, such as "adverts"."""
    matched: int = 0
    """The rows that were tied to an item of the catalogue by its title or the like."""
    unmatched: Counter[str] = field(default_factory=Counter)
    """The rows left out, by the title that no item has."""
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    """The titles whose rows were left out, each with the items that it could mean."""
    first: datetime | None = None
    last: datetime | None = None
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def to_json(self) -> dict[str, Any]:
        times = {name: time and time.isoformat() for name, time in (("first", self.first), ("last", self.last))}
        return {**vars(self), **times}

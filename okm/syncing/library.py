"""What a media server holds, in the same form for every kind of server."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import blake2b
from typing import Any, Protocol

import msgspec

from okm.model import Progress

Row = dict[str, Any]
"""A row of the items table. Its `min_age` may be any rating's mark, or EXPLICIT or CLEAN."""
EXPLICIT, CLEAN = "explicit", "clean"


def song_id(artist: object, title: object) -> str:
    """The id of a song that only its listens name. Imports of listening histories make the same."""
    return f"{artist} - {title}"


@dataclass(slots=True)
class Usage:
    """What a server knows of one account's use of one item. It keeps totals, and not each play."""

    item: str
    seconds: float = 0
    """The item's length, or 0 if that is unknown."""
    resumable: bool = False
    """Whether it is played over several sittings, as a film is. Its `plays` is then 1 if it has been finished."""
    plays: int = 0
    last_played: datetime | None = None
    position: float = 0
    """Where an unfinished play stopped, in seconds."""
    liked: bool | None = None
    """False for a dislike."""
    liked_at: datetime | None = None
    rating: float | None = None
    """From 0.5 to 5."""
    song: str | None = None
    """The id under which listens were kept while the catalogue lacked this song."""

    def __bool__(self) -> bool:
        return bool(self.plays or self.position or self.rating or self.liked is not None)


@dataclass
class Account:
    id: str
    name: str
    visible: set[str]
    """The ids of the items that the server shows to it."""
    usage: list[Usage]
    is_admin: bool = False
    """If so, an item that it can no longer see has been deleted."""


@dataclass
class Library:
    """A server's reader fills it in. It keeps only the rows that are new or have changed."""

    stored_digests: Mapping[str, str]
    progress: Progress
    ids: set[str] = field(default_factory=set)
    services: set[str] = field(default_factory=set)
    changed: list[tuple[Row, str]] = field(default_factory=list)
    """Each row with its digest."""
    accounts: list[Account] = field(default_factory=list)
    is_whole: bool = False
    """Whether `ids` are all of the server's items, and not only those that the accounts can see."""

    def add_item(self, row: Row) -> None:
        if row["id"] not in self.ids:
            self.ids.add(row["id"])
            self.services.add(row["service"])
            digest = blake2b(msgspec.json.encode(row), digest_size=8).hexdigest()
            if self.stored_digests.get(row["id"]) != digest:
                self.changed.append((row, digest))


class MediaServer(Protocol):
    def read(self, library: Library) -> None:
        """Add the items and the accounts."""

    def still_has(self, ids: Collection[str]) -> set[str]:
        """Ask for items that the listing lacked, and return those that are there after all."""

    def write_playlist(self, account: Account, id: str | None, name: str, items: Sequence[str]) -> str | None:
        """Put these items in the playlist `id`, or in a new one if that is gone, and return its id.

        With no items, delete the playlist and return None.
        """

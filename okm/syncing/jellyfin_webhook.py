"""Records what Jellyfin's Webhook plug-in reports: a play that has stopped, a favourite, or a mark as played."""

import time
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct

from okm.errors import InputError
from okm.importers.report import ImportOptions
from okm.ingest import imports, recording
from okm.ingest.retention import cutoff
from okm.knowledge.accounts import Accounts
from okm.knowledge.catalogue import Catalogue
from okm.syncing.jellyfin import SERVICES, TICKS_A_SECOND, Item, UserData, usage_of
from okm.syncing.library import Usage
from okm.syncing.library_import import add_corrections, namesake
from okm.syncing.play_matching import Corrections, KnownPlays
from okm.workspace import Workspace

# The other reasons are the start, the progress and the end of a play, which PlaybackStop reports once.
_CHOICES = ("UpdateUserRating", "TogglePlayed")

_Ticks = Annotated[int, Meta(ge=0, le=10**15)]


class Notification(Struct, rename="pascal"):
    """The properties that okm reads, of those that the plug-in sends with "Send All Properties"."""

    notification_type: str
    user_id: str = ""
    notification_username: str = ""
    item_id: str = ""
    item_type: str = ""
    utc_timestamp: datetime | None = None
    run_time_ticks: _Ticks = 0
    playback_position_ticks: _Ticks = 0
    played_to_completion: bool = False
    save_reason: str = ""
    played: bool = False
    play_count: Annotated[int, Meta(ge=0, le=10**9)] = 0
    last_played_date: datetime | None = None
    favorite: bool = False
    likes: bool = False


class NotificationOutcome(Struct):
    recorded: int
    ignored: Annotated[str | None, Meta(description="Why nothing was recorded.")] = None


def record_notification(workspace: Workspace, sent: Notification) -> NotificationOutcome:
    is_stop = sent.notification_type == "PlaybackStop"
    if not (is_stop or (sent.notification_type == "UserDataSaved" and sent.save_reason in _CHOICES)):
        return NotificationOutcome(0, "it is neither the end of a play nor a user's choice")
    if not (sent.user_id and sent.item_id):
        raise InputError('the notification lacks UserId or ItemId; switch on "Send All Properties" in the plug-in')
    item = Item(_plain_id(sent.item_id), sent.item_type, run_time_ticks=sent.run_time_ticks)
    # The plug-in sends Likes as false where the user has said nothing, so that is no dislike.
    liked = sent.favorite or sent.likes
    data = UserData(sent.played, sent.play_count, sent.last_played_date, sent.playback_position_ticks, liked)
    usage = usage_of(item, data)
    with workspace.turn(writes=True) as knowledge:
        if item.type not in SERVICES and item.id not in knowledge[Catalogue].by_id:
            return NotificationOutcome(0, "okm does not sync items of this type")
        accounts = knowledge[Accounts]
        if accounts.all or not sent.notification_username:
            user = accounts.user_id(_plain_id(sent.user_id))
        else:
            # Nothing has been synced, so nobody has been left out of a sync either.
            user = namesake(knowledge, sent.notification_username)
        if user is None:
            return NotificationOutcome(0, "no sync has brought this user; the next one that does brings the play too")
        known = KnownPlays(knowledge, user, [item.id])
        if is_stop:
            stamp = sent.utc_timestamp
            stopped = (
                stamp.replace(tzinfo=stamp.tzinfo or UTC).timestamp() if stamp and stamp.year > 1970 else time.time()
            )
            usage.position = sent.playback_position_ticks / TICKS_A_SECOND
            row = known.stop(usage, stopped, finished=sent.played_to_completion)
            recorded = recording.record_events(workspace, "the notification", [row]).created["events"] if row else 0
        elif item.id not in knowledge[Catalogue].by_id:
            return NotificationOutcome(0, "no sync has brought this item; the next one brings the choice too")
        else:
            if sent.save_reason == "UpdateUserRating":
                usage = Usage(item.id, liked=usage.liked, liked_at=datetime.now(UTC))
            known.correct(usage, corrections := Corrections(), cutoff(workspace.settings))
            imports.run(
                workspace,
                "events",
                ImportOptions(),
                lambda batch: add_corrections(batch, "the notification", corrections),
                bulk=False,
            )
            recorded = len(corrections)
    return NotificationOutcome(recorded, None if recorded else "okm knows it already")


def _plain_id(id: str) -> str:
    """A template writes a GUID with dashes, and the API without."""
    return id.replace("-", "").lower()

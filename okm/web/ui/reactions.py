"""Likes, dislikes, skips and marks that are given on the Try it and Player pages.

A page carries its reactions in its form. With Record feedback on, each is stored as an event too. The event's id comes
from the user, the item and the occasion, so pressing a button again stores nothing new.
"""

from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from flask import Response, jsonify, request

from okm.errors import InputError, nearest
from okm.playlists.playlist import MARKS
from okm.web.access import engine
from okm.web.ui.pages import required, text

ACTIONS = ("like", "dislike", "skip")
_UNDO, _MOST_KEPT = "undo", 30


class Reaction(NamedTuple):
    user: str | None
    item: str
    verdict: str
    """One of `ACTIONS` or `MARKS`."""
    event: str | None = None
    """If it is recorded: the start of its event's id, which ends with the verdict."""
    mood: str | None = None
    """For a mark: the mood that it was given in."""

    @property
    def field(self) -> str:
        """The value of the form field `reacted` that carries it."""
        return msgspec.json.encode(self).decode()


def reactions_of(user: str | None) -> dict[str, Reaction]:
    """The user's reactions that the request carries, by item, the latest last."""
    found: dict[str, Reaction] = {}
    for field in request.values.getlist("reacted"):
        try:
            reaction = msgspec.json.decode(field, type=Reaction)
        except msgspec.DecodeError:
            raise InputError("this address is damaged; open the page again from the menu") from None
        if reaction.user == user:
            found.pop(reaction.item, None)
            if reaction.verdict != _UNDO:
                found[reaction.item] = reaction
    return dict(list(found.items())[-_MOST_KEPT:])


def react(
    user: str | None,
    verdicts: Sequence[str],
    occasion: object,
    record: Callable[[str, str, str], object],
    mood: str | None = None,
) -> Response:
    """Answer the press of a button `reaction`, whose value is a verdict or "undo", a colon and an item's id.

    `record` stores an event, given the item, the verdict and the event's id. On one `occasion`, such as a time and a
    context, a user has one verdict on an item.
    """
    verdict, _, item = required("reaction").partition(":")
    if verdict == _UNDO:
        earlier = reactions_of(user).get(item)
        if user and earlier and earlier.event:
            engine().delete_events(user, [f"{earlier.event}-{earlier.verdict}"])
        return _reply("Taken back.", Reaction(user, item, _UNDO))
    if verdict not in verdicts:
        raise InputError(f"{verdict!r} is not a reaction; {nearest(verdict, verdicts)}")
    if not text("record"):
        return _reply(f"“{verdict.capitalize()}” counts on this page only.", Reaction(user, item, verdict, mood=mood))
    if not user:
        raise InputError("feedback is recorded for a user; name one first")
    if (profile := engine().user(user)) is None:
        raise InputError(f"there is no user {user!r}, so nothing was recorded; pick one, or add them under People")
    if not engine().directory.has_item(item):
        raise InputError(f"there is no item {item!r} any more; reload the page")
    event = "ui-" + sha256(msgspec.json.encode([user, item, occasion], order="sorted")).hexdigest()[:20]
    # The new verdict is stored before the old one is deleted, so that a refusal loses nothing.
    record(item, verdict, f"{event}-{verdict}")
    engine().delete_events(user, [f"{event}-{other}" for other in (*ACTIONS, *MARKS) if other != verdict])
    name = profile.get("name", user)
    return _reply(f"“{verdict.capitalize()}” is recorded for {name}.", Reaction(user, item, verdict, event, mood))


def _reply(said: str, reaction: Reaction) -> Response:
    """The script shows `said`, and asks for the page again with the fields in `add`."""
    return jsonify(said=said, add={"reacted": reaction.field, "at": text("at") or ""})

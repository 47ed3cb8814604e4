"""Player: LyricTime's controls over a playlist (Loeb 1992, figure 3).

The playlist travels with the page, so listening stores nothing, and any server can take the next step.
"""

from dataclasses import dataclass, field
from datetime import date
from typing import Any

import msgspec
from flask import Blueprint, Response, render_template, request, url_for

from okm.model import Result
from okm.playlists.playlist import MARKS, Playlist
from okm.playlists.session import Session
from okm.web.access import engine
from okm.web.routes import encoded
from okm.web.ui.pages import text
from okm.web.ui.reactions import react, reactions_of
from okm.web.ui.sessions import require_seal, seal
from okm.web.ui.try_controls import choose_user

blueprint = Blueprint("player", __name__)

# A mark that is not recorded is passed to the engine as a supposed event, with the action that has the same effect on
# the mix.
_ACTION_FOR_MARK = dict(zip(MARKS, ("dislike", "skip", "select", "replay", "like"), strict=True))
_KEPT, _AHEAD, _KINDS_SHOWN, _MOST_SERVICES = 60, 10, 12, 200


@dataclass
class Listening:
    session: Session
    queue: list[Result] = field(default_factory=list)
    """What has been delivered, the latest last."""
    at: int = 0
    heard: list[str] = field(default_factory=list)
    """The ids that were delivered since the mood last changed."""


@blueprint.route("/player", methods=["GET", "POST"])
def player() -> str:
    who = choose_user(text("user"))
    directory = engine().directory
    services = [service for service in directory.services() if directory.item_count(service)]
    moods, is_empty = directory.context_values()["mood"], not directory.item_count()
    service, mood = text("service"), text("mood")
    if not text("state"):
        # The first visit opens on music, which is what LyricTime played, and on a mood that has a stated mix.
        if "service" not in request.args:
            service = next((id for id in services if id.casefold() == "music"), None)
        if "mood" not in request.args:
            mood = _stated_mood(who.user)
    shown = {} if is_empty else _stepped(_listening(who.user, service), mood)
    choices = {"services": services[:_MOST_SERVICES], "service": service, "moods": moods, "marks": MARKS}
    return render_template("player.html", user_choice=who, is_empty=is_empty, **choices, **shown)


def _stated_mood(user: str | None) -> str | None:
    stated = engine().preferences(user) if user else []
    return min((row["mood"] for row in stated if isinstance(row.get("mood"), str)), default=None)


def _listening(user: str | None, service: str | None) -> Listening:
    if state := text("state"):
        require_seal(f"listen {state}", text("seal"))
        found = msgspec.json.decode(state, type=Listening)
        if (found.session.user, found.session.options.get("service")) == (user, service):
            return found
    return Listening(Session(user, None, {"service": service}, from_catalogue=True))


def _stepped(listening: Listening, mood: str | None) -> dict[str, Any]:
    session, press = listening.session, text("press")
    retuned = bool(listening.queue) and mood != session.options.get("mood")
    session.options["mood"] = mood
    if retuned:
        listening.heard.clear()
    if press == "previous":
        listening.at = max(listening.at - 1, 0)
    playlist = _playlist(listening)
    notes = playlist.notes
    if press == "next" and not retuned and listening.at + 1 < len(listening.queue):
        listening.at += 1
    elif press in ("next", "ahead") or retuned or not listening.queue:
        answer = playlist.take(_AHEAD if press == "ahead" else 1)
        listening.queue, notes = [*listening.queue, *answer.results][-_KEPT:], list(answer.notes)
        listening.at = max(len(listening.queue) - 1, 0)
        listening.heard += [result.id for result in answer.results]
    mix, state = _mix(playlist.wanted, listening.heard), encoded(listening).decode()
    return {
        "listening": listening,
        "mix": mix,
        "notes": notes,
        "reactions": reactions_of(session.user),
        "address": _address(session),
        "state": state,
        "seal": seal(f"listen {state}"),
    }


def _address(session: Session) -> str:
    """The page's address with the listener's choices and marks in it, so that a reload keeps them."""
    service, mood = (session.options.get(name) or "" for name in ("service", "mood"))
    marks = [mark.field for mark in reactions_of(session.user).values()]
    return url_for("player.player", user=session.user, service=service, mood=mood, record=text("record"), reacted=marks)


def _playlist(listening: Listening) -> Playlist:
    """Like a recorded mark, one that is not recorded moves the mix of its own mood, or of all moods if it has none."""
    session = listening.session
    session.options["supposed"] = [
        (mark.item, _ACTION_FOR_MARK[mark.verdict])
        for mark in reactions_of(session.user).values()
        if not mark.event and mark.verdict in MARKS and mark.mood in (None, session.options.get("mood"))
    ]
    return engine().resume_playlist(session)


@blueprint.post("/player/mark")
def mark() -> Response:
    """Record a mark in the mood that the page shows. An item has one mark a day in each mood."""
    listening = _listening(choose_user(text("user")).user, text("service"))
    user, mood = listening.session.user, listening.session.options.get("mood")

    def record(item: str, mark: str, id: str) -> None:
        _playlist(listening).feedback(item, mark, id=id)

    return react(user, MARKS, [mood, date.today()], record, mood)


def _mix(wanted: dict[str, float], heard: list[str]) -> list[tuple[str, float, float]]:
    """Each kind with its wanted and its delivered share. An item counts once, and its kinds share it equally."""
    delivered = dict.fromkeys(wanted, 0.0)
    for id in heard:
        kinds = engine().directory.kinds(id, among=wanted)
        for kind in kinds:
            delivered[kind] += 1 / len(kinds) / len(heard)
    shares = [(kind, share, delivered[kind]) for kind, share in wanted.items()]
    if rest := shares[_KINDS_SHOWN:]:
        others = f"{len(rest)} more", sum(row[1] for row in rest), sum(row[2] for row in rest)
        return [*shares[:_KINDS_SHOWN], others]
    return shares

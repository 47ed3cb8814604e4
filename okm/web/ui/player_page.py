"""Player: LyricTime's controls over a playlist (Loeb 1992, figure 3).

The playlist travels with the page, so listening stores nothing, and any server can take the next step.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import msgspec
from flask import Blueprint, Response, render_template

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
    # The first visit opens on music, which is what LyricTime played.
    service = text("service") or next((id for id in services if not text("state") and id.casefold() == "music"), None)
    shown = {} if is_empty else _stepped(_listening(who.user, service), text("mood") or _opening_mood(who.user))
    choices = {"services": services[:_MOST_SERVICES], "service": service, "moods": moods, "marks": MARKS}
    return render_template("player.html", user_choice=who, is_empty=is_empty, **choices, **shown)


def _opening_mood(user: str | None) -> str | None:
    """On the first visit, choose a mood for which the user has stated a mix."""
    stated = engine().preferences(user) if user and not text("state") else []
    return min((row["mood"] for row in stated if isinstance(row.get("mood"), str)), default=None)


def _listening(user: str | None, service: str | None) -> Listening:
    if state := text("state"):
        require_seal(f"listen {state}", text("seal"))
        found = msgspec.json.decode(state, type=Listening)
        if (found.session.user, found.session.options.get("service")) == (user, service):
            return found
    return Listening(Session(user, None, {"service": service}))


def _stepped(listening: Listening, mood: str | None) -> dict[str, Any]:
    session, press = listening.session, text("press")
    retuned = bool(listening.queue) and mood != session.options.get("mood")
    session.options["mood"] = mood
    if retuned:
        listening.heard.clear()
        del listening.queue[listening.at + 1 :]
    if press == "previous":
        listening.at = max(listening.at - 1, 0)
    playlist, notes = _playlist(listening), []
    if press == "next" and listening.at + 1 < len(listening.queue):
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
        "state": state,
        "seal": seal(f"listen {state}"),
    }


def _playlist(listening: Listening) -> Playlist:
    marks = [one for one in reactions_of(listening.session.user).values() if not one.event and one.verdict in MARKS]
    listening.session.options["supposed"] = [(one.item, _ACTION_FOR_MARK[one.verdict]) for one in marks]
    return engine().resume_playlist(listening.session)


@blueprint.post("/player/mark")
def mark() -> Response:
    """Record a mark in the mood that the page shows. An item has one mark a day in each mood."""
    listening = _listening(choose_user(text("user")).user, text("service"))
    session = listening.session

    def record(item: str, mark: str, id: str) -> None:
        _playlist(listening).feedback(item, mark, id=id)

    return react(session.user, MARKS, [session.options.get("mood"), date.today()], record)


def _mix(wanted: dict[str, float], heard: list[str]) -> list[tuple[str, float, float]]:
    """Each kind with its wanted and its delivered share. As in the filter, an item counts for all its wanted kinds."""
    counts = Counter(kind for id in heard for kind in engine().directory.kinds(id) if kind in wanted)
    shares = [(name, share, counts[name] / (counts.total() or 1)) for name, share in wanted.items()]
    if rest := shares[_KINDS_SHOWN:]:
        others = f"{len(rest)} more", sum(row[1] for row in rest), sum(row[2] for row in rest)
        return [*shares[:_KINDS_SHOWN], others]
    return shares

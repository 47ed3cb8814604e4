"""Playlists: at once, or as server-sent events."""

from collections.abc import Iterator
from contextvars import copy_context
from functools import partial
from itertools import chain, islice
from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta, Struct
from werkzeug.exceptions import NotFound

from okm.errors import OkmError
from okm.model import Answer, PlaylistOptions, Result, Row
from okm.playlists.playlist import Playlist
from okm.web import schemas
from okm.web.access import engine
from okm.web.event_routes import event_id
from okm.web.hints import with_hints
from okm.web.json_forms import ItemInput
from okm.web.json_schemas import JsonForm
from okm.web.media_routes import linker
from okm.web.privacy import named_user, permitted, require_known_keys
from okm.web.problems import problem_of
from okm.web.recommend_routes import ASKERS, PLAYABLE, rendered
from okm.web.routes import Routes, encoded
from okm.web.schemas import OfUser

blueprint = Blueprint("playlists", __name__)
route = Routes(blueprint)

EVENT_STREAM = "text/event-stream"


class PlaylistParameters(schemas.SelectionParameters, kw_only=True):
    session: Annotated[str | None, Meta(description="Store the playlist under this name, or resume it.")] = None
    mood: Annotated[str | None, Meta(description="Such as cheerful, romantic, calm, sad or curious.")] = None
    rate: Annotated[schemas.Share | None, Meta(description="The share of the source to deliver.")] = None


class SourceParameters(PlaylistParameters, kw_only=True):
    source: Annotated[
        list[str | ItemInput] | None,
        Meta(description="Ids, or rows of the items table. By default the catalogue; if empty, only what is held."),
    ] = None


class TakeParameters(SourceParameters, kw_only=True):
    limit: schemas.Limit = 10


class Reaction(PlaylistParameters, kw_only=True):
    item: str
    reaction: Annotated[str, Meta(description="bad, poor, okay, good, great, or an action such as skip or replay.")]
    id: Annotated[str | None, Meta(description="With an id, the event counts once however often it is sent.")] = None


class SessionParameters(OfUser, kw_only=True):
    session: str


class Held(Struct):
    held: int
    notes: list[str]


_StoredSession = Annotated[
    PlaylistOptions,
    JsonForm("StoredSession", {"time": str, "held": int}, optional=["time", "with"], is_open=True),
]


def _playlist(asked: PlaylistParameters) -> Playlist:
    options = permitted(asked, "session", "source", "limit", "item", "reaction", "id")
    return engine().playlist(named_user(asked), asked.session, **with_hints(options))


@route("GET|POST /playlist", *ASKERS, answer=Answer, gives=PLAYABLE)
def take(asked: TakeParameters) -> Response:
    """The next items, in the mix that the user wants. With a `session`, the next call goes on after them."""
    return rendered(_playlist(asked).take(asked.limit, asked.source), "contents")


@route("GET|POST /playlist/stream", *ASKERS, gives=[EVENT_STREAM])
def stream(asked: TakeParameters) -> Response:
    """The next items as server-sent events: an `item` as each is chosen, then `end` with the notes."""
    playlist = _playlist(asked)
    results: Iterator[Result] = map(linker(), islice(playlist.filter(asked.source), asked.limit))
    # Choose the first item before the stream starts, so that an error can still set the HTTP status.
    events = _events(playlist, chain([*islice(results, 1)], results))
    # Other threads send the events. They run in this request's context, which says what the caller may see.
    sent = iter(partial(copy_context().run, next, events), None)
    return Response(sent, mimetype=EVENT_STREAM, headers={"X-Accel-Buffering": "no"})


def _events(playlist: Playlist, results: Iterator[Result]) -> Iterator[bytes]:
    def event(name: bytes, data: bytes) -> bytes:
        return b"event: %b\ndata: %b\n\n" % (name, data)

    try:
        for result in results:
            yield event(b"item", encoded(result.to_json()))
        yield event(b"end", encoded({"notes": playlist.notes}))
    except OkmError as error:
        yield event(b"problem", problem_of(error).get_data())


@route("GET /playlist/wanted", *ASKERS)
def wanted(asked: PlaylistParameters) -> dict[str, float]:
    """The share of each kind that is wanted now."""
    return _playlist(asked).wanted


@route("POST /playlist/hold", *ASKERS)
def hold(asked: SourceParameters) -> Held:
    """Filter a `source` while the user is away, and keep what is chosen in the `session`."""
    playlist = _playlist(asked)
    return Held(playlist.hold(asked.source or ()), playlist.notes)


@route("POST /playlist/feedback", *ASKERS)
def feedback(asked: Reaction) -> None:
    """Record what the user made of an item, in the playlist's mood."""
    require_known_keys("context", asked.context or (), ())
    _playlist(asked).feedback(asked.item, asked.reaction, id=event_id(asked.id))


@route("GET /playlists", *ASKERS, answer=dict[str, _StoredSession])
def sessions(asked: OfUser) -> dict[str, Row]:
    """The user's stored sessions, by name."""
    return engine().playlists(named_user(asked))


@route("DELETE /playlist", *ASKERS)
def delete(asked: SessionParameters) -> None:
    """Delete a session, with the items that it holds."""
    if asked.session not in engine().playlists(user := named_user(asked)):
        raise NotFound(f"the user has no playlist {asked.session!r}")
    engine().delete_playlist(user, asked.session)

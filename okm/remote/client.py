"""The engine's serving methods, over HTTP."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Self, Unpack, cast

from okm import summaries
from okm.errors import InputError, nearest
from okm.explanation_model import Explanation, TracedFact
from okm.importers.report import Report
from okm.model import (
    Answer,
    Context,
    Home,
    Item,
    Options,
    Page,
    PlaylistOptions,
    RequestParams,
    Result,
    Row,
    Step,
    StoredContext,
    Time,
    feedback_row,
)
from okm.remote import decoding
from okm.remote.transport import NotFoundError, Transport

_REQUESTS_A_CALL = 200
_TABLES = ("users", "items", "preferences", "variants")
_USUAL = vars(RequestParams())


class Client:
    """Get one from `okm.connect`. Each method takes and returns what the `Engine` method of that name does.

    Threads may share it. What it may do depends on its token's role.
    """

    def __init__(self, transport: Transport) -> None:
        self._transport, self._call = transport, transport.call

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<okm client of {self._transport.url}>"

    def close(self) -> None:
        self._transport.close()

    # Recommending

    def recommend_services(self, user: str | None, **options: Unpack[Options]) -> Answer:
        return self.answer("services", RequestParams(user, **options))

    def recommend_contents(self, user: str | None, **options: Unpack[Options]) -> Answer:
        return self.answer("contents", RequestParams(user, **options))

    def recommend(self, user: str | None, **options: Unpack[Options]) -> Answer:
        return self.answer(None, RequestParams(user, **options))

    def answer(self, step: Step | None, params: RequestParams) -> Answer:
        return decoding.answer(self._call("POST /recommendations" + (f"/{step}" if step else ""), _request(params)))

    def answer_all(self, step: Step | None, param_sets: Sequence[RequestParams]) -> list[Answer]:
        answers: list[Answer] = []
        for first in range(0, len(param_sets), _REQUESTS_A_CALL):
            requests = [*map(_request, param_sets[first : first + _REQUESTS_A_CALL])]
            answers += map(decoding.answer, self._call("POST /requests", {"step": step, "requests": requests}))
        return answers

    def home(self, user: str | None, **options: Unpack[Options]) -> Home:
        body = _request(RequestParams(user, **options)) | {"limit": options.get("limit")}
        return decoding.home(self._call("POST /home", body))

    def explain(self, user: str | None, item: str | None = None, **options: Unpack[Options]) -> Explanation:
        body = _request(RequestParams(user, **options)) | {"item": item}
        return decoding.explanation(self._call("POST /explanation", body))

    # Situations and stored contexts

    def situation(self, user: str | None = None, **options: Unpack[Options]) -> dict[str, Any]:
        return dict(self._call("POST /situation", _situation(RequestParams(user, **options))))

    def explain_situation(
        self, user: str | None = None, **options: Unpack[Options]
    ) -> tuple[dict[str, Any], list[TracedFact], list[str]]:
        found = self._call("POST /situation/explanation", _situation(RequestParams(user, **options)))
        return found["situation"], [*map(decoding.traced_fact, found["facts"])], found["notes"]

    def set_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] = (),
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        body = _given(user=user, context=context, with_=with_, time=time, until=until, minutes=minutes)
        return decoding.stored_context(self._call("PUT /context", body))

    def update_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] | None = None,
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        body = _given(user=user, context=context, with_=with_, time=time, until=until, minutes=minutes)
        return decoding.stored_context(self._call("PATCH /context", body))

    def stored_context(self, user: str, *, time: Time | None = None) -> StoredContext | None:
        found = self._found("GET /context", user=user, time=time)
        return decoding.stored_context(found) if found else None

    def clear_context(self, user: str) -> bool:
        found = self._found("DELETE /context", user=user)
        return bool(found and found["deleted"])

    # Playlists

    def playlist(
        self, user: str | None, session: str | None = None, **options: Unpack[PlaylistOptions]
    ) -> "RemotePlaylist":
        return RemotePlaylist(self._transport, _given(user=user, session=session, **options))

    def playlists(self, user: str) -> dict[str, dict[str, Any]]:
        return dict(self._call("GET /playlists", query={"user": user}))

    def delete_playlist(self, user: str, session: str) -> None:
        self._call("DELETE /playlist", query={"user": user, "session": session}, repeatable=False)

    # Events

    def feedback(
        self,
        user: str,
        *,
        item: str | None = None,
        service: str | None = None,
        action: str | None = None,
        rating: float | None = None,
        time: Time | None = None,
        context: Context | None = None,
        with_: Sequence[str] = (),
        id: str | None = None,
        answer: str | None = None,
        played_seconds: float | str | None = None,
    ) -> Report:
        own = {
            "user": user,
            "item": item,
            "service": service,
            "action": action,
            "rating": rating,
            "time": time,
            "id": id,
        }
        return self.record([feedback_row(own, context, answer=answer, played_seconds=played_seconds)], with_=with_)

    def record(
        self, events: Sequence[Mapping[str, object]], *, with_: Sequence[str] = (), for_company: bool = True
    ) -> Report:
        rows = [*map(_identified, _rows("events", events))]
        query = {"with": with_, "for_company": for_company, "report": True}
        return decoding.report(self._call("POST /events", rows, query)["report"])

    def delete_events(self, user: str, ids: Sequence[str]) -> int:
        if isinstance(ids, str):
            raise InputError(f"ids takes a list, such as [{ids!r}]")
        return sum(self._deleted("DELETE /event", user=user, id=id) for id in ids)

    # Users, items and preferences

    def put(self, kind: str, rows: Sequence[Mapping[str, object]]) -> Report:
        if kind not in _TABLES:
            raise InputError(f"{kind!r} is not a kind of row; {nearest(kind, _TABLES)}")
        return decoding.report(self._call(f"PUT /{kind}", _rows(kind, rows)))

    def user(self, id: str) -> Row | None:
        return cast(Row | None, self._found("GET /user", user=id))

    def item(self, id: str) -> Row | None:
        return cast(Row | None, self._found("GET /item", item=id))

    def users(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        found = self._call("GET /users", query={"limit": limit, "cursor": cursor})
        return Page(found["rows"], found["next"], found["total"])

    def items(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        found = self._call("GET /items", query={"limit": limit, "cursor": cursor})
        return Page(found["rows"], found["next"], found["total"])

    def preferences(self, user: str) -> list[Row]:
        return list(self._found("GET /preferences", user=user) or ())

    def variants(self, item: str) -> list[Row]:
        return list(self._found("GET /variants", item=item) or ())

    def delete_item(self, id: str, *, with_events: bool = False) -> bool:
        return self._deleted("DELETE /item", item=id, with_events=with_events)

    def delete_variant(self, item: str, url: str) -> bool:
        return self._deleted("DELETE /variant", item=item, url=url)

    def delete_preference(self, user: str, id: str) -> bool:
        return self._deleted("DELETE /preference", user=user, id=id)

    def merge_user(self, visitor: str, user: str) -> summaries.MergedUser:
        merged: summaries.MergedUser = self._call(
            "POST /user/merge", {"visitor": visitor, "user": user}, repeatable=False
        )
        return merged

    def export_user(self, id: str) -> summaries.UserData:
        exported: summaries.UserData = self._call("GET /user/export", query={"user": id})
        return exported

    def erase_user(self, id: str) -> summaries.ErasedUser:
        erased: summaries.ErasedUser = self._call("DELETE /user", query={"user": id}, repeatable=False)
        return erased

    def _found(self, route: str, **query: object) -> Any:
        try:
            return self._call(route, query=query)
        except NotFoundError:
            return None

    def _deleted(self, route: str, **query: object) -> bool:
        """A second attempt would find nothing to delete, and say False although the first had deleted it."""
        try:
            self._call(route, query=query, repeatable=False)
        except NotFoundError:
            return False
        return True


class RemotePlaylist:
    """What `Client.playlist` returns. With no session, it remembers what it has delivered and leaves that out."""

    def __init__(self, transport: Transport, options: dict[str, Any]) -> None:
        self._call, self._options = transport.call, options
        self._delivered: list[str] = []
        self.mood: str | None = options.pop("mood", None)
        """Setting it changes the mix from the next item on."""

    def __iter__(self) -> Iterator[Result]:
        while results := self.take(1).results:
            yield results[0]

    def take(self, limit: int = 10, source: Iterable[Item] | None = None) -> Answer:
        """The next items at once, with the notes on them."""
        body, is_stored = (
            self._body(limit=limit, source=source if source is None else list(source)),
            "session" in self._options,
        )
        if not is_stored:
            body["exclude"] = [*body.get("exclude", ()), *self._delivered]
        answer = decoding.answer(self._call("POST /playlist", body, repeatable=not is_stored))
        self._delivered += [result.id for result in answer.results]
        return answer

    def hold(self, source: Iterable[Item]) -> int:
        """Filter a source while the user is away, and keep what is chosen. It returns how many items that is."""
        return int(self._call("POST /playlist/hold", self._body(source=list(source)), repeatable=False)["held"])

    def feedback(self, item: str | Result, reaction: str, *, id: str | None = None) -> None:
        """Record bad, poor, okay, good or great, or an action such as skip or replay, in the playlist's mood."""
        item = item if isinstance(item, str) else item.id
        self._call("POST /playlist/feedback", self._body(item=item, reaction=reaction, id=id or _new_id()))

    def _body(self, **more: object) -> dict[str, Any]:
        return self._options | _given(mood=self.mood, **more)


def _given(**arguments: object) -> dict[str, Any]:
    return {name.removesuffix("_"): value for name, value in arguments.items() if value is not None}


def _request(params: RequestParams) -> dict[str, Any]:
    body = _given(**{name: value for name, value in vars(params).items() if _is_unusual(name, value)})
    # With no user, an empty `recent` tells the server that the list is for a stranger.
    return body if params.user is not None else {"recent": [], **body}


def _is_unusual(name: str, value: object) -> bool:
    return type(value) is not type(_USUAL[name]) or value != _USUAL[name]


def _situation(params: RequestParams) -> dict[str, Any]:
    return _given(user=params.user, time=params.time, context=params.context, with_=params.with_)


def _rows(name: str, rows: Sequence[Mapping[str, object]]) -> list[Mapping[str, object]]:
    if isinstance(rows, Mapping | str):
        raise InputError(f"{name}: give a list of rows, even for one")
    return list(rows)


def _identified(event: Mapping[str, object]) -> Mapping[str, object]:
    """Give an event an id, unless it has an id or a time of day. With either, it counts once if it is sent again."""
    if not isinstance(event, Mapping):
        return event
    given = {str(key).strip().lower(): value for key, value in event.items() if value is not None and str(value)}
    time = given.get("time")
    if "id" in given or "event_id" in given or isinstance(time, datetime) or (isinstance(time, str) and ":" in time):
        return event
    return {key: value for key, value in event.items() if str(key).strip().lower() != "id"} | {"id": _new_id()}


def _new_id() -> str:
    return secrets.token_hex(16)

"""Events, and a user's current context."""

from typing import Annotated, Any

from flask import Blueprint
from msgspec import Meta, Struct
from werkzeug.exceptions import NotFound

from okm.errors import InputError
from okm.importers.report import Report
from okm.importers.tables.event_records import flat_event
from okm.importers.tables.events import UNDERSTOOD
from okm.importers.tables.identifiers import TRACKING
from okm.model import StoredContext
from okm.web import schemas
from okm.web.access import Role, caller, engine
from okm.web.json_forms import EventInput
from okm.web.monitoring import monitor
from okm.web.privacy import known_user, named_user, own_rows, permitted, require_known_keys, shown_report
from okm.web.routes import Parameters, Routes
from okm.web.schemas import OfUser

blueprint = Blueprint("events", __name__)
route = Routes(blueprint)

_USER_KEYS = (*UNDERSTOOD, *TRACKING, "played_ms")
_RECORDERS = (Role.APPLICATION, Role.USER)


class Recording(Parameters, kw_only=True):
    with_: schemas.WithParameter = None
    for_company: Annotated[
        bool | None, Meta(description="With false, those in `with` get no selection of the item.")
    ] = None
    report: Annotated[bool | None, Meta(description="Also give the whole report, with its notes.")] = None


class Recorded(Struct, omit_defaults=True):
    accepted: int
    duplicates: int
    report: Report | None = None


class OneEvent(OfUser, kw_only=True):
    id: Annotated[str, Meta(description="The id that the event was sent with.")]


class AtTime(OfUser, kw_only=True):
    time: schemas.TimeParameter = None


class NewContext(schemas.SituationParameters, kw_only=True):
    until: Annotated[str | None, Meta(description="When it expires.")] = None
    minutes: Annotated[Annotated[float, Meta(gt=0, le=1e7)] | None, Meta(description="How long it holds.")] = None


@route("POST /events", *_RECORDERS)
def record(asked: Recording, body: EventInput | list[EventInput]) -> Recorded:
    """Record one event or a list, all or nothing. They are on disk when this answers.

    An event that is sent again counts once if it has an `id`, or a time of day.
    """
    rows = own_rows("events", [*map(flat_event, schemas.listed(body))], _USER_KEYS)
    rows = [{**row, "id": event_id(row["id"])} if "id" in row else row for row in rows]
    try:
        report = engine().record(rows, **permitted(asked, "report"))
    except InputError as error:
        faults = engine().event_faults(rows) if len(rows) > 1 else []
        if len(faults) > 1:
            raise InputError("\n".join(faults)) from error
        raise
    recorded = Recorded(report.created["events"], report.known["events"])
    monitor().events.labels("accepted").inc(recorded.accepted)
    monitor().events.labels("duplicate").inc(recorded.duplicates)
    if asked.report:
        recorded.report = shown_report(report)
    return recorded


@route("DELETE /event", Role.APPLICATION)
def delete_event(asked: OneEvent) -> None:
    """Take back one of a user's events, with what was learned from it. Everything is then learned again."""
    if not engine().delete_events(known_user(asked), [asked.id]):
        raise NotFound(f"the user has no event with the id {asked.id!r}")


def event_id(id: Any) -> Any:
    """The id as it is stored. All users share the ids, so those from a user's token start with the user's own.

    Otherwise one user could take another's id, or learn that it is taken.
    """
    user = caller().user
    return f"{user}/{id}" if user and id not in (None, "") else id


@route("GET /context", *_RECORDERS, answer=StoredContext)
def stored_context(asked: AtTime) -> dict[str, Any]:
    """The user's stored context, if it holds."""
    if found := engine().stored_context(known_user(asked), time=asked.time):
        return found.to_json()
    raise NotFound("no stored context holds at that time")


@route("PUT /context", *_RECORDERS, answer=StoredContext)
def set_context(asked: NewContext) -> dict[str, Any]:
    """Store a user's context in place of the last. It fills in their requests and events until it expires."""
    require_known_keys("context", asked.context or (), ())
    return engine().set_context(named_user(asked), **permitted(asked)).to_json()


@route("PATCH /context", *_RECORDERS, answer=StoredContext)
def update_context(asked: NewContext) -> dict[str, Any]:
    """Change some keys of a user's stored context and keep the rest. A key that is null is removed."""
    require_known_keys("context", asked.context or (), ())
    return engine().update_context(named_user(asked), **permitted(asked)).to_json()


@route("DELETE /context", *_RECORDERS)
def clear_context(asked: OfUser) -> schemas.Deleted:
    """Delete the stored context."""
    return schemas.Deleted(engine().clear_context(known_user(asked)))


@route("DELETE /schedule", *_RECORDERS)
def clear_schedule(asked: OfUser) -> schemas.Deleted:
    """Delete the user's calendars."""
    return schemas.Deleted(engine().clear_schedule(known_user(asked)))

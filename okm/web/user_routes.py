"""Users and their preferences."""

from typing import Annotated, Any

from flask import Blueprint, Response
from msgspec import Meta
from werkzeug.exceptions import Forbidden, NotFound

from okm.importers.report import Report
from okm.importers.tables import preferences
from okm.summaries import ErasedUser, MergedUser, UserData
from okm.web.access import Role, engine
from okm.web.json_forms import PreferenceInput, StoredPreference, StoredUser, UserInput, UserPage
from okm.web.privacy import (
    is_confined,
    known_user,
    own_rows,
    require_age_kept,
    require_catalogued,
    require_known_keys,
    shown_report,
    whose,
)
from okm.web.recommend_routes import ANSWERS, SYNTAXES
from okm.web.routes import JSON, Parameters, Routes, accepted
from okm.web.schemas import OfUser, Paged, listed

blueprint = Blueprint("users", __name__)
route = Routes(blueprint)

# A birth year decides what may be shown, and groups and acquaintances decide whose presence is sensed.
_OWN_PROFILE = {"id", "name", "timezone"}


class Merge(Parameters, kw_only=True):
    visitor: Annotated[str, Meta(description="The id that goes.")]
    user: Annotated[str, Meta(description="The id that stays. It is created if it is new.")]


class OnePreference(OfUser, kw_only=True):
    id: Annotated[str, Meta(description="As the list of preferences gives it.")]


@route("GET /users", answer=UserPage)
def page(asked: Paged) -> dict[str, Any]:
    """List the users, in the order of their ids."""
    return engine().users(**asked.given())._asdict()


@route("POST|PUT /users", Role.USER, answer=Report)
def put(body: UserInput | list[UserInput]) -> dict[str, Any]:
    """Create or update users, all or nothing. A key that is given replaces its values, and null clears them."""
    rows = listed(body)
    if is_confined():
        if any(row.keys() - _OWN_PROFILE for row in rows):
            raise Forbidden("a user's own token can change their name and timezone, and no more")
        rows = [{**row, "id": whose(row.get("id"))} for row in rows]
    return engine().put("users", rows).to_json()


@route("GET /user", Role.USER)
def profile(asked: OfUser) -> StoredUser:
    """One user's profile."""
    return engine().user(known_user(asked)) or {}


@route("GET /user/export", Role.USER, answer=UserData, gives=ANSWERS)
def export(asked: OfUser) -> Response | UserData:
    """All that is known of a user."""
    user, media_type = known_user(asked), accepted(ANSWERS)
    if media_type == JSON:
        return engine().export_user(user)
    return Response(engine().export_user_rdf(user, SYNTAXES[media_type]), mimetype=media_type)


@route("DELETE /user", Role.USER)
def erase(asked: OfUser) -> ErasedUser:
    """Erase a user, with their tokens and what was learned from them, from the graph and from the disk."""
    require_age_kept(user := known_user(asked))
    return engine().erase_user(user)


@route("POST /user/merge", Role.APPLICATION)
def merge(asked: Merge) -> MergedUser:
    """Move a visitor's events, preferences and playlists to a user, as when they sign in."""
    require_age_kept(visitor := known_user(OfUser(user=asked.visitor)), asked.user)
    return engine().merge_user(visitor, asked.user)


@route("GET /preferences", Role.APPLICATION, Role.USER)
def stated_preferences(asked: OfUser) -> list[StoredPreference]:
    """The preferences that a user has stated."""
    return engine().preferences(known_user(asked))


@route("POST|PUT /preferences", Role.APPLICATION, Role.USER, answer=Report)
def put_preferences(body: PreferenceInput | list[PreferenceInput]) -> dict[str, Any]:
    """State preferences, or change their weights, all or nothing."""
    rows = own_rows("preferences", listed(body), ["id", *{*preferences.UNDERSTOOD} - {"group"}])
    for at, row in enumerate(rows if is_confined() else ()):
        if (field := str(row.get("field"))) in ("item", "service"):
            require_catalogued(f"preferences[{at}]", field, row.get("value"))
        else:
            require_known_keys(f"preferences[{at}]", [field], (), "descriptor")
    return shown_report(engine().put("preferences", rows)).to_json()


@route("DELETE /preference", Role.APPLICATION, Role.USER)
def delete_preference(asked: OnePreference) -> None:
    """Delete one of a user's preferences."""
    if not engine().delete_preference(known_user(asked), asked.id):
        raise NotFound("the user holds no preference with that id")

"""The home page and its pins."""

from dataclasses import replace
from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta
from werkzeug.exceptions import NotFound

from okm.errors import InputError
from okm.model import Home
from okm.summaries import PinnedItem
from okm.web import schemas
from okm.web.access import Role, engine
from okm.web.hints import HINTS, with_hints
from okm.web.privacy import permitted, presenter, shown_context, whose
from okm.web.routes import Parameters, Routes, json_response

blueprint = Blueprint("home", __name__)
route = Routes(blueprint)


class HomeParameters(schemas.RankingParameters, kw_only=True):
    limit: Annotated[
        Annotated[int, Meta(ge=1, le=1_000)] | None, Meta(description="The length of each row. By default, its own.")
    ] = None


class OnePin(Parameters, kw_only=True):
    item: Annotated[str, Meta(description="The item's id.")]
    row: Annotated[str, Meta(description="The row's name, such as for-you.")]


class NewPin(OnePin, kw_only=True):
    place: Annotated[int, Meta(description="Its place in the row, from 1.")] = 1
    from_: Annotated[str | None, Meta(description="When it begins.")] = None
    until: Annotated[str | None, Meta(description="When it ends. A date is its last day.")] = None


@route("GET|POST /home", Role.APPLICATION, Role.USER, answer=Home)
def home(asked: HomeParameters) -> Response:
    """A user's home page: several rows, with nothing twice."""
    user = whose(asked.user)
    if user is None and asked.recent is None:
        raise InputError("give the parameter `user`, or else `recent`; any id will do for a new user")
    page = engine().home(user, **with_hints(permitted(asked)))
    present = presenter(page.situation)
    rows = [row._replace(results=[*map(present, row.results)]) for row in page.rows]
    response = json_response(replace(page, situation=shown_context(page.situation), rows=rows).to_json())
    response.headers.extend([("Accept-CH", HINTS), ("Vary", HINTS)])
    return response


@route("GET /pins", Role.APPLICATION)
def pins() -> list[PinnedItem]:
    """The pins, expired or not."""
    return engine().pins()


@route("PUT /pin")
def pin(asked: NewPin) -> None:
    """Put an item at a place in one row, in place of an earlier pin of it in that row."""
    engine().pin(**asked.given())


@route("DELETE /pin")
def unpin(asked: OnePin) -> None:
    """Remove a pin."""
    if not engine().unpin(asked.item, asked.row):
        raise NotFound(f"{asked.item!r} is not pinned in {asked.row!r}")

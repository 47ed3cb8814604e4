"""The catalogue as MPEG-7."""

from typing import Annotated

from flask import Blueprint, Response
from msgspec import Meta

from okm.web.access import engine
from okm.web.routes import Parameters, Routes

blueprint = Blueprint("mpeg7", __name__)
route = Routes(blueprint)

_XML = "application/xml"


class Mpeg7Parameters(Parameters, kw_only=True):
    item: Annotated[list[str] | None, Meta(description="The items to describe; by default all.")] = None
    service: Annotated[str | None, Meta(description="Only this service's items.")] = None


@route("GET /mpeg7", gives=[_XML])
def mpeg7(asked: Mpeg7Parameters) -> Response:
    """Items and their variants, as MPEG-7."""
    return Response(engine().export_mpeg7(asked.item or (), service=asked.service), mimetype=_XML)

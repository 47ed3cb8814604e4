"""Local media on signed links: HLS for video, range requests for sound, plain downloads for images and text."""

from collections.abc import Callable
from typing import Annotated

from flask import Blueprint, Response, request, send_file
from msgspec import Meta
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Forbidden, NotFound, ServiceUnavailable, Unauthorized

from okm.delivery.choice import SERVED
from okm.delivery.deliverer import MediaFile
from okm.delivery.ladder import HLS
from okm.delivery.transcode_job import PLAYLIST
from okm.errors import LinkError, NotReadyError, NotServedError
from okm.media.hls import served_playlist
from okm.model import Result
from okm.summaries import MediaStatus, PreparedMedia
from okm.web.access import engine, public
from okm.web.routes import API, Parameters, Routes

blueprint = Blueprint("media", __name__)
route = Routes(blueprint)
blueprint.record_once(lambda state: state.app.config["ENGINE"].deliverer.warm_up())

WAIT_SECONDS, _RETRY_SECONDS = 20, 2


class Fetch(Parameters, kw_only=True):
    link: Annotated[str | None, Meta(description="As it stands in an answer's `delivery.url`.")] = None
    part: Annotated[str | None, Meta(description="A video's playlist, or one of its segments.")] = None


class Prepare(Parameters, kw_only=True):
    item: Annotated[list[str] | None, Meta(description="By default, all.")] = None
    service: Annotated[str | None, Meta(description="Only this service's items.")] = None
    form: Annotated[list[str] | None, Meta(description="Such as video-700. By default, every step down.")] = None


def linker() -> Callable[[Result], Result]:
    """A function that replaces a result's local address with a signed link. It works after the request has ended."""
    opened = engine()
    base = (opened.configuration.media_url or request.url_root).rstrip("/")

    def linked(result: Result) -> Result:
        form = result.delivery
        if not (form and form.url.startswith(SERVED)):
            return result
        # Some players go by how an address ends.
        part = f"&part={PLAYLIST}" if form.format == HLS else ""
        url = f"{base}{API}/media?link={opened.deliverer.link(form.url)}{part}"
        return result._replace(delivery=form._replace(url=url))

    return linked


@route("GET /media", gives=[HLS, "video/*", "audio/*", "image/*", "text/*"])
@public
def media(asked: Fetch) -> Response:
    """A local form, made first if need be. The link is the permission, so this takes no token."""
    if not asked.link:
        raise Unauthorized(
            "this takes a signed link; fetch the `delivery.url` of a recommendation",
            www_authenticate=WWWAuthenticate("bearer", {"realm": "okm"}),
        )
    delivering = engine().deliverer
    try:
        address, seconds_left = delivering.address_of(asked.link)
        file = delivering.fetch(address, asked.part, WAIT_SECONDS)
        response = _playlist(file, asked.link) if file.format == HLS else _download(file, seconds_left)
    except LinkError as error:
        raise Forbidden(str(error)) from None
    except NotServedError as error:
        raise NotFound(str(error)) from None
    except PermissionError:
        raise NotFound("the server may not read its file") from None
    except (NotReadyError, FileNotFoundError) as error:
        cause = str(error) if isinstance(error, NotReadyError) else "this form has just left the cache; ask again"
        raise ServiceUnavailable(cause, retry_after=_RETRY_SECONDS) from None
    return response


def _playlist(file: MediaFile, link: str) -> Response:
    return Response(served_playlist(file.path, f"media?link={link}&part="), content_type=HLS)


def _download(file: MediaFile, seconds_left: int) -> Response:
    response = send_file(file.path, file.format)
    del response.headers["Content-Disposition"]
    response.headers["Cache-Control"] = f"private, max-age={seconds_left}"
    # A page among the media must not run as one of this server's own.
    response.headers["Content-Security-Policy"] = "sandbox" if file.format == "text/html" else "script-src 'none'"
    return response


@route("GET /media/status")
def status() -> MediaStatus:
    """How many variants are local or made, how full the cache is, and which forms can be made."""
    return engine().media_status()


@route("POST /media/prepare")
def prepare(asked: Prepare) -> PreparedMedia:
    """Make forms ahead of time. It answers when all are made."""
    return engine().prepare_media(asked.item or (), service=asked.service, forms=asked.form or ())

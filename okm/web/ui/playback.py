"""Plays a variant in a frame whose content security policy allows only that variant's host."""

import re
from urllib.parse import urlsplit

from flask import Blueprint, render_template, request, url_for

from okm.delivery.choice import SERVED
from okm.delivery.ladder import HLS
from okm.model import Delivery, Result
from okm.web.media_routes import linker
from okm.web.routes import API
from okm.web.ui.formatting import web_address
from okm.web.ui.pages import allow_sources, required, text
from okm.web.ui.sessions import require_seal, seal

blueprint = Blueprint("playback", __name__)

# Other characters in a host name could inject a further source into the policy.
_HOST = re.compile(r"[a-z0-9.-]+(:\d+)?")


def origin_of(url: str) -> str | None:
    parts = urlsplit(url) if web_address(url) else None
    return f"{parts.scheme}://{parts.netloc.lower()}" if parts and _HOST.fullmatch(parts.netloc.lower()) else None


def stage_url(delivery: Delivery) -> str:
    """The URL of the frame.

    It is signed, so that a crafted link cannot make the browser fetch from an arbitrary host.
    """
    form = {"url": delivery.url, "modality": delivery.modality, "format": delivery.format}
    return url_for("playback.stage", seal=seal(f"play {delivery.url}"), **form)  # type: ignore[arg-type]


@blueprint.get("/stage")
def stage() -> str:
    form = Delivery(required("modality"), required("url"), text("format"))
    require_seal(f"play {form.url}", text("seal"))
    is_local, source = form.url.startswith(SERVED), None
    if is_local:
        # This server's own address for it, whatever media_url tells other clients.
        linked = linker()(Result("", "", None, 0, (), form)).delivery or form
        source = f"{request.script_root}{API}/media?{urlsplit(linked.url).query}"
    elif origin_of(form.url):
        source = form.url
    is_hls = (form.format or "").lower() in (HLS, "application/x-mpegurl") or form.url.split("?")[0].endswith(".m3u8")
    is_text = (form.format or "").startswith("text/") and is_local
    kind = "hls" if is_hls else form.modality if form.modality in ("video", "audio", "image") else is_text and "text"
    host = "'self'" if is_local else origin_of(form.url) or "'none'"
    needed = {
        "hls": {"media_src": f"blob: {host}", "connect_src": host},
        "video": {"media_src": host},
        "audio": {"media_src": host},
        "image": {"img_src": host},
    }
    allow_sources(frame_ancestors="'self'", **needed.get(kind or "", {}) if source else {})
    return render_template("stage.html", kind=source and kind, source=source, form=form, start=bool(text("start")))

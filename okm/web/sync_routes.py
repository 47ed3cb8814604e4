"""Syncs with media servers, and Jellyfin's webhook."""

from typing import Annotated

from flask import Blueprint
from msgspec import Meta
from werkzeug.exceptions import BadGateway, NotFound

from okm.errors import MediaServerError
from okm.syncing.jellyfin_webhook import Notification, NotificationOutcome
from okm.syncing.status import Source
from okm.web.access import Role, engine
from okm.web.monitoring import monitor
from okm.web.routes import Parameters, Routes

blueprint = Blueprint("syncs", __name__)
route = Routes(blueprint)


class SyncName(Parameters, kw_only=True):
    name: Annotated[str, Meta(description="The NAME of a table [sync.NAME] in okm.toml.")]


@route("GET /syncs")
def sources() -> list[Source]:
    """The media servers, and how each one's last sync went."""
    return engine().sources()


@route("POST /syncs")
def sync(asked: SyncName) -> Source:
    """Run one of okm.toml's syncs now. It answers when the sync is done."""
    if asked.name not in (source.name for source in engine().sources() if source.configured):
        raise NotFound(f"okm.toml has no table [sync.{asked.name}]")
    try:
        return engine().sync_source(asked.name)
    except MediaServerError as error:
        raise BadGateway(str(error)) from None


@route("POST /hooks/jellyfin", Role.APPLICATION)
def jellyfin(body: Notification) -> NotificationOutcome:
    """Record a notification of Jellyfin's Webhook plug-in. A play that a sync also brings counts once."""
    outcome = engine().record_jellyfin(body)
    monitor().events.labels("accepted").inc(outcome.recorded)
    return outcome

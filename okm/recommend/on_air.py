"""Finds the broadcasts that a request can be offered, and adds them to the candidates of any ranking method."""

from datetime import datetime
from functools import lru_cache

from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import GUIDE, Broadcasts, Channels, OnAir
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.model import Airing
from okm.recommend.request import Request
from okm.recommend.shaping.filters import named_kinds


class Schedule:
    """Remembers recent look-ups in the programme guide."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue, self._broadcasts = knowledge[Catalogue], knowledge[Broadcasts]
        # The steps of one request, and the members of a group, ask about the same span.
        self.between = lru_cache(8)(self._broadcasts.between)
        self.standing = lru_cache(None)(self._standing)

    def _standing(self, service: int) -> Codes:
        """The items of a service that need no broadcast to be offered."""
        codes = self._catalogue.of_service(service)
        if not self._broadcasts.any:
            return codes
        listed = self._broadcasts.only_on_air[codes]
        return codes[~listed] if listed.any() else codes


def horizon(request: Request) -> float:
    """A broadcast that begins before this is offered."""
    return (
        request.until if request.params.until else request.now + 3600 * request.knowledge[Parameters]["broadcast_hours"]
    )


def on_air(request: Request) -> OnAir:
    """What is on air in the request's span of time.

    If the request asks for only some channels, the broadcast itself must be on one of them. It is not enough that such
    a channel has shown the episode before.
    """
    only = named_kinds(request, "only", request.params.only)
    channels = next((kinds for field, kinds in only if field.range == GUIDE.Channel), None)
    return request.knowledge[Schedule].between(request.now, horizon(request), channels)


def offered_on_air(request: Request) -> Codes:
    """What is on air in the request's service."""
    items = on_air(request).items
    return items if request.service == NONE else items[request.knowledge[Catalogue].service[items] == request.service]


def airing(request: Request, item: int) -> Airing | None:
    """The item's broadcast that is on, or else the next, in the request's own zone."""
    knowledge = request.knowledge
    if not knowledge[Broadcasts].any:
        return None
    found, zone = on_air(request), request.moment.local.tzinfo
    at = int(found.items.searchsorted(item))
    if at == len(found.items) or found.items[at] != item:
        return None
    id, name = knowledge[Channels].id_and_name(knowledge[Broadcasts].channels.keys[found.channel[at]])
    return Airing(id, name, datetime.fromtimestamp(found.start[at], zone), datetime.fromtimestamp(found.end[at], zone))


def coverage(request: Request) -> str | None:
    """A note for a request whose time the programme guide does not cover."""
    span, zone = request.knowledge[Broadcasts].span(), request.moment.local.tzinfo
    if span is None or len(on_air(request).items):
        return None
    first, last = (datetime.fromtimestamp(edge, zone).isoformat(timespec="minutes") for edge in span)
    return f"nothing is on air then: the guide runs from {first} to {last}; import a newer one, or give another time"


def has_only_programmes(request: Request) -> bool:
    """Whether all that the request's service offers has to be on air."""
    return request.knowledge[Broadcasts].any and not len(request.knowledge[Schedule].standing(request.service))

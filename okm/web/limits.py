"""How much a caller may send, how often, and from which web pages."""

import math
import threading
import time
from collections.abc import Callable
from typing import IO, cast

from flask import Request, Response, g, request
from werkzeug.exceptions import TooManyRequests
from werkzeug.utils import cached_property
from werkzeug.wsgi import LimitedStream

from okm.web.access import Role
from okm.web.settings import ServerSettings

_SENT_HEADERS = "Authorization, Content-Type, Accept, Downlink, ECT, Save-Data"


class _Whole(LimitedStream):
    def readall(self) -> bytes:
        content = super().readall()
        if self.is_exhausted:
            self.on_exhausted()
        return content


class BoundedRequest(Request):
    """Werkzeug cuts a chunked body off at the limit without a word, and a part of a write is another write."""

    @cached_property
    def stream(self) -> IO[bytes]:
        found = super().stream
        if self.content_length is None and isinstance(found, LimitedStream):
            return cast(IO[bytes], _Whole(self.input_stream, found.limit + 1, is_max=True))
        return found


class RateLimit:
    """A bucket for each token, which holds a minute's requests and fills evenly."""

    def __init__(self, settings: ServerSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._clock, self._guard = settings, clock, threading.Lock()
        self._buckets: dict[str, tuple[float, float]] = {}

    def check(self) -> None:
        token = g.get("caller")
        if token is None or token.role == Role.ADMIN:
            return
        setting = "user_requests_per_minute" if token.role == Role.USER else "requests_per_minute"
        if not (most := getattr(self._settings, setting)):
            return
        with self._guard:
            now = self._clock()
            left, since = self._buckets.get(token.id, (most, now))
            left = min(most, left + (now - since) * most / 60)
            self._buckets[token.id] = left - (left >= 1), now
        if left < 1:
            raise TooManyRequests(
                f"this token may make {most:,} requests a minute; wait, or raise {setting} in okm.toml",
                retry_after=math.ceil((1 - left) * 60 / most),
            )


class CrossOrigin:
    """CORS, for the origins that are named and no others. Cookies are never let through."""

    def __init__(self, settings: ServerSettings) -> None:
        self._origins = frozenset(settings.cors_origins)

    def preflight(self) -> Response | None:
        """A browser asks first, and without the token."""
        if request.method != "OPTIONS" or not self._origin() or "Access-Control-Request-Method" not in request.headers:
            return None
        allowed = {
            "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
            "Access-Control-Allow-Headers": _SENT_HEADERS,
            "Access-Control-Max-Age": "600",
        }
        return Response(status=204, headers=allowed)

    def mark(self, response: Response) -> Response:
        response.vary.add("Origin")
        if origin := self._origin():
            response.headers["Access-Control-Allow-Origin"] = origin
            response.headers["Access-Control-Expose-Headers"] = "Retry-After"
        return response

    def _origin(self) -> str | None:
        origin = request.headers.get("Origin")
        return origin if origin in self._origins else "*" if origin and "*" in self._origins else None

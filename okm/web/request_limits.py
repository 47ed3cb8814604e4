"""How much a caller may send, how often, and from which web pages."""

import math
import threading
import time
from collections.abc import Callable, Iterable
from contextvars import copy_context
from ipaddress import ip_network
from typing import IO, Any, cast
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from flask import Request, Response, g, request
from werkzeug.exceptions import TooManyRequests
from werkzeug.utils import cached_property
from werkzeug.wsgi import LimitedStream

from okm.web.access import TOO_MANY_BAD_TOKENS, Role
from okm.web.problems import problem_of
from okm.web.server_settings import ServerSettings

# Past this many buckets, the one that was used longest ago is dropped.
_MOST_BUCKETS = 100_000
_SENT_HEADERS = "Authorization, Content-Type, Accept, Downlink, ECT, Save-Data"


class _Whole(LimitedStream):
    def readall(self) -> bytes:
        content = super().readall()
        if self.is_exhausted:
            self.on_exhausted()
        return content


class BoundedRequest(Request):
    """Refuses a chunked body that is over the limit. Werkzeug would silently cut it off, and okm store a part."""

    @cached_property
    def stream(self) -> IO[bytes]:
        found = super().stream
        if self.content_length is None and isinstance(found, LimitedStream):
            return cast(IO[bytes], _Whole(self.input_stream, found.limit + 1, is_max=True))
        return found


class _Buckets:
    """Token buckets, one for each key. A bucket holds a minute's requests and refills evenly."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._guard = clock, threading.Lock()
        self._buckets: dict[str, tuple[float, float]] = {}

    def wait(self, key: str, most: int, *, spend: bool = True) -> int:
        """The number of seconds until a request is allowed. If it is 0 and `spend` is set, the request is counted."""
        if not most or not (spend or key in self._buckets):
            return 0
        with self._guard:
            now = self._clock()
            left, since = self._buckets.pop(key, (most, now))
            left = min(most, left + (now - since) * most / 60)
            self._buckets[key] = left - (spend and left >= 1), now
            if len(self._buckets) > _MOST_BUCKETS:
                del self._buckets[next(iter(self._buckets))]
        return 0 if left >= 1 else math.ceil((1 - left) * 60 / most)


class RateLimit:
    """Limits the requests that each token may make in a minute."""

    def __init__(self, settings: ServerSettings, clock: Callable[[], float] = time.monotonic) -> None:
        self._settings, self._buckets = settings, _Buckets(clock)

    def check(self) -> None:
        token = g.get("caller")
        if token is None or token.role == Role.ADMIN:
            return
        setting = "user_requests_per_minute" if token.role == Role.USER else "requests_per_minute"
        most = getattr(self._settings, setting)
        if seconds := self._buckets.wait(token.id, most):
            raise TooManyRequests(
                f"this token may make {most:,} requests a minute; wait, or raise {setting} in okm.toml",
                retry_after=seconds,
            )


class UnauthenticatedLimit:
    """Limits each address's requests with no valid token.

    Stored tokens cannot be guessed, so they keep working, and one bad client behind a proxy shuts nobody out.
    OKM_TOKEN may be guessable, so it is not accepted from an address that is over its limit.
    """

    def __init__(self, app: WSGIApplication, settings: ServerSettings) -> None:
        self._app, self._most, self._buckets = app, settings.stranger_requests_per_minute, _Buckets(time.monotonic)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        address, seconds = _network(environ.get("REMOTE_ADDR", "")), 0
        environ[TOO_MANY_BAD_TOKENS] = bool(self._buckets.wait(address, self._most, spend=False))

        def started(status: str, headers: list[tuple[str, str]], *failure: Any) -> Callable[[bytes], object]:
            nonlocal seconds
            if status.startswith("401") and (seconds := self._buckets.wait(address, self._most)):
                return lambda _: None
            return start_response(status, headers, *failure)

        # What a request sets in its context must not reach the thread's next one.
        answer = copy_context().run(self._app, environ, started)
        if not seconds:
            return answer
        getattr(answer, "close", lambda: None)()
        cause = f"this address has made {self._most:,} requests with no valid token in a minute; wait, and send one"
        return problem_of(TooManyRequests(cause, retry_after=seconds))(environ, start_response)


def _network(address: str) -> str:
    """One IPv6 host has a whole /64 to send from."""
    if ":" not in address or "." in address:
        return address
    try:
        return str(ip_network((address.partition("%")[0], 64), strict=False))
    except ValueError:
        return address


class CrossOrigin:
    """CORS, for the origins that are named and no others. Cookies are never let through."""

    def __init__(self, settings: ServerSettings) -> None:
        self._origins = frozenset(settings.cors_origins)

    def preflight(self) -> Response | None:
        """Answer a CORS preflight request, which carries no token."""
        if request.method != "OPTIONS" or not self._origin() or "Access-Control-Request-Method" not in request.headers:
            return None
        allowed = {
            "Access-Control-Allow-Methods": "GET, POST, PUT, PATCH, DELETE",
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

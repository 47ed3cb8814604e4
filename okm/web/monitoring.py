"""Health, metrics and the log. They name a request only by its route, so they hold no token, id or context."""

import json
import logging
import time
import traceback
from datetime import UTC, datetime
from functools import cache
from typing import Any, Literal, NotRequired, TypedDict

from flask import Blueprint, Flask, Response, current_app, g, request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.process_collector import ProcessCollector

from okm.web.access import Role, engine, public
from okm.web.routes import Routes

blueprint = Blueprint("monitoring", __name__)
route = Routes(blueprint, prefix="")

log = logging.getLogger("okm.server.requests")

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 60)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # The error's message is left out, since it may quote what the caller sent.
            frames = traceback.extract_tb(error.__traceback__)
            line |= {"error": type(error).__name__, "stack": [f"{at.filename}:{at.lineno} {at.name}" for at in frames]}
        return json.dumps(line)


class Monitor:
    def __init__(self, app: Flask, log_requests: bool) -> None:
        self._logs, registry = log_requests, CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        self._requests = Counter("okm_requests", "Requests answered.", ["route", "method", "status"], registry=registry)
        self._seconds = Histogram(
            "okm_request_seconds", "Time in the application.", ["route"], buckets=_SECONDS, registry=registry
        )
        self._series = cache(
            lambda route, method, status: (self._requests.labels(route, method, status), self._seconds.labels(route))
        )
        self.events = Counter("okm_events", "Events posted.", ["outcome"], registry=registry)
        self.commits = Gauge("okm_commits", "Commits in the workspace's log.", registry=registry)
        self.stale = Gauge("okm_stale", "1 while the server store cannot be followed.", registry=registry)
        self.degraded = Gauge("okm_degraded", "1 while a direct edit of the store needs attention.", registry=registry)
        self.watch(app)

    def watch(self, app: Flask) -> None:
        app.extensions["okm.monitor"] = self
        app.before_request(self._start)
        app.after_request(self._finish)

    def _start(self) -> None:
        g.started = time.perf_counter()

    def _finish(self, response: Response) -> Response:
        rule, method, status = request.url_rule, request.method, response.status_code
        route, method = rule.rule if rule else "unknown", method if method in _METHODS else "other"
        seconds, token = time.perf_counter() - g.started, g.get("caller")
        counter, histogram = self._series(route, method, status)
        counter.inc()
        histogram.observe(seconds)
        if self._logs and log.isEnabledFor(logging.INFO):
            role, taken = token and token.role, round(seconds * 1e3, 2)
            extra = {"fields": {"method": method, "route": route, "status": status, "ms": taken, "role": role}}
            # Logger.info would first search the stack for its caller.
            log.handle(log.makeRecord(log.name, logging.INFO, __file__, 0, "request", (), None, extra=extra))
        return response


def monitor() -> Monitor:
    found: Monitor = current_app.extensions["okm.monitor"]
    return found


class ServerStatus(TypedDict):
    status: Literal["ok", "stale", "degraded"]
    direct_edits: NotRequired[str]
    store: NotRequired[str]


@route("GET /healthz", answer=ServerStatus)
@public
def health() -> dict[str, str]:
    """Whether the server answers. While it can recommend, the HTTP status is 200, and `status` tells of any trouble.

    It is "stale" while the store is away, and "degraded" while an edit made straight in the store needs attention.
    """
    found = engine().health()
    status = {"status": "degraded", "direct_edits": found.direct_edits} if found.direct_edits else {"status": "ok"}
    return status | {"status": "stale", "store": "unreachable"} if found.stale else status


@route("GET /metrics", Role.APPLICATION, Role.SPARQL, gives=["text/plain"])
def metrics() -> Response:
    """Prometheus metrics."""
    found, gauges = engine().health(), monitor()
    gauges.commits.set(found.commits)
    gauges.stale.set(bool(found.stale))
    gauges.degraded.set(bool(found.direct_edits))
    return Response(generate_latest(gauges.registry), content_type=CONTENT_TYPE_LATEST)

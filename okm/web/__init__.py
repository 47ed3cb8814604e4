"""The HTTP API: parse, call the engine, render. A file here adds its routes by defining `blueprint`."""

from collections.abc import Callable
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from flask import Flask, Response

from okm.auth.tokens import digest
from okm.engine import Engine
from okm.option_spelling import current_spelling, over_http
from okm.web.access import admit
from okm.web.monitoring import Monitor
from okm.web.problems import problem_of
from okm.web.request_limits import BoundedRequest, CrossOrigin, RateLimit, UnauthenticatedLimit
from okm.web.server_settings import ServerSettings
from okm.web.ui import mount


class _Application(Flask):
    def ensure_sync(self, func: Callable[..., Any]) -> Callable[..., Any]:
        """No view or hook here is a coroutine. Flask would inspect each of them on every request to find that out."""
        return func

    def full_dispatch_request(self) -> Response:
        earlier = current_spelling.set(over_http)
        try:
            return super().full_dispatch_request()
        finally:
            current_spelling.reset(earlier)


def create_app(engine: Engine, *, admin_token: str | None = None, settings: ServerSettings | None = None) -> Flask:
    """A WSGI application over an open workspace. `admin_token` is accepted in addition to the stored tokens."""
    settings = settings or ServerSettings.of(engine.folder)
    app = _Application(__name__, static_folder=None)
    app.config.update(
        ENGINE=engine,
        ADMIN_DIGEST=digest(admin_token) if admin_token else None,
        MAX_CONTENT_LENGTH=settings.body_bytes,
        UPLOAD_BYTES=settings.upload_bytes,
        SETTINGS=settings,
        OPENAPI={},
    )
    app.request_class, app.url_map.merge_slashes = BoundedRequest, False
    Monitor(app, settings.log_requests)
    if settings.cors_origins:
        origins = CrossOrigin(settings)
        app.before_request(origins.preflight)
        app.after_request(origins.mark)
    app.before_request(admit)
    app.before_request(RateLimit(settings).check)
    app.after_request(_add_security_headers)
    app.register_error_handler(Exception, problem_of)
    for found in iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        if hasattr(module, "blueprint"):
            app.register_blueprint(module.blueprint)
        app.config["OPENAPI"] |= getattr(module, "OPENAPI", {})
    mount(app)
    app.wsgi_app = UnauthenticatedLimit(app.wsgi_app, settings)  # type: ignore[method-assign]
    return app


def _add_security_headers(response: Response) -> Response:
    """Answers are personal and contain users' text, so forbid caching and content sniffing."""
    response.headers.setdefault("Cache-Control", "no-store")
    response.headers.add("X-Content-Type-Options", "nosniff")
    return response

"""The HTTP API: parse, call the engine, render. A file here adds its routes by defining `blueprint`."""

from importlib import import_module
from pkgutil import iter_modules

from flask import Flask

from okm.engine import Engine
from okm.operations.tokens import digest
from okm.web.access import admit
from okm.web.problems import problem_of


def create_app(engine: Engine, *, admin_token: str | None = None) -> Flask:
    """A WSGI application over an open workspace. `admin_token` counts beside the stored tokens."""
    app = Flask(__name__, static_folder=None)
    app.config.update(ENGINE=engine, ADMIN_DIGEST=digest(admin_token) if admin_token else None)
    app.before_request(admit)
    app.register_error_handler(Exception, problem_of)
    for module in iter_modules(__path__):
        if blueprint := getattr(import_module(f"{__name__}.{module.name}"), "blueprint", None):
            app.register_blueprint(blueprint)
    return app

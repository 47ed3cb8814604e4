"""Serves an open workspace until the process is told to stop."""

import gc
import logging
import socket
import sys
import threading
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path

import uvicorn

from okm.engine import Engine
from okm.errors import InputError, OkmError
from okm.model import Role
from okm.web import create_app
from okm.web.bridge import Bridge, HeaderLimits
from okm.web.monitoring import JsonLines
from okm.web.server_settings import ServerSettings

log = logging.getLogger("okm.server")

_EXPOSED_TOKEN_CHARACTERS = 16
_RETENTION_SECONDS = 3_600
# Longer than a proxy keeps a connection, or it may send a request on one that is being closed.
_KEEP_ALIVE_SECONDS = 75
# With Python's default of 700, the garbage collector would run for almost every request.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def bound(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}; choose another --host or --port") from error


class Server:
    def __init__(self, engine: Engine, listener: socket.socket, token: str | None, certificate: Path | None) -> None:
        self._engine, self._listener, self._token = engine, listener, token
        self.settings = ServerSettings.of(engine.folder)
        engine.sources()  # a faulty table of syncs in okm.toml is refused at the start
        host, port = listener.getsockname()[:2]
        self.url = f"{'https' if certificate else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        self._exposed = not ip_address(host).is_loopback
        if token and not (token.isascii() and token.isprintable() and token == token.strip()):
            raise InputError("OKM_TOKEN travels in a header, so it must be ASCII with no space at either end")
        if token and self._exposed and len(token) < _EXPOSED_TOKEN_CHARACTERS:
            raise InputError(
                f"OKM_TOKEN could be guessed from the network; use {_EXPOSED_TOKEN_CHARACTERS} characters or more"
            )
        app = create_app(engine, admin_token=token, settings=self.settings)
        self._config = uvicorn.Config(
            Bridge(app, self.settings.threads, engine.hold),
            http=HeaderLimits,
            ws="none",
            lifespan="off",
            interface="asgi3",
            workers=1,
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=self.settings.shutdown_seconds,
            ssl_certfile=certificate,
        )
        try:
            self._config.load()
        except OSError as error:
            raise InputError(f"{certificate}: {error}; give a PEM file with the key and its certificates") from error

    def first_token(self) -> str | None:
        """A new admin token, if there would otherwise be none."""
        if self._token or any(token.role == Role.ADMIN for token in self._engine.tokens()):
            return None
        return self._engine.create_token(Role.ADMIN, name="made at first start")[0]

    def run(self, ready: Callable[[], None]) -> None:
        stopped = threading.Event()
        _log_as_json()
        self._engine.warm_up()
        # What has been built so far stays, and scanning it would stall a request now and then.
        gc.collect()
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        threading.Thread(target=self._expire, args=[stopped], name="okm retention", daemon=True).start()
        threading.Thread(target=self._engine.sync_when_due, args=[stopped], name="okm syncs", daemon=True).start()
        if self._exposed and not self._config.is_ssl:
            log.warning("tokens cross the network in the clear; give --certificate, or put a TLS proxy in front")
        log.info("serving", extra={"fields": {"url": self.url}})
        ready()
        try:
            uvicorn.Server(self._config).run([self._listener])
        finally:
            stopped.set()
            log.info("stopping")

    def _expire(self, stopped: threading.Event) -> None:
        while not stopped.is_set():
            try:
                if events := self._engine.expire_events():
                    log.info("expired events", extra={"fields": {"events": events}})
            except (OkmError, OSError) as error:
                log.warning("events past their retention were not erased, and will be tried again: %s", error)
            stopped.wait(_RETENTION_SECONDS)


def _log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    logging.getLogger().handlers[:] = [handler]
    logging.getLogger("okm").handlers.clear()
    logging.captureWarnings(True)
    # No line shows these, and every request would look them up.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    log.setLevel(logging.INFO)

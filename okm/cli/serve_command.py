"""okm serve."""

import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import okm
from okm.cli import hosting
from okm.cli.app import DataOption, app, folder_of, store_of
from okm.cli.output import say

if TYPE_CHECKING:
    from okm.engine import Engine

LOOPBACK, PORT = "127.0.0.1", 8000

HostOption = Annotated[
    str, typer.Option(metavar="ADDRESS", help="The address to listen on. 0.0.0.0 lets other machines in.")
]
PortOption = Annotated[int, typer.Option(min=0, max=65_535, help="The port to listen on. 0 picks a free one.")]
AdminTokenOption = Annotated[
    str | None, typer.Option(envvar="OKM_TOKEN", help="The admin token.  [default: made at first start, shown once]")
]


@app.command()
def serve(
    host: HostOption = LOOPBACK,
    port: PortOption = PORT,
    token: AdminTokenOption = None,
    certificate: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Serve HTTPS with this PEM file of a key and its certificates.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Serve the admin UI, the REST API and the SPARQL endpoint. Other okm commands keep working meanwhile."""
    folder = folder_of(data)
    served(folder, host, port, token, store=store_of(folder), certificate=certificate)


def served(
    folder: Path,
    host: str,
    port: int,
    token: str | None,
    *,
    store: str = "",
    certificate: Path | None = None,
    fill: Callable[["Engine"], object] | None = None,
    example: str | None = None,
    greet: Callable[["Engine", str, str | None], None] | None = None,
) -> None:
    """Serve until SIGTERM or Ctrl-C. Then let requests and commands that have begun finish, and close the workspace.

    `fill` is called on the workspace before it is served, and `greet` once the server is ready.
    """
    from okm.web.http_server import Server, bound

    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as held:
        listener = held.enter_context(bound(host, port))
        commands = held.enter_context(closing(hosting.CommandServer(folder)))
        commands.listen(alone=not store)
        engine = held.enter_context(okm.open(folder, store=store))
        server = Server(engine, listener, token, certificate)
        if fill:
            fill(engine)
        held.callback(commands.finish, server.settings.shutdown_seconds)

        def ready() -> None:
            say(f"Serving {folder} on {server.url}; open it in a browser. The API's routes are at /docs")
            if secret := server.first_token():
                say(f"Admin token, shown only now: {secret}")
            if example:
                header = f'"Authorization: Bearer {secret or "$OKM_TOKEN"}"'
                say(f"Try: curl -H {header} {shlex.quote(server.url + example)}")
            if greet:
                greet(engine, server.url, secret or token)
            sys.stdout.flush()
            commands.start(engine)

        server.run(ready)

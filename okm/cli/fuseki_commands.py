"""okm fuseki."""

import os
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from okm.cli.app import DataOption, app, folder_of
from okm.cli.output import say
from okm.cli.serve_command import PortOption


@app.command()
def fuseki(
    port: PortOption = 3030,
    remote: Annotated[bool, typer.Option("--remote", help="Let other machines in, over plain HTTP.")] = False,
    open_reads: Annotated[
        bool, typer.Option("--open-reads", help="Let anyone who can connect read everything, at /okm/query.")
    ] = False,
    data: DataOption = None,
) -> None:
    """Run Apache Jena Fuseki as the workspace's store, until Ctrl-C. It needs Java 21 or later."""
    from okm.fuseki.connection_files import READER, WRITER, password_file
    from okm.fuseki.server import Fuseki

    for stop in (signal.SIGTERM, signal.SIGINT):
        signal.signal(stop, signal.default_int_handler)
    folder = folder_of(data)
    server = Fuseki(folder, port, remote=remote, open_reads=open_reads, password=os.environ.get("OKM_STORE_PASSWORD"))
    with suppress(KeyboardInterrupt), server:
        say(f"Serving {server.folder / 'database'} at {server.url}")
        say(f"To use it: export OKM_STORE={server.url}")
        say("Commands on this workspace find the password. Other clients log in:")
        say(f"  as {WRITER}, with the password in {password_file(folder, WRITER)}")
        reader = "with no password" if open_reads else f"as {READER}, with that in {password_file(folder, READER)}"
        say(f"  or to read at {server.url}/query, {reader}")
        sys.stdout.flush()
        server.wait()

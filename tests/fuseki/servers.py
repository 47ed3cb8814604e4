"""Real SPARQL servers for the tests and the benchmark."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from okm.assets import SHIPPED
from okm.errors import StoreAwayError, WorkspaceError
from okm.fuseki import programs
from okm.fuseki.server import Fuseki
from okm.stores.address import Address
from okm.stores.protocol import SparqlClient
from okm.stores.sparql_server import ServerStore

# A short-lived Java spends less on compiling, and on collecting.
QUICK_JAVA = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
_DATASETS = ("okm", "second", "third")


def with_datasets(workspace):
    """The shipped configuration, with more datasets like its own."""
    try:
        programs.find_jar(programs.find_java())
    except WorkspaceError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    config = (SHIPPED / "fuseki" / "config.ttl").read_text()
    service = config[config.index("[] a fuseki:Service") :]
    others = (service.replace('"okm"', f'"{name}"').replace('"database"', f'"{name}"') for name in _DATASETS[1:])
    (workspace / "fuseki").mkdir()
    (workspace / "fuseki" / "config.ttl").write_text(config + "".join(others))
    return Fuseki(workspace, port=0, java_options=QUICK_JAVA)


def direct(url, login=None, update=None, seconds=60):
    """The server itself, as any SPARQL client sees it."""
    return ServerStore(SparqlClient(Address(url, update or url, login), seconds))


class Datasets:
    def __init__(self, fuseki):
        self._fuseki, self._left, self._of_folders = fuseki, list(_DATASETS), {}

    def new(self):
        if not self._left:
            pytest.skip(f"it opens more than {len(_DATASETS)} workspaces")
        url = self._fuseki.url.removesuffix("okm") + self._left.pop(0)
        self.direct(url).endpoint.update("DROP ALL")
        return url

    def direct(self, url):
        return direct(url, self._fuseki.login)

    def store_named(self, url, folder):
        if url is not None or (folder and (folder / "store").is_dir()):
            return url or None
        if folder is None or folder not in self._of_folders:
            self._of_folders[folder] = self.new()
        return self._of_folders[folder]


@contextmanager
def oxigraph():
    """Its makers' server, in memory. It gives the query URL and the update URL."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = f"127.0.0.1:{free.getsockname()[1]}"
    command = [Path(sys.executable).with_name("oxigraph"), "serve", "--bind", place]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            store = direct(f"http://{place}/query")

            def answers():
                with suppress(StoreAwayError):
                    return store.query("ASK {}", [])

            eventually(answers)
            yield f"http://{place}/query", f"http://{place}/update"
        finally:
            process.kill()


def eventually(holds, seconds=60):
    end = time.monotonic() + seconds
    while not (found := holds()):
        assert time.monotonic() < end, "it never came about"
        time.sleep(0.02)
    return found


def disk_use(folder):
    """In bytes. TDB2's files are sparse, and come and go while it compacts."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_blocks * 512
    return total

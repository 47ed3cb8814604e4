"""Puts a whole workspace on a server, in one step, in place of the one that is there."""

import logging
import threading
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pyoxigraph as ox

from okm.errors import InputError, WorkspaceError
from okm.rdf.layout import PUBLISHED, SYSTEM
from okm.settings import Settings
from okm.sharing import compaction
from okm.sharing.graph_download import own_graphs_on
from okm.sharing.lease import Lease
from okm.sharing.server_commits import ServerCommit
from okm.sharing.server_state import ServerState, require_unused
from okm.stores.address import Address
from okm.stores.changesets import CHANGESET_QUADS, Changeset, by_graph, normalised
from okm.stores.protocol import SparqlClient
from okm.stores.quads import chunks
from okm.stores.sparql_server import ServerStore

# Any command that opens an empty store loads the ontology, which is the first commit.
_UNUSED_COMMITS = 1


def replace_workspace(address: Address, settings: Settings, nquads: Path, *, replace: bool) -> None:
    store = ServerStore(SparqlClient(address, settings.store_timeout_seconds))
    lease, done = Lease(store, settings.lock_wait_seconds), threading.Event()

    def require_free(state: ServerState) -> None:
        if not replace and state.position.sequence > _UNUSED_COMMITS:
            raise InputError(f"the store {address} holds a workspace already; pass --replace, or name another store")

    def beat() -> None:
        while not done.wait(1):
            with suppress(WorkspaceError):
                lease.heartbeat()

    def leave() -> None:
        done.set()
        if lease.queued:
            with suppress(WorkspaceError):
                lease.leave()

    with ExitStack() as held:
        commit = held.enter_context(closing(ServerCommit(store, nquads.parent)))
        with nquads.open("rb") as lines:
            for chunk in chunks(lines, CHANGESET_QUADS):
                commit.add_changesets(
                    [Changeset({}, by_graph(normalised(b"".join(chunk), ox.RdfFormat.N_QUADS)))], len(chunk)
                )
        held.callback(leave)
        threading.Thread(target=beat, name="okm lease", daemon=True).start()
        start = lease.take(require_free).position
        if not replace:
            require_unused(store)
        for graph in (*PUBLISHED, SYSTEM, *own_graphs_on(store)):
            commit.clear(graph)
        commit.erases = True
        state = commit.send(start)
        try:
            compaction.compact(store, state)
        except WorkspaceError as error:
            logging.getLogger("okm").warning("the workspace is restored, and the store is compacted later: %s", error)

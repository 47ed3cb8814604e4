"""Has Fuseki compact its database, and decides when.

TDB2 copies each page that a transaction touches, and frees nothing, not even erased text, until it is compacted.

A query that runs just as Fuseki 6.2 changes over to the compacted copy keeps the old copy open for ever. So a
compaction is announced, and meanwhile okms send an empty update before each query. Updates wait for the change-over,
so the query comes either after it or a whole compaction before it.
"""

import json
import re
import time
from contextlib import suppress
from typing import Literal
from urllib.parse import urlsplit

from okm.errors import StoreAwayError, WorkspaceError
from okm.rdf.terms import text_of
from okm.sharing import patches
from okm.sharing.server_state import PREFIX, UPKEEP, ServerState, in_sharing_graph
from okm.stores.sparql_server import ServerStore

# A small commit leaves about 1 MB of waste, which is the room that this many quads take in a compacted database.
_QUADS_A_COMMIT = 2_400
_PAUSE_SECONDS = 0.2
# The other okms poll more often than this, so by then they have seen the announcement.
_NOTICE_SECONDS = 0.5
# A running compaction holds up updates. One that lets this many through, and still has not ended, is stuck.
_PAUSES = 50
_LONGEST_SECONDS = 86_400


def is_due(state: ServerState, after_commits: float) -> bool:
    """Whether the waste has used up its room. All sizes are counted in commits' worth of waste.

    The disk must hold the waste and two copies of the data, the old and the compacted one. `after_commits` is the room
    for all three, so the peak stays level while the data grows. Writes wait during a compaction, which takes longer
    the more data there is, so the waste may always grow as large as the two copies.
    """
    waste = abs(state.position.sequence - int(state.upkeep.get("compactedAt", 0)))
    copies = 2 * int(state.upkeep.get("compactedQuads", 0)) / _QUADS_A_COMMIT
    return "compactionDue" in state.upkeep or waste >= max(after_commits - copies, copies)


def last_failed(state: ServerState) -> bool:
    """Whether the last attempt, by any okm, left the database as it was."""
    return int(state.upkeep.get("compactedQuads", 1)) == 0


def compact(store: ServerStore, state: ServerState) -> bool:
    """Prune old patches and compact. The caller holds the lease. It gives False if the server offers no compaction."""
    patches.prune(store, state.position)
    store.endpoint.update(f"{PREFIX} INSERT DATA {{ {in_sharing_graph(f'<{UPKEEP}> :compactionDue true')} }}")
    time.sleep(_NOTICE_SECONDS)
    outcome = _run(store)
    quads = max(_count_quads(store, state), 1) if outcome == "done" else 0
    facts = f"<{UPKEEP}> :compactedAt {state.position.sequence} ; :compactedQuads {quads}"
    old, new = in_sharing_graph(f"<{UPKEEP}> ?p ?o"), in_sharing_graph(facts)
    store.endpoint.update(f"{PREFIX} DELETE {{ {old} }} INSERT {{ {new} }} WHERE {{ OPTIONAL {{ {old} }} }}")
    if outcome == "stuck":
        raise WorkspaceError(
            f"the store {store.endpoint.address} has not let go of its copy from before the compaction; "
            "stop Fuseki, delete the dataset's Data- folders but the highest, and start it again"
        )
    return outcome == "done"


def _count_quads(store: ServerStore, state: ServerState) -> int:
    with suppress(StoreAwayError):
        return int(text_of(store.select("SELECT (COUNT(*) AS ?quads) WHERE { GRAPH ?g { ?s ?p ?o } }")[0][0]))
    # The count took too long.
    return int(state.upkeep.get("compactedQuads", 0))


def _run(store: ServerStore) -> Literal["done", "stuck", "not offered"]:
    endpoint, url = store.endpoint, urlsplit(store.endpoint.address.update)
    root, _, dataset = re.sub(r"/(update|sparql)$", "", url.path).rpartition("/")
    routes = f"{url.scheme}://{url.netloc}{root}/$"
    try:
        answer = dataset and endpoint.administer("POST", f"{routes}/compact/{dataset}?deleteOld=true")
        task = f"{routes}/tasks/{int(json.loads(answer or '')['taskId'])}"
    except (ValueError, LookupError, TypeError):
        return "not offered"
    for _ in range(_PAUSES):
        time.sleep(_PAUSE_SECONDS)
        endpoint.await_writers(_LONGEST_SECONDS)
        # A server that has been restarted knows the task no more.
        if "finished" in (status := json.loads(endpoint.administer("GET", task) or '{"finished": null}')):
            if not status.get("success"):
                raise WorkspaceError(f"the store {endpoint.address} was not compacted; see its log and its free space")
            return "done"
    return "stuck"

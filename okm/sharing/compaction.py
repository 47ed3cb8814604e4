"""Fuseki's TDB2 copies what a transaction touches and frees nothing, not even erased text, until it is compacted.

A query that runs just as Fuseki 6.2 changes over to the compacted copy keeps the old copy open for ever. So a
compaction is announced, and meanwhile okms send an empty update before each query. Updates wait for the change-over,
so the query comes either after it or a whole compaction before it.
"""

import json
import re
import time
from typing import Literal
from urllib.parse import urlsplit

from okm.errors import WorkspaceError
from okm.sharing import patches
from okm.sharing.state import PREFIX, UPKEEP, State, shared
from okm.stores.sparql_server import ServerStore

# Writes wait during a compaction. For each second that the last took, at least this many commits pass before the next.
_COMMITS_A_SECOND = 100
_PAUSE_SECONDS = 0.2
# Longer than the other okms take to see an announcement.
_NOTICE_SECONDS = 0.5
# One that has not ended after this many pauses in which it held up no update never will.
_PAUSES = 50
_LONGEST_SECONDS = 86_400


def is_due(state: State, after_commits: float) -> bool:
    since = abs(state.position.sequence - int(state.upkeep.get("compactedAt", 0)))
    earned = _COMMITS_A_SECOND * float(state.upkeep.get("compactionSeconds", 0))
    return "compactionDue" in state.upkeep or since >= max(after_commits, earned)


def compact(store: ServerStore, state: State) -> bool:
    """The caller holds the lease. False if the server offers okm no compaction."""
    patches.prune(store, state.position)
    store.endpoint.update(f"{PREFIX} INSERT DATA {{ {shared(f'<{UPKEEP}> :compactionDue true')} }}")
    time.sleep(_NOTICE_SECONDS)
    started = time.monotonic()
    outcome = _run(store)
    facts = f"<{UPKEEP}> :compactedAt {state.position.sequence} ; :compactionSeconds {time.monotonic() - started:.2f}"
    old = shared(f"<{UPKEEP}> ?p ?o")
    store.endpoint.update(f"{PREFIX} DELETE {{ {old} }} INSERT {{ {shared(facts)} }} WHERE {{ OPTIONAL {{ {old} }} }}")
    if outcome == "stuck":
        raise WorkspaceError(
            f"the store {store.endpoint.address} has not let go of its copy from before the compaction; "
            "stop Fuseki, delete the dataset's Data- folders but the highest, and start it again"
        )
    return outcome == "done"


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

"""Two real okm servers take events while their Fuseki is killed and started again. The benchmark uses this too."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from okm.sparql import with_prefixes
from okm.workspace.core import STALE
from tests.fuseki.servers import direct, eventually
from tests.web.processes import Served

_USERS = 20


def through_an_outage(fuseki, events, clients):
    """It checks all that is promised, and gives how often each status was answered.

    Every other event has an id, and is sent until it is acknowledged. The rest are sent once.
    """
    statuses, acknowledged, midway = Counter(), set(), threading.Event()
    with ExitStack() as held:
        # They share the workspace of that Fuseki, and so find its address and its password.
        okms = [held.enter_context(Served(fuseki.workspace)) for _ in range(2)]

        def send(number):
            event = {"user": f"u{number % _USERS}", "item": f"i{number % 37}", "service": "TV", "count": number + 2}
            event |= {"id": f"e{number}"} if number % 2 else {}
            for attempt in range(number // 2, number + 1_000):
                status, _ = okms[attempt % 2]("POST /api/v1/events", event)
                statuses[status] += 1
                assert status in (200, 503)
                if status == 200:
                    acknowledged.add(number)
                    if len(acknowledged) >= events // 2:
                        midway.set()
                    return
                time.sleep(0.5)
                if "id" not in event:
                    return
            raise AssertionError("the servers never recovered")

        def ask(okm, user=0):
            status, answer = okm(f"GET /api/v1/recommendations?user=u{user}&time=2030-01-01T20:00Z")
            assert status == 200
            return answer

        with ThreadPoolExecutor(clients) as pool:
            sent = pool.map(send, range(events))
            assert midway.wait(60 + events)
            fuseki.kill()
            try:
                for okm in okms:
                    eventually(
                        lambda okm=okm: okm("GET /healthz") == (200, {"status": "stale", "store": "unreachable"})
                    )
                    answer = ask(okm)
                    assert STALE in answer["notes"] and answer["services"]
                    assert okm("POST /api/v1/events", {"user": "refused", "service": "TV"})[0] == 503
            finally:
                fuseki.start()
            list(sent)

        counts = with_prefixes(
            "SELECT ?count WHERE { GRAPH graph:personal-stated { ?e a okm:Event ; okm:count ?count } }"
        )
        stored = Counter(int(float(count.text)) - 2 for (count,) in direct(fuseki.url, fuseki.login).select(counts))
        assert set(stored.values()) == {1}, f"stored twice: {stored.most_common(3)}"
        assert acknowledged <= stored.keys(), f"lost: {acknowledged - stored.keys()}"
        for okm in okms:
            eventually(lambda okm=okm: okm("GET /api/v1/info")[1]["counts"]["events"] == len(stored))
            eventually(lambda okm=okm: okm("GET /healthz") == (200, {"status": "ok"}))
        # A refit may be under way in one of them.
        eventually(lambda: all(ask(okms[0], user) == ask(okms[1], user) for user in range(_USERS)))
        assert STALE not in ask(okms[0])["notes"]
    assert fuseki.login[1] not in okms[0].log.read_text()
    return statuses

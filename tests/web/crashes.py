"""Kills a server under concurrent writes, and holds what is left to what was acknowledged."""

import http.client
import random
import shutil
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import okm
from okm import demo
from okm.rdf.terms import text_of
from tests.web.processes import Served

# The number of events in each writer's requests.
WRITERS = (1, 1, 1, 1, 20, 100)
USERS = ("ada", "ben", "cleo", "new-1", "new-2")
_STORED = """
SELECT ?id ?userId ?itemId ?rating ?place ?daypart {
  ?event a okm:Event ; okm:id ?id .
  OPTIONAL { ?event okm:user ?user } OPTIONAL { ?user okm:id ?userId }
  OPTIONAL { ?event okm:content ?item } OPTIONAL { ?item okm:id ?itemId }
  OPTIONAL { ?event okm:rating ?rating }
  OPTIONAL { ?event okm:situation ?situation }
  OPTIONAL { ?situation context:place ?place } OPTIONAL { ?situation context:daypart ?daypart }
}"""


class Crashes:
    """`folder` holds the demo's household. Each round starts on it just as the kill before left it."""

    def __init__(self, folder: Path):
        self._folder, self._requests, self.acknowledged = folder, [], set()

    def kill_once(self, round):
        chance, written = random.Random(round), threading.Semaphore(0)
        with ThreadPoolExecutor(len(WRITERS)) as pool, Served(self._folder) as server:
            items = [row["id"] for row in server("GET /api/v1/items?limit=1000")[1]["rows"]]
            writers = [
                pool.submit(self._write, server, f"{round}-{at}", size, items, written)
                for at, size in enumerate(WRITERS)
            ]
            flowed = all(written.acquire(timeout=120) for _ in range(chance.randint(10, 50)))
            # An answer leaves just as a commit ends, and the kill is to fall anywhere in the next.
            time.sleep(chance.uniform(0, 0.1))
        for writer in writers:
            writer.result()
        assert flowed

    def _write(self, server, name, size, items, written):
        chance, link = random.Random(name), server.connect()
        for request in count():
            events = [
                {
                    "id": f"{name}-{request}-{at}",
                    "user": chance.choice(USERS),
                    "item": chance.choice(items),
                    "rating": chance.randint(1, 5),
                    "place": chance.choice(["home", "work", f"place{chance.randrange(50)}"]),
                    "time": f"2027-01-0{chance.randint(1, 3)}T{chance.randrange(24):02}:00",
                }
                for at in range(size)
            ]
            self._requests.append(events)
            try:
                assert server("POST /api/v1/events", events, link=link) == (200, {"accepted": size, "duplicates": 0})
            except (OSError, http.client.HTTPException):
                return
            self.acknowledged.update(event["id"] for event in events)
            written.release()

    def check(self):
        """On copies, so that nothing is mended for the next round. It gives the number of events that are stored."""
        with tempfile.TemporaryDirectory(prefix="okm-crash-") as name:
            copies = [
                shutil.copytree(self._folder, Path(name, copy), ignore=shutil.ignore_patterns("run", *without))
                for copy, without in (("as-left", ()), ("without-caches", ("cache",)))
            ]
            with okm.open(copies[0]) as left, okm.open(copies[1]) as uncached, okm.open(None) as rebuilt:
                stored = self._check_events(left)
                assert _answers(left) == _answers(uncached)
                (stated := Path(name, "stated.ttl")).write_bytes(left.export(stated=True))
                rebuilt.import_files("rdf", stated)
                # The weights are those of the last fit, which a kill may leave some events behind.
                left.learn()
                assert _answers(left) == _answers(rebuilt)
        return stored

    def _check_events(self, engine):
        stored = {text_of(id): [term and text_of(term) for term in rest] for id, *rest in engine.query(_STORED).rows}
        assert not self.acknowledged - stored.keys(), "an acknowledged event is lost"
        for events in self._requests:
            kept = [event for event in events if event["id"] in stored]
            assert len(kept) in (0, len(events)), "a list is stored in part"
            for event in kept:
                *said, place, daypart = stored[event["id"]]
                assert said == [event["user"], event["item"], str(event["rating"])]
                assert place.endswith("/" + event["place"])
                assert daypart, "what is inferred from an event is missing"
        return len(stored)


def _answers(engine):
    asked = {"time": demo.MONDAY + "T18:30", "context": {"place": "home"}}
    answers = [engine.recommend(user, method=method, **asked) for user in USERS for method in ("blend", "okm")]
    assert all(answer.services for answer in answers)
    return [
        (answer.user, result.id, round(result.score, 6))
        for answer in answers
        for result in (*answer.services, *answer.results)
    ]

"""Resident memory while single events are recorded: `python -m benchmarks.memory [--events N] [--server]`.

The workspace is the demo household's. Each event is one call, by one of 200 users, and every hundredth call is followed
by a request for recommendations. With --server, four connections post to a real `okm serve`. It needs Linux.
"""

import argparse
import os
import random
import re
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import okm
from benchmarks.timing import machine, show
from okm import demo
from tests.web.processes import Served

USERS, CONNECTIONS, ANSWER_EVERY = 200, 4, 100
CHECKPOINTS = (0, 2_000, 10_000, 20_000, 40_000, 70_000, 100_000, 150_000, 200_000)
ITEMS = [row["id"] for row in demo.catalogue()]


def event(number: int) -> dict[str, object]:
    chance = random.Random(number)
    user, place = f"u{chance.randrange(USERS)}", chance.choice(["home", "train", "office"])
    return {"id": f"e{number}", "user": user, "item": chance.choice(ITEMS), "place": place}


def megabytes(process: int, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())
    return round(int(found[1]) * 1_024 / 1e6)


def wait_until_idle(process: int) -> None:
    """A refit may be running. Its working memory counts in the peak, and not in the resident figure."""

    def ticks() -> int:
        return sum(map(int, Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[11:13]))

    before = -100
    while (now := ticks()) - before > 3:
        before = now
        time.sleep(2)


def measure(process: int, events: int, send: Callable[[int], None], threads: int) -> None:
    send(0)
    start, sent = megabytes(process, "VmRSS"), 0
    with ThreadPoolExecutor(threads) as pool:
        for checkpoint in [*(count for count in CHECKPOINTS if count < events), events]:
            for first in range(sent, checkpoint, 1_000):  # in batches, so that waiting jobs take no memory
                list(pool.map(send, range(first + 1, min(first + 1_000, checkpoint) + 1)))
            wait_until_idle(process)
            sent, now, peak = checkpoint, megabytes(process, "VmRSS"), megabytes(process, "VmHWM")
            show(f"after {sent:,} events", f"{now:,} MB ({now - start:+,}), peak {peak:,} MB")


def in_process(folder: Path, events: int) -> None:
    with okm.open(folder) as engine:

        def send(number: int) -> None:
            engine.record([event(number)])
            if number % ANSWER_EVERY == 0:
                engine.recommend(str(event(number)["user"]))

        measure(os.getpid(), events, send, 1)


def in_server(folder: Path, events: int) -> None:
    with Served(folder) as server:

        def send(number: int) -> None:
            status, answer = server("POST /api/v1/events", event(number))
            assert status < 300, answer
            if number % ANSWER_EVERY == 0:
                assert server(f"GET /api/v1/recommendations?user={event(number)['user']}")[0] == 200

        measure(server.process.pid, events, send, CONNECTIONS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=40_000)
    parser.add_argument("--server", action="store_true")
    arguments = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "workspace")
        with okm.open(folder) as engine:
            demo.add_household(engine)
        (in_server if arguments.server else in_process)(folder, arguments.events)


if __name__ == "__main__":
    main()

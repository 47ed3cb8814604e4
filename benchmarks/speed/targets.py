"""What okm is held to, with implicit's ALS measured in the same process. Each has one thread.

Every request is a user's first, or their first since an event, and has its own time, context and bandwidth.
"""

import statistics
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import numpy as np
import polars as pl
from implicit.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

import okm
from benchmarks.speed.inputs import Input, command
from benchmarks.timing import latencies, seconds, show, summary
from okm.engine import Engine
from tests.web.processes import Served

# Rounds of okm and of ALS alternate, so that a change in the machine's speed falls on both.
_ROUNDS, _USERS_A_ROUND, _EVENTS = 4, 500, 200
_BATCH, _USERS_SERVED = 8_000, 8_000
# The rules run once for each hour of the week, place and band of bandwidth. A server in use has met them all.
_SITUATIONS_MET = 20_000

Asked = tuple[str, dict[str, Any]]


class Als:
    def __init__(self, data: Input) -> None:
        items = pl.Enum(data.items["id"])
        users = data.events["user"].unique().sort()
        self._number = {user: at for at, user in enumerate(users)}
        cells = [data.events["user"].cast(pl.Enum(users)), data.events["item"].cast(items)]
        rows, columns = (column.to_physical().to_numpy() for column in cells)
        self._uses = csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), (len(users), len(data.items)))
        # How long it is trained has no bearing on how fast it answers.
        self._model = AlternatingLeastSquares(factors=64, iterations=2, num_threads=1, random_state=0)
        self._model.fit(self._uses, show_progress=False)

    def times(self, users: Sequence[str], before: Callable[[], object] = tuple) -> list[float]:
        """Its user's row is cut out beforehand."""
        asked = [(self._number[user], self._uses[self._number[user]]) for user in users]
        before()
        return latencies(lambda each: self._model.recommend(*each, N=10), asked)

    def batch_rate(self, users: Sequence[str]) -> float:
        numbers = np.array([self._number[user] for user in users])
        return len(users) / seconds(lambda: self._model.recommend(numbers, self._uses[numbers], N=10))


def targets(data: Input, workspace: Path) -> None:
    items, events, first = data.imports
    whole, peak = items.seconds + events.seconds + first.seconds, max(run.megabytes for run in data.imports)
    parts = f"{items.seconds:.1f} + {events.seconds:.1f} + {first.seconds:.1f} s"
    show("import and fit, to the first answer", f"{len(data.events) / whole:,.0f} events/s ({parts}), {peak:,.0f} MB")
    batch, table = _asked(data, data.users(_BATCH), 1), workspace.with_name("requests.csv")
    pl.DataFrame([{"user": user, "time": each["time"], **each["context"]} for user, each in batch]).write_csv(table)
    _command_line(data, workspace, table, len(batch))
    _http(data, workspace)
    with threadpool_limits(1), okm.open(workspace) as engine:
        als = Als(data)
        usual = _first_requests(data, engine, als)
        _batches(engine, als, table, [user for user, _ in batch])
        _since_earlier_events(data, engine, als)
        _after_events(data, engine, usual)
        _als_after_events(data, engine, als)


def _asked(data: Input, users: Sequence[str], seed: int) -> list[Asked]:
    return list(zip(users, data.situations(seed), strict=False))


def _times(engine: Engine, asked: Sequence[Asked]) -> list[float]:
    return latencies(lambda each: engine.recommend_contents(each[0], **each[1]), asked)


def _beside(name: str, times: list[float], als: float) -> None:
    show(name, f"{summary(times)}, {statistics.median(times) / als:.2f} of ALS's time")


def _first_requests(data: Input, engine: Engine, als: Als) -> float:
    """Returns ALS's median time."""
    asked = _asked(data, data.users(2 * _ROUNDS * _USERS_A_ROUND)[1:], 0)
    engine.warm_up()
    unmet = _times(engine, asked[len(asked) // 2 :][:_USERS_A_ROUND])
    for options in islice(data.situations(2), _SITUATIONS_MET):
        engine.recommend_contents(None, **options, reasons=False)
    ours, theirs = [], []
    for round in range(_ROUNDS):
        some = asked[: len(asked) // 2][round::_ROUNDS]
        ours += _times(engine, some)
        theirs += als.times([user for user, _ in some])
    usual = statistics.median(theirs)
    show("implicit's ALS", summary(theirs))
    _beside("a user's first request, with rules and reasons", ours, usual)
    _beside("the same just after a start, in situations not yet met", unmet, usual)
    _beside("the busiest user", _times(engine, _asked(data, [data.busiest] * 200, 3)), usual)
    return usual


def _batches(engine: Engine, als: Als, table: Path, users: list[str]) -> None:
    """Reading the table is part of okm's time."""
    ours, theirs = [], []
    for _ in range(3):
        ours.append(len(users) / seconds(lambda: sum(1 for _ in engine.answers("contents", table, reasons=False))))
        theirs.append(als.batch_rate(users[:2_000]))
    rate, usual = statistics.median(ours), statistics.median(theirs)
    show("a batch: implicit's ALS", f"{usual:,.0f}/s")
    show("a batch of different users, no reasons", f"{rate:,.0f}/s, {rate / usual:.2f} times ALS's rate")


def _since_earlier_events(data: Input, engine: Engine, als: Als) -> None:
    """Many users act, and then each of them asks, as in a server that is in use."""
    asked = _asked(data, data.users(_ROUNDS * _EVENTS), 6)
    items, ours, theirs = data.events["item"].sample(len(asked), seed=1).to_list(), [], []
    for round in range(_ROUNDS):
        some = asked[round::_ROUNDS]
        rows = zip(some, items[round::_ROUNDS], strict=True)
        engine.record([{"user": user, "item": item, "time": each["time"]} for (user, each), item in rows])
        ours += _times(engine, some)
        theirs += als.times([user for user, _ in some])
    _beside("the first request since an event, among others' requests", ours, statistics.median(theirs))


def _als_after_events(data: Input, engine: Engine, als: Als) -> None:
    """A write empties the processor's caches, which slows whatever comes next."""
    times = []
    for user, item in zip(data.users(_EVENTS), data.events["item"].sample(_EVENTS, seed=2), strict=False):
        times += als.times([user], before=partial(engine.feedback, user, item=item))
    show("implicit's ALS, straight after okm has stored an event", summary(times))


def _after_events(data: Input, engine: Engine, als: float) -> None:
    known, situations = data.events["item"].sample(_EVENTS, seed=0).to_list(), data.situations(4)
    for name, events in (
        ("an event", zip(data.users(_EVENTS), known, strict=False)),
        ("the busiest user's event", ((data.busiest, item) for item in known[:50])),
        ("an event with a new item", ((user, f"new to {user}") for user in data.users(10))),
    ):
        writes, answers = [], []
        for (user, item), options in zip(events, situations, strict=False):
            writes += latencies(lambda each: engine.feedback(each[0], item=each[1], **each[2]), [(user, item, options)])
            answers += _times(engine, [(user, next(situations))])
        show(f"{name}, synced", summary(writes))
        _beside(f"the request straight after {name}", answers, als)


def _command_line(data: Input, workspace: Path, table: Path, rows: int) -> None:
    asking = ("--data", workspace, "recommend", "contents")
    single = statistics.median(command(*asking, "--user", user).seconds for user in data.users(3))
    show("okm recommend contents, the whole process", f"median {single:.2f} s")
    many = command(*asking, "--requests", table, "--json", "--no-reasons").seconds
    show(f"the same with --requests, {rows:,} rows, no reasons", f"{many:.2f} s, {rows / many:,.0f}/s")


def _http(data: Input, workspace: Path) -> None:
    """Over one connection, with Python's own client, whose time is included."""
    servers: list[Served] = []

    def restart() -> None:
        servers.append(Served(workspace))
        assert servers[0](f"GET /api/v1/recommendations?user={data.busiest}")[0] == 200

    def call(route: str, body: object = None) -> None:
        assert server(route, body, link=link)[0] == 200

    show("okm serve, from its start to the first answer", f"{seconds(restart):.2f} s")
    with servers[0] as server:
        link, asked = server.connect(), _asked(data, data.users(_USERS_SERVED), 5)
        queries = [
            urlencode({"user": user, "time": each["time"], **{f"context.{k}": v for k, v in each["context"].items()}})
            for user, each in asked
        ]
        times = latencies(call, [f"GET /api/v1/recommendations/contents?{query}" for query in queries])
        show("HTTP: a user's first request", summary(times[len(times) // 2 :]))
        batch = [{"user": user, "reasons": False, **each} for user, each in asked[:1_000]]
        spent = seconds(lambda: call("POST /api/v1/requests", {"step": "contents", "requests": batch}))
        show("HTTP: POST /requests, no reasons", f"{len(batch) / spent:,.0f}/s")
        call("POST /api/v1/events", {"user": data.busiest, "item": data.items["id"][0]})
        link.close()
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        peak = next(int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM"))
        show(f"the server's peak memory, after {len(asked):,} users and an event", f"{peak / 1024:,.0f} MB")

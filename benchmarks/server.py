"""A real `okm serve`, from outside: python -m benchmarks.server [load|movies|kills|fuzz]...

`load` and `movies` need wrk, which shares the machine with the server. `fuzz` needs the `dev` extra.
"""

import argparse
import csv
import json
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from urllib.parse import urlencode

import okm
from benchmarks.timing import SHARED, machine, show
from okm import demo
from tests.web.crashes import Crashes
from tests.web.processes import Served, okm_process

PLACES = SHARED / "bench" / "places"
CONNECTIONS, BATCH, ROUNDS = 16, 100, 20
RUNAWAY = "SELECT (COUNT(*) AS ?n) { ?a okm:time ?t . ?b okm:time ?u . ?c okm:time ?v }"

# Each line of the file is a path to get, or a path and a body to post.
_SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for line in io.lines(arguments[1]) do
    local path, body = line:match("^(%S+) ?(.*)$")
    requests[#requests + 1] = wrk.format(body == "" and "GET" or "POST", path, nil, body ~= "" and body or nil)
  end
end
function request() at = at % #requests + 1 return requests[at] end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, summary.duration / 1e6, e.connect + e.read + e.write + e.status + e.timeout,
        latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, latency.max / 1e3)
end
"""


def _rows(name: str) -> list[dict[str, str]]:
    with (PLACES / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def asking(step: str, **more: str) -> list[str]:
    """The requests of places, as paths."""
    rows = _rows("requests.csv")
    asked = ({"user": row["user"], "time": row["time"], "context.weather": row["weather"]} for row in rows)
    return [f"/api/v1/recommendations{step}?{urlencode(ask | more)}" for ask in asked]


class Load:
    def __init__(self, server: Served, seconds: int, connections: int = CONNECTIONS) -> None:
        self._server, self._seconds, self._connections = server, seconds, connections
        self._folder = Path(tempfile.mkdtemp(dir=server.folder.parent))
        (self._folder / "load.lua").write_text(_SCRIPT)

    def warm(self, lines: Sequence[str]) -> None:
        with closing(self._server.connect()) as link:
            for line in lines:
                assert self._server(f"GET {line}", link=link)[0] == 200

    def run(
        self, name: str, lines: Sequence[str], *, each: int = 1, during: Callable[[], object] | None = None
    ) -> None:
        """With `during`, for a second and then for as long as that takes."""
        (requests := self._folder / "requests").write_text("\n".join(lines))
        command = ["wrk", "-t1", f"-c{self._connections}", f"-d{600 if during else self._seconds}", "--timeout", "60"]
        command += ["-H", f"Authorization: Bearer {self._server.token}", "-s", str(self._folder / "load.lua")]
        cpu = self._cpu_seconds()
        with subprocess.Popen([*command, self._server.url, "--", requests], stdout=subprocess.PIPE, text=True) as wrk:
            if during:
                try:
                    # wrk reports on an interrupt only once it is under way.
                    time.sleep(1)
                    during()
                finally:
                    wrk.send_signal(signal.SIGINT)
            answered, seconds, failed, median, p99, longest = map(float, wrk.communicate()[0].splitlines()[-1].split())
        cpu = 1e3 * (self._cpu_seconds() - cpu) / max(answered, 1)
        spent = "" if during else f", {cpu:.2f} ms of CPU a request"
        show(
            name,
            f"{answered * each / seconds:,.0f}/s for {seconds:.0f} s; median {median:.1f} ms, p99 {p99:.1f} ms, "
            f"longest {longest:.0f} ms, {failed:.0f} failed{spent}",
        )

    def _cpu_seconds(self) -> float:
        link = self._server.connect()
        link.request("GET", "/metrics", headers={"Authorization": f"Bearer {self._server.token}"})
        lines = link.getresponse().read().decode().splitlines()
        return sum(float(line.split()[1]) for line in lines if line.startswith("process_cpu_seconds_total"))


def load(folder: Path, seconds: int) -> None:
    with okm.open(folder / "data") as engine:
        engine.import_files("items", PLACES / "items.csv")
        engine.import_files("events", PLACES / "events.csv")
    shutil.copytree(folder / "data", folder / "unwritten")
    requests, truth = _rows("requests.csv"), _rows("truth.csv")
    events = [{**request, "item": answer["item"]} for request, answer in zip(requests, truth, strict=True)]

    def run_away() -> None:
        status, found = server(f"GET /sparql?{urlencode({'query': RUNAWAY})}")
        assert "sparql_seconds" in found["detail"], (status, found)

    def import_again() -> None:
        importing = okm_process("import", "events", PLACES / "events.csv", "--prefix", "b-", "--data", server.folder)
        importing.communicate()
        assert importing.returncode == 0

    def refit() -> None:
        assert server("POST /api/v1/learn")[0] == 200

    with Served(folder / "data") as server:
        run, contents = Load(server, seconds).run, asking("/contents")
        run("no work: /healthz", ["/healthz"])
        run("recommendations/contents, blend, from a cold start", contents)
        Load(server, seconds).warm(asking(""))
        for method in ("blend", "okm"):
            for step in ("/services", "/contents", ""):
                run(f"recommendations{step}, {method}", asking(step, method=method))
        run("recommendations/contents, blend, no reasons", asking("/contents", reasons="false"))
        run("contents, during a runaway SPARQL query", contents, during=run_away)
        run("contents, during a refit", contents, during=refit)
        before = server("GET /api/v1/info")[1]["counts"]["events"]
        run("single events, each synced", [f"/api/v1/events {json.dumps(event)}" for event in events])
        batches = [events[start : start + BATCH] for start in range(0, len(events), BATCH)]
        lists = [f"/api/v1/events {json.dumps(batch)}" for batch in batches]
        run(f"events in lists of {BATCH}", lists, each=BATCH)
        run("the same for a minute, refits included", lists, each=BATCH, during=lambda: time.sleep(59))
        show("events that those three stored", f"{server('GET /api/v1/info')[1]['counts']['events'] - before:,}")
    with Served(folder / "unwritten") as server:
        Load(server, seconds).run("contents, during an import of the events again", contents, during=import_again)


def movies(folder: Path, seconds: int) -> None:
    """Requests alone, and then events and requests in turn: each user acts, and then asks."""
    data = SHARED / "bench" / "movies"
    with okm.open(folder / "data") as engine:
        engine.import_files("items", data / "items.csv")
        engine.import_files("events", data / "events.csv")
    with (data / "events.csv").open(encoding="utf-8") as file:
        past = list(csv.DictReader(file))
    users, chance = sorted({row["user"] for row in past}), random.Random(0)
    path, in_turn = "/api/v1/recommendations/contents?user=", []
    for user in chance.choices(users, k=50_000):
        event = {"user": user, "item": chance.choice(past)["item"]}
        in_turn += [f"/api/v1/events {json.dumps(event)}", path + user]
    with Served(folder / "data") as server:
        load, asks = Load(server, seconds), [path + user for user in users]
        load.warm(asks)
        load.run("movies: requests alone", asks)
        load.run("movies: events and requests in turn", in_turn)
        load.run("movies: single events alone", in_turn[::2])


def kills(folder: Path, _: int) -> None:
    with okm.open(folder / "data") as engine:
        demo.add_household(engine)
    crashes = Crashes(folder / "data")
    for round in range(ROUNDS):
        crashes.kill_once(round)
        stored = crashes.check()
        show(f"kill -9, round {round + 1}", f"{len(crashes.acknowledged):,} acknowledged, {stored:,} stored; all hold")


def fuzz(folder: Path, seconds: int) -> None:
    with okm.open(folder / "data") as engine:
        demo.add_household(engine)
    with Served(folder / "data") as server:
        command = [str(Path(sys.executable).with_name("schemathesis")), "run", f"{server.url}/openapi.json"]
        command += ["-H", f"Authorization: Bearer {server.token}", "--seed", "1", "--max-examples", str(5 * seconds)]
        command += ["--checks", "not_a_server_error,content_type_conformance,response_schema_conformance"]
        # Each call on these runs HermiT or an evaluation, for seconds.
        slow = "^/api/v1/(reason|evaluate|ontology/rollback)$"
        options = ["--request-timeout", "300", "--continue-on-failure", "--warnings", "off", "--no-shrink"]
        statuses = [
            subprocess.run([*command, *options, *more], cwd=folder).returncode
            for more in (
                ["--exclude-path-regex", slow],
                ["--include-path-regex", slow, "-n", "3", "--phases", "fuzzing"],
            )
        ]
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    for error, stack in {(line["error"], " < ".join(line["stack"][:-4:-1])) for line in lines if "stack" in line}:
        show(error, stack)
    answers = Counter(f"{line['status'] // 100}xx" for line in lines if line["message"] == "request")
    show(f"Schemathesis (exit statuses {statuses})", ", ".join(f"{n:,} {kind}" for kind, n in sorted(answers.items())))


def main() -> None:
    sections = {section.__name__: section for section in (load, movies, kills, fuzz)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections))
    parser.add_argument("--seconds", type=int, default=10, help="of each load; five times as many examples a route")
    arguments = parser.parse_args()
    print(machine())
    for name in arguments.sections:
        with tempfile.TemporaryDirectory(prefix="okm-server-") as folder:
            sections[name](Path(folder), arguments.seconds)


if __name__ == "__main__":
    main()

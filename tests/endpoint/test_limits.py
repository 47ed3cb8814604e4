"""No query fetches, crashes the server or holds it up."""

import re
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

import okm
from okm.querying.pool import Pool
from tests.endpoint.conftest import FILM, RUNAWAY, serving


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    limits = {"sparql_seconds": 3, "sparql_signal_seconds": 1, "sparql_result_mb": 1, "sparql_memory_mb": 300}
    with serving(tmp_path_factory.mktemp("tight"), sparql_workers=1, **limits) as served:
        served.update(f"INSERT DATA {{ {FILM.format('film')} }}")
        yield served


@pytest.mark.parametrize(
    "pattern",
    [
        "SERVICE <@> { ?s ?p ?o }",
        "sErViCe SILENT <@> {}",
        "?s ?p 1SERVICE<@>{ ?s ?p ?o }",
        "SERVICESILENT:x {}",
        "FILTER EXISTS { SERVICE <@> {} }",
        # A scan takes <2)SERVICE:x#> for an IRI.
        "FILTER(1<2)SERVICE:x#>\n{}",
        "BIND (1 AS ?a) # \rSERVICE <@> {}\n",
    ],
)
def test_service_is_refused(endpoint, engine, bait, pattern):
    prologue, pattern = f"PREFIX : <{bait}> ", pattern.replace("@", bait)
    with pytest.raises(okm.QueryError, match="SERVICE is not allowed"):
        engine.query(f"{prologue} ASK {{ {pattern} }}")
    assert "SERVICE is not allowed" in endpoint.query(f"{prologue} ASK {{ {pattern} }}", 400).json["detail"]
    update = f"{prologue} INSERT {{ <urn:a> <urn:b> 1 }} WHERE {{ {pattern} }}"
    assert re.search("SERVICE is not allowed|expected }", endpoint.update(update, 400)["detail"])


def test_nothing_else_fetches(endpoint, bait):
    for update in (f"LOAD <{bait}>", f"CLEAR SILENT GRAPH <urn:a>;load silent<{bait}>into graph<urn:a>"):
        assert "LOAD is not allowed" in endpoint.update(update, 400)["detail"]
    endpoint.query(rf"ASK {{ SER\u0056ICE <{bait}> {{}} }}", 400)
    assert endpoint.query(f"ASK FROM <{bait}> {{ ?s ?p ?o }}").json["boolean"] is False
    assert endpoint.update(f"INSERT {{ <urn:a> <urn:b> 1 }} USING <{bait}> WHERE {{ ?s ?p ?o }}")["added"] == 0
    endpoint.graph("PUT", "urn:a", f'{{"@context": "{bait}", "a": 1}}', 400)


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_a_worker_can_open_no_socket():
    pool = Pool(1, 30, "seconds", 300, 0)
    with pytest.raises(okm.QueryError, match="PermissionError"):
        pool.run(partial(socket.socket))


@pytest.mark.parametrize(
    "pattern",
    [
        "FILTER (" + "(" * 100 + "1" + " + 1)" * 100 + " = 101)",
        "FILTER (" + "IF(false, false, " * 12 + "true" + ")" * 12 + ")",
        "?s okm:id ?id FILTER (" + " || ".join(f'?id = "{n}"' for n in [*range(500), "TV"]) + ")",
        "?s okm:id ?id FILTER (?id IN (" + ", ".join(f'"{n}"' for n in [*range(2_000), "TV"]) + "))",
        " UNION ".join(f"{{ service:{name} a okm:Service }}" for name in [*range(300), "TV"]),
        "VALUES ?service { " + " ".join(f"service:{n}" for n in [*range(10_000), "TV"]) + " } ?service okm:id []",
        'BIND ("SERVICE <x> {} ; LOAD <x>" AS ?load) FILTER (1 < 2 && 3 > 2) # DROP ALL\n',
    ],
    ids=["brackets", "ifs", "ors", "in", "unions", "values", "words"],
)
def test_large_ordinary_queries_run(endpoint, engine, pattern):
    engine.feedback("ada", service="TV")
    assert endpoint.ask(pattern)
    assert engine.query(f"ASK {{ {pattern} }}") is True


@pytest.mark.parametrize(
    ("query", "status", "message"),
    [
        ("SELECT * { ?a ?b ?c . ?d ?e ?f }", 422, "over 1 MB.*sparql_result_mb"),
        ("CONSTRUCT { ?a ?b ?f } { ?a ?b ?c . ?d ?e ?f }", 422, "over 1 MB"),
        # Its values are short, and its markup is not.
        ("SELECT (1 AS ?one) { ?a ?b ?c . ?d ?e ?f } LIMIT 20000", 422, "over 1 MB"),
        pytest.param(
            'ASK { BIND ("0123456789" AS ?a0) '
            + "".join(f"BIND (CONCAT({', '.join([f'?a{n}'] * 10)}) AS ?a{n + 1}) " for n in range(9))
            + "FILTER (STRLEN(?a9) > 0) }",
            422,
            "300 MB of memory.*sparql_memory_mb",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit"),
        ),
        ("ASK { FILTER " + "(" * 10_000 + "1" + ")" * 10_000 + " }", 400, "nested too deeply"),
        ("ASK { FILTER (" + "1-" * 90_000 + "1) }", 422, "nested too deeply|took over"),
        ("ASK {} #" + "x" * 200_000, 400, "longer than"),
    ],
    ids=["rows", "triples", "markup", "memory", "brackets", "chain", "length"],
)
def test_a_limit_refuses_the_whole_query_and_spoils_no_other(tight, query, status, message):
    assert re.search(message, tight.query(query, status).json["detail"])
    assert tight.ask("")


def test_requests_go_on_beside_a_runaway_query(tight):
    with ThreadPoolExecutor() as threads:
        runaways = [threads.submit(tight.query, f"ASK {{ {RUNAWAY} }}", None) for _ in range(2)]
        served = 0
        while not all(runaway.done() for runaway in runaways):
            tight.engine.feedback("ada", service="TV")
            served += bool(tight.engine.recommend_services("ada").results)
    stopped, turned_away = sorted((runaway.result() for runaway in runaways), key=lambda found: found.status_code)
    assert (stopped.status_code, turned_away.status_code) == (422, 503)
    assert "took over 3 s" in stopped.json["detail"]
    assert turned_away.headers["Retry-After"]
    assert served > 2


def test_filters_and_signals_are_confined(tight, monkeypatch):
    engine, folder = tight.engine, tight.engine.workspace.folder / "queries"
    folder.mkdir()
    (folder / "quick.rq").write_text("SELECT ?item (2 AS ?score) { ?item a okm:Content }")
    (folder / "slow.rq").write_text(f"SELECT ?item (1 AS ?score) {{ ?item a okm:Content . {RUNAWAY} }}")
    assert engine.recommend_contents("ada", method="quick", query="quick").results[0].score == 2
    with pytest.raises(okm.QueryError, match=r"slow.rq: .*took over 1 s.*sparql_signal_seconds"):
        engine.recommend_contents("ada", query="slow")
    # It is not tried again at once, for that would hold every request up again.
    run = Pool.run
    monkeypatch.setattr(
        Pool, "run", lambda pool, job: pytest.fail() if job.func.__name__ == "result" else run(pool, job)
    )
    with pytest.raises(okm.QueryError, match=r"slow.rq: .*took over 1 s"):
        engine.recommend_contents("ada", method="slow")


def test_erasing_and_closing_leave_no_copy(tmp_path):
    with serving(tmp_path) as endpoint:
        assert endpoint.ask("user:ada ?p ?o")
        assert list((tmp_path / "copies").iterdir())
        endpoint.engine.erase_user("ada")
        assert not list(tmp_path.glob("copies/*"))
        assert not endpoint.ask("user:ada ?p ?o")
    assert not list(tmp_path.glob("copies/*"))


def test_a_query_or_an_update_whose_worker_an_erasure_ends_is_run_again(tmp_path, monkeypatch):
    with serving(tmp_path) as endpoint:
        endpoint.engine.feedback("ben", service="TV")
        take, to_erase = Pool._take, []

        def taken_just_before_an_erasure(pool):
            worker = take(pool)
            if to_erase:
                endpoint.engine.erase_user(to_erase.pop())
            return worker

        monkeypatch.setattr(Pool, "_take", taken_just_before_an_erasure)
        to_erase.append("ada")
        assert not endpoint.ask("user:ada ?p ?o")
        to_erase.append("ben")
        endpoint.update(f"INSERT {{ {FILM.format('film')} }} WHERE {{ FILTER NOT EXISTS {{ user:ben ?p ?o }} }}")
        assert endpoint.ask("item:film ?p ?o")

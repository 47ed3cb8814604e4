"""`okm.connect` gives what the engine gives, and is safe on a bad network."""

import inspect
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import okm
from okm.engine import Engine
from okm.model import RequestParams
from okm.remote.client import Client
from tests.conftest import ids
from tests.web.conftest import ADMIN, EVENING

AT_HOME = {"time": datetime.fromisoformat(EVENING), "context": {"place": "home"}}


@pytest.fixture
def local(household):
    return household[0]


@pytest.fixture
def network(household):
    household[1].faults.clear()
    household[1].calls = 0
    return household[1]


@pytest.fixture
def remote(household):
    with okm.connect(household[2], ADMIN, timeout=600) as client:
        yield client


def events_of(engine, user):
    return len(engine.export_user(user)["events"])


def test_each_method_has_the_engines_parameters():
    def parameters(method):
        return [(one.name, one.kind, one.default) for one in inspect.signature(method).parameters.values()]

    names = [name for name in vars(Client) if not name.startswith("_")]
    assert len(names) > 25
    assert [name for name in names if parameters(getattr(Client, name)) != parameters(getattr(Engine, name))] == []


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("recommend", ["ada"], {}),
        ("recommend_services", ["ada"], {"with_": ["ben"], "together": "least-misery"}),
        ("recommend_contents", ["ada"], {"fields": ["genre"], "only": {"genre": ["nature"]}, "limit": 3}),
        ("recommend_contents", ["ada"], {"method": "comer", "outputs": ["probability"]}),
        ("recommend_contents", ["ada"], {"supposed": [("wild-rivers-01", "dislike")], "reasons": False}),
        ("recommend_contents", ["ada"], {"among": []}),
        ("recommend_contents", [None], {}),
        ("recommend_contents", [None], {"similar_to": ("wild-rivers-01",)}),
        ("home", ["ada"], {}),
        ("home", ["ada"], {"limit": 10}),
        ("explain", ["ada", "wild-rivers-01"], {}),
        ("explain", ["cleo", "the-cellar-door-01"], {}),
        ("situation", ["ada"], {}),
        ("explain_situation", ["ada"], {}),
    ],
)
def test_an_answer_is_the_engines(local, remote, method, arguments, options):
    here, there = (getattr(side, method)(*arguments, **AT_HOME, **options) for side in (local, remote))
    assert type(there) is type(here)
    if method == "explain_situation":
        assert [fact.to_json() for fact in there[1]] == [fact.to_json() for fact in here[1]]
    elif method == "explain":
        assert there.to_json() == here.to_json()
    else:
        assert there == here


def test_many_requests_and_a_playlist(local, remote):
    requests = [RequestParams(user, **AT_HOME) for user in ("ada", "ben")]
    assert remote.answer_all("services", requests) == local.answer_all("services", requests)
    playlist = remote.playlist("ada", service="Music", mood="calm")
    first, second = playlist.take(3), playlist.take(3)
    assert len({*ids(first), *ids(second), next(iter(playlist)).id}) == 7
    before = events_of(local, "ada")
    playlist.feedback(first.results[0], "great")
    assert events_of(local, "ada") == before + 1


def test_records_are_written_and_read(local, remote):
    row = {"id": "a/b?c é", "service": "TV", "duration_seconds": timedelta(seconds=205), "min_age": np.int64(6)}
    assert remote.put("items", [row]).created["items"] == 1
    assert remote.item(row["id"]) == local.item(row["id"]) == row | {"duration_seconds": 205}
    assert remote.items(limit=2) == local.items(limit=2)
    report = remote.feedback("guest", item=row["id"], played_seconds="1:40", time=datetime(2026, 5, 1, 9, tzinfo=UTC))
    assert (report.created["events"], report.created["users"], report.known["events"]) == (1, 1, 0)
    assert remote.export_user("guest")["events"][0]["played_seconds"] == 100
    assert remote.set_context("guest", {"place": "home"}, minutes=30) == local.stored_context("guest")
    assert remote.update_context("guest", {"place": None, "mood": "calm"}).context == {"mood": "calm"}
    assert (remote.clear_context("guest"), remote.stored_context("guest")) == (True, None)
    assert remote.erase_user("guest")["user"] == "guest"
    assert (remote.delete_item(row["id"]), remote.delete_item(row["id"])) == (True, False)
    assert (remote.item("none"), remote.user("none"), remote.preferences("none")) == (None, None, [])


def test_refusals_are_okms_errors(household, local, remote):
    with pytest.raises(okm.InputError, match="did you mean 'Music'"):
        remote.recommend_contents("ada", service="Musik")
    with pytest.raises(okm.ValidationError):
        remote.put("items", [{"id": "far", "latitude": 500, "longitude": 0}])
    with pytest.raises(okm.InputError, match="cannot be sent"):
        remote.record([{"user": "ada", "item": object()}])
    with pytest.raises(okm.AccessError, match="unknown or revoked"):
        okm.connect(household[2], "wrong").recommend("ada")
    with pytest.raises(okm.AccessError, match="role"):
        okm.connect(household[2] + "/api/v1/", local.create_token("catalogue")[0] + "\n").recommend("ada")
    with pytest.raises(okm.OkmError, match="check the address"):
        okm.connect(household[2] + "/elsewhere", ADMIN).item("wild-rivers-01")
    for url in ("127.0.0.1:8000", "http://me:secret@127.0.0.1", "http://[", None):
        with pytest.raises(okm.InputError, match="url must be") as refused:
            okm.connect(url, ADMIN)
        assert "secret" not in str(refused.value)


@pytest.mark.parametrize("time", [None, "2026-03-01", "2026-03-01T10:00:00Z"])
def test_an_event_that_is_retried_is_stored_once(local, remote, network, time):
    user = f"retried {time}"
    network.faults[:] = ["lost", "502 Bad Gateway"]
    remote.feedback(user, item="wild-rivers-01", time=time)
    assert (network.calls, events_of(local, user)) == (3, 1)


def test_two_calls_are_two_events(local, remote):
    event = {"user": "twice", "item": "wild-rivers-01", "id": None}
    remote.record([event])
    remote.record([event])
    assert events_of(local, "twice") == 2
    first = local.export_user("twice")["events"][0]["id"]
    assert (remote.delete_events("twice", [first, "none"]), events_of(local, "twice")) == (1, 1)


@pytest.mark.parametrize(("fault", "calls"), [("lost", 1), ("503 Unavailable", 1), ("429 Too Many Requests", 3)])
def test_a_call_that_moves_a_playlist_on_is_repeated_only_if_nothing_was_done(remote, network, fault, calls):
    network.faults[:] = [fault] * 3
    with pytest.raises(okm.UnavailableError):
        remote.playlist("ada", "morning").take(1)
    assert network.calls == calls


def test_a_server_that_is_silent_or_gone():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = okm.connect(f"http://127.0.0.1:{silent.getsockname()[1]}", ADMIN, timeout=0.05, retries=1)
        with pytest.raises(okm.UnavailableError, match=r"within 0.05 s|timed out") as refused:
            client.recommend("ada")
    assert ADMIN not in f"{refused.value} {client!r}"
    with socket.socket() as not_listening, pytest.raises(okm.UnavailableError, match="unreachable"):
        not_listening.bind(("127.0.0.1", 0))
        okm.connect(f"http://127.0.0.1:{not_listening.getsockname()[1]}", ADMIN, retries=0).recommend("ada")


def test_the_client_loads_none_of_the_engines_libraries():
    code = "import okm, sys; okm.connect('http://127.0.0.1', 't'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"numpy", "polars", "pyoxigraph", "rdflib", "flask", "okm.engine"} & set(loaded) == set()

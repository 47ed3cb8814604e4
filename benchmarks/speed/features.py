"""Each feature through Python, the command line, HTTP and SPARQL, and the admin UI's pages."""

import json
import statistics
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import okm
from benchmarks.pages import time_pages
from benchmarks.speed.inputs import Input, command
from benchmarks.timing import seconds, show
from okm.engine import Engine
from okm.model import RequestParams
from tests.web.processes import Served

# A call is repeated, with another user each time, until this many seconds or calls are spent.
_SECONDS, _CALLS = 1.5, 40
_LABEL = "INSERT DATA {{ <urn:example:{}> <http://www.w3.org/2000/01/rdf-schema#label> 'a label' }}"


class Feature(NamedTuple):
    """Each part takes a user, and is None where the interface lacks the feature."""

    name: str
    python: Callable[[Engine, str], object]
    words: Callable[[str], list[object]] | None
    http: Callable[[str], tuple[str, Any]]
    whole: bool = False
    """It goes through the whole workspace."""


def _get(path: str, **parameters: object) -> tuple[str, None]:
    return f"GET {path if path == '/sparql' else '/api/v1' + path}?{urlencode(parameters, doseq=True)}", None


def _request(name: str, step: str | None, **options: Any) -> Feature:
    words, parameters = [], {}
    for option, value in options.items():
        option = option.rstrip("_")
        if isinstance(value, dict):
            words += [f"--{option}={key}={each}" for key, each in value.items()]
            parameters |= {f"{option}.{key}": each for key, each in value.items()}
        else:
            words += [
                f"--{option.replace('_', '-')}={each}" for each in (value if isinstance(value, list) else [value])
            ]
            parameters[option] = value
    return Feature(
        name,
        lambda engine, user: engine.answer(step, RequestParams(user, **options)),
        lambda user: ["recommend", *filter(None, [step]), "--user", user, *words],
        lambda user: _get(f"/recommendations/{step}" if step else "/recommendations", user=user, **parameters),
    )


def _features(data: Input, scratch: Path) -> Iterator[Feature]:
    field = "genre" if "genre" in data.items.columns else "price"
    item, kind = data.events["item"][0], data.items[field].drop_nulls()[0].partition("|")[0]
    numbers, ontology = count(), scratch / "ontology.ttl"
    yield from (_request(step or "both steps", step) for step in ("services", "contents", None))
    for method in ("okm", "comer", "mmedia2u", "concept-map"):
        yield _request(f"both steps, method {method}", None, method=method)
    yield _request("contents, filtered", "contents", only={field: kind})
    yield _request("contents, mixed", "contents", mix=field)
    yield _request("contents, like an item", "contents", similar_to=[item])
    yield _request("contents, for two", "contents", with_=[data.busiest])
    yield _request("contents, exploring", "contents", explore=0.2)
    yield Feature(
        "situation",
        lambda engine, user: engine.situation(user),
        lambda user: ["situation", "--user", user],
        lambda user: _get("/situation", user=user),
    )
    yield Feature(
        "explain",
        lambda engine, user: engine.explain(user, item),
        lambda user: ["explain", "--user", user, "--item", item],
        lambda user: _get("/explanation", user=user, item=item),
    )
    yield Feature(
        "playlist of ten",
        lambda engine, user: engine.playlist(user, mix=field).take(10),
        lambda user: ["playlist", "--user", user, "--mix", field, "--limit", 10],
        lambda user: _get("/playlist", user=user, mix=field, limit=10),
    )
    yield Feature(
        "feedback",
        lambda engine, user: engine.feedback(user, item=item),
        lambda user: ["feedback", "--user", user, "--item", item],
        lambda user: ("POST /api/v1/events", {"user": user, "item": item}),
    )
    yield Feature(
        "store a context",
        lambda engine, user: engine.set_context(user, {"place": "home"}),
        lambda user: ["context", "set", "--user", user, "--context", "place=home"],
        lambda user: ("PUT /api/v1/context", {"user": user, "context": {"place": "home"}}),
    )
    yield Feature(
        "change an item",
        lambda engine, _: engine.put("items", [{"id": item, "title": f"Title {next(numbers)}"}]),
        None,
        lambda _: ("PUT /api/v1/items", [{"id": item, "title": f"Title {next(numbers)}"}]),
    )
    yield Feature("a page of items", lambda engine, _: engine.items(), None, lambda _: _get("/items"))
    yield Feature(
        "export a user",
        lambda engine, user: engine.export_user(user),
        lambda user: ["user", "export", user],
        lambda user: _get("/user/export", user=user),
    )
    yield Feature("info", lambda engine, _: engine.info(), lambda _: ["info"], lambda _: _get("/info"))
    yield Feature(
        "SPARQL: a user's events",
        lambda engine, user: engine.query(_events_of(user)),
        lambda user: ["query", _events_of(user)],
        lambda user: _get("/sparql", query=_events_of(user)),
    )
    yield Feature(
        "SPARQL: an update",
        lambda engine, _: engine.update(_LABEL.format(next(numbers))),
        lambda _: ["update", _LABEL.format(next(numbers))],
        lambda _: ("POST /sparql", _LABEL.format(next(numbers))),
    )
    yield Feature(
        "export the ontology",
        lambda engine, _: engine.export_ontology(),
        lambda _: ["ontology", "export", ontology],
        lambda _: _get("/ontology"),
    )
    backups = (scratch / f"backup-{number}.zip" for number in numbers)
    yield Feature(
        "back up",
        lambda engine, _: engine.backup(next(backups)),
        lambda _: ["backup", next(backups)],
        lambda _: _get("/backup"),
        whole=True,
    )
    for name, python, words, http in (
        ("learn", Engine.learn, ["learn"], ("POST /api/v1/learn", None)),
        ("validate", Engine.validate, ["validate"], _get("/validation")),
        (
            "export",
            lambda engine: engine.export("nquads"),
            ["export", "--format=nquads"],
            _get("/export", format="nquads"),
        ),
        (
            "evaluate the blend",
            lambda engine: engine.evaluate("contents", methods=["blend"]),
            ["evaluate", "contents", "--method=blend"],
            ("POST /api/v1/evaluate", {"step": "contents", "method": ["blend"]}),
        ),
    ):
        yield Feature(
            name, lambda engine, _, run=python: run(engine), lambda _, given=words: given, lambda _, it=http: it, True
        )
    leaving = iter(data.users(10 * _CALLS)[:_CALLS:-1])
    yield Feature(
        "erase a user",
        lambda engine, _: engine.erase_user(next(leaving)),
        lambda _: ["user", "erase", next(leaving)],
        lambda _: (f"DELETE /api/v1/user?{urlencode({'user': next(leaving)})}", None),
        whole=True,
    )


def _events_of(user: str) -> str:
    return f"SELECT ?item {{ ?user okm:id {json.dumps(user)} . ?event okm:user ?user ; okm:content ?item }}"


def _timed(call: Callable[[str], object], users: list[str], calls: int) -> str:
    """The first call, and the median of those after it."""
    first, later = seconds(lambda: call(users[0])), []
    for user in cycle(users[1:]):
        if first > _SECONDS or sum(later) > _SECONDS or len(later) == calls:
            break
        later.append(seconds(lambda user=user: call(user)))
    return f"{_duration(first)}, {_duration(statistics.median(later))}" if later else _duration(first)


def _duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 0.5 else f"{seconds * 1e3:.1f} ms"


def _sent(server: Served, route: str, body: Any) -> None:
    link, headers = server.connect(), {"Authorization": f"Bearer {server.token}"}
    link.timeout = None
    if isinstance(body, str):
        headers["Content-Type"] = "application/sparql-update"
    link.request(*route.split(), body if body is None or isinstance(body, str) else json.dumps(body), headers)
    response = link.getresponse()
    last = b""
    while part := response.read(2**20):
        last = part
    link.close()
    assert response.status < 300, (route, last)


def features(data: Input, workspace: Path, *, whole: bool) -> None:
    """Each figure is that of the first call, and then the median of later ones, with a new user each time."""
    listed = [each for each in _features(data, workspace.parent) if whole or not each.whole]
    users = data.users(_CALLS + 2)[1:]
    with okm.open(workspace) as engine:
        for each in listed:
            show(f"Python: {each.name}", _timed(lambda user, f=each.python: f(engine, user), users, _CALLS))
    for each in listed:
        if words := each.words:
            took = _timed(lambda user, words=words: command("--data", workspace, *words(user)), users, 0)
            show(f"command line: {each.name}", took)
    with Served(workspace) as server:
        for page, timing in time_pages(server.url, server.token, users[0], rounds=5).items():
            show(f"admin UI: {page}", f"{_duration(timing.first / 1e3)}, {_duration(timing.median / 1e3)}")
        for each in listed:
            show(f"HTTP: {each.name}", _timed(lambda user, f=each.http: _sent(server, *f(user)), users, _CALLS))

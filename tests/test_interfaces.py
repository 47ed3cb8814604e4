"""What one interface takes, all take: Python, the command line, a table of requests, and HTTP."""

import io
import json
import shlex
import sys

import pytest
from typer.main import get_command

from okm.batch.request_table import OPTION_COLUMNS
from okm.cli.app import app, using_engine
from okm.errors import InputError
from okm.importers.report import ImportArguments
from okm.model import Options
from okm.web import create_app, schemas
from okm.web.catalogue_routes import Import
from okm.web.routes import shapes
from tests.docs.examples import okm_command
from tests.web.conftest import ADMIN, Caller

TIME = "2026-01-05T20:00"


@pytest.fixture
def shop(engine, load, monkeypatch):
    load("items", "id,service,genre,year\na,TV,news,2001\nb,TV,news|sport,2010\nc,TV,drama,2020\nd,TV,sport,2021")
    load("events", "user,item\nada,a\nben,b")
    # A command closes its engine.
    monkeypatch.setattr(type(engine), "__exit__", lambda *_: None)
    with using_engine(engine):
        yield engine


def flags(command):
    return {parameter.name.removesuffix("_") for parameter in get_command(app).commands[command].params}


def test_every_option_is_in_every_interface():
    options = {name.removesuffix("_") for name in Options.__annotations__}
    for taken in (shapes(schemas.RecommendParameters), OPTION_COLUMNS, flags("recommend"), flags("explain")):
        assert options - set(taken) == set()
    assert options - flags("home") == {"cursor"}
    for taken in (shapes(Import), flags("import")):
        assert ImportArguments.__annotations__.keys() - set(taken) == {"uploaded", "progress"}


@pytest.mark.parametrize(
    ("options", "command", "query", "table"),
    [
        ({"similar_to": ["b"]}, "--similar-to b", "similar_to=b", "similar_to\nb"),
        ({"exclude": ["b", "c"]}, "--exclude b --exclude c", "exclude=b&exclude=c", "exclude\nb|c"),
        ({"among": ["b", "c"]}, "--among b|c", "among=b&among=c", "among\nb|c"),
        ({"limit": 1, "reasons": False}, "--limit 1 --no-reasons", "limit=1&reasons=false", "Limit,reasons\n1,FALSE"),
        ({"only": {"year": ">=2015"}}, "--only year>=2015", "only.year=>=2015", "only.year\n>=2015"),
        ({"only": {"year": ">=2015"}}, "--only year>=2015", "only[year]=>=2015", "only\nyear>=2015"),
        (
            {"without": {"genre": ["news", "drama"]}},
            "--without genre=news|drama",
            "without.genre=news|drama",
            "without\ngenre=news|drama",
        ),
        ({"supposed": [("b", "dislike")]}, "--supposed b=dislike", "supposed.b=dislike", "supposed\nb=dislike"),
        (
            {"with_": ["ben"], "together": "own"},
            "--with ben --together own",
            "with=ben&together=own",
            "with,together\nben,own",
        ),
        (
            {"fields": ["genre"], "row": "for-you"},
            "--fields genre --row for-you",
            "fields=genre&row=for-you",
            "fields,row\ngenre,for-you",
        ),
        (
            {"method": "popular", "explore": 0.5},
            "--method popular --explore 0.5",
            "method=popular&explore=0.5",
            "method,explore\npopular,0.5",
        ),
        ({"context": {"place": "home"}}, "--context place=home", "context.place=home", "context.place\nhome"),
    ],
)
def test_a_request_has_the_same_answer_everywhere(shop, write, options, command, query, table):
    header, row = table.split("\n")
    call = Caller(create_app(shop, admin_token=ADMIN), ADMIN)
    answers = [
        shop.recommend_contents("ada", time=TIME, **options).to_json(),
        json.loads(okm_command(*shlex.split(f"recommend contents --user ada --time {TIME} --json {command}"))),
        call(f"GET recommendations/contents?user=ada&time={TIME}&{query}").json,
        next(shop.answers("contents", write("r.csv", f"user,{header}\nada,{row}"), time=TIME)).to_json(),
        next(shop.answers("contents", write("r.jsonl", json.dumps({"user": "ada", **options})), time=TIME)).to_json(),
    ]
    wanted, *others = [answer | {"id": None} for answer in answers]
    assert others == [wanted] * 4
    assert wanted != shop.recommend_contents("ada", time=TIME).to_json() | {"id": None}


def test_a_context_key_with_an_options_name_stays_context_in_a_table(shop, load, write):
    load("events", "user,item,mix\nada,c,loud")
    assert next(shop.answers("contents", write("r.csv", "user,mix\nada,loud"))).situation["mix"] == "loud"


@pytest.mark.parametrize(("table", "message"), [("reasons\nada,maybe", "neither"), ("only\nada,news", "KEY=VALUE")])
def test_a_bad_option_in_a_table_names_its_row(shop, write, table, message):
    with pytest.raises(InputError, match=f"r.csv:2: .*{message}"):
        next(shop.answers("contents", write("r.csv", f"user,{table}")))


@pytest.mark.parametrize(
    "event",
    [
        {"user": "kim", "item": "a", "played_seconds": "3:25", "place": "home"},
        {"user": "kim", "item": "a", "played_seconds": "PT3M25S", "context": {"place": "home"}},
        {"user": "kim", "item": "a", "played_ms": 205_000, "context.place": "home"},
        {"userId": "kim", "video_id": "a", "msPlayed": "205000", "Place": "home"},
    ],
)
def test_an_event_is_read_the_same_way_everywhere(shop, write, event):
    call = Caller(create_app(shop, admin_token=ADMIN), ADMIN)
    shop.import_files("events", write("e.jsonl", json.dumps(event | {"timestamp": "2026-01-01T10:00"})))
    shop.record([event | {"timestamp": "2026-01-02T10:00"}])
    call("POST events", event | {"timestamp": "2026-01-03T10:00"})
    okm_command(*shlex.split("feedback --user kim --item a --played-seconds 3:25 --context place=home"))
    stored = shop.export_user("kim")["events"]
    assert [(one["item"], one["played_seconds"], one["place"]) for one in stored] == [("a", 205, "home")] * 4
    assert len({frozenset(one) for one in stored}) == 1


def test_put_takes_a_files_column_names_unless_the_workspace_has_such_a_column(shop, load):
    shop.put("items", [{"item_id": "e", "name": "E", "genres": ["news"]}])
    assert shop.item("e") == {"id": "e", "title": "E", "genre": "news"}
    load("items", "id,title,name\nf,F,Anna")
    shop.put("items", [{"id": "f", "name": "Berta"}])
    assert shop.item("f") == {"id": "f", "title": "F", "name": "Berta"}


def test_json_takes_the_values_that_python_takes(shop):
    options = {"only": {"year": [2010, 2020]}, "context": {"place": None}, "time": 1_767_643_200}
    wanted = [result.id for result in shop.recommend_contents("ada", **options).results]
    call, body = Caller(create_app(shop, admin_token=ADMIN), ADMIN), {"user": "ada", "exclude": "d", **options}
    for found in (call("POST recommendations/contents", body).json, *call("POST requests", {"requests": [body]}).json):
        assert [result["id"] for result in found["results"]] == wanted
    assert sorted(wanted) == ["b", "c"]


def test_rows_that_are_no_file_get_no_advice_on_an_imports_options(shop):
    call = Caller(create_app(shop, admin_token=ADMIN), ADMIN)
    for route, body in (
        ("POST events", {"item": "a"}),
        ("POST events", {"user": "ada", "item": "a", "time": "01/02/2026"}),
        ("POST recommendations", {"user": "ada", "time": "01/02/2026"}),
        ("PUT variants", {"item": "a", "colour": "red"}),
    ):
        assert "`" not in call(route, body, status=400).json["detail"]


def test_the_company_shares_a_use_but_not_an_opinion_under_another_name(shop):
    shop.record([{"user_id": "ada", "item": "d", "stars": 5, "event_id": "e1"}], with_=["ben"])
    (shared,) = [event for event in shop.export_user("ben")["events"] if event["item"] == "d"]
    assert not shared.keys() & {"rating", "id", "user_id", "stars"}


def test_an_imports_lists_and_scale_may_be_text(shop, write):
    options = {"columns": "user,item,rating", "missing": "?,NA", "rating_scale": "1:10"}
    call, path = Caller(create_app(shop, admin_token=ADMIN), ADMIN), write("e.csv", "kim,a,9\nkim,b,?")
    assert shop.import_files("events", path, dry_run=True, **options).created["events"] == 2
    assert call("POST imports", path.read_text(), kind="events", **options).json["created"]["events"] == 2
    call("POST imports", path.read_text(), kind="events", rating_scale="ten", status=400)


def test_an_import_reads_standard_input(shop, monkeypatch):
    for kind, text, created in (
        ("items", b'{"id": "piped"}\n{"id": "too"}', {"items": 2}),
        ("events", b"user,item\nada,piped", {"events": 1}),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
        report = json.loads(okm_command("import", kind, "-", "--json"))
        assert (report["files"], report["created"]) == (["stdin"], created)

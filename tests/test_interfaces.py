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


def test_an_import_reads_standard_input(shop, monkeypatch):
    for kind, text, created in (
        ("items", b'{"id": "piped"}\n{"id": "too"}', {"items": 2}),
        ("events", b"user,item\nada,piped", {"events": 1}),
    ):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
        report = json.loads(okm_command("import", kind, "-", "--json"))
        assert (report["files"], report["created"]) == (["stdin"], created)

"""The routes give what the engine gives."""

import json

import pytest
import rdflib
from rdflib.compare import isomorphic

from okm.cli.app import app as commands
from okm.rdf.vocabulary import PREFIXES
from okm.web import create_app
from tests.web.conftest import ADMIN, EVENING, Caller

OKM = rdflib.Namespace(PREFIXES["okm"])
AWKWARD = ['a"b', "AC/DC", "a b", "50%", "é#?", "007", "NA", "null", "a+b&c=d", "x> } ; DROP ALL"]


@pytest.fixture
def blank(engine):
    return Caller(create_app(engine, admin_token=ADMIN), ADMIN)


@pytest.mark.parametrize("step", ["", "services", "contents"])
def test_get_post_and_python_agree(admin, home, step):
    options = {"time": EVENING, "limit": 3, "exclude": ["Radio", "x"]}
    ask = getattr(home, f"recommend_{step}".strip("_"))
    expected = ask("ada", context={"place": "home"}, with_=["cleo"], **options).to_json()
    path = f"recommendations/{step}".strip("/")
    assert expected["results"]
    assert admin(f"GET {path}", user="ada", **options, **{"context.place": "home", "with": "cleo"}).json == expected
    assert (
        admin(f"POST {path}", {"user": "ada", "context": {"place": "home"}, "with": ["cleo"], **options}).json
        == expected
    )
    batch = {
        "requests": [{"user": "ada", "context": {"place": "home"}, "with": ["cleo"], **options}],
        "step": step or None,
    }
    assert admin("POST requests", batch).json == [expected]


def test_pages_follow_one_another(admin):
    first = admin("GET recommendations/contents", user="ada", limit=3).json
    second = admin("GET recommendations/contents", user="ada", limit=3, cursor=first["next"]).json
    assert len({result["id"] for page in (first, second) for result in page["results"]}) == 6


def test_empty_values_are_none_and_a_bare_plus_is_an_offset(admin):
    found = admin(f"GET recommendations?user=ada&service=&limit=&cursor=&exclude=&time={EVENING}+01:00").json
    assert found["situation"]["hour"] == 18


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ("user=ada&limt=3", "did you mean 'limit'"),
        ("user=ada&place=home", "context.place"),
        ("user=ada&context=home", "context.KEY=VALUE"),
        ("user=ada&limit=0", "limit: expected"),
        ("user=ada&explore=nan", "explore"),
        ("user=ada&user=ben", "given twice"),
        ("user=ada&service=Tv", "did you mean 'TV'"),
        ("user=%ff", "not UTF-8"),
        ("user=ada&query=../secret", "NAME"),
        ("", "give the parameter `user`"),
    ],
)
def test_refusals_are_problem_details(admin, query, words):
    response = admin(f"GET recommendations?{query}", status=400)
    assert response.content_type == "application/problem+json"
    assert response.json == {
        "type": "about:blank",
        "title": "Bad Request",
        "status": 400,
        "detail": response.json["detail"],
    }
    assert words in response.json["detail"]


@pytest.mark.parametrize(
    "body", [b"{", b"[]", b'{"limt": 1}', b'{"user": "\\ud800"}', b'{"user": "\xff"}', b"[" * 100_000]
)
def test_bad_bodies_are_refused(admin, body):
    admin("POST recommendations", body, status=400)


def test_turtle_and_json_ld_say_what_json_says(admin, home):
    asked = {"user": "ada", "service": "News", "time": EVENING, "limit": 3, "context.place": "home"}
    plain = admin("GET recommendations/contents", **asked).json
    turtle, json_ld = (
        rdflib.Graph().parse(
            data=admin("GET recommendations/contents", headers={"Accept": kind}, **asked).text, format=kind
        )
        for kind in ("text/turtle", "application/ld+json")
    )
    assert isomorphic(turtle, json_ld)
    listed = sorted(turtle.objects(None, OKM.listsContent), key=lambda node: int(turtle.value(node, OKM.ranksAt)))
    items = [turtle.value(node, OKM.recommends) for node in listed]
    assert [str(turtle.value(item, OKM.id)) for item in items] == [result["id"] for result in plain["results"]]
    assert [float(turtle.value(node, OKM.scores)) for node in listed] == [
        result["score"] for result in plain["results"]
    ]
    assert all(home.query(f"ASK {{ <{item}> a okm:Content }}") for item in items)
    assert (None, rdflib.URIRef(PREFIXES["context"] + "place"), rdflib.URIRef(PREFIXES["place"] + "home")) in turtle
    assert all(
        home.query(f"ASK {{ <{term}> skos:definition ?text }}") for term in set(turtle.predicates()) if "okm" in term
    )


@pytest.mark.parametrize(
    ("hints", "context", "kbps", "modality"),
    [
        ({"Downlink": "0.025"}, {}, 25, "image"),
        ({"Downlink": "0.003"}, {}, 3, "text"),
        ({"Downlink": "0"}, {}, None, "video"),
        ({"Downlink": "10"}, {}, None, "video"),
        ({"Downlink": "fast"}, {}, None, "video"),
        ({"ECT": "slow-2g"}, {}, 50, "image"),
        ({"ECT": "4g", "Downlink": "0.025"}, {}, 25, "image"),
        ({"Downlink": "10", "Save-Data": "on"}, {}, 50, "image"),
        ({"Downlink": "1", "Save-Data": "on"}, {"context.Bandwidth_kbps": 5000}, 5000, "video"),
    ],
)
def test_client_hints_fill_in_what_is_left_out(admin, hints, context, kbps, modality):
    response = admin("GET recommendations/contents", headers=hints, user="ada", service="News", **context)
    assert response.json["situation"].get("bandwidth_kbps") == kbps
    assert response.json["results"][0]["delivery"]["modality"] == modality
    assert "Downlink" in response.headers["Accept-CH"]


def test_a_downlink_of_ten_means_ten_or_more(blank):
    blank("PUT variants", {"item": "film", "modality": "video", "url": "https://media.example/4k", "kbps": 25_000})
    for downlink, found in (("10", 1), ("9.5", 0), ("20", 0), ("30", 1)):
        answer = blank("GET recommendations/contents", headers={"Downlink": downlink}, user="u").json
        assert len(answer["results"]) == found


def test_an_event_with_an_id_counts_once(blank, engine):
    event = {"id": "e1", "user": "u", "item": "i", "context": {"place": "home"}}
    assert blank("POST events", event).json == {"accepted": 1, "duplicates": 0}
    assert blank("POST events", [event, {"user": "u", "service": "TV"}, event]).json == {"accepted": 1, "duplicates": 2}
    assert blank("POST events", []).json == {"accepted": 0, "duplicates": 0}
    assert engine.info()["counts"]["events"] == 2
    assert engine.query("ASK { ?event okm:situation/context:place place:home }")


def test_a_list_of_events_is_all_or_nothing_with_errors_by_index(blank, engine):
    good = {"user": "u", "item": "i"}
    (error,) = blank("POST events", [good, good, {**good, "rating": "five"}], status=400).json["errors"]
    assert error["index"] == 2
    assert "five" in error["detail"]
    assert [error["index"] for error in blank("POST events", [good, 7], status=400).json["errors"]] == [1]
    assert engine.info()["counts"]["events"] == 0


def test_awkward_ids_come_back_as_they_went_in(blank):
    blank("PUT users", [{"id": id} for id in AWKWARD])
    blank("PUT items", [{"id": id, "service": "TV"} for id in AWKWARD])
    for id in AWKWARD:
        assert blank("GET user", user=id).json["id"] == blank("GET item", item=id).json["id"] == id
        answer = blank("GET recommendations/contents", user=id, exclude=id).json
        assert (answer["user"], {result["id"] for result in answer["results"]}) == (id, set(AWKWARD) - {id})


def test_create_read_update_and_delete(blank):
    blank("POST items", {"id": "i", "title": "One", "service": "TV", "genre": ["comedy", "drama"]})
    blank("PUT items", {"id": "i", "title": "Two"})
    assert blank("GET items").json["rows"] == [
        {"id": "i", "title": "Two", "service": "TV", "genre": ["comedy", "drama"]}
    ]
    blank("POST users", {"id": "u", "name": "Una"})
    blank("PUT preferences", {"user": "u", "field": "genre", "value": "comedy", "weight": 0.5})
    (preference,) = blank("GET preferences", user="u").json
    blank("PUT preferences", {**preference, "weight": -1})
    assert [found["weight"] for found in blank("GET preferences", user="u").json] == [-1]
    assert "Una" in json.dumps(blank("GET user/export", user="u").json)
    assert "Una" in blank("GET user/export", headers={"Accept": "text/turtle"}, user="u").text
    for route, status, named in (
        ("preference", 204, {"user": "u", "id": preference["id"]}),
        ("item", 204, {"item": "i"}),
        ("user", 200, {"user": "u"}),
    ):
        blank(f"DELETE {route}", status=status, **named)
        blank(f"DELETE {route}", status=404, **named)
    assert blank("GET users").json == {"rows": [], "next": None, "total": 0}


def test_a_stored_context_fills_in_requests(admin):
    admin("PUT context", {"user": "ben", "context": {"place": "work"}, "minutes": 5})
    assert admin("GET context", user="ben").json["context"] == {"place": "work"}
    assert admin("GET situation", user="ben").json["place"] == "work"
    assert {"fact": "place work", "origin": "stored context"} in admin("GET situation/explanation", user="ben").json[
        "facts"
    ]
    assert admin("DELETE context", user="ben").json == {"deleted": True}
    admin("GET context", user="ben", status=404)


def test_a_playlist_streams_what_it_would_list(admin):
    asked = {"user": "ada", "time": EVENING, "limit": 4}
    response = admin("GET playlist/stream", **asked)
    events = [dict(line.split(": ", 1) for line in block.splitlines()) for block in response.text.split("\n\n")[:-1]]
    assert response.mimetype == "text/event-stream"
    assert [event["event"] for event in events] == ["item"] * 4 + ["end"]
    assert [json.loads(event["data"]) for event in events[:4]] == admin("GET playlist", **asked).json["results"]
    admin("GET playlist/stream", status=400, **asked, service="none such")


def test_a_session_resumes(admin):
    asked = {"user": "ben", "session": "car"}
    first, second = (admin("POST playlist", {**asked, "limit": 2}).json["results"] for _ in range(2))
    assert len({result["id"] for result in first + second}) == 4
    admin("POST playlist/feedback", {**asked, "item": first[0]["id"], "reaction": "great"}, status=204)
    assert sum(admin("GET playlist/wanted", **asked).json.values()) == pytest.approx(1)
    assert list(admin("GET playlists", user="ben").json) == ["car"]
    admin("DELETE playlist", status=204, **asked)
    admin("DELETE playlist", status=404, **asked)


def test_an_import_is_the_body(blank):
    table = "film;title\n1;Größe\n".encode("windows-1252")
    asked = {"kind": "items", "service": "TV", "map.film": "id"}
    assert blank("POST imports", table, dry_run="true", **asked).json["created"]["items"] == 1
    blank("GET item", item="1", status=404)
    blank("POST imports", table, **asked)
    assert blank("GET item", item="1").json["title"] == "Größe"
    refusal = blank("POST imports", "user,item,rating\nu,1,five\n", status=400, kind="events").json
    assert refusal["detail"].startswith("body.csv:2: ")


def test_no_request_reads_a_file_of_the_server(blank, write, monkeypatch, engine):
    secret = write("secret.ttl", '<http://example.org/o> a owl:Ontology . :x rdfs:label "top secret" .')
    monkeypatch.chdir(write("secret", "SELECT ?x { BIND('top secret' AS ?x) }").parent)
    for iri in (secret.as_uri(), f"../{secret.parent.name}/secret.ttl"):
        importing = f"<http://example.org/a> a <{PREFIXES['owl']}Ontology> ; <{PREFIXES['owl']}imports> <{iri}> ."
        blank("POST imports", importing, status=400, kind="rdf")
    blank("POST imports", b"", status=400, kind="rdf", format=f"ttl/../..{secret}")
    for name in ("secret", "./secret", str(secret)):
        assert "top secret" not in blank("GET query", status=400, name=name).text
    assert b"top secret" not in engine.export()


def test_the_operators_routes(admin, home):
    assert admin("GET info").json == home.info()
    assert admin("GET export", format="nquads").data == home.export("nquads")
    assert admin("GET query", name="history", **{"bind.userId": "ada"}).json["results"]["bindings"]
    assert admin("GET validation").json["valid"]
    admin("PUT setting", {"key": "alpha", "value": 0.25}, status=204)
    assert admin("GET settings").json["alpha"]["value"] == 0.25
    admin("PUT setting", {"key": "alpha", "value": None}, status=204)
    assert admin("POST learn").json["weights"]
    assert admin("GET recommendations/sparql", step="services", user="ada").text.count("SELECT")
    assert admin("POST concepts/map", {"corpus": "text", "text": ["comedy and drama"] * 3}).json["edges"]
    assert admin("GET concepts/resolve", text="a comedy").json[0]["concept"]["name"].lower() == "comedy"
    assert admin("POST ontology/diff", admin("GET ontology").data).json["added"] == []
    assert admin("POST evaluate", {"step": "services", "method": ["okm"], "sample": 10}).json["steps"]


def test_every_command_has_a_route(app):
    """A new command is to be given a route, or a reason why it has none."""
    local = {"demo", "serve", "restore", "fuseki", "text"}
    named = {"recommend": "recommendations", "explain": "explanation", "feedback": "events", "validate": "validation"}
    named["update"] = "sparql"
    paths = {rule.rule.removeprefix("/api/v1").split("/")[1] for rule in app.url_map.iter_rules()}
    names = {command.name or command.callback.__name__ for command in commands.registered_commands}
    names |= {group.name for group in commands.registered_groups}
    assert {name for name in names - local if not {named.get(name, name), name + "s"} & paths} == set()


def test_every_unreadable_event_is_listed(blank):
    good = {"user": "u", "item": "a"}
    events = [good, {"item": "z"}, {**good, "time": "junk"}, good, {**good, "rating": 99}]
    assert [error["index"] for error in blank("POST events", events, status=400).json["errors"]] == [1, 2, 4]


def test_a_body_takes_the_urls_spellings_and_numbers_as_ids(blank):
    blank(
        "POST events", [{"user": 42, "service": "TV", "place": "home"}, {"user": 1, "item": 7}, {"user": 1, "item": 8}]
    )
    answer = blank("POST recommendations/contents", {"user": 42, "context.place": "home", "exclude": 7}).json
    assert (answer["user"], answer["situation"]["place"]) == ("42", "home")
    assert [result["id"] for result in answer["results"]] == ["8"]

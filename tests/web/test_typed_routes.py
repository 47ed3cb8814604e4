"""Every route has a typed body and a typed answer, and real answers have those types."""

from typing import Any

import pytest

import okm
from okm import demo
from okm.web import create_app
from okm.web.json_forms import JSON_FORMS
from okm.web.json_schemas import Schemas
from tests.conftest import TURTLE_PREFIXES
from tests.web import conformance
from tests.web.conftest import ADMIN, EVENING, Caller


def is_typed(schema):
    """A list, a map or a union is typed if its members are. An object must name its keys."""
    if "anyOf" in schema:
        return all(map(is_typed, schema["anyOf"]))
    if "$ref" in schema:
        return True
    if schema.get("type") == "array":
        return is_typed(schema["items"])
    if schema.get("type") == "object":
        values = schema.get("additionalProperties")
        return bool(schema.get("properties")) or (isinstance(values, dict) and is_typed(values))
    return "type" in schema or "enum" in schema


def test_no_route_is_untyped():
    untyped = [
        f"{method} {path} {media_type}"
        for path, operations in conformance.description()["paths"].items()
        for method, operation in operations.items()
        for message in (operation.get("requestBody", {}), *operation["responses"].values())
        for media_type, content in message.get("content", {}).items()
        if not is_typed(content.get("schema", {}))
    ]
    assert untyped == [], "annotate the view with a dataclass, a TypedDict or a Struct, or give its route `answer=`"


def test_a_plain_dict_does_not_count_as_a_type():
    for kind in (Any, dict[str, Any], list[dict[str, Any]], dict[str, dict[str, Any]], okm.Answer | dict[str, Any]):
        assert not is_typed(Schemas(JSON_FORMS).of(kind))


def test_an_answer_with_a_key_that_is_not_described_is_found_out(admin, monkeypatch):
    to_json = okm.Home.to_json
    monkeypatch.setattr(okm.Home, "to_json", lambda page: {**to_json(page), "surprise": 1})
    with pytest.raises(AssertionError, match="surprise"):
        admin("GET home", user="ada")


def test_an_objects_key_may_stand_in_brackets_as_generated_clients_write_it(admin):
    assert admin("GET situation", **{"context[place]": "home"}).json["place"] == "home"
    admin("GET situation", status=400, **{"user[x]": "ada"})


def test_real_answers_have_their_types():
    """`Caller` checks each answer."""
    with okm.open(None) as engine:
        demo.add_household(engine)
        call, ada = Caller(create_app(engine, admin_token=ADMIN), ADMIN), {"user": "ada"}
        evening = {**ada, "time": EVENING, "context": {"place": "home", "bandwidth_kbps": 300}}
        new = {"id": "new", "service": "TV", "genre": ["a", "b"], "duration_seconds": "3:25", "embedding": [1, 2]}
        call("PUT items", new | {"created": "2020-01-01", "available_in": ["DE", "FR"], "latitude": 1, "longitude": 2})
        call("PUT variants", {"item": "new", "modality": "video", "url": "https://media.example/n.mp4", "kbps": 90})
        call("PUT users", {"id": "guest", "birth_year": 1990, "knows": ["ada"]})
        call("PUT preferences", {**ada, "field": "genre", "value": "a", "weight": 1, "place": "home"})
        call("POST events", {**ada, "item": "new", "played_seconds": 70})
        call("PUT pin", {"item": "new", "row": "for-you", "until": "2099-01-01"}, status=204)
        call("POST experiment/start", {"name": "trial", "set": {"method": "popular", "alpha": 0.3}}, status=204)
        call("POST playlist/hold", {**evening, "session": "s", "with": ["ben"], "source": ["new"]})
        call("POST requests", {"requests": [evening | {"fields": ["genre"]}]})
        call("POST recommendations/contents", evening | {"method": "comer", "outputs": ["probability"]})
        for route in ("recommendations", "recommendations/services", "home", "playlist", "situation/explanation"):
            call(f"POST {route}", evening)
        call("POST explanation", evening | {"item": "new"})
        call("POST explanation", evening | {"user": "cleo", "item": "the-cellar-door-01"})
        for route in ("PUT context", "PATCH context"):
            call(route, {**ada, "context": {"place": "home"}, "with": ["ben"]})
        for route in ("context", "situation", "user", "user/export", "preferences", "playlists", "playlist/wanted"):
            call(f"GET {route}", **ada)
        for route in ("item", "variants"):
            call(f"GET {route}", item="new")
        call("POST concepts/map", {"corpus": "catalogue"})
        assert call("POST concepts/notes", {**ada, "text": ["a comedy about nature"]}).json
        assert call("POST concepts/resolve", {"text": "a comedy"}).json
        assert call("GET concepts/related", concept="comedy").json
        assert call("GET concepts/predictions", **{"rating.comedy": 5}).json
        call("DELETE concepts/map", corpus="catalogue")
        call("POST tokens", {"role": "user", **ada})
        imported = call("POST imports", "user,item,time\nada,new,2026-01-01", kind="events").json
        call("POST imports/undo", {"id": imported["id"], "dry_run": True})
        call("GET experiment/report", name="trial")
        for route in ("items", "users", "pins", "experiments", "imports", "info", "settings", "tokens", "validation"):
            assert call(f"GET {route}").json
        for route in ("GET media/status", "POST media/prepare", "GET ontology/versions", "POST learn", "POST expire"):
            call(route)
        call("POST evaluate", {"step": "services", "sample": 10, "method": ["okm"]})
        call("POST ontology/diff", TURTLE_PREFIXES + ":Boat a owl:Class .", add="true", users=1)
        call("GET query", name="usage-table")
        for query in ("ASK {}", "SELECT * { VALUES ?x { 1 'a'@en <urn:x> } }"):
            call("GET /sparql", query=query)
        call("PUT /graphs", "<urn:a> <urn:b> 1 .", graph="urn:g", status=201, headers={"Content-Type": "text/turtle"})
        call("DELETE context", **ada)
        call("POST user/merge", {"visitor": "guest", "user": "ben"})
        call("DELETE user", user="ben")
        call("POST events", [{**ada}, {**ada}], status=400)

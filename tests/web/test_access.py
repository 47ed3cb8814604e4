"""Closed by default, and a user's token reaches one user."""

import json
import logging
import re

import pytest
from flask import g
from werkzeug.exceptions import TooManyRequests

import okm
from okm.web import create_app
from okm.web.access import roles_of
from okm.web.monitoring import JsonLines
from okm.web.request_limits import RateLimit
from okm.web.routes import shapes
from okm.web.server_settings import ServerSettings
from tests.web.conftest import ADMIN, Caller

HIDDEN = re.compile(r"\b(ben|cleo)\b", re.IGNORECASE)


def routes(app):
    for rule in app.url_map.iter_rules():
        for method in sorted(rule.methods - {"HEAD", "OPTIONS"}):
            yield f"{method} {rule.rule}", app.view_functions[rule.endpoint]


def bearing(app, role, user=None):
    return Caller(app, app.config["ENGINE"].create_token(role, user=user)[0])


@pytest.fixture(scope="module")
def ada(app):
    return bearing(app, "user", "ada")


@pytest.mark.parametrize("token", [None, "wrong", "é"])
def test_only_health_answers_without_a_token(app, token):
    stranger = Caller(app, token)
    for route in [*(route for route, _ in routes(app)), "GET /nothing", "OPTIONS /api/v1/events", "PATCH /healthz"]:
        if route != "GET /healthz":
            assert stranger(route, status=401).headers["WWW-Authenticate"].startswith("Bearer")
    assert stranger("GET /healthz").json == {"status": "ok"}


@pytest.mark.parametrize(
    ("role", "reached"),
    [
        ("catalogue", "items item variants variant imports"),
        ("sparql", "sparql graphs graphs/<path:path> metrics"),
        (
            "user",
            "recommendations recommendations/services recommendations/contents situation explanation events context "
            "schedule playlist playlists playlist/stream playlist/wanted playlist/hold playlist/feedback users user "
            "listenbrainz/1/submit-listens user/export preferences preference item concepts/notes home",
        ),
    ],
)
def test_what_a_role_reaches(app, role, reached):
    caller, allowed = (
        bearing(app, role, "guest" if role == "user" else None),
        {*reached.split(), "healthz", "docs", "openapi.json"},
    )
    for route, view in routes(app):
        if route.split()[1].removeprefix("/api/v1").strip("/") not in allowed:
            # No token opens what takes a signed link.
            caller(route, status=403 if roles_of(view) else 401)


def test_an_application_recommends_and_records_and_no_more(app):
    application = bearing(app, "application")
    assert application("GET recommendations", user="ben", **{"with": "cleo"}).json["results"]
    assert application("POST events", {"user": "new", "service": "TV"}).json["accepted"] == 1
    for route in ("GET users", "GET export", "GET user/export", "DELETE user", "POST tokens", "GET query", "PUT items"):
        application(route, status=403)


def test_a_catalogue_token_writes_items_and_reaches_no_user(app):
    catalogue, form = bearing(app, "catalogue"), {"item": "fresh", "modality": "video"}
    assert catalogue("PUT items", {"id": "fresh", "service": "Shorts"}).json["created"]["items"] == 1
    catalogue("PUT variants", form | {"url": "https://media.example/fresh.mp4"})
    assert catalogue("POST imports", "id\nnewer", kind="items", service="Shorts", mirror="true").json["withdrawn"] == 1
    catalogue("PUT variants", form | {"URL": ["file:///srv/media/private.mp4"]}, status=403)
    catalogue("POST imports", "user,item\nada,fresh", kind="events", status=403)
    catalogue("GET imports", status=403)
    catalogue("DELETE item", item="fresh", with_events="true", status=403)
    for item in ("fresh", "newer"):
        catalogue("DELETE item", item=item, status=204)


def test_only_the_admin_is_told_which_users_there_are(app, admin):
    application, asked = bearing(app, "application"), {"user": "ada", "with": ["bne"]}
    assert HIDDEN.search(admin("POST recommendations", asked, status=400).text)
    for route in ("POST recommendations", "POST situation", "POST playlist", "PUT context"):
        assert not HIDDEN.search(application(route, asked, status=400).text)
    assert not HIDDEN.search(application("POST requests", {"requests": [asked]}, status=400).text)
    assert not HIDDEN.search(application("POST events?with=bne", {"user": "ada", "service": "TV"}, status=400).text)
    assert not HIDDEN.search(application("POST user/merge", {"visitor": "bne", "user": "ada"}, status=404).text)


def test_a_user_cannot_name_another_on_any_route(app, ada):
    needed = {"item": "x", "reaction": "good", "session": "s", "id": "x", "text": "x"}
    tried = 0
    for route, view in routes(app):
        known = shapes(view.operation.parameters) if hasattr(view, "operation") else {}
        if "user" in known:
            ada(route, status=403, user="ben", **{name: value for name, value in needed.items() if name in known})
            tried += 1
        for option in known.keys() & {"with", "query"}:
            given = {name: value for name, value in needed.items() if name in known}
            ada(route, [] if "events" in route else None, status=403, **given, **{option: "ben"})
    assert tried > 30


@pytest.mark.parametrize(
    ("route", "row"),
    [
        ("POST events", {"user": "ben", "service": "TV"}),
        ("POST events", {"user": ["ben"], "service": "TV"}),
        ("POST events", {"User": "ben", "service": "TV"}),
        ("POST events", {"service": "TV", "context": {"user": "ben"}}),
        ("POST events", {"service": "TV", "context": {"USER": "ben"}}),
        ("POST events", {"service": "TV", "new dimension": "x"}),
        ("POST events", {"item": "an advertisement"}),
        ("POST events", {"service": "Spam"}),
        ("POST events", [{"service": "TV"}] * 101),
        ("POST recommendations", {"limit": 101}),
        ("POST playlist", {"session": "s", "source": ["x"] * 101}),
        ("PUT users", {"id": "ben", "name": "x"}),
        ("PUT users", {"knows": "ben"}),
        ("PUT users", {"group": "neighbours"}),
        ("PUT users", {"birth_year": 1900}),
        ("PUT preferences", {"user": "ben", "field": "genre", "value": "comedy", "weight": 1}),
        ("PUT preferences", {"group": "family", "field": "genre", "value": "comedy", "weight": 1}),
        ("PUT preferences", {"field": "item", "value": "an advertisement", "weight": 1}),
        ("PUT preferences", {"field": " Item", "value": "an advertisement", "weight": 1}),
        ("PUT context", {"context": {"new dimension": "x"}}),
        ("POST user/merge", {"visitor": "ben", "user": "ada"}),
    ],
)
def test_a_user_writes_nothing_of_others_or_of_everyones(ada, home, route, row):
    commits = home.info()["commits"]
    ada(route, row, status=403)
    assert home.info()["commits"] == commits


def test_a_user_cannot_delete_anothers_preference_or_take_their_event_id(ada, admin):
    admin("PUT preferences", {"user": "ben", "field": "genre", "value": "drama", "weight": 0.5})
    ada("DELETE preference", status=404, id=admin("GET preferences", user="ben").json[0]["id"])
    assert [ada("POST events", {"id": "1", "service": "TV"}).json["accepted"] for _ in range(2)] == [1, 0]
    assert admin("POST events", {"id": "1", "user": "ben", "service": "TV"}).json["accepted"] == 1


def test_a_user_is_not_told_who_else_is_there(ada, admin):
    (item,) = [row["id"] for row in admin("GET items", limit=1000).json["rows"] if row.get("min_age", 0) > 10][:1]
    for user in ("ada", "cleo"):
        admin("PUT context", {"user": user, "context": {"place": "home"}, "with": ["ada"]})
    assert HIDDEN.search(admin("GET explanation", user="ada", item=item).text)
    assert "age" in [cause["name"] for cause in ada("GET explanation", item=item).json["barred"]]
    assert not HIDDEN.search(ada("GET explanation", item=item).text)
    for route in ("recommendations", "situation", "context", "playlist", "playlist/stream", "preferences"):
        assert not HIDDEN.search(ada(f"GET {route}").text)


def test_a_user_is_not_told_what_their_group_did(app, admin):
    admin("PUT users", {"id": "dan", "group": admin("GET user", user="ada").json["group"]})
    assert "others in the group chose it" in admin("GET recommendations", user="dan").text
    assert "others in the group" not in bearing(app, "user", "dan")("GET recommendations").text


def test_a_token_ends_with_its_revocation_or_its_user(engine):
    app = create_app(engine, admin_token=ADMIN)
    admin, made = Caller(app, ADMIN), {}
    for user in ("revoked", "merged", "erased", "kept"):
        made[user] = admin("POST tokens", {"role": "user", "user": user}).json
        assert Caller(app, made[user]["token"])("GET user").json["id"] == user
    admin("DELETE token", status=204, id=made["revoked"]["id"])
    admin("POST user/merge", {"visitor": "merged", "user": "kept"})
    Caller(app, made["erased"]["token"])("DELETE user")
    # Someone else may be given the id later.
    admin("PUT users", [{"id": "erased"}, {"id": "merged"}])
    for _ in range(2):
        for user, token in made.items():
            Caller(app, token["token"])("GET user", status=200 if user == "kept" else 401)
        engine.refresh()


def test_tokens_are_stored_hashed_and_follow_pseudonyms(tmp_path, write):
    write("key", "k" * 32)
    write("okm.toml", 'pseudonym_key_file = "key"')
    with okm.open(tmp_path) as engine:
        secret, token = engine.create_token("user", user="marguerite")
        revoked, _ = engine.create_token("admin")
        engine.revoke_token(revoked)
    with okm.open(tmp_path) as engine:
        caller = Caller(create_app(engine), secret)
        assert engine.tokens() == [token]
        assert caller(
            "POST events", {"id": "1", "user": "marguerite", "context": {}, "item": None, "service": "TV"}, status=403
        )
        assert caller("GET user", user="marguerite").json == {"id": "marguerite"}
        caller("GET user", user="other", status=403)
        assert token.id.encode() not in engine.export("nquads")
        stored = str(engine.workspace.knowledge.reader.triples("https://w3id.org/okm/graph/system"))
    assert token.id in stored
    assert secret not in stored
    assert "marguerite" not in stored


def test_the_rate_limit_refills_and_is_for_each_token(app, home):
    now, tokens = [0.0], [home.create_token("application")[1] for _ in range(2)]
    limit = RateLimit(ServerSettings(requests_per_minute=2), lambda: now[0])
    with app.test_request_context():
        for g.caller in tokens:
            limit.check(), limit.check()
            with pytest.raises(TooManyRequests) as refused:
                limit.check()
            assert refused.value.retry_after == 30
        now[0] = 30
        limit.check()
        with pytest.raises(TooManyRequests):
            limit.check()


def test_limits_and_origins_come_from_okm_toml(tmp_path, write):
    settings = 'cors_origins = ["https://app.example"]\nbody_bytes = 100\nupload_bytes = 200\nrequests_per_minute = 1'
    write("okm.toml", "[server]\n" + settings)
    with okm.open(tmp_path) as engine:
        app = create_app(engine, admin_token=ADMIN)
        admin, application, stranger = Caller(app, ADMIN), bearing(app, "application"), Caller(app, None)
        assert "body_bytes" in admin("POST events", [{"user": "u" * 100}], status=413).json["detail"]
        admin("POST imports", "id\n" + "i" * 150, kind="items")
        admin("POST imports", "id\n" + "i" * 250, kind="items", status=413)
        application("GET situation")
        assert int(application("GET situation", status=429).headers["Retry-After"]) > 0
        for origin, status in (("https://app.example", 204), ("https://other.example", 401)):
            asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
            allowed = stranger("OPTIONS events", status=status, headers=asking).headers.get(
                "Access-Control-Allow-Origin"
            )
            assert allowed == (origin if status == 204 else None)


def test_no_origin_is_let_in_by_default(admin):
    assert "Access-Control-Allow-Origin" not in admin("GET info", headers={"Origin": "https://app.example"}).headers


@pytest.mark.parametrize(
    ("line", "words"),
    [("body_byte = 1", "'body_bytes'"), ("threads = 0", "threads"), ('cors_origins = ["a.b/"]', "cors")],
)
def test_a_bad_setting_is_named(tmp_path, write, line, words):
    write("okm.toml", "[server]\n" + line)
    with pytest.raises(okm.WorkspaceError, match=words):
        ServerSettings.of(tmp_path)


def test_logs_and_metrics_hold_no_token_id_or_context(admin, home, caplog, monkeypatch):
    def fail(user, **options):
        raise KeyError(options["context"])

    caplog.set_level(logging.INFO, "okm.server")
    private = {"user": "marguerite", "context.place": "clinic"}
    admin("GET recommendations", **private)
    admin("GET /marguerite", status=404)
    monkeypatch.setattr(home, "situation", fail)
    assert "clinic" not in admin("GET situation", status=500, **private).text
    lines = [json.loads(JsonLines().format(record)) for record in caplog.records]
    metrics = admin("GET /metrics").text
    assert [line.get("status") or line["error"] for line in lines] == [200, 404, "KeyError", 500]
    assert 'okm_requests_total{method="GET",route="/api/v1/situation",status="500"} 1.0' in metrics
    assert not re.search(f"marguerite|clinic|{ADMIN}", str(lines) + metrics)

"""Who gets in, for how long, and what a cookie cannot do."""

import time

import pytest

import okm
from okm.auth import logins
from okm.web import create_app
from okm.web.server_settings import ServerSettings
from okm.web.ui.sessions import login_link
from tests.web.processes import ADMIN
from tests.web.ui.conftest import HTML, Operator, soup


def routes(app, method):
    rules = app.extensions["okm.ui"].url_map.iter_rules()
    return [
        rule.rule
        for rule in rules
        if method in rule.methods and rule.rule not in ("/", "/ui/login") and "<" not in rule.rule
    ]


def cookie_of(operator):
    return operator.entered.headers["Set-Cookie"].partition(";")[0]


def is_in(app, cookie):
    return app.test_client(use_cookies=False).get("/ui/sparql", headers={"Cookie": cookie}).status_code == 200


def test_a_stranger_reaches_only_the_log_in_page(app):
    stranger = app.test_client()
    for path in [*routes(app, "GET"), "/ui/nothing"]:
        assert stranger.get(path).status_code == 401
        assert stranger.get(path, headers=HTML).location.startswith("/ui/login?")
    assert {stranger.post(path).status_code for path in routes(app, "POST")} == {401}
    assert soup(stranger.get("/", headers=HTML, follow_redirects=True)).select("[type=password]")


def test_only_an_admin_token_logs_in_and_only_from_the_form(app, home):
    client, other = app.test_client(), home.create_token("application")[0]
    assert client.post("/ui/login", data={"token": ADMIN}).status_code == 403
    nonce = soup(client.get("/ui/login")).select_one("[name=nonce]")["value"]
    assert app.test_client().post("/ui/login", data={"token": ADMIN, "nonce": nonce}).status_code == 403
    for token in ("", "wrong", "é", other):
        assert client.post("/ui/login", data={"token": token, "nonce": nonce}).status_code == 401
    assert client.get("/ui/people", headers={"Authorization": f"Bearer {other}"}).status_code == 403


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/ui/people?q=a", "/ui/people?q=a"), ("//other.example/", "/ui/"), ("javascript:1", "/ui/"), ("/ui/\n", "/ui/")],
)
def test_logging_in_leads_to_one_of_its_own_pages(operator, wanted, reached):
    assert operator.get("login", 303, next=wanted).location == reached


def test_the_cookie_is_guarded_and_does_not_open_the_api(app, operator):
    attributes = operator.entered.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Lax", "Path=/ui/"} <= set(attributes)
    assert is_in(app, cookie := cookie_of(operator))
    for path in ("/api/v1/users", "/sparql", "/metrics"):
        assert app.test_client(use_cookies=False).get(path, headers={"Cookie": cookie}).status_code == 401


def test_the_cookie_is_secure_behind_a_proxy_that_ends_tls(app):
    client = app.test_client()
    nonce = soup(client.get("/ui/login")).select_one("[name=nonce]")["value"]
    entered = client.post("/ui/login", data={"token": ADMIN, "nonce": nonce}, headers={"Origin": "https://localhost"})
    assert "Secure" in entered.headers["Set-Cookie"].split("; ")


def test_every_write_needs_this_sessions_csrf_token(app, operator):
    others, writes = Operator(app).csrf, routes(app, "POST")
    assert len(writes) > 20
    for path in writes:
        for headers in ({}, {"X-CSRF-Token": others}, {"X-CSRF-Token": "é"}, {"Authorization": "Basic YTpi"}):
            assert operator.client.post(path, headers=headers).status_code == 403


def test_a_session_is_shared_by_the_servers_of_a_store_until_it_ends(app, home, monkeypatch):
    second = create_app(home, admin_token=ADMIN)
    secret, token = home.create_token("admin")
    leaving, revoked, staying = Operator(app), Operator(app, secret), Operator(app)
    cookies = [*map(cookie_of, (leaving, revoked, staying))]
    assert [is_in(second, cookie) for cookie in cookies] == [True, True, True]
    leaving.post("logout")
    home.revoke_token(token.id)
    assert [is_in(second, cookie) for cookie in cookies] == [False, False, True]
    assert not is_in(create_app(home, admin_token="another admin token"), cookies[2])
    later = time.time() + logins.SECONDS[logins.Pass.SESSION] + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_in(second, cookies[2])


def test_a_session_outlasts_a_restart_and_no_secret_is_stored(tmp_path):
    with okm.open(tmp_path) as engine:
        cookie = cookie_of(Operator(create_app(engine, admin_token=ADMIN)))
        stored = str(engine.workspace.knowledge.reader.triples(okm.rdf.layout.SYSTEM))
        assert "loginSeal" in stored
        assert cookie.partition("=")[2] not in stored and logins.digest(ADMIN) not in stored
    with okm.open(tmp_path) as engine:
        assert is_in(create_app(engine, admin_token=ADMIN), cookie)


def test_a_link_logs_in_once_and_is_no_cookie(app, home):
    link, first = login_link(home, ADMIN), app.test_client()
    assert not is_in(app, "okm_session_x=" + link.partition("=")[2])
    assert first.get(link, follow_redirects=True).request.path == "/ui/"
    assert app.test_client().get(link).status_code == 401
    assert first.get(link).location == "/ui/"


def policy_of(response):
    return dict(part.split(" ", 1) for part in response.headers["Content-Security-Policy"].split("; "))


def test_the_policy_is_strict_and_the_pages_need_no_more(app, operator):
    asked = {"user": "ada", "item": "wild-rivers-01"}
    for path in ("", "people", "person", "catalogue", "item", "upload", "knowledge", "sparql", "quality", "player"):
        response = operator.get(path, **asked)
        assert set(policy_of(response).values()) == {"'none'", "'self'"}
        assert policy_of(response)["default-src"] == policy_of(response)["frame-ancestors"] == "'none'"
        page = soup(response)
        assert not page.select("style, [style], script:not([src])")
        assert not [name for tag in page.select("*") for name in tag.attrs if name.startswith("on")]
        assert all(tag.get("src", tag.get("href")).startswith("/ui/") for tag in page.select("[src], link"))


def test_tiles_widen_the_policy_for_images_on_the_front_page_alone(engine):
    engine.put("items", [{"id": "pier", "latitude": 51.5, "longitude": -0.12}])
    settings = ServerSettings(map_tiles="https://tiles.example:8443/t/{z}/{x}/{y}.png", map_credit="© Somebody")
    operator = Operator(create_app(engine, admin_token=ADMIN, settings=settings))
    front, plain = operator.get(""), policy_of(operator.get("people"))
    assert policy_of(front) == plain | {"img-src": "'self' https://tiles.example:8443"}
    assert plain["img-src"] == "'self'"
    # x = 2^16 (longitude + 180) / 360, and y = 2^16 (1 - ln(tan latitude + sec latitude) / π) / 2.
    assert "https://tiles.example:8443/t/16/32746/21794.png" in [
        tile["href"] for tile in soup(front).select(".map image")
    ]
    assert "© Somebody" in front.text


@pytest.mark.parametrize(
    "tiles", ["https://a; script-src */{z}/{x}/{y}", "https://a.example/", "javascript:/{z}/{x}/{y}"]
)
def test_a_tile_address_that_would_not_do_is_refused(write, tmp_path, tiles):
    write("okm.toml", f'[server]\nmap_tiles = "{tiles}"')
    with pytest.raises(okm.OkmError, match="map_tiles"):
        ServerSettings.of(tmp_path)


@pytest.mark.parametrize(
    ("url", "widened"),
    [
        ("https://cdn.example/a.mp4", {"media-src": "https://cdn.example"}),
        ("https://cdn.example;script-src */a.mp4", {}),
        ("javascript:alert(1)", {}),
    ],
)
def test_a_remote_form_widens_its_own_frames_policy_by_its_own_host(home, operator, url, widened):
    home.put("variants", [{"item": url, "modality": "video", "url": url}])
    stage = operator.page("item", item=url).select_one("[data-stage]")["data-stage"].removeprefix("/ui/")
    framed = operator.get(stage)
    assert policy_of(framed) == policy_of(operator.get("people")) | {"frame-ancestors": "'self'", **widened}
    assert [link["href"] for link in soup(framed).select("a")] == [url] * len(widened)
    operator.get(stage.replace("url=", "url=https://other.example/"), 403)

"""What a user's own token, or no token, can find out."""

import pytest

from okm.web import create_app
from okm.web.server_settings import ServerSettings
from tests.web.conftest import ADMIN, Caller


@pytest.fixture
def family(engine, load):
    load("users", "id,group,birth_year\nada,home,1980\ncleo,home,2022")
    load("items", "id,service,min_age\n" + "\n".join(f"film{at},TV,{18 * (at % 2)}" for at in range(8)))
    engine.set_context("cleo", {"place": "clinic"})
    return engine


def seen_from(caller, place):
    """All that a request from this place tells, but for the place."""
    here = {"user": "ada", "context": {"place": place}}
    caller("POST events", {"id": place, "user": "ada", "service": "TV", "place": place})
    event = caller("GET user/export", user="ada").json["events"][-1] if caller.token != ADMIN else {}
    return (
        caller("POST situation", here).json.get("companion"),
        event.get("companion"),
        len(caller("POST recommendations/contents", here).json["results"]),
        caller("POST playlist/stream", {**here, "limit": 8}).text.count("event: item"),
    )


def test_a_users_token_is_not_told_who_is_in_a_place(family):
    app, secret = create_app(family, admin_token=ADMIN), family.create_token("user", user="ada")[0]
    assert seen_from(Caller(app, secret), "park") == (None, None, 8, 8)
    assert seen_from(Caller(app, secret), "clinic") == (None, None, 4, 4)
    assert seen_from(Caller(app, ADMIN), "clinic") == ("family", None, 4, 4)
    trusting = create_app(family, settings=ServerSettings(user_tokens_sense_company=True))
    assert Caller(trusting, secret)("GET situation", **{"context.place": "clinic"}).json["companion"] == "family"

    # One who says that she is with the user counts, wherever the user claims to be.
    family.set_context("cleo", {"place": "clinic"}, with_=["ada"])
    assert seen_from(Caller(app, secret), "shop") == ("family", "family", 4, 4)


def test_an_address_that_guesses_is_slowed_and_shuts_out_no_stored_token(engine):
    now, app = [0.0], create_app(engine, admin_token=ADMIN, settings=ServerSettings(stranger_requests_per_minute=3))
    app.wsgi_app._buckets._clock = lambda: now[0]
    stored = engine.create_token("admin")[0]

    def ask(token, address="2001:db8::1", path="/api/v1/info"):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return app.test_client().get(path, headers=headers, environ_base={"REMOTE_ADDR": address})

    assert [ask(token).status_code for token in (None, "guess", "guess", "guess")] == [401, 401, 401, 429]
    refused = ask(ADMIN, "2001:db8::2")
    assert (refused.status_code, refused.headers["Retry-After"], refused.json["status"]) == (429, "20", 429)
    assert {ask(stored).status_code, ask(None, path="/healthz").status_code, ask(ADMIN, "192.0.2.1").status_code} == {
        200
    }
    now[0] += 20
    assert ask(ADMIN).status_code == 200

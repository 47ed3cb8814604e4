"""Requests that the server takes together get the answers that they would get one by one."""

import pytest

from okm.interleaving import run_interleaved
from okm.web import create_app

ADMIN = "the-admin-token-of-this-test"


@pytest.fixture
def send(engine):
    """Sends requests interleaved, and returns each one's status and JSON."""
    engine.put("items", [{"id": id, "service": "TV", "genre": genre} for id, genre in zip("abcd", "xxyy", strict=True)])
    engine.record([{"user": "ann", "item": "a"}, {"user": "bo", "item": "c"}])
    app = create_app(engine, admin_token=ADMIN)

    def run(*requests):
        responses = [None] * len(requests)

        def job(at, path, body=None, token=ADMIN):
            method, headers = "POST" if body else "GET", {"Authorization": f"Bearer {token}"}
            response = app.test_client().open("/api/v1" + path, method=method, json=body, headers=headers)
            responses[at] = response.status_code, response.json

        run_interleaved([lambda at=at, request=request: job(at, *request) for at, request in enumerate(requests)])
        return responses

    return run


def asking(user, more=""):
    return f"/recommendations/contents?user={user}&time=2030-01-01T12:00:00Z{more}"


def test_requests_share_a_batch_unless_one_has_a_users_token(engine, send, monkeypatch):
    own = engine.create_token("user", user="ann")[0]
    requests = [(asking("ann"), None, own), (asking("ann"),), (asking("bo"),), (asking("bo"), None, own)]
    alone = [send(request)[0] for request in requests]
    sizes, answer_all = [], engine.answer_all
    monkeypatch.setattr(engine, "answer_all", lambda step, asks: sizes.append(len(asks)) or answer_all(step, asks))
    assert send(*requests) == alone
    assert ([status for status, _ in alone], sizes) == ([200, 200, 200, 403], [2])


def test_a_bad_request_fails_alone(send):
    requests = [(asking("ann"),), (asking("ann", "&service=Radio"),), (asking("bo"),)]
    together = send(*requests)
    assert [status for status, _ in together] == [200, 400, 200]
    assert together == [send(request)[0] for request in requests]


def test_events_share_a_commit_and_a_bad_one_fails_alone(engine, send):
    commits, good = engine.info()["commits"], {"user": "ann", "item": "b"}
    responses = send(("/events", good), ("/events", {**good, "rating": "five"}), ("/events", {**good, "user": "bo"}))
    assert [status for status, _ in responses] == [200, 400, 200]
    assert (engine.info()["commits"], engine.info()["counts"]["events"]) == (commits + 1, 4)

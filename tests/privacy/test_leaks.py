"""What one user wrote stays out of reach of other users' tokens, of `sparql` tokens, and of leftover files."""

import subprocess
import sys

import pytest

import okm
from okm.rdf.layout import PUBLIC
from okm.web import create_app
from okm.workspace.backup_drafts import draft_folder
from tests.conftest import ids, rows
from tests.privacy.traces import places_with
from tests.web.conftest import Caller

CALENDAR = (
    "BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\nSUMMARY:{}\nDTSTART:20200106T090000Z\nDURATION:PT1H\n"
    "END:VEVENT\nEND:VCALENDAR"
)


@pytest.fixture
def neighbours(engine, load, write):
    """All of ben's own texts hold the word Secret."""
    load("items", "id,service,genre\nfilm,TV,Drama\nshow,TV,Comedy")
    engine.import_files("ical", write("ben.ics", CALENDAR.format("Secret Clinic")), user="ben")
    engine.put("preferences", [{"user": "ben", "field": "genre", "value": "Secret Taste", "weight": 1}])
    engine.set_context("ben", {"mood": "Secret Gloom", "place": "Secret Flat"})
    return engine


def token_of(engine, user):
    return Caller(create_app(engine), engine.create_token("user", user=user)[0])


def replies(caller, activity, mood, place, genre):
    """What a user's token is told by every route that takes one of these values."""
    context = {"activity": activity, "mood": mood, "place": place}
    asked = {"context": context, "time": "2020-01-06T12:00"}
    preferences = [{"field": "genre", "value": value, "weight": 1, "activity": activity} for value in ("Drama", genre)]
    calls = [
        *((f"POST {route}", asked) for route in ("situation", "recommendations", "playlist", "playlist/stream")),
        ("POST explanation", {**asked, "item": "film"}),
        ("POST recommendations/contents", {**asked, "only": {"genre": genre}}),
        ("POST playlist", {**asked, "without": {"genre": genre}}),
        ("POST concepts/notes", {"text": [f"I like {genre}"]}),
        ("PUT preferences", preferences),
        ("POST events", {"id": "1", "item": "show", "time": asked["time"], **context}),
        ("PUT context", asked),
        ("PATCH context", asked),
        *(("POST recommendations", {**asked, "method": method}) for method in ("blend", "okm", "lyrictime", "comer")),
        ("POST playlist/stream", asked),
        (f"GET playlist/wanted?context.activity={activity}", None),
        ("GET preferences", None),
        ("GET user/export", None),
    ]
    headers = {"Authorization": f"Bearer {caller.token}"}
    found = []
    for route, body in calls:
        method, path = route.split(" ", 1)
        found.append(
            (route, caller.client.open(f"/api/v1/{path}", method=method, json=body, headers=headers, buffered=True))
        )
    return [*found, ("RDF export", caller("GET user/export", headers={"Accept": "text/turtle"}))]


def test_no_reply_lists_another_users_values(neighbours):
    for route, reply in replies(token_of(neighbours, "ada"), "secre clinic", "x", "secre flat", "secre taste"):
        assert "secret" not in reply.text.casefold(), route


def test_a_right_guess_is_answered_as_a_wrong_one(neighbours):
    texts = ("{} clinic", "{} gloom", "{} flat", "{} taste")
    right = replies(token_of(neighbours, "ada"), *(text.format("secret") for text in texts))
    neighbours.erase_user("ada")
    wrong = replies(token_of(neighbours, "ada"), *(text.format("sekret") for text in texts))
    for (route, hit), (_, miss) in zip(right, wrong, strict=True):
        assert (hit.status_code, "Secret" in hit.text) == (miss.status_code, False), route
        # The others hold ids that are made from the values.
        if route in ("PUT preferences", "POST concepts/notes", "POST playlist/stream", "POST situation"):
            assert hit.text.replace("secret", "sekret") == miss.text, route


def test_users_and_operators_see_their_own_values_as_written(neighbours):
    during = {"time": "2020-01-06T09:30Z"}
    assert token_of(neighbours, "ben")("GET situation", **during).json["activity"] == "Secret Clinic"
    assert neighbours.situation("ben")["mood"] == "Secret Gloom"
    neighbours.feedback("ben", item="film")
    assert "did you mean 'Secret Gloom'" in neighbours.playlist("ben", mood="secret glum").notes[0]


def public_text(engine):
    graphs = " ".join(f"<{graph}>" for graph in PUBLIC)
    return str(rows(engine, f"SELECT ?s ?o {{ VALUES ?g {{ {graphs} }} GRAPH ?g {{ ?s ?p ?o }} }}")).casefold()


@pytest.mark.parametrize("kind", ["items", "rdf"])
def test_a_preferences_text_is_public_only_once_an_item_has_it(neighbours, load, kind):
    assert "secret" not in public_text(neighbours)
    new = {
        "items": "id,service,genre\nnew,TV,secret taste",
        "rdf": 'item:new a okm:Content ; okm:id "new" ; okm:service service:TV ; '
        "descriptor:genre <https://w3id.org/okm/value/genre/secret%20taste> .",
    }
    load(kind, new[kind])
    assert "'secret taste'" in public_text(neighbours)
    assert ids(neighbours.recommend_contents("ben"))[0] == "new"
    neighbours.erase_user("ben")
    assert neighbours.item("new")["genre"] == "Secret Taste"


def test_a_preferences_text_is_erased_with_its_user(tmp_path):
    with okm.open(tmp_path) as engine:
        engine.put("preferences", [{"user": "ben", "field": "genre", "value": "Secret Taste", "weight": 1}])
        engine.erase_user("ben")
    assert places_with(tmp_path, "secret taste", "secret%20taste") == []


def test_preference_texts_of_the_first_release_leave_the_catalogue(released_engine):
    assert "nobody else knows" not in public_text(released_engine)
    assert "nobody%20else" not in public_text(released_engine)
    assert "Nobody Else Knows" in [row["value"] for row in released_engine.preferences("omar")]
    released_engine.erase_user("omar")
    assert rows(released_engine, 'SELECT ?s { ?s okm:id "Nobody Else Knows" }') == []


KILLED_BACKUP = """
import os, sys, okm, zipfile
zipfile.ZipFile.write = lambda *_: os._exit(9)
okm.open(sys.argv[1]).backup(sys.argv[2])
"""


def test_an_erasure_removes_what_a_killed_backup_left(tmp_path):
    data, backups = tmp_path / "data", tmp_path / "backups"
    backups.mkdir()
    with okm.open(data) as engine:
        engine.feedback("ben", service="TV")
    assert subprocess.run([sys.executable, "-c", KILLED_BACKUP, data, backups / "monday.zip"]).returncode == 9
    assert places_with(backups, "user/ben")
    with okm.open(data) as engine:
        engine.erase_user("ben")
    assert list(backups.iterdir()) == []


def test_a_backup_removes_abandoned_drafts_and_nothing_else(engine, write, tmp_path):
    abandoned, unrelated = write(".okm-abcd1234/graphs.nq", "history"), write(".okm-settings/notes.txt", "mine")
    engine.feedback("ben", service="TV")
    with draft_folder(tmp_path, None) as running:
        write(".okm-abcd1234/graphs.nq", "history")
        engine.backup(tmp_path / "monday.zip")
        assert (abandoned.parent.exists(), unrelated.exists(), running.exists()) == (False, True, True)

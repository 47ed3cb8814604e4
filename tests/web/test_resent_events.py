"""Every route that records an event takes an id, and counts a resent one once."""

from tests.web.test_access import bearing


def test_a_resent_event_is_a_duplicate(app):
    ada = bearing(app, "user", "ada")
    event = {"item": "wild-rivers-01", "time": "2027-02-01T20:00:00Z"}
    assert [ada("POST events", event).json["duplicates"] for _ in range(2)] == [0, 1]


def test_playlist_feedback_with_an_id_counts_once_for_each_user(app, home):
    for user in ("ada", "ben"):
        caller, before = bearing(app, "user", user), len(home.export_user(user)["events"])
        for _ in range(2):
            caller("POST playlist/feedback", {"item": "wild-rivers-01", "reaction": "great", "id": "f1"}, status=204)
        assert len(home.export_user(user)["events"]) == before + 1

"""An event's own key `with` names who was there. It is never stored as a context value."""

import pytest

from okm.errors import InputError
from okm.rdf.layout import PERSONAL_STATED
from okm.web import create_app
from tests.web.conftest import Caller
from tests.web.processes import ADMIN


@pytest.fixture
def family(engine):
    engine.put("users", [{"id": id, "group": "home"} for id in ("ada", "ben", "cleopatra")])
    engine.put("items", [{"id": id, "service": "TV"} for id in ("m1", "m2", "m3")])
    return engine


def seen(engine, user):
    return sorted((event["item"], event.get("companion")) for event in engine.export_user(user)["events"])


def mentions(engine, id):
    return id in str(engine.workspace.knowledge.reader.triples(PERSONAL_STATED))


def test_each_posted_event_has_its_own_company_and_no_id_outlasts_an_erasure(family):
    rows = [
        {"user": "ada", "item": "m1", "with": "cleopatra"},
        {"user": "ada", "item": "m2"},
        {"user": "ada", "item": "m3", "context": {"With": ["ben", "cleopatra"]}},
    ]
    assert Caller(create_app(family, admin_token=ADMIN), ADMIN)("POST events", rows).json["accepted"] == 3
    assert seen(family, "ada") == [("m1", "family"), ("m2", None), ("m3", "family")]
    assert [[item for item, _ in seen(family, user)] for user in ("ben", "cleopatra")] == [["m3"], ["m1", "m3"]]
    assert "with" not in family.directory.columns("context")
    family.erase_user("cleopatra")
    assert not mentions(family, "cleopatra")


def test_a_company_that_is_unknown_or_malformed_is_refused(family):
    for company, cause in [("cleo", "no user 'cleo'"), ({"id": "ben"}, r"events\[0\]: with names the users")]:
        with pytest.raises(InputError, match=cause):
            family.record([{"user": "ada", "item": "m1", "with": company}])


def test_a_users_own_token_cannot_name_company_in_the_row(family):
    caller = Caller(create_app(family, admin_token=ADMIN), family.create_token("user", user="ada")[0])
    assert "names other users" in caller("POST events", {"item": "m1", "with": "ben"}, status=403).text


def test_a_files_column_of_users_is_dropped_and_one_that_was_kept_is_erased_with_the_user(family, write):
    path = write("seen.csv", "user,item,with\nada,m1,cleopatra\n")
    assert family.import_files("events", path, dry_run=True).roles["with"] == "dropped, as it names other users"
    family.import_files("events", path, map={"with": "with"})
    assert family.export_user("ada")["events"][0]["with"] == "cleopatra"
    family.erase_user("cleopatra")
    assert not mentions(family, "cleopatra")
    assert seen(family, "ada") == [("m1", None)]

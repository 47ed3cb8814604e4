"""Export, erasure, retention and pseudonyms, on made-up people."""

import json
import random
from datetime import UTC, datetime, timedelta

import pytest
import rdflib

import okm
from okm import InputError, ValidationError, WorkspaceError
from okm.rdf.layout import individual_iri
from okm.rdf.vocabulary import OWL, RDF
from tests.conftest import ids, rows
from tests.operations.conftest import events
from tests.privacy.traces import places_with
from tests.recommend import households
from tests.situation.conftest import calendar_text

pytestmark = pytest.mark.on_disk

# Each has no repeated run of letters, so that the store's compression leaves it legible.
USER = "qzx7-wvk"
SECRETS = {
    "name": "Jolqvist Brmxy",
    "profile": "hqv-9zjy-of-kupwxt",
    "place": "clinic-xq81-vwzk3",
    "earlier place": "shelter-jq47-zkyb2",
    "condition": "mood-wq52-xjvb8",
    "appointment": "Dr-Kvqzjx-Wpf93",
    "playlist": "list-zq64-kxwj7",
    "event": "event-vq19-jzxk5",
    "device": "phone-kq38-wzxv6",
}


def live_a_life(engine, write):
    engine.put(
        "users", [{"id": USER, "name": SECRETS["name"], "group": "g", "knows": "ann", "job": SECRETS["profile"]}]
    )
    engine.put("users", [{"id": "bo", "knows": [USER, "ann"]}])
    engine.put(
        "preferences", [{"user": USER, "field": "genre", "value": "noir", "weight": 1, "mood": SECRETS["condition"]}]
    )
    visits = [{"item": f"i{n}", "place": SECRETS["place"] if n % 2 else "home"} for n in range(8)]
    engine.record([{"user": USER, "time": "2026-03-02T08:00Z", **visit} for visit in visits])
    engine.feedback(USER, item="i1", action="dislike", id=SECRETS["event"])
    engine.set_context(USER, {"place": SECRETS["earlier place"]})
    engine.set_context(USER, {"place": "home"})
    calendar = calendar_text(f"UID:1 DTSTART:20260302T090000Z DTEND:20260302T100000Z SUMMARY:{SECRETS['appointment']}")
    engine.import_files("ical", write("calendar.ics", calendar), user=USER)
    engine.playlist(USER, SECRETS["playlist"]).hold(["i1", "i2"])
    engine.add_notes(USER, "noir and horror")
    device = f'user:{USER} okm:usesDevice :d1 . :d1 a okm:Device ; rdfs:label "{SECRETS["device"]}" .'
    engine.import_files("rdf", write("device.ttl", device))


def answers(engine):
    asked = households.questions(random.Random(1), 6)
    found = [engine.recommend(user, **{**options, "method": "blend"}) for user, options in asked]
    return [[(result.id, round(result.score, 6)) for result in (*a.services, *a.results)] for a in found]


def test_a_user_is_exported_whole_and_then_erased_without_trace(tmp_path, write):
    folder = tmp_path / "data"
    with okm.open(folder) as engine:
        households.fill(engine, random.Random(3))
        engine.put("users", [{"id": "bo", "knows": "ann"}])
        engine.set_context("ann", {"place": "work"})
        engine.build_concept_map("histories")
        before, counts = answers(engine), engine.info()["counts"]
        live_a_life(engine, write)
        engine.set_context("ann", {"place": "work"}, with_=[USER])
        engine.build_concept_map("histories")
        axiom = (
            f":Fan owl:equivalentClass [ a owl:Restriction ; owl:onProperty okm:knows ; owl:hasValue user:{USER} ] ."
        )
        engine.import_files("rdf", write("fan.ttl", ":Fan a owl:Class . " + axiom))
        secret, _ = engine.create_token("user", user=USER)
        assert answers(engine) != before

        readable, turtle = json.dumps(engine.export_user(USER)), engine.export_user_rdf(USER).decode()
        for what, text in SECRETS.items():
            assert (text in readable, text in turtle) == (what != "earlier place",) * 2, what
        assert "okm:dislikes" in readable
        others = {individual_iri("user", id) for id in households.USERS}
        assert others.isdisjoint(map(str, rdflib.Graph().parse(data=turtle).subjects()))
        assert len(engine.export_user(USER)["events"]) == 9
    for text in (USER, *SECRETS.values()):
        assert any(place.endswith(".sst") for place in places_with(folder, text)), text

    with okm.open(folder) as engine:
        engine.recommend(USER)
        done = engine.erase_user(USER)
        assert (done["erased"]["User"], done["erased"]["Event"], done["notes"]) == (1, 9, [])
        assert places_with(folder, USER, *SECRETS.values()) == []
        assert engine.authenticate(secret) is None
        assert engine.user("bo")["knows"] == ["ann"]
        assert engine.stored_context("ann").context == {"place": "work"}
        assert (engine.validate()[1], engine.info()["counts"]) == ([], counts)
        assert engine.ontology_versions()[1].added == {("http://example.org/Fan", RDF.type, OWL.iri + "Class")}
        assert answers(engine) == before
        with pytest.raises(InputError, match="there is no user"):
            engine.erase_user(USER)
    assert places_with(folder, USER, *SECRETS.values()) == []
    with okm.open(folder) as engine:
        assert answers(engine) == before


def test_the_operators_own_text_is_pointed_out(engine, write):
    engine.feedback("ann", service="TV")
    path = write("data/queries/hers.rq", "SELECT * { user:ann ?p ?o }")
    write("data/queries/other.rq", "SELECT * { user:anna ?p ?o }")
    assert engine.erase_user("ann")["notes"] == [f"{path} still names the user in its text; edit it"]


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days)).isoformat()


def test_old_events_expire_and_are_not_imported_again(tmp_path, write):
    table = write(
        "events.csv",
        f"""user,item,time,place
        ann,old,{days_ago(40)},{SECRETS["place"]}
        ann,new,{days_ago(29)},home
        ann,timeless,,home""",
    )
    folder = tmp_path / "data"
    with okm.open(folder) as engine:
        engine.import_files("events", table)
        assert engine.expire_events() == 0
    write("data/okm.toml", "retention_days = 30")
    with okm.open(folder) as engine:
        assert (engine.expire_events(), engine.expire_events()) == (1, 0)
        assert [event["item"] for event in engine.export_user("ann")["events"]] == ["timeless", "new"]
        report = engine.import_files("events", table)
        assert (report.created["events"], report.known["events"]) == (0, 2)
        assert any("retention_days" in note for note in report.notes)
        assert engine.feedback(USER, item="new", time=days_ago(40)).created["events"] == 0
        assert (events(engine), engine.validate()[1]) == (2, [])
    assert places_with(folder, SECRETS["place"], USER) == []


def test_callers_keep_their_ids_and_the_disk_holds_pseudonyms(tmp_path, write):
    write("key", "k" * 32)
    settings, folder = write("data/okm.toml", 'pseudonym_key_file = "../key"'), tmp_path / "data"
    with okm.open(folder) as engine:
        engine.put("users", [{"id": "bo", "knows": USER}])
        engine.import_files("events", write("events.csv", f"user,service\n{USER},TV\nbo,News\nbo,News"))
        engine.feedback("visitor", service="TV")
        engine.merge_user("visitor", USER)
        engine.set_context(USER, {"place": "home"}, with_=["bo"])
        engine.playlist(USER, "evening").take(1)
        answer = engine.recommend_services(USER, method="okm")
        assert (answer.user, ids(answer)[0], answer.notes) == (USER, "TV", [])
        assert rows(engine, engine.sparql("services", USER, together="own"))[0][0].endswith("TV")
        (pseudonym,) = engine.user("bo")["knows"]
        assert len(engine.export_user(pseudonym)["events"]) == len(engine.export_user(USER)["events"]) == 2
        with pytest.raises(InputError, match="into itself"):
            engine.merge_user(USER, pseudonym)
        with pytest.raises(ValidationError, match="by pseudonym"):
            engine.import_files("rdf", write("user.ttl", ':cy a okm:User ; okm:id "cy" .'))
    assert places_with(folder, USER) == []
    write("key", "j" * 32)
    with pytest.raises(WorkspaceError, match="put that key back"):
        okm.open(folder)
    settings.unlink()
    with pytest.raises(WorkspaceError, match="put that key back"):
        okm.open(folder)


def test_pseudonyms_cannot_be_switched_on_once_there_are_users(tmp_path, write):
    with okm.open(tmp_path) as engine:
        engine.feedback("ann", service="TV")
    write("okm.toml", 'pseudonym_key_file = "key"')
    with pytest.raises(WorkspaceError, match="32 characters"):
        okm.open(tmp_path)
    write("key", "k" * 32)
    with pytest.raises(WorkspaceError, match="cannot be switched on"):
        okm.open(tmp_path)

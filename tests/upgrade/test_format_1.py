"""A workspace and a backup that the first release wrote open whole."""

from dataclasses import asdict
from zipfile import ZipFile

import pyoxigraph as ox
import pytest

import okm
from okm.operations.backups import restore
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED
from tests.conftest import ids, rows
from tests.upgrade.fixtures import FORMAT_1, restore_backup, unpack_workspace
from tests.upgrade.format_1.make import EVENING, KEY

both_sources = pytest.mark.parametrize("make", [unpack_workspace, restore_backup], ids=["workspace", "backup"])


@pytest.fixture(scope="module", params=[unpack_workspace, restore_backup], ids=["workspace", "backup"])
def old(request, tmp_path_factory):
    """Shared by the tests that only read."""
    with okm.open(request.param(tmp_path_factory.mktemp("old")), store="") as engine:
        yield engine


def with_keys_of(expected, found):
    """The found rows, without the keys that a later release has added."""
    return [{key: row.get(key) for key in old_row} for old_row, row in zip(expected, found, strict=True)]


def test_every_stated_fact_is_there(old):
    with ZipFile(FORMAT_1 / "backup.zip") as archive:
        quads = list(ox.parse(archive.read("graphs.nq"), ox.RdfFormat.N_QUADS))
    graphs = (CATALOGUE_STATED, PERSONAL_STATED, "http://example.org/shelf")
    stated = {quad.triple for quad in quads if quad.graph_name.value in graphs}
    assert len(stated) > 3_000
    assert stated - {quad.triple for quad in ox.parse(old.export("nquads", stated=True), ox.RdfFormat.N_QUADS)} == set()
    assert old.validate()[1] == []


def test_records_read_as_they_did(old, released_facts):
    for user in released_facts["users"]:
        assert with_keys_of([user], [old.user(user["id"])]) == [user]
        preferences, events = released_facts["preferences"][user["id"]], released_facts["events"][user["id"]]
        assert with_keys_of(preferences, old.preferences(user["id"])) == preferences
        assert with_keys_of(events, old.export_user(user["id"])["events"]) == events
    for item in released_facts["items"]:
        assert with_keys_of([item], [old.item(item["id"])]) == [item]
        variants = released_facts["variants"][item["id"]]
        assert with_keys_of(variants, old.variants(item["id"])) == variants


def test_tokens_work_and_a_revoked_one_does_not(old, released_facts):
    tokens, secrets = released_facts["tokens"], released_facts["secrets"]
    assert with_keys_of(tokens, map(asdict, old.tokens())) == tokens
    for role in ("admin", "application", "sparql", "user"):
        assert old.authenticate(secrets[role]).role == role
    assert old.authenticate(secrets["revoked"]) is None


def test_imports_and_ontology_versions_are_listed(old, released_facts):
    assert with_keys_of(released_facts["imports"], old.imports()) == released_facts["imports"]
    versions = [[*one[:3], len(one.removed), len(one.added)] for one in old.ontology_versions()]
    assert versions[:4] == released_facts["versions"]


def test_edits_of_the_ontology_and_the_workspaces_own_files_hold(old):
    def services(place):
        return ids(old.recommend_services("omar", context={"place": place}, time=EVENING))

    assert {"TV", "Music"} <= set(services("home"))
    assert "TV" not in services("ferry")
    assert "Music" not in services("library")
    labels = rows(old, 'SELECT ?label { ?class rdfs:label ?label FILTER STRSTARTS(STR(?class), "http://example") }')
    assert labels == [("classic",)]
    assert rows(old, "count-users") == [("5",)]
    assert old.settings()["reward.skip"].value == -0.25


def test_the_stored_context_the_calendar_and_the_places_hold(old):
    stored = old.stored_context("ines", time=EVENING)
    assert (stored.context, stored.with_) == ({"mood": "calm", "place": "home"}, ["pia"])
    assert old.situation("omar", time=EVENING)["activity"] == "Choir"
    assert old.situation("omar", context={"latitude": 48.1, "longitude": 11.5})["place"] == "home"


@pytest.mark.parametrize("method", ["blend", "okm", "comer", "concept-map", "mmedia2u", "popular"])
def test_each_method_answers_within_the_age_limit(old, method):
    offered = ids(old.recommend_contents("pia", service="TV", method=method, time=EVENING, limit=50))
    assert offered
    assert all(old.item(id).get("min_age", 0) <= 7 for id in offered)


@both_sources
def test_it_takes_writes_and_keeps_them(make, tmp_path, write, released_facts):
    folder = make(tmp_path)
    with okm.open(folder, store="") as engine:
        assert engine.playlists("ines") == released_facts["playlists"]
        assert engine.playlist("ines", "kitchen").played == released_facts["played"]
        assert ids(engine.playlist("ines", "later", time=EVENING).take(10, [])) == released_facts["held"]

        engine.feedback("ines", item="film-24", action="like", time="2026-12-01T20:00:00+01:00", id="live-1")
        engine.feedback("ines", item="film-28", time=EVENING)
        engine.import_files("events", write("again.csv", released_facts["tables"]["with-ids.csv"]))

        undoable = {entry["names"][0]: entry["id"] for entry in engine.imports() if entry["names"]}
        assert engine.undo_import(undoable["regretted.csv"])["removed"]["events"] == 2
        assert engine.undo_import(undoable["retitled.csv"])["restored"] == {"items": 1}
    with okm.open(folder, store="") as engine:
        events = {user: len(engine.export_user(user)["events"]) for user in ("ines", "omar")}
        assert events == {
            "ines": len(released_facts["events"]["ines"]) + 1,
            "omar": len(released_facts["events"]["omar"]),
        }
        assert (engine.user("quinn"), engine.item("film-99")) == (None, None)
        assert (engine.item("film-3")["title"], engine.item("film-3")["genre"]) == ("Film 3", "horror")
        assert engine.recommend("ines", time=EVENING).results


@pytest.mark.slow
def test_an_edit_of_the_ontology_can_be_rolled_back(released_engine):
    released_engine.rollback_ontology(1)
    assert "TV" in ids(released_engine.recommend_services("omar", context={"place": "ferry"}, time=EVENING))


def test_users_who_are_stored_by_pseudonym_are_found_under_the_same_key(tmp_path):
    (tmp_path / "private.key").write_text(KEY)
    restore(FORMAT_1 / "pseudonyms.zip", tmp_path / "private", store="")
    with okm.open(tmp_path / "private", store="") as engine:
        assert [event["service"] for event in engine.export_user("ines@example.org")["events"]] == ["TV"]

"""The graph is the only truth: caches follow it, and it survives what happens to the process."""

import random
import shutil
import subprocess
import sys

import pytest
import rdflib

import okm
from okm import WorkspaceError
from okm.importers.tables import items, preferences, users
from okm.knowledge.log import LOG, WORKSPACE
from okm.learning.learned_graphs import relearned
from okm.rdf.layout import CATALOGUE_STATED, PUBLISHED, SYSTEM
from okm.rdf.terms import integer
from okm.rdf.vocabulary import OKM, PREFIXES
from tests.conftest import ids, rows
from tests.recommend import households


def answers(engine):
    """Rankings and reasons, with the last digits of floats left out."""
    found = [engine.recommend(user, **options) for user, options in households.questions(random.Random(1), 12)]
    return [
        [(result.id, result.score, [reason.text for reason in result.reasons]) for result in (*a.services, *a.results)]
        for a in found
    ]


def write_something(engine, chance):
    choice = chance.randrange(6)
    if choice == 0:
        households.put(engine, items, [households.item(chance, chance.randrange(20))])
    elif choice == 1:
        households.put(engine, preferences, [households.preference(chance)])
    elif choice == 2:
        households.put(engine, users, [{"id": chance.choice(households.USERS), "group": "g", "birth_year": 2015}])
    else:
        engine.record([households.event(chance) for _ in range(chance.randint(1, 3))])


@pytest.mark.parametrize("seed", range(2))
def test_caches_equal_their_queries_and_deleting_them_changes_nothing(tmp_path, seed):
    chance = random.Random(seed)
    with okm.open(tmp_path) as engine:
        households.fill(engine, chance, events=10)
    for _ in range(2):
        with okm.open(tmp_path) as engine:
            for _ in range(12):
                write_something(engine, chance)
                engine.recommend(chance.choice(households.USERS), method="okm")
            expected, knowledge = answers(engine), engine.workspace.knowledge
            for view in knowledge.views.values():
                assert sorted(view.frame.rows(), key=str) == sorted(view.fetch().rows(), key=str), view.name
            assert not any(relearned(knowledge, None))
    with okm.open(tmp_path) as engine:
        assert answers(engine) == expected
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(b"damaged")
    with okm.open(tmp_path) as engine:
        assert answers(engine) == expected
    shutil.rmtree(tmp_path / "cache")
    with okm.open(tmp_path) as engine:
        assert answers(engine) == expected


def test_the_cache_of_a_store_that_went_another_way_is_not_used(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    for folder, service in ((one, "TV"), (other, "News")):
        with okm.open(folder) as engine:
            engine.feedback("u", service=service)
    shutil.rmtree(one / "cache")
    shutil.copytree(other / "cache", one / "cache")
    with okm.open(one) as engine:
        assert ids(engine.recommend_services("u")) == ["TV"]


def test_a_callers_dataset_gives_the_same_answers_and_keeps_its_own_graphs(engine):
    dataset, mine = rdflib.Dataset(), (rdflib.URIRef("urn:a"), rdflib.RDF.type, rdflib.URIRef(OKM.Service))
    dataset.add(mine)
    households.fill(engine, random.Random(2), events=15)
    with okm.open(store=dataset) as other:
        households.fill(other, random.Random(2), events=15)
        assert answers(other) == answers(engine)
    assert mine in dataset.default_graph
    catalogue, service = dataset.graph(rdflib.URIRef(CATALOGUE_STATED)), rdflib.URIRef(PREFIXES["service"] + "TV")
    with okm.open(store=dataset) as again:
        assert answers(again) == answers(engine)
        catalogue.set((service, rdflib.URIRef(OKM.id), rdflib.Literal("Television")))
        again.refresh()
        assert "Television" in ids(again.recommend_services("ann"))


KILLED = """
import os, signal, sys, okm
from okm.stores import embedded
from okm.writing.gate import Gate
embedded.BULK_QUADS = 100
die = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
engine = okm.open(sys.argv[1])
engine.feedback("u", service="TV")
setattr(*{"staged": (embedded, "set_current"), "committed": (Gate, "learn")}[sys.argv[3]], die)
if sys.argv[3] == "staged":
    engine.import_files("events", sys.argv[2])
engine.record([{"user": "u", "item": f"i{n}", "id": str(n)} for n in range(200)])
"""


@pytest.mark.parametrize(("moment", "events"), [("staged", 1), ("committed", 201)])
def test_a_killed_import_is_all_or_nothing(tmp_path, write, moment, events):
    table = write("events.csv", "user,item,id\n" + "\n".join(f"u,i{n},{n}" for n in range(200)))
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path / "data", table, moment])
    assert killed.returncode == -9
    with okm.open(tmp_path / "data") as engine:
        assert engine.info()["counts"]["events"] == events
        assert rows(engine, "SELECT (COUNT(*) AS ?n) WHERE { ?event okm:reward [] }") == [(str(events),)]
        assert engine.validate()[1] == []
        engine.import_files("events", table)
        assert engine.info()["counts"]["events"] == 201
    assert sum(path.is_dir() for path in (tmp_path / "data/store").iterdir()) == 1


def test_the_folder_is_made_at_the_first_write(tmp_path):
    folder = tmp_path / "data"
    with okm.open(folder) as engine:
        assert engine.recommend("u").results == []
        assert not folder.exists()
        engine.feedback("u", service="TV")
    assert folder.stat().st_mode & 0o077 == 0
    with pytest.raises(WorkspaceError, match="closed"):
        engine.info()


def test_a_held_workspace_is_waited_for_and_then_refused(tmp_path, write):
    write("okm.toml", "lock_wait_seconds = 0.1")
    with okm.open(tmp_path) as engine:
        engine.feedback("u", service="TV")
        with pytest.raises(WorkspaceError, match="held by another okm"):
            okm.open(tmp_path)
    okm.open(tmp_path).close()


def test_a_later_format_is_refused(tmp_path):
    with okm.open(tmp_path) as engine:
        engine.feedback("u", service="TV")
        versions = [[(WORKSPACE, LOG + "formatVersion", integer(version), SYSTEM)] for version in (1, 2)]
        engine.workspace.knowledge.reader.store.commit(*versions)
    with pytest.raises(WorkspaceError, match="format version 2"):
        okm.open(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [('time_zone = "UTC"', "did you mean 'timezone'"), ("timezone = 3", "cannot be 3"), ("timezone =", "line 1")],
)
def test_a_faulty_settings_file_is_named(tmp_path, write, text, message):
    write("okm.toml", text)
    with pytest.raises(WorkspaceError, match=f"okm.toml: .*{message}"):
        okm.open(tmp_path)


def test_no_fact_is_held_twice(engine):
    households.fill(engine, random.Random(4))
    reader = engine.workspace.knowledge.reader
    triples = reader.triples(*PUBLISHED)
    assert len(triples) == len(set(triples))


def test_a_scratch_copy_leaves_the_original_alone(tmp_path):
    with okm.open(tmp_path) as engine:
        engine.feedback("u", service="TV")
        with engine.workspace.scratch() as copy:
            type(engine)(copy).feedback("u", service="News")
            assert len(type(engine)(copy).recommend_services("u").results) == 2
        assert ids(engine.recommend_services("u")) == ["TV"]
        assert not copy.folder.exists()

"""New events pass the gate by column, and must come out as they would one by one."""

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

import okm
from okm.errors import ValidationError
from okm.knowledge.views import View
from okm.learning import learned_graphs
from okm.rdf.columnar import PropertyTable, Quads
from okm.rdf.layout import PUBLISHED
from okm.rdf.terms import DOUBLE, LANG_STRING, Literal, boolean, decimal, integer, quad_to_oxigraph
from okm.stores import embedded
from okm.stores.generations import rebuilt
from okm.stores.quads import bulk_load, data_blocks
from okm.writing.gate import Gate
from tests.conftest import rows

EX = "http://example.org/"
TERMS = st.one_of(
    st.sampled_from([EX + "a", EX + "é", boolean(True), decimal(4), decimal(-0.5), integer(1)]),
    st.sampled_from([Literal("1.5", DOUBLE), Literal("x", LANG_STRING, "en")]),
    st.text('\t\n\r"\\{}.; #é\u2028', max_size=5).map(Literal),
)
CELLS = st.lists(TERMS, max_size=3, unique=True).map(tuple)
COHORTS = st.lists(st.tuples(CELLS.filter(bool), CELLS), min_size=1, max_size=6).map(
    lambda found: PropertyTable(
        PUBLISHED[2],
        [f"{EX}s{row}" for row in range(len(found))],
        {EX + "p": [first for first, _ in found], EX + "q": [second for _, second in found]},
    )
)
EVENTS = """
    user,item,service,time,rating,place,played_seconds,count
    ada,a,TV,2024-10-27T02:30:00.250+05:30,4.50,work|home,1:02,
    ada,a,TV,2024-10-27T02:30:00.250+05:30,4.50,work|home,1:02,
    ada,,Radio,2024-03-31,,,,
    bo,b,,,,,,
    bo,a,,1700000000,,home,0.25,3
"""


@given(COHORTS, st.integers(1, 9))
def test_a_store_reads_from_a_tables_text_just_its_quads(table, size):
    quads = Quads([(EX + "s", EX + "p", integer(2), EX + "g")], table)
    loaded, updated = ox.Store(), ox.Store()
    bulk_load(loaded, quads)
    for block in data_blocks(quads, size):
        updated.update(f"INSERT DATA {{ {block} }}")
    assert set(loaded) == set(updated) == {quad_to_oxigraph(*quad) for quad in quads}
    assert len(loaded) == len(quads)


def test_a_rebuilt_store_lacks_only_what_okms_graphs_said_of_the_purged(tmp_path):
    terms = [Literal('a\tb\n"\\ } .'), decimal(4), decimal(-0.5), integer(1), boolean(True), Literal("1", DOUBLE), EX]
    quads = [(EX + s, EX + "p", o, graph) for s in "ab" for o in terms for graph in (PUBLISHED[2], EX + "own")]
    store = ox.Store(tmp_path / "1")
    bulk_load(store, quads)
    kept = {quad_to_oxigraph(*quad) for quad in quads if quad[0] != EX + "a" or quad[3] == EX + "own"}
    assert set(rebuilt(store, tmp_path / "1", [EX + "a"])) == kept


def test_the_view_is_told_what_its_query_would_give(engine, load, monkeypatch):
    engine.feedback("ada", service="TV")
    fetch, fetched = View.fetch, []
    monkeypatch.setattr(View, "fetch", lambda view, *keys: fetched.append(view.name) or fetch(view, *keys))
    load("events", EVENTS, rating_scale=(0, 10))
    assert "users" in fetched
    assert "events" not in fetched
    view = engine.workspace.knowledge.views["events"]
    assert sorted(view.frame.rows(), key=str) == sorted(view.fetch().rows(), key=str)
    assert view.frame.null_count().max_horizontal().item() < len(view.frame) == 6


def test_a_rule_reads_a_tables_events(engine, load):
    served = "[ a owl:Restriction ; owl:onProperty okm:content ; owl:someValuesFrom okm:Content ]"
    load("rdf", f":OnItem a owl:Class ; owl:equivalentClass {served} .")
    load("events", EVENTS)
    assert rows(engine, f"SELECT (COUNT(*) AS ?n) {{ ?e a <{EX}OnItem> }}") == [("4",)]
    engine.undo_import(2)
    assert rows(engine, f"SELECT ?e {{ ?e a <{EX}OnItem> }}") == []


def test_a_fault_names_its_line_though_known_rows_are_left_out(load):
    load("events", "user,item,count\nada,a,2")
    with pytest.raises(ValidationError, match=r"^events.csv:4: okm:count '2000000000' must be at most "):
        load("events", "user,item,count\nada,a,2\nada,b,2\nada,c,2000000000")


def test_after_a_death_only_the_last_commit_is_learned_from(engine, load, monkeypatch):
    load("events", EVENTS)
    with monkeypatch.context() as dying:
        dying.setattr(Gate, "learn", lambda *_: None)
        engine.feedback("ada", item="a", rating=1, context={"place": ["work", "home"]})
    knowledge = engine.workspace.knowledge
    scope = learned_graphs.LearningScope.noted(knowledge)
    assert (scope.after_ordinal, [iri[-3:] for iri in scope.users]) == (5, ["ada"])
    assert all(learned_graphs.relearned(knowledge, None))
    Gate(knowledge).learn()
    assert not any(learned_graphs.relearned(knowledge, None))


def test_undoing_by_a_rewrite_spares_the_events_that_are_named(tmp_path, write, monkeypatch):
    monkeypatch.setattr(embedded, "_REWRITTEN_QUADS", 10**9)
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("events", write("a.csv", EVENTS))
        engine.import_files("events", write("c.csv", "user,item\nbo,b\ncy,b"))
        engine.update(f"INSERT {{ <{EX}note> <{EX}on> ?e }} WHERE {{ ?e okm:ordinal 3 }}")
        outcome = engine.undo_import(1)
        assert (outcome["removed"]["events"], outcome["kept"]["events"]) == (3, 2)
        assert rows(engine, "SELECT ?n { ?e okm:ordinal ?n } ORDER BY ?n") == [("3",), ("4",), ("6",)]
        assert rows(engine, "SELECT (COUNT(*) AS ?n) { ?e okm:reward [] }") == [("3",)]
        assert engine.validate()[1] == []

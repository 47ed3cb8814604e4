"""Updates pass through the gate, and mean what the standard says."""

from concurrent.futures import ThreadPoolExecutor

import pyoxigraph as ox
import pytest

import okm
from okm.endpoint import updates
from okm.operations.backups import restore
from tests.conftest import ids, rows
from tests.endpoint.conftest import FILM

EX = "PREFIX : <http://example.org/> "


@pytest.fixture
def engine(engine):
    engine.feedback("ada", service="TV")
    engine.update(f"INSERT DATA {{ {FILM.format('a')} {FILM.format('b')} }}")
    return engine


def test_an_update_shows_in_the_next_recommendation(engine):
    assert ids(engine.recommend_contents("ada", method="okm")) == ["a", "b"]
    engine.update("INSERT DATA { [] a okm:Preference ; okm:heldBy user:ada ; okm:about item:b ; okm:weight 1 }")
    assert ids(engine.recommend_contents("ada", method="okm"))[0] == "b"
    engine.update("DELETE { ?p ?q ?o } WHERE { ?p a okm:Preference ; ?q ?o } ; DELETE WHERE { item:b ?p ?o }")
    assert ids(engine.recommend_contents("ada")) == ["a"]


def test_each_inserted_event_counts(engine):
    for _ in range(2):
        engine.update("INSERT DATA { [] a okm:Event ; okm:user user:ada ; okm:content item:a }")
    assert sorted(rows(engine, "SELECT ?n { [] okm:content item:a ; okm:ordinal ?n }")) == [("2",), ("3",)]
    assert engine.validate()[1] == []


def test_inferences_follow(engine):
    engine.update(EX + "INSERT DATA { :near a owl:ObjectProperty, owl:SymmetricProperty . item:a :near item:b }")
    assert engine.query(EX + "ASK { GRAPH graph:catalogue-inferred { item:b :near item:a } }")
    with pytest.raises(okm.QueryError, match="is inferred or learned"):
        engine.update(EX + "DELETE DATA { item:b :near item:a }")
    assert engine.update(EX + "DELETE WHERE { GRAPH ?g { ?s :near ?o } }").removed == 1
    assert not engine.query(EX + "ASK { ?s :near ?o }")


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ('INSERT DATA { item:a okm:id "other" }', "okm:id"),
        ("DELETE WHERE { service:TV ?p ?o }", "okm:service"),
        ('INSERT DATA { item:a okm:titel "A" }', "did you mean 'okm:title'"),
        ("INSERT DATA { user:ada okm:dislikes item:a }", "for okm to learn"),
        ("DELETE WHERE { okm:Content ?p ?o }", "okm"),
        ("INSERT DATA { GRAPH graph:personal-learned { <urn:a> <urn:b> 1 } }", "cannot be written"),
        ("DELETE WHERE { GRAPH graph:catalogue-inferred { ?s ?p ?o } }", "cannot be written"),
        ("INSERT { GRAPH ?g { <urn:a> <urn:b> 1 } } WHERE { BIND (graph:system AS ?g) }", "not a graph that can be"),
        ("DROP SILENT GRAPH graph:system", "not a graph that can be"),
        ("COPY graph:system TO <urn:g>", "there is no graph"),
        ("COPY graph:personal-stated TO <urn:g>", "counts only in okm's graphs"),
        ("INSERT DATA { GRAPH graph:personal-stated { item:a a okm:Content } }", "in two of okm's graphs"),
        ('INSERT DATA { <urn:a> <urn:b> "c"@ar--rtl }', "text directions"),
        ("DELETE DATA { [] <urn:b> 1 }", "blank node"),
        ("INSERT DATA { ?s <urn:b> 1 }", "not valid SPARQL"),
        ("\n\nINSERT DATA {\n<urn:a> <urn:b> }", "line 4"),
        ("\nINSERT { <urn:a> <urn:b> 1 }", "line 2: .*expected WHERE"),
        ("INSERT DATA { <urn:a> <urn:b> 1", "expected }"),
        ("INSERT DATA { mine:a <urn:b> 1 }", "prefix mine:"),
        ("SELECT * {}", "this is a query"),
    ],
)
def test_a_refused_update_changes_nothing(engine, update, message):
    head = engine.workspace.knowledge.head
    with pytest.raises(okm.OkmError, match=message):
        engine.update('INSERT DATA { item:a okm:title "A" } ; ' + update)
    assert engine.workspace.knowledge.head == head


@pytest.mark.parametrize(
    "update",
    [
        "DELETE DATA { GRAPH :g { :a :p 1 } } ; INSERT DATA { GRAPH :g { :a :p 1, 3 } } ;",
        "INSERT DATA { GRAPH :g { :a :p 3 } } ; DELETE WHERE { GRAPH :g { :a :p ?o } }",
        "WITH :g DELETE { ?s :p ?o } INSERT { ?s :p ?next } WHERE { ?s :p ?o BIND (?o + 1 AS ?next) }",
        "WITH :g INSERT { ?s :q ?o . GRAPH :k { ?s :r ?none, ?o . ?o :r ?s } } USING :h WHERE { ?s :p ?o }",
        "insert { graph ?g { ?s :in ?g } } using named :h where { graph ?g { ?s :p ?o } }",
        "DELETE { GRAPH :g { ?s :p ?o } } WHERE { GRAPH :g { ?s :p ?o FILTER((?o<2)&&?o>0) } } ; CLEAR GRAPH :h",
        "COPY :g TO :h ; MOVE GRAPH :h TO :k ; ADD :k TO :l ; CLEAR GRAPH :g",
        "CREATE GRAPH :k ; DROP GRAPH :g ; DROP SILENT GRAPH :g ; ADD :h TO :g",
        "BASE <http://example/x/> PREFIX y: <y/> INSERT DATA{GRAPH<../g>{y:a\\; <p> '};#', '''?a\n''' }} # ; DROP ALL",
        "INSERT { GRAPH :g { :a :n ?n } } WHERE { SELECT (COUNT(*) AS ?n) { GRAPH :g { ?s :p ?o FILTER (?o<2) } } }",
    ],
)
def test_it_agrees_with_oxigraphs_own_update(engine, update):
    start, oracle = EX + "INSERT DATA { GRAPH :g { :a :p 1, 2 } GRAPH :h { :b :p 5 } }", ox.Store()
    for text in (start, EX + update):
        engine.update(text)
        oracle.update(text)
    query = "SELECT ?g ?s ?p ?o { GRAPH ?g { ?s ?p ?o } FILTER CONTAINS(STR(?g), 'example') }"
    assert set(rows(engine, query)) == {tuple(term.value for term in row) for row in oracle.query(query)}


def test_later_operations_see_the_default_graph_as_earlier_ones_left_it(engine):
    engine.update(
        f"INSERT DATA {{ {FILM.format('c')} {FILM.format('a')} }} ; DELETE WHERE {{ item:b ?p ?o }} ;"
        'INSERT { ?item okm:title "T" ; <urn:note> [] } WHERE { ?item a okm:Content }'
    )
    assert sorted(rows(engine, 'SELECT ?id { [] okm:title "T" ; okm:id ?id ; <urn:note> [] }')) == [("a",), ("c",)]


def test_clearing_all_leaves_a_new_workspace(engine):
    count = "SELECT ?g (COUNT(*) AS ?n) { GRAPH ?g { ?s ?p ?o } } GROUP BY ?g ORDER BY ?g"
    engine.feedback("ada", item="a", action="dislike", context={"place": "home"})
    engine.update("CLEAR ALL")
    with okm.open(None) as new:
        assert rows(engine, count) == rows(new, count)


def test_a_write_that_lands_while_an_update_is_worked_out_is_not_lost(tmp_path, monkeypatch):
    with okm.open(tmp_path) as engine, ThreadPoolExecutor() as threads:
        engine.update("INSERT DATA { <urn:counter> <urn:n> 0 }")
        add = "DELETE { ?c <urn:n> ?n } INSERT { ?c <urn:n> ?m } WHERE { ?c <urn:n> ?n BIND (?n + 1 AS ?m) }"
        edit_of = updates.edit_of

        def overtaken(*arguments):
            monkeypatch.undo()
            threads.submit(engine.update, add).result()
            return edit_of(*arguments)

        monkeypatch.setattr(updates, "edit_of", overtaken)
        engine.update(add)
        assert rows(engine, "SELECT ?n { ?c <urn:n> ?n }") == [("2",)]


def test_a_large_insert(endpoint):
    films = "\n".join(FILM.format(f"n{number}") for number in range(5_000))
    assert endpoint.update(f"INSERT DATA {{ {films} }}")["added"] == 15_000


def test_a_clients_graph_steers_nothing_and_is_exported_backed_up_and_erased(tmp_path):
    held = "SELECT ?o { GRAPH <urn:notes> { ?s ?p ?o FILTER isLiteral(?o) } } ORDER BY ?o"
    with okm.open(tmp_path / "first") as engine:
        engine.feedback("ada", service="TV")
        broader = engine.workspace.knowledge.reader.text("views/broader")
        before = engine.workspace.knowledge.reader.store.table(broader)
        notes = '[] <urn:of> user:ada ; <urn:says> "secret" . genre:drama skos:broader genre:comedy ; <urn:says> "kept"'
        assert engine.update(f"INSERT DATA {{ GRAPH <urn:notes> {{ {notes} }} }}").created == ["urn:notes"]
        assert sorted(engine.workspace.knowledge.reader.store.table(broader).split()) == sorted(before.split())
        assert not engine.query("ASK { ?s <urn:says> ?o }")
        (tmp_path / "all.nq").write_bytes(engine.export("nquads"))
        engine.backup(tmp_path / "backup")
        assert b"secret" in engine.export_user_rdf("ada")
        engine.erase_user("ada")
        assert rows(engine, held) == [("kept",)]
    restore(tmp_path / "backup", tmp_path / "restored")
    with okm.open(tmp_path / "restored") as restored, okm.open(None) as imported:
        imported.import_files("rdf", tmp_path / "all.nq")
        assert rows(restored, held) == rows(imported, held) == [("kept",), ("secret",)]

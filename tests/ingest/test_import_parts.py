"""A long table is stored in parts, which must not show."""

import weakref

import pytest

import okm
from okm.errors import OkmError
from okm.importers.tables import events, items
from okm.ingest import imports
from okm.knowledge import views
from okm.rdf.layout import PERSONAL_LEARNED

# Only the last row shows that the day comes first, and that `;` joins values.
LINES = [
    *(f"u{n % 3},i{n % 5},0{1 + n % 9}/02/2026 {10 + n}:00,{1 + n % 5},ann;bo,TV" for n in range(10)),
    "u0,i0,01/02/2026 10:00,1,ann;bo,TV",
    "u3,i9,28/02/2026 10:00,,bo;cy,Radio",
]
HEADER = "user,item,time,rating,friends,service"
LEARNED = f"SELECT ?p (COUNT(*) AS ?n) {{ GRAPH <{PERSONAL_LEARNED}> {{ ?s ?p ?o }} }} GROUP BY ?p ORDER BY ?p"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A workspace on disk, where tables are stored in parts of a few rows."""
    monkeypatch.setattr(events, "PART_ROWS", 5)
    monkeypatch.setattr(items, "PART_ROWS", 2)
    monkeypatch.setattr(views, "_LARGE_PART", 3)
    monkeypatch.setattr("okm.knowledge.view_rows._PACKED_ROWS", 3)
    with okm.open(tmp_path / "data") as engine:
        yield engine


def state(engine):
    users = sorted(row["id"] for row in engine.users().rows)
    histories = [engine.export_user(user)["events"] for user in users]
    answer = engine.recommend_contents("u1", time="2026-03-01T10:00Z").results
    return histories, engine.query(LEARNED).rows, [(result.id, result.score) for result in answer]


def test_parts_give_what_one_commit_gives(stored, engine, write):
    first, whole = (write(f"{size}.csv", "\n".join([HEADER, *LINES[-size:]])) for size in (7, 12))
    for files, options in (([first], {}), ([first, whole], {}), ([whole], {"timezone": "Asia/Seoul"})):
        parted, single = (each.import_files("events", *files, **options) for each in (stored, engine))
        assert (parted.created, parted.updated["events"]) == (single.created, single.updated["events"])
        assert state(stored) == state(engine)
    assert stored.info()["counts"]["events"] == len(LINES)


def test_the_table_is_freed_before_the_fit(stored, write, monkeypatch):
    tables, alive, add = [], [], events.add
    monkeypatch.setattr(events, "add", lambda batch, table: tables.append(weakref.ref(table)) or add(batch, table))
    monkeypatch.setattr(imports, "after_write", lambda *_, **__: alive.append(tables[0]()))
    stored.import_files("events", write("e.csv", "\n".join([HEADER, *LINES])))
    assert alive == [None]


def test_a_fault_in_the_last_part_stores_nothing(stored, write):
    with pytest.raises(OkmError, match=r"bad.csv:14: item 'i0' is in service 'TV'"):
        stored.import_files("events", write("bad.csv", "\n".join([HEADER, *LINES, "u0,i0,,,,Radio"])))
    assert (stored.info()["counts"]["events"], stored.imports()) == (0, [])


def test_undo_keeps_what_a_later_imports_last_parts_repeat(stored, write):
    old = stored.import_files("events", write("old.csv", "\n".join([HEADER, *LINES[5:]])))
    new = stored.import_files("events", write("new.csv", "\n".join([HEADER, *LINES])))
    stored.undo_import(old.id)
    assert stored.info()["counts"]["events"] == len(LINES)
    stored.undo_import(new.id)
    assert not stored.query("ASK { { ?x a okm:Event } UNION { ?x a okm:User } UNION { ?x a okm:Content } }")


def test_expired_events_of_every_part_are_left_out(tmp_path, write, monkeypatch):
    monkeypatch.setattr(events, "PART_ROWS", 2)
    write("data/okm.toml", "retention_days = 30")
    lines = ["u,a,2001-01-01,attic", "v,a,2001-01-02,attic", "w,a,,home", "v,b,2001-01-03,attic", "u,b,,attic"]
    with okm.open(tmp_path / "data") as engine:
        report = engine.import_files("events", write("e.csv", "\n".join(["user,item,time,place", *lines])))
        assert "events left out, as older than retention_days (30): 3" in report.notes
        assert [row["id"] for row in engine.users().rows] == ["u", "w"]
        assert engine.export_user("u")["events"][0]["place"] == "attic"


def test_an_items_rows_add_up_across_parts(stored, write):
    stored.import_files("items", write("old.csv", "id,title,genre\na,Old,horror"))
    lines = "id,title,genre\na,New,jazz\nb,B,\nc,C,\na,New,comedy"
    with pytest.raises(OkmError, match=r"bad.csv:6: okm:title has 2 values"):
        stored.import_files("items", write("bad.csv", lines + "\nb,Other,"))
    report = stored.import_files("items", write("new.csv", lines))
    assert (report.created["items"], report.updated["items"]) == (2, 1)
    assert stored.item("a")["genre"] == ["comedy", "jazz"]
    stored.undo_import(report.id)
    assert stored.items().rows == [{"id": "a", "title": "Old", "genre": "horror"}]

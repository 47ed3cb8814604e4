import json
from datetime import UTC, datetime, timedelta

import okm
from okm.importers.guides import listed_programmes
from okm.ingest import journal
from okm.ingest.journal import REPORTED
from okm.privacy import user_data
from okm.rdf.layout import INFERRED, STATED, SYSTEM
from tests.conftest import ids
from tests.importers.tables.conftest import GUIDE, events, refused


def graph(engine):
    return {name: set(engine.workspace.knowledge.reader.triples(name)) for name in (*STATED, *INFERRED)}


def kept(engine):
    """All that the system graph holds, with the imports' traces unpacked."""
    knowledge = engine.workspace.knowledge
    records = journal.Journal(knowledge)
    traces = [records.trace(commit) for summary in records.summaries.values() for commit in summary["commits"]]
    return repr([traces, knowledge.reader.triples(SYSTEM)])


def calendar(title):
    entry = f"BEGIN:VEVENT\nUID:1\nDTSTART:20270104T090000Z\nDTEND:20270104T100000Z\nSUMMARY:{title}\nEND:VEVENT"
    return f"BEGIN:VCALENDAR\nVERSION:2.0\n{entry}\nEND:VCALENDAR"


STEPS = [
    ("items", "i.csv", "id,title,service,genre,mood\na,One,TV,Drama|Odd,calm\nb,Two,TV,Jazz,", {}),
    ("users", "u.csv", "id,name,knows,group\nu,Ada,v,family", {}),
    ("events", "e.csv", "user,item,time,rating,seat\nu,a,2027-01-04T20:00,4.50,sofa\nw,c,,,", {}),
    ("items", "i.csv", "id,title,genre,min_age\na,Uno,Drama|Comedy,12\nb,,,", {}),
    ("preferences", "p.csv", "user,field,value,weight,seat\nu,genre,Odd,1,sofa", {}),
    ("preferences", "p.csv", "user,field,value,weight,seat\nu,genre,Odd,-0.5,sofa", {}),
    ("variants", "v.csv", "item,modality,url,kbps\na,video,https://media.example/a,1.50", {}),
    ("ical", "c.ics", calendar("Dentist"), {"user": "u"}),
    ("ical", "c.ics", calendar("Choir"), {"user": "u"}),
    ("xmltv", "g.xml", GUIDE, {}),
    ("xmltv", "g.xml", GUIDE.replace("Bread", "Cake").replace("News", "Sports"), {}),
    ("rdf", "o.ttl", ":Short a owl:Class ; rdfs:subClassOf okm:Content . item:a a :Short .", {}),
]


def test_each_kind_is_undone_exactly(engine, write):
    states = []
    for kind, name, text, options in STEPS:
        before = graph(engine)
        states.append((engine.import_files(kind, write(name, text), **options).id, before))
    assert [found["id"] for found in engine.imports()] == list(range(1, len(STEPS) + 1))
    for id, before in reversed(states):
        assert engine.undo_import(id)["kept"] == {}
        assert graph(engine) == before, id
    assert {found["state"] for found in engine.imports()} == {"undone"}


def test_answers_are_as_before(engine, load):
    load("items", "id,service,genre\n" + "\n".join(f"i{n},TV,g{n % 3}" for n in range(9)))
    load("events", "user,item\nu,i0\nv,i0\nv,i4")
    before = engine.recommend("u", time="2027-01-04T20:00").to_json()
    report = load("events", "user,item,place\n" + "\n".join(f"w{n % 7},i{n % 5},p{n % 2}" for n in range(60)))
    assert engine.recommend("u", time="2027-01-04T20:00").to_json() != before
    assert engine.undo_import(report.id)["removed"]["events"] == 60
    assert engine.recommend("u", time="2027-01-04T20:00").to_json() == before


def test_what_later_writes_need_stays_until_they_are_undone(engine, load):
    empty = graph(engine)
    load("items", "id,title,service,junk\na,One,TV,x\nb,Two,TV,y")
    load("events", "user,item,time\nu,a,2027-01-01")
    load("events", "user,item,time\nu,a,2027-01-01\nu,a,2027-01-02")
    assert engine.undo_import(1)["kept"] == {"items": 1, "services": 1}
    assert engine.items().rows == [{"id": "a", "service": "TV"}]
    assert engine.undo_import(2)["kept"] == {"events": 1, "users": 1, "others": 1}
    assert len(events(engine)) == 2
    engine.undo_import(3)
    assert graph(engine) == empty


def test_guides_are_undone_in_any_order(engine, write):
    empty = graph(engine)
    for guide in (GUIDE, GUIDE.replace("Bread", "Cake").replace("Evening Report", "Late Match")):
        engine.import_files("xmltv", write("g.xml", guide))
    engine.undo_import(1)
    answer = engine.recommend_contents("u", time="2027-01-05T19:00Z", until="2027-01-05T22:00Z")
    assert {result.title.partition(":")[0] for result in answer.results} == {"Deep Sky", "Bake Along", "Late Match"}
    assert all(result.airing for result in answer.results)
    engine.undo_import(2)
    assert graph(engine) == empty


def test_feedback_and_tokens_outlast_an_undo(engine, load):
    load("events", "user,item,place\nu,a,attic\nv,b,cellar\nw,b,")
    engine.feedback("u", item="a", context={"place": "attic"})
    secret, _ = engine.create_token("user", user="w")
    engine.undo_import(1)
    assert [(event["item"], event["place"]) for event in events(engine)] == [("a", "attic")]
    assert (engine.user("v"), engine.item("b")) == (None, None)
    assert engine.authenticate(secret)
    assert "user/v" not in kept(engine)


def test_conflicts(engine, load):
    load("items", "id,title,genre\na,One,Odd\nb,Two,")
    load("items", "id,title,genre\na,Uno,Even\nb,Dos,")
    load("items", "id,title\nb,Dos\nc,Three")
    engine.put("items", [{"id": "a", "title": "Eins"}])
    before = graph(engine)
    for cause in ("item:a: a later write has set its title", "item:b: import 3 has set its title"):
        with refused(cause):
            engine.undo_import(2)
    assert engine.undo_import(2, keep_later=True, dry_run=True)["restored"] == {"items": 1}
    assert graph(engine) == before
    engine.undo_import(2, keep_later=True)
    assert (engine.item("a"), engine.item("b")["title"]) == ({"id": "a", "title": "Eins", "genre": "Odd"}, "Dos")


def test_what_cannot_be_undone(engine, load, monkeypatch):
    monkeypatch.setattr(journal, "UNDOABLE", 2)
    monkeypatch.setattr("okm.ingest.undo.UNDOABLE", 2)
    for id in ("first", "b", "c"):
        load("items", f"id\n{id}")
    assert "Trace(created={'https://w3id.org/okm/data/item/first" not in kept(engine)
    engine.undo_import(3)
    for id, cause in ((1, "too old to undo"), (3, "undone already"), (4, "there is no import 4")):
        with refused(cause):
            engine.undo_import(id)


def test_erasure_reaches_what_undo_keeps(engine, load, write):
    load("users", "id,name,knows\nzelda,Former Name,\nbob,Bob,zelda\nguest,Guest Name,")
    load("users", "id,name,knows\nzelda,Z,\nbob,Robert,\nguest,G,")
    for title in ("Xylophone", "Choir"):
        engine.import_files("ical", write("zelda.ics", calendar(title)), user="zelda")
    engine.import_files("events", write("zelda.csv", "item,place\na,clinic"), user="zelda")
    engine.merge_user("guest", "zelda")
    secrets = ("zelda", "former name", "guest name", "xylophone", "choir", "clinic")
    assert [secret for secret in secrets if secret not in kept(engine).lower()] == []
    engine.erase_user("zelda")
    assert [secret for secret in secrets if secret in kept(engine).lower()] == []
    engine.undo_import(2)
    assert engine.users().rows == [{"id": "bob", "name": "Bob"}]


def test_retention_reaches_what_undo_keeps(engine, load, monkeypatch):
    old = "user,item,time,place\nu,a,2020-01-01,clinic"
    load("events", old)
    load("events", old + "\nu,a,2026-01-01,")
    assert "data/event/" in kept(engine)
    monkeypatch.setattr(user_data, "cutoff", lambda _: (datetime(2020, 1, 1, tzinfo=UTC) + timedelta(9)).timestamp())
    assert engine.expire_events() == 1
    assert "clinic" not in kept(engine)
    assert "data/event/" not in kept(engine)


def test_a_guide_that_was_stored_in_parts(tmp_path, write, monkeypatch):
    monkeypatch.setattr(listed_programmes, "PART", 1)
    with okm.open(tmp_path / "data") as engine:
        engine.import_files("items", write("i.csv", "id\na"))
        before = graph(engine)
        report = engine.import_files("xmltv", write("g.xml", GUIDE))
        assert len(journal.Journal(engine.workspace.knowledge).summaries[report.id]["commits"]) > 1
        engine.undo_import(report.id)
        assert graph(engine) == before
        assert ids(engine.recommend_contents("u", time="2027-01-05T19:00Z")) == ["a"]


def test_the_commands(cli, write):
    assert "okm imports undo 1" in cli("import", "items", write("a.csv", "id\na")).stdout
    assert "removed  1 item" in cli("imports", "undo", 1).stdout
    (found,) = json.loads(cli("imports", "list", "--json").stdout)
    assert (found["kind"], found["state"]) == ("items", "undone")


def test_an_event_that_was_also_reported_live_stays(engine, load):
    report = load("events", "user,item,time\nu,a,2027-01-04T20:00Z\nu,b,2027-01-04T21:00Z")
    assert engine.feedback("u", item="a", time="2027-01-04T20:00Z").known["events"] == 1
    engine.undo_import(report.id)
    assert [event["item"] for event in engine.export_user("u")["events"]] == ["a"]
    engine.erase_user("u")
    with engine.workspace.turn() as knowledge:
        assert not list(knowledge.reader.rule_facts([REPORTED], [SYSTEM]))

"""What needs no Java: export, diff, and the refusals that come before HermiT."""

import random

import pytest

from okm.editing import rule_checks
from okm.errors import InputError, OkmError, ReasoningError
from okm.owl.ontology_reader import read_document
from okm.rdf.terms import ntriples
from tests.reasoning.swrl import rule

pytestmark = pytest.mark.usefixtures("no_java")

NO_TV = "context:place(?s, place:office) -> okm:blocks(?s, service:TV)"


@pytest.fixture(autouse=True)
def history(load):
    load("items", "id,service,Größe (cm)\nalien,TV,big\njazz,Radio,small")
    load("events", "user,item,place,2024\nada,alien,home,x\nben,jazz,office,y")
    load("rdf", "[] a okm:Preference ; okm:heldBy user:ada ; okm:about service:TV ; okm:weight 1 .")
    load("users", "id,name,knows\nada,Ada Quill,ben")


@pytest.mark.parametrize("format", ["turtle", "rdfxml"])
@pytest.mark.parametrize("options", [{}, {"individuals": True}, {"events": True}])
def test_export_then_apply_changes_nothing(engine, tmp_path, format, options):
    engine.set("alpha", 0.3)
    engine.set("weight.größe (cm)", 2)
    head = engine.workspace.knowledge.head
    (tmp_path / "okm").write_bytes(engine.export_ontology(format, **options))
    assert not engine.apply_ontology(tmp_path / "okm").changes
    assert engine.workspace.knowledge.head == head


def test_an_export_declares_columns_and_holds_people_only_on_request(engine):
    plain, people = engine.export_ontology().decode(), engine.export_ontology(individuals=True).decode()
    assert "context:_2024" in plain
    assert "user:ada" not in plain
    assert "place:office" not in plain
    assert "Ada Quill" in people
    assert "data/event/" not in people


def test_the_same_ontology_in_another_order_is_no_change(engine, edited, write):
    triples = read_document(edited()).triples
    random.Random(1).shuffle(triples)
    assert not engine.diff_ontology(write("shuffled.nt", ntriples(triples))).changes


def test_a_diff_names_the_axioms_and_the_users_and_writes_nothing(engine, edited):
    head = engine.workspace.knowledge.head
    review = engine.diff_ontology(edited(rule("no-tv", NO_TV) + ":p a owl:FunctionalProperty , owl:ObjectProperty ."))
    assert "no-tv: context:place(?s, place:office) -> okm:blocks(?s, service:TV)" in review.added
    assert (len(review.added), review.removed, review.notes, review.refusal) == (3, [], [], None)
    assert [entry.partition(": it")[0] for entry in review.not_run] == ["Functional: <http://example.org/p>"]
    assert [(shift.user, shift.context["place"], shift.after) for shift in review.impact.shifts] == [
        ("ada", "office", ["Radio"]),
        ("ben", "office", ["Radio"]),
    ]
    assert engine.workspace.knowledge.head == head
    sampled = engine.diff_ontology(edited(rule("no-tv", NO_TV)), users=1).impact
    assert (sampled.asked, sampled.users) == (1, 2)


NUMERIC = ("hour", "bandwidth_kbps", "latitude", "longitude")


def test_a_diff_points_out_rules_that_are_idle_mistyped_private_or_slow(engine, write, monkeypatch):
    monkeypatch.setattr(rule_checks, "LARGE_CLOSURE", 2)
    rules = {
        "typo": NO_TV.replace("office", "ofice"),
        "never": "context:hour(?s, ?h) ^ swrlb:greaterThan(?h, 23) -> okm:blocks(?s, service:TV)",
        "same": "context:hour(?s, 9) -> context:daypart(?s, daypart:morning)",
        "rare": "context:hour(?s, ?h) ^ swrlb:equal(?h, 3) ^ context:mood(?s, mood:sad) ^ " + NO_TV,
        "idle": "context:hour(?s, ?h) ^ :Unheard(?i) -> okm:blocks(?s, ?i)",
        "narrow": " ^ ".join(
            f"context:{key}(?s, ?{key}) ^ swrlb:equal(?{key}, {at})" for at, key in enumerate(NUMERIC, 3)
        )
        + " -> okm:blocks(?s, service:TV)",
        "ada": "okm:viewer(?s, user:ada) -> okm:blocks(?s, service:TV)",
        "seen": "okm:content(?e, ?i) -> :Seen(?i)",
        "all": "okm:Content(?i) -> :Item(?i)",
        "odd": "okm:Content(?i) ^ swrlb:tokenize(?t, ?i) -> :Item(?i)",
    }
    review = engine.diff_ontology(write("more.ttl", "".join(rule(*each) for each in rules.items())), add=True)
    assert sorted(" ".join(note.split()[1:4]) for note in review.notes) == [
        *("all reads 2", "idle fires on", "never was not", "ontology names user:ada,", "seen reads events,"),
        *("typo names place:ofice,", "typo was not"),
    ]
    assert any("did you mean 'place:office'" in note for note in review.notes)
    assert review.not_run[0].startswith("rule odd: the built-in swrlb:tokenize")


@pytest.mark.parametrize(
    ("more", "replace", "fault"),
    [
        (":a :b", {}, r"edited.ttl:\d+"),
        ("", {"okm:blocks": "okm:forbids"}, "okm itself needs okm:blocks"),
        ("", {'okm:contextKey "hour"': 'okm:contextKey "h"'}, "context:hour, so it must keep"),
        ("context:hour rdfs:range xsd:string .", {}, "and no other"),
        ("rule:HighKbps owl:equivalentClass xsd:integer .", {}, "one definition"),
        ("", {'"morning"': '"early"'}, "allow_removals=True"),
        ("okm:fee a owl:AnnotationProperty .", {}, "#fee> is declared as a data property and as an annotation"),
        ("context:_2024 a owl:DatatypeProperty .", {}, "_2024"),
        ("", {"context:_2024 a owl:ObjectProperty": "context:_2024 a owl:DatatypeProperty"}, "must stay an object"),
        ("okm:User rdfs:subClassOf okm:Variant .", {}, "user:ada .*\"ada\"|user:ada .*'ada'"),
        ("user:ada okm:birthYear 1 .", {}, "user:ada: okm:birthYear"),
    ],
)
def test_a_faulty_file_is_refused_and_changes_nothing(engine, edited, more, replace, fault):
    head = engine.workspace.knowledge.head
    with pytest.raises(OkmError, match=fault):
        engine.apply_ontology(edited(more, replace))
    assert engine.workspace.knowledge.head == head


def test_a_fragment_is_pointed_to_add(engine, write):
    path = write("more.ttl", ":Mine a owl:Class .")
    review = engine.diff_ontology(path)
    assert review.refusal.endswith("if it holds additions, use add=True")
    assert review.removed == []


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        *((text, "holds no ontology") for text in ("", "# a note", "{}", "[]", '{"user": "ada"}')),
        ("<http://example.org/new> a <http://www.w3.org/2002/07/owl#Ontology> .", "holds no ontology"),
        ("format-version: 1.2\n[Term]\nid: okm:Service", "does not read OBO"),
    ],
)
def test_a_file_with_no_ontology_is_called_that(engine, tmp_path, text, fault):
    (tmp_path / "file").write_text(text)
    for add in (False, True):
        with pytest.raises(InputError, match=fault):
            engine.diff_ontology(tmp_path / "file", add=add)


def test_a_diff_looks_into_each_service(engine, load, edited):
    load("items", "id,service\n" + "".join(f"song{number},S{number}\n" for number in range(8)) + "zebra,Z")
    load("events", "user,item\n" + "".join(f"{user},song{n}\n" for user in ("ada", "ben") for n in range(8)))
    load("items", "id,service\n" + "".join(f"more{number},S0\n" for number in range(12)) + "zulu,Z")
    load("events", "user,item\n" + "".join(f"cy,more{n}\ncy,song{n % 8}\n" for n in range(12)))
    review = engine.diff_ontology(edited(rule("no-zulu", NO_TV.replace("service:TV", "item:zulu"))))
    assert [shift.user for shift in review.impact.shifts] == ["ada", "ben", "cy"]
    assert review.impact.compared.startswith("This is a sample")


FAST_IS_LOW = (
    "context:bandwidth_kbps(?s, ?k) ^ swrlb:lessThan(900, ?k) -> context:bandwidth_level(?s, bandwidth_level:low)"
)
BOTH = "overlap: where bandwidth_kbps is {}, there is more than one bandwidth_level: High and Low"


@pytest.mark.parametrize(
    ("more", "replace", "notes"),
    [
        ("", {"minExclusive 50.0": "minExclusive 500.0"}, []),
        ("", {"maxExclusive 4.0": "maxExclusive 64.0"}, [BOTH.format("above 50 and below 64")]),
        (rule("odd", FAST_IS_LOW), {}, [BOTH.format("above 900")]),
        ("", {"someValuesFrom rule:FromNight": "hasValue 22"}, ["leave a gap: where hour is 23, there is no daypart"]),
    ],
)
def test_a_diff_points_out_thresholds_that_leave_a_gap_or_overlap(engine, edited, more, replace, notes):
    review = engine.diff_ontology(edited(more, replace))
    assert [note.removeprefix("the thresholds ") for note in review.notes if "thresholds" in note] == notes


def test_an_individual_that_is_given_with_its_id_is_given_in_full(engine, write):
    path = write("ada.ttl", "user:ada a okm:User ; okm:id 'ada' ; okm:knows user:ben .")
    assert not engine.diff_ontology(path, add=True).changes
    path.write_text(path.read_text() + engine.export_ontology().decode(), "utf-8")
    assert engine.diff_ontology(path).removed == ['user:ada okm:name "Ada Quill"']


def test_without_java_apply_says_how_to_get_it_and_rollback_works(engine, load, edited):
    with pytest.raises(InputError, match="nothing to return to"):
        engine.rollback_ontology()
    with pytest.raises(ReasoningError, match="apt install"):
        engine.apply_ontology(edited(rule("no-tv", NO_TV)))
    load("rdf", rule("no-tv", NO_TV) + "context:roaming a owl:DatatypeProperty ; rdfs:range xsd:boolean .")
    engine.feedback("ada", service="TV", context={"roaming": "yes"})
    assert len(engine.recommend_services("ada", context={"place": "office"}).results) == 1
    review = engine.rollback_ontology()
    assert review.version == 3
    assert review.notes[0] == "context:roaming has stored values, so it stays as a plain column"
    assert len(engine.recommend_services("ada", context={"place": "office"}).results) == 2
    assert engine.situation(context={"roaming": "no"})["roaming"] is False
    engine.rollback_ontology(2)
    assert len(engine.recommend_services("ada", context={"place": "office"}).results) == 1
    with pytest.raises(InputError, match="from 1 to 4"):
        engine.rollback_ontology(9)

"""Apply stores what a file's editor changed since the export, and nothing else."""

from unittest.mock import patch

import pytest

from okm.errors import InputError
from tests.conftest import TURTLE_PREFIXES, rows
from tests.editing.conftest import unmarked
from tests.reasoning.swrl import rule

HIGH = "xsd:minExclusive 50.0"


def blocking(name, label=None):
    return rule(label or name, f"context:place(?s, place:{name}) -> okm:blocks(?s, modality:video)")


@pytest.fixture(autouse=True)
def without_the_slow_checks():
    with patch("okm.editing.review._Trial.classify"), patch("okm.editing.review._Trial.try_requests"):
        yield


@pytest.fixture
def apply(engine, tmp_path):
    """Saves an export with some text replaced and some added, and applies it."""

    def run(export, name, more="", replace=(), allow_removals=True, **options):
        text = export.decode()
        for old, new in dict(replace).items():
            assert old in text
            text = text.replace(old, new)
        (tmp_path / name).write_text(TURTLE_PREFIXES + text + more, "utf-8")
        return engine.apply_ontology(tmp_path / name, allow_removals=allow_removals, **options)

    return run


def level(engine, kbps):
    return engine.situation(context={"bandwidth_kbps": kbps})["bandwidth_level"]


def has_video(engine, place):
    return engine.situation(context={"place": place})["modality"] == "video"


def names(engine):
    return dict(rows(engine, "SELECT ?id ?name { ?user a okm:User ; okm:id ?id ; okm:name ?name }"))


def test_two_editors_keep_each_others_changes_and_a_conflict_is_refused(engine, apply):
    export = engine.export_ontology()
    apply(export, "first.ttl", blocking("park"), {HIGH: "xsd:minExclusive 500.0"})
    review = apply(export, "second.ttl", blocking("train"), allow_removals=False)
    assert (len(review.added), review.removed) == (1, [])
    assert (level(engine, 100), has_video(engine, "park"), has_video(engine, "train")) == ("Middle", False, False)
    with pytest.raises(
        InputError, match=r"Export the ontology again.*\n  rule park\n  the definition of rule:HighKbps"
    ):
        apply(export, "third.ttl", blocking("beach", label="park"), {HIGH: "xsd:minExclusive 90.0"})
    assert not apply(export, "untouched.ttl").changes
    assert len(engine.ontology_versions()) == 3


def test_one_file_is_edited_and_applied_again_and_again(engine, apply):
    export = engine.export_ontology()
    apply(export, "okm.ttl", blocking("park"), {HIGH: "xsd:minExclusive 500.0"})
    apply(export, "other.ttl", blocking("train"))
    apply(export, "okm.ttl", "", {HIGH: "xsd:minExclusive 90.0"})
    assert (level(engine, 100), level(engine, 80)) == ("High", "Middle")
    assert (has_video(engine, "park"), has_video(engine, "train")) == (True, False)
    engine.rollback_ontology(1)
    apply(export, "okm.ttl", "", {HIGH: "xsd:minExclusive 90.0"})
    assert level(engine, 80) == "Middle"


def test_an_old_export_neither_overwrites_newer_data_nor_brings_back_an_erased_user(engine, load, apply):
    load("users", "id,name,knows\nada,Ada,cy\nben,Ben,\ncy,Cy,ada")
    load("events", "user,item\ncy,alien\nada,alien")
    export = engine.export_ontology(events=True)
    load("users", "id,name\nben,Benjamin")
    engine.erase_user("cy")
    review = apply(export, "okm.ttl", replace={'"Ada"': '"Adah"'})
    assert (review.removed, review.added) == (['user:ada okm:name "Ada"'], ['user:ada okm:name "Adah"'])
    assert names(engine) == {"ada": "Adah", "ben": "Benjamin"}
    assert b"user:cy" not in engine.export_ontology(events=True)
    for more, replace, fault in [
        ("", {'"Ben"': '"Benny"'}, "the okm:name of user:ben"),
        ("", {'"Cy"': '"Cyrus"'}, "user:cy, which was deleted"),
        ("user:ben okm:knows user:cy .", {}, "user:cy, which was deleted"),
    ]:
        with pytest.raises(InputError, match=fault):
            apply(export, "other.ttl", more, replace)


def test_an_old_export_does_not_bring_back_a_rule_about_an_erased_user(engine, load, apply):
    load("users", "id\ncy")
    load("rdf", rule("for-cy", "okm:viewer(?s, user:cy) -> okm:blocks(?s, modality:video)"))
    export = engine.export_ontology()
    engine.erase_user("cy")
    with pytest.raises(InputError, match="user:cy, which was deleted"):
        apply(export, "okm.ttl")


def test_an_editor_removes_a_fact_of_an_individual(engine, load, apply):
    load("users", "id,name,birth_year,job\nada,Ada,1980,cook")
    export = engine.export_ontology(individuals=True)
    load("users", "id,name\nada,Adah")
    review = apply(export, "okm.ttl", replace={"okm:birthYear 1980": "okm:id 'ada'"})
    assert (review.removed, review.added) == (["user:ada okm:birthYear 1980"], [])
    load("rdf", blocking("park"))  # the next version, which that file did not make
    assert not apply(export, "okm.ttl", replace={"okm:birthYear 1980": "okm:id 'ada'"}).changes


def test_apply_does_no_more_than_its_check_showed(engine, load, tmp_path):
    path = tmp_path / "okm.ttl"
    path.write_bytes(unmarked(engine.export_ontology()).replace(HIGH.encode(), b"xsd:minExclusive 500.0"))
    checked = engine.diff_ontology(path).fingerprint
    load("rdf", blocking("park"))
    with pytest.raises(InputError, match="changed since the check"):
        engine.apply_ontology(path, allow_removals=True, checked=checked)
    assert not has_video(engine, "park")


def test_the_marks_of_an_export_are_never_stored(engine, load, tmp_path):
    load("users", "id\nada")
    (tmp_path / "okm.ttl").write_bytes(engine.export_ontology(individuals=True))
    engine.import_files("rdf", tmp_path / "okm.ttl")
    assert rows(engine, "SELECT ?text { ?s owl:versionInfo ?text }") == [("1",)]

"""A file that Protégé only opens and saves holds no edits."""

from pathlib import Path

import pytest

from okm.owl.axiom_values import for_protege, skolemise, with_rule_annotations
from okm.owl.namespaces import ONTOLOGY, TYPE
from okm.owl.ontology_reader import read_document
from okm.owl.serializing import pretty_turtle, serialise
from tests import owlapi
from tests.owl.samples import EX, HOUSEHOLD, NAMESPACES, changes, stored

ROOT = Path(__file__).parents[2]


def export(triples, path):
    path.write_text(pretty_turtle(for_protege(triples), NAMESPACES), encoding="utf-8")
    return path


def changes_by_syntax(ontology, source):
    targets = {syntax: source.with_name(syntax + ".owl") for syntax in owlapi.SYNTAXES}
    owlapi.convert_all(source, targets)
    found = {}
    for syntax, path in targets.items():
        document = read_document(path)
        assert document.syntax == syntax
        saved = stored(document.triples)
        if syntax == "manchester":
            saved = set(skolemise(with_rule_annotations(saved, ontology), merge_equal=True))
        if difference := changes(ontology, saved):
            found[syntax] = difference
    return found


@pytest.fixture(scope="module")
def household():
    return stored(read_document(HOUSEHOLD).triples)


@pytest.fixture(scope="module")
def shipped():
    files = [*ROOT.glob("ontology/*.ttl"), *ROOT.glob("rules/*.ttl")]
    triples = {t for path in files if not path.stem.endswith("shapes") for t in stored(read_document(path).triples)}
    headers = {s for s, p, o in triples if (p, o) == (TYPE, ONTOLOGY)}
    return stored([*(t for t in triples if t[0] not in headers), (EX + "all", TYPE, ONTOLOGY)])


def test_every_construct_survives_every_syntax(household, tmp_path):
    assert changes_by_syntax(household, export(household, tmp_path / "export.ttl")) == {}


def test_the_owl_api_reads_functional_syntax_and_our_rdf_xml_as_we_do(household, tmp_path):
    exported = tmp_path / "export.owl"
    exported.write_bytes(serialise(for_protege(household), "rdfxml", NAMESPACES))
    for source in (HOUSEHOLD, exported):
        owlapi.convert(source, tmp_path / "saved.owl", "rdfxml")
        assert changes(household, stored(read_document(tmp_path / "saved.owl").triples)) == []


def test_the_shipped_ontology_and_rules_survive_every_syntax(shipped, tmp_path):
    assert changes_by_syntax(shipped, export(shipped, tmp_path / "export.ttl")) == {}


def test_the_shipped_ontology_and_rules_are_in_owl_2_dl(shipped, tmp_path):
    assert owlapi.dl_violations(export(shipped, tmp_path / "export.ttl")) == []


def test_a_violation_of_owl_2_dl_is_reported(tmp_path):
    path = tmp_path / "loose.ofn"
    path.write_text(f"Ontology(<urn:o> Declaration(Class(<{EX}A>)) SubClassOf(<{EX}A> <{EX}B>))")
    (violation,) = owlapi.dl_violations(path)
    assert f"undeclared class: <{EX}B>" in violation


@pytest.mark.parametrize("name", ["owl/pizza.ttl", "owl-swrl/PizzaTutorialWithDataV2.owl"])
def test_real_ontologies_survive_every_syntax(shared, name, tmp_path):
    ontology = stored(read_document(shared / "data" / name).triples)
    assert changes_by_syntax(ontology, export(ontology, tmp_path / "export.ttl")) == {}


def test_an_edit_shows_as_just_its_axioms(household, tmp_path):
    added = """
        Declaration(Class(:Baby))
        DLSafeRule(Annotation(rdfs:label "babies")
            Body(ClassAtom(:Baby Variable(var:b))) Head(ClassAtom(:Child Variable(var:b))))
    """
    edited = tmp_path / "edited.owl"
    owlapi.edit(export(household, tmp_path / "export.ttl"), edited, added, "owlxml", {"": EX})
    assert changes(household, stored(read_document(edited).triples)) == [
        "+ Class: Baby",
        "+ Variable: ?b",
        "+ babies: Baby(?b) -> Child(?b)",
    ]

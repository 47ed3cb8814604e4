"""The shipped ontology is fit to be published."""

import xml.etree.ElementTree as ElementTree

import pytest

from okm.assets import SHIPPED, Assets
from okm.owl.ontology_reader import read_document
from okm.rdf.terms import is_blank, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import BASE, CONTEXT, OKM, ONTOLOGY, OWL, PREFIXES, RDF, RDFS
from okm.validation.shapes import Shapes

SKOS = PREFIXES["skos"]


@pytest.fixture(scope="module")
def ontology():
    paths = [path for path in Assets().knowledge() if path.suffix == ".ttl"]
    return Facts(triple for path in paths for triple in read_document(path, provided=[ONTOLOGY]).triples)


def own_terms(triples):
    terms = {term for triple in triples for term in triple if isinstance(term, str) and term.startswith(BASE)}
    return {term for term in terms if not term.startswith(BASE + "shape/")}


def test_every_term_is_declared_with_one_label_and_one_definition(ontology):
    alignments = read_document(SHIPPED / "ontology/alignments.ttl", provided=[ONTOLOGY]).triples
    terms = own_terms([*ontology.triples, *Shapes.of(Assets()).facts.triples, *alignments])
    terms -= {*ontology.of_type(OWL.Ontology), *Facts(alignments).of_type(OWL.Ontology)}
    assert len(terms) > 250
    for term in terms:
        assert ontology.objects(term, RDF.type), term
        assert len(ontology.objects(term, RDFS.label)) == len(ontology.objects(term, SKOS + "definition")) == 1, term


def test_the_code_names_only_declared_terms(ontology):
    for namespace in (OKM, CONTEXT):
        assert all(ontology.about(getattr(namespace, name)) for name in namespace.__annotations__)


def test_the_papers_ten_classes_and_four_service_categories(ontology):
    classes = [
        "User",
        "Device",
        "Network",
        "Service",
        "Location",
        "Preference",
        "Group",
        "Activity",
        "Schedule",
        "Presence",
    ]
    assert {OKM.iri + name for name in classes} <= set(ontology.of_type(OWL.iri + "Class"))
    top = {kind for kind, above in ontology.pairs(RDFS.subClassOf) if above == OKM.Service}
    assert top == {
        PREFIXES["category"] + name for name in ("Commerce", "Information", "Entertainment", "Communication")
    }


def test_a_service_falls_under_the_category_of_its_name(engine):
    engine.feedback("u", service="tv")
    assert engine.query("ASK { service:tv a category:TV , category:Entertainment }")


def test_genre_notations_are_terms_of_tv_anytime(ontology, shared):
    scheme = ElementTree.parse(shared / "data/tva-schemes/ContentCS.xml").getroot()
    names = {term.get("termID"): term.findtext("Name").lower() for term in scheme.iter("Term")}
    genres = [genre for genre in ontology.of_type(OKM.iri + "Genre") if not is_blank(genre)]
    genres = [genre for genre in genres if ontology.text(genre, SKOS + "notation")]
    notations = {ontology.text(genre, RDFS.label): ontology.text(genre, SKOS + "notation") for genre in genres}
    assert set(notations.values()) <= names.keys()
    assert all(names[notations[label]] == label for label in ("news", "horror", "science fiction", "comedy", "jazz"))
    for genre in genres:
        match = text_of(ontology.one(genre, SKOS + "closeMatch"))
        assert match == f"{scheme.get('uri')}:{ontology.text(genre, SKOS + 'notation')}"

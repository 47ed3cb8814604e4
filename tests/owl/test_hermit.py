import os
import sys

import pytest

from okm.errors import ReasoningError
from okm.owl import hermit
from okm.owl.axiom_values import axioms
from okm.owl.hermit import culprits, reason
from okm.owl.namespaces import local_name
from okm.owl.ontology_reader import read_document
from tests.owl.samples import EX, HOUSEHOLD, lines, stored, turtle
from tests.owlapi import require


@pytest.fixture(autouse=True)
def java():
    require("java")


def said(verdict):
    return {" ".join(map(local_name, fact)) for fact in verdict.inferred}


def range_rule(measure, datatype, low, high, kind):
    return f"""[] a swrl:Imp ; swrl:body (
        [ a swrl:DatavaluedPropertyAtom ; swrl:propertyPredicate {measure} ;
          swrl:argument1 var:s ; swrl:argument2 var:v ]
        [ a swrl:DataRangeAtom ; swrl:argument1 var:v ; swrl:dataRange [ owl:onDatatype {datatype} ;
          owl:withRestrictions ( [ xsd:minInclusive {low} ] [ xsd:maxExclusive {high} ] ) ] ]
    ) ; swrl:head ( [ a swrl:IndividualPropertyAtom ; swrl:propertyPredicate :is ;
          swrl:argument1 var:s ; swrl:argument2 {kind} ] ) ."""


def test_an_inconsistency_is_found_wherever_temporary_files_go(tmp_path, monkeypatch):
    (folder := tmp_path / "Ann Lee #2 100%").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    both = turtle(":A a owl:Class ; owl:disjointWith :B . :B a owl:Class . :i a :A , :B .")
    assert not reason(both, timeout=120).consistent


def test_what_follows_and_what_is_left_out(capfd):
    ontology = stored(read_document(HOUSEHOLD).triples)
    verdict = reason(ontology, timeout=120)
    assert (verdict.consistent, verdict.unsatisfiable) == (True, [])
    assert said(verdict) >= {
        *("Cat subClassOf Pet", "Parent subClassOf Person", "hasParent subPropertyOf knows"),
        *("bob type Child", "ann type Parent", "bob hasParent ann", "bob knows annie", "ann knows bob"),
    }
    assert verdict.inferred.isdisjoint(ontology)
    assert sorted((lines(axiom)[0][:9], why) for axiom, why in verdict.left_out) == [
        ("bob born ", "HermiT does not support the datatype date"),
        ("born Rang", "HermiT does not support the datatype date"),
        ("grown-up:", "HermiT runs no built-ins (greaterThan)"),
    ]
    assert capfd.readouterr() == ("", "")


def test_data_range_atoms_hold_at_their_edges():
    text = f"""
        var:s a swrl:Variable . var:v a swrl:Variable . :is a owl:ObjectProperty .
        :speed a owl:DatatypeProperty . :hour a owl:DatatypeProperty .
        {range_rule(":speed", "xsd:decimal", "0.00001", "1.5", ":slow")}
        {range_rule(":hour", "xsd:integer", 6, 12, ":morning")}
        :a :speed 0.000009 ; :hour 5 . :b :speed 0.00001 ; :hour 6 . :c :speed 1.499999 ; :hour 11 .
        :d :speed 1.5 ; :hour 12 . :e :speed 1 ; :hour 7.0 . :f :hour 7.5 .
    """
    assert said(reason(stored(turtle(text)), timeout=120)) == {
        f"{context} is {kind}" for context in "bce" for kind in ("slow", "morning")
    }


def test_property_values_and_equivalences_are_complete_whatever_the_names():
    text = f"""
        :in a owl:ObjectProperty, owl:TransitiveProperty ; rdfs:subPropertyOf :near .
        :near a owl:ObjectProperty . :owns a owl:ObjectProperty .
        :livesIn a owl:ObjectProperty ; owl:propertyChainAxiom (:owns :in) .
        :ann :owns :sofa . :sofa :in <{EX}home(1)> . <{EX}home(1)> :in :Köln .
        :A a owl:Class ; rdfs:subClassOf :B . :B a owl:Class ; rdfs:subClassOf :A .
    """
    assert said(reason(turtle(text), timeout=120)) == {
        *("sofa in Köln", "sofa near Köln", "sofa near home(1)", "home(1) near Köln"),
        *("ann livesIn home(1)", "ann livesIn Köln", "A equivalentClass B", "B equivalentClass A"),
    }


def test_a_refusal_by_hermit_names_the_property():
    text = ":in a owl:ObjectProperty, owl:TransitiveProperty, owl:FunctionalProperty ."
    with pytest.raises(ReasoningError, match=f"ontology: Non-simple property '<{EX}in>'"):
        reason(turtle(text), timeout=120)


def test_an_empty_class_is_traced_to_its_axioms():
    trusted = turtle(":A a owl:Class . :B a owl:Class . :C a owl:Class . :A owl:disjointWith :B .")
    added = turtle(":D a owl:Class . :C rdfs:subClassOf :A, :D, :B ; rdfs:label 'c' .")
    assert reason(trusted + added, timeout=120).unsatisfiable == [EX + "C"]
    found = culprits(trusted + added, axioms(added), timeout=120)
    assert [lines(axiom) for axiom in found] == [["C SubClassOf A"], ["C SubClassOf B"]]


def test_an_inconsistency_is_traced_and_the_search_is_bounded(monkeypatch):
    trusted = turtle(":age a owl:DatatypeProperty ; rdfs:range xsd:decimal .")
    added = turtle(":a :age 1e0 . :b :age 1 .")
    assert not reason(trusted + added, timeout=120).consistent
    assert culprits(trusted + added, axioms(added), timeout=120) == [frozenset(added[:1])]
    monkeypatch.setattr(hermit, "MOST_RUNS", 2)
    assert culprits(trusted + added, axioms(added), timeout=120) == axioms(added)


def test_missing_java_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("okm.java._JAVA_HOMES", [])
    monkeypatch.delenv("JAVA_HOME", raising=False)
    with pytest.raises(ReasoningError, match="apt install default-jre-headless"):
        reason([], timeout=120)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script and a named pipe")
def test_java_ends_when_time_is_up(monkeypatch, tmp_path):
    pipe, java = tmp_path / "pipe", tmp_path / "bin" / "java"
    os.mkfifo(pipe)
    java.parent.mkdir()
    version = """[ "$1" = -version ] && echo 'version "17"' >&2 && exit"""
    java.write_text(f"#!/bin/sh\n{version}\nexec > '{pipe}'\necho started\nsleep 30\necho survived\n")
    java.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as heard:
        with pytest.raises(ReasoningError, match="stopped after 3 s"):
            reason([], timeout=3)
        os.set_blocking(heard.fileno(), True)
        # On a busy machine, time can be up before Java starts.
        assert heard.read() in ("started\n", "")

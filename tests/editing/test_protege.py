"""The round trip through the OWL API, and the documentation's examples."""

import json
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest

from okm import demo
from okm.rdf.layout import individual_iri, property_iri, value_iri
from okm.rdf.vocabulary import BASE, PREFIXES
from okm.reasoning import builtins
from okm.reasoning.swrl import IMP
from tests import owlapi
from tests.conftest import ids

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = (DOCS / "guides/ontology.md").read_text("utf-8")
NAMES, RULES = ((DOCS / "reference" / name).read_text("utf-8") for name in ("protege.md", "rules.md"))


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)\n *```", page, re.DOTALL)


def functional(label, rule):
    """A rule of object properties and classes, from the notation of Protégé's Rules view."""

    def atoms(side):
        for name, arguments in re.findall(r"([\w:]+)\((.*?)\)", side):
            terms = re.sub(r"\?(\w+)", r"Variable(var:\1)", arguments).replace(",", "")
            yield f"{'ObjectProperty' if ',' in arguments else 'Class'}Atom({name} {terms})"

    body, head = (" ".join(atoms(side)) for side in rule.split("->"))
    return f'DLSafeRule(Annotation(rdfs:label "{label}") Body({body}) Head({head}))'


@pytest.mark.slow
def test_each_rule_renders_and_parses_back_in_both_of_proteges_editors(engine, tmp_path):
    (tmp_path / "okm.ttl").write_bytes(engine.export_ontology())
    documented = [text.strip() for page in (GUIDE, RULES) for text in blocks(page, "swrl")]
    typed = [("view" if text.startswith("Rule: ") else "tab", text) for text in documented]
    outcomes = owlapi.try_rules(tmp_path / "okm.ttl", typed)
    for editor, text in typed:
        if "lessThan" in text:  # it parses, and then stops HermiT, as the docs say
            assert "built-in atoms are not supported" in outcomes.pop((f"typed in {editor}", text))
    assert {step: outcome for step, outcome in outcomes.items() if outcome != "ok"} == {}
    assert Counter(step for step, _ in outcomes) == {
        **dict.fromkeys(("view", "tab"), len(engine.workspace.knowledge.ontology.of_type(IMP))),
        **dict.fromkeys(("hermit", "typed in view", "typed in tab"), 1),
    }


def test_the_turtle_example_passes_a_diff(engine, load, tmp_path):
    load("items", "id,service\nalien,TV")
    (tmp_path / "metered.ttl").write_text(*blocks(GUIDE, "turtle"))
    review = engine.diff_ontology(tmp_path / "metered.ttl", add=True)
    assert (review.refusal, review.notes, review.not_run) == (None, [], [])


@pytest.mark.slow
def test_a_service_class_a_context_class_and_a_rule_change_the_recommendation(engine, load, tmp_path):
    load("events", "user,service,place,weather\nada,TV,train,rain\nada,TV,home,sun\nben,Talk,home,sun")
    path, asked = tmp_path / "okm.owl", {"place": "train", "weather": "rain"}
    assert ids(engine.recommend_services("ada", context=asked))[0] == "TV"
    path.write_bytes(engine.export_ontology("rdfxml", individuals=True))
    assert owlapi.dl_violations(path) == []
    additions = """
        Declaration(Class(okm:HandsFree)) SubClassOf(okm:HandsFree okm:Service)
        ClassAssertion(okm:HandsFree service:Talk)
        Declaration(Class(okm:WetCommute))
        EquivalentClasses(okm:WetCommute ObjectIntersectionOf(
            ObjectHasValue(context:place place:train) ObjectHasValue(context:weather weather:rain)))
    """ + functional("hands-free", "okm:WetCommute(?s), okm:HandsFree(?x) -> okm:boosts(?s, ?x)")
    owlapi.edit(path, path, additions, "owlxml", {**PREFIXES, "weather": BASE + "value/weather/"})
    review = engine.apply_ontology(path)
    assert (len(review.added), review.removed, review.not_run, review.notes) == (6, [], [], [])
    assert "ada" in [shift.user for shift in review.impact.shifts]
    assert ids(engine.recommend_services("ada", context=asked))[0] == "Talk"
    assert ids(engine.recommend_services("ada", context={**asked, "weather": "sun"}))[0] == "TV"


@pytest.mark.slow
def test_saving_in_any_syntax_is_no_edit(engine, tmp_path):
    engine.record([{"user": "é b", "item": "AC/DC", "service": "TV", "rating": 4, "2024": "x", "time": "2027-01-01"}])
    (tmp_path / "okm.ttl").write_bytes(engine.export_ontology(events=True))
    saved = {syntax: tmp_path / syntax for syntax in owlapi.SYNTAXES}
    owlapi.convert_all(tmp_path / "okm.ttl", saved)
    for syntax, path in saved.items():
        review = engine.diff_ontology(path)
        assert (syntax, review.added, review.removed) == (syntax, [], [])


@pytest.mark.slow
def test_the_worked_example(cli, tmp_path):
    def run(block):
        return [cli(*shlex.split(command)[1:]).stdout for command in block.splitlines()]

    start, finish = blocks(GUIDE, "sh")
    run(start)
    additions = "ClassAssertion(okm:Network network:cellular) "
    additions += 'DataPropertyAssertion(okm:isMetered network:cellular "true"^^xsd:boolean) '
    additions += functional("no-video-when-metered", blocks(GUIDE, "swrl")[0])
    owlapi.edit(tmp_path / "okm.ttl", tmp_path / "okm.ttl", additions, "turtle", PREFIXES)
    diff, applied, answer = run(finish)
    assert diff.startswith(*blocks(GUIDE, "text"))
    assert applied.startswith(*blocks(GUIDE, "text"))
    assert "as image" in answer
    assert "as video" not in answer
    assert json.loads(cli("ontology", "versions", "--json", "--data", "household").stdout)[-1]["by"] == "apply okm.ttl"


def test_the_examples_in_sparql(engine, load, write):
    demo.add_household(engine)
    load("rdf", *blocks(GUIDE, "turtle"))
    assert engine.situation(context={"network": "Cellular"})["modality"] == "audio"
    assert engine.situation(context={"network": "fibre"})["modality"] == "video"
    load("rdf", 'rule:r a okm:SparqlRule ; okm:construct """{}""" .'.format(*blocks(RULES, "sparql")))
    for place, offered in (("home", True), ("park", False)):
        answer = engine.recommend_contents("ben", context={"place": place}, limit=1000)
        assert ("the-cellar-door-01" in ids(answer)) == offered


def test_the_documented_names_and_built_ins():
    for iri in (
        *(property_iri("context", "network"), value_iri("network", "Cellular"), value_iri("genre", "Film Noir")),
        *(individual_iri("service", "TV"), individual_iri("item", "AC/DC"), individual_iri("user", "42")),
    ):
        assert f"| `{iri.removeprefix(BASE)}` |" in NAMES
    assert all(f"`{name}`" in RULES for name in (*builtins._TESTS, *builtins._FUNCTIONS, *builtins._OF_ANY_NUMBER))

"""A number that the rules only compare shares their runs, and the result is always that of a run of its own."""

from functools import cache
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okm.errors import InputError
from okm.rdf.terms import decimal, integer
from okm.rdf.vocabulary import CONTEXT
from okm.reasoning.fixpoint import Memory
from okm.reasoning.program import Program
from okm.reasoning.rule import key_of
from okm.reasoning.situation_reasoner import SituationReasoner
from tests.reasoning.swrl import facts, rule, sparql_rule

STORED = """
    context:kbps rdfs:range xsd:decimal . context:width rdfs:range xsd:decimal .
    :a :needs 3 ; :single "0.1"^^xsd:float ; descriptor:year <https://w3id.org/okm/value/year/7> .
    :b :needs 12.5 . :c :needs "n/a" .
"""


def defined(datatype, facets=""):
    values = f"[ a rdfs:Datatype ; owl:onDatatype {datatype} ; owl:withRestrictions ({facets}) ]"
    return f":K owl:equivalentClass [ owl:onProperty context:kbps ; owl:someValuesFrom {values} ] . "


def swrl(tests, head=":K(?s)"):
    return rule("r", f"context:kbps(?s, ?k) ^ {tests} -> {head}")


def sparql(where, head="?s a :K", after=""):
    return sparql_rule("r", f"CONSTRUCT {{ {head} }} WHERE {{ ?s a okm:Situation . {where} }} {after}")


K = "?s context:kbps ?k"
ONLY_COMPARE = [
    defined("xsd:decimal", "[ xsd:minInclusive 4.0 ] [ xsd:maxExclusive 9 ]"),
    defined("xsd:integer", "[ xsd:minExclusive -2 ]"),
    ":K owl:equivalentClass [ owl:onProperty context:kbps ; owl:hasValue 5 ] . ",
    swrl("swrlb:lessThan(?k, 6)"),
    swrl("swrlb:equal(?k, 6.5)"),
    swrl(":needs(?i, ?n) ^ swrlb:greaterThan(?n, ?k)", "okm:blocks(?s, ?i)"),
    swrl("descriptor:year(?i, ?y) ^ swrlb:lessThanOrEqual(?k, ?y)", "okm:blocks(?s, ?i)"),
    sparql(f"{K} FILTER (?k > -3 && ?k NOT IN (2, 8.5) || ?k = 1e1)"),
    sparql(f"{K} . :a :single ?n FILTER (?k = ?n)"),
    sparql(f"{K} . ?i :needs ?k", "?s okm:blocks ?i"),
    sparql("?s context:kbps 12.5"),
    sparql("FILTER NOT EXISTS { ?s context:kbps [] }"),
    sparql(f"FILTER NOT EXISTS {{ {K} FILTER EXISTS {{ ?i :needs ?n FILTER (?n < ?k) }} }}"),
    sparql(f"OPTIONAL {{ {K} FILTER (?k < 2) }} BIND (IF(BOUND(?k), :slow, :fast) AS ?v)", "?s :speed ?v"),
    sparql(f"{{ SELECT (COUNT(*) AS ?c) WHERE {{ {K} . ?i :needs ?n FILTER (?n < ?k) }} }}", "?s :count ?c"),
]
DO_MORE = [
    swrl("swrlb:lessThan(?k, 6)", ":value(?s, ?k)"),
    swrl("swrlb:multiply(?d, ?k, 2) ^ swrlb:lessThan(?d, 7)"),
    swrl("context:width(?s, ?w) ^ swrlb:lessThan(?k, ?w)"),
    swrl('swrlb:endsWith(?k, "5")'),
    "context:kbps rdfs:subPropertyOf :speed . ",
    defined("xsd:decimal", '[ xsd:pattern "1.*" ]'),
    sparql(f"{K} FILTER (?k)"),
    sparql(f"{K} FILTER (?k -1 > 2)"),
    sparql(f"{K} FILTER (FLOOR(?k) = 2)"),
    sparql(f"{K} BIND (?k AS ?copy) FILTER (?copy < 3)"),
    sparql(f"{K} . :a :needs ?n BIND (?n * 2 AS ?twice) FILTER (?k < ?twice)"),
    sparql(f"{K} VALUES ?n {{ 2 11 }} FILTER (?k < ?n)", "?s :under ?n"),
    sparql(f"{K} VALUES ?k {{ 2 11 }}"),
    sparql(f"{K} ; context:width ?k"),
    sparql(f"{K} FILTER (?k < 8)", "?s context:kbps 2"),
    sparql("?s context:kbps|:other ?k FILTER (?k < 3)"),
    sparql("?k ^context:kbps ?s FILTER (?k < 3)"),
    sparql(f"{K} FILTER EXISTS {{ ?i :needs ?n FILTER (?n < ?k * 2) }}"),
    sparql(f"{K} . ?i :needs ?n FILTER isNumeric(?n)", "?s :nearest ?i", "ORDER BY ABS(?n - ?k) ?i LIMIT 1"),
    sparql(f"{{ SELECT (MAX(?k) AS ?most) WHERE {{ {K} }} }}", "?s :value ?most"),
    sparql(f"{K} ; :limit ?n FILTER (?k < ?n)") + rule("q", "context:width(?s, ?w) -> :limit(?s, ?w)"),
]
EDGES = [edge + step for edge in (-3, -2, 0, 0.1, 2, 3, 4, 5, 6, 7, 9, 10, 12.5) for step in (-1e-9, 0, 1e-9)]
NUMBERS = st.integers(-5, 14).map(integer) | (st.sampled_from(EDGES) | st.floats(-5, 14)).map(decimal)
DIMENSIONS = st.sampled_from([CONTEXT.iri + "kbps"] * 3 + [CONTEXT.iri + "width"])
CONTEXTS = st.frozensets(st.tuples(DIMENSIONS, NUMBERS), min_size=1, max_size=2)


@cache
def compiled(rules):
    ontology = facts(STORED + rules)
    program = Program(ontology)
    assert not program.skipped
    return program, [fact for fact in ontology.triples if key_of(*fact[1:]) in program.background]


def assert_exact(reasoner, contexts):
    for context in contexts:
        assert set(reasoner.conclusions(context)) == set(reasoner.infer_afresh(context)), context


@pytest.mark.parametrize("rules", ONLY_COMPARE + DO_MORE)
def test_each_kind_of_rule_concludes_what_an_uncached_run_does(rules):
    numbers = [*map(decimal, EDGES + [n / 4 for n in range(-20, 56)]), *map(integer, range(-5, 14))]
    width = (CONTEXT.iri + "width", decimal(4.25))
    assert_exact(SituationReasoner(*compiled(rules)), [frozenset({(CONTEXT.iri + "kbps", n), width}) for n in numbers])


@given(st.lists(st.sampled_from(ONLY_COMPARE * 3 + DO_MORE), min_size=1, max_size=3), st.lists(CONTEXTS, min_size=12))
def test_any_rules_together_conclude_what_an_uncached_run_does(rules, contexts):
    named_apart = "".join(text.replace("rule:r ", f"rule:r{n} ") for n, text in enumerate(rules))
    assert_exact(SituationReasoner(*compiled(named_apart)), contexts)


@pytest.mark.parametrize("rules", ONLY_COMPARE)
def test_a_number_that_is_only_compared_runs_the_rules_once(rules):
    reasoner = SituationReasoner(*compiled(rules))
    with patch.object(Memory, "run", autospec=True, side_effect=Memory.run) as run:
        for number in (20.5, 21.25, 900.125):
            reasoner.conclusions([(CONTEXT.iri + "kbps", decimal(number))])
    assert run.call_count == 1


def test_a_request_with_a_new_bandwidth_runs_no_rule_and_keeps_its_own_number(engine):
    asked = {"time": "2027-01-01T20:00"}
    first = engine.situation(context={"place": "home", "bandwidth_kbps": 70}, **asked)
    with patch.object(Memory, "run", side_effect=AssertionError("the rules ran")):
        for value in (81.5, "92.25", 3000):
            found = engine.situation(context={"place": "home", "bandwidth_kbps": value}, **asked)
            assert list(found.items()) == list((first | {"bandwidth_kbps": float(value)}).items())
    assert engine.situation(context={"bandwidth_kbps": 50}, **asked)["bandwidth_level"] == "Middle"
    for value in (-1, "fast", "1,234", 1e300, float("inf")):
        with pytest.raises(InputError, match="bandwidth_kbps"):
            engine.situation(context={"bandwidth_kbps": value})


def test_an_explanation_gives_the_number_of_its_own_request(engine):
    for kbps in (70, 81):
        _, grounds, _ = engine.explain_situation(context={"bandwidth_kbps": kbps})
    explained = str([ground.to_json() for ground in grounds if ground.name == "bandwidth_level"])
    assert "bandwidth_kbps 81" in explained
    assert "70" not in explained

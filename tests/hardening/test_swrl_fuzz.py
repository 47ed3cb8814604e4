"""Made-up SWRL rules: sound ones against a plain search, and senseless ones for a clean refusal."""

import operator
from functools import partial
from itertools import product

from okm.errors import OkmError
from okm.rdf.terms import Literal, written
from okm.reasoning.fixpoint import Memory
from okm.reasoning.program import Program
from tests.hardening.fuzzing import hostile, rounds
from tests.reasoning.swrl import concluded, facts, rule

THINGS, NUMBERS = [":a", ":b", ":c"], range(-2, 4)
TESTS = {"lessThan": operator.lt, "greaterThanOrEqual": operator.ge, "notEqual": operator.ne, "equal": operator.eq}
SUMS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


def holds(atom, world, values):
    name, *arguments = (values.get(word, word) for word in atom)
    builtin = name.removeprefix("swrlb:")
    if builtin in SUMS:
        return arguments[0] == SUMS[builtin](*arguments[1:])
    test = {**TESTS, "sameAs": operator.eq, "differentFrom": operator.ne}.get(builtin)
    return test(*arguments) if test else (name, *arguments) in world


def test_a_rule_concludes_what_a_plain_search_finds_in_any_order_of_atoms():
    fired = 0
    for chance in rounds(30):
        world = {(":link", *chance.choices(THINGS, k=2)) for _ in range(6)} | {(":Kind", chance.choice(THINGS))}
        world |= {(":value", thing, chance.choice(NUMBERS)) for thing in THINGS * 2}
        thing, number = partial(chance.choice, ["?x", "?y", "?y", ":a"]), partial(chance.choice, ["?m", "?n", -1, 2])
        body = [(":link", "?x", "?y"), (":value", "?x", "?m"), (":value", "?y", "?n")]
        body.append((f"swrlb:{chance.choice([*SUMS])}", "?r", number(), number()))
        extras = [(":Kind", thing()), (":link", thing(), thing()), (":value", thing(), number())]
        extras += [(chance.choice(["sameAs", "differentFrom"]), thing(), thing())]
        extras += [(f"swrlb:{name}", chance.choice(["?r", "?m"]), number()) for name in TESTS]
        body += chance.sample(extras, 2)
        expected = {
            f"{values['?y'][1:]} result {values['?r']}"
            for row in product(THINGS, THINGS, NUMBERS, NUMBERS, range(-6, 10))
            for values in [dict(zip(["?x", "?y", "?m", "?n", "?r"], row, strict=True))]
            if all(holds(atom, world, values) for atom in body)
        }
        chance.shuffle(body)
        text = " ^ ".join(f"{name}({', '.join(map(str, arguments))})" for name, *arguments in body)
        stated = "".join(f"{s} {p} {o[0]} . " if o else f"{s} a {p} . " for p, s, *o in world)
        assert concluded(stated + rule("r", text + " -> :result(?y, ?r)")) == expected, text
        fired += bool(expected)
    assert fired > 5


BUILT_INS = (
    "equal add divide mod pow round roundHalfToEven substring replace matches translate stringConcat booleanNot "
)
BUILT_INS += "unaryMinus integerDivide sin normalizeSpace lessThan nonsense"
VARIABLES = [
    "<urn:swrl:var#x>",
    "<urn:other#x>",
    "<urn:swrl:var#é>",
    "<urn:swrl:var#_0>",
    "<urn:swrl:var#x_1>",
    "<urn:v#>",
]
CLASSES = [
    *(":Kind", "owl:Thing", "'text'", "[]", "[ owl:unionOf () ]", "[ owl:oneOf () ]", "[ owl:oneOf (:a 1) ]"),
    *("[ owl:intersectionOf () ]", "[ owl:unionOf (:Kind owl:Thing) ]", "[ owl:onProperty 1 ; owl:hasValue 2 ]"),
    "[ owl:onProperty [ owl:inverseOf :link ] ; owl:hasValue 2 ]",
    "[ owl:onProperty :link ; owl:someValuesFrom xsd:integer ]",
]
RANGES = ["xsd:int", "1", "[ owl:oneOf () ]", "[ owl:unionOf () ]", "[ owl:datatypeComplementOf xsd:positiveInteger ]"]
RANGES += ["[ owl:onDatatype xsd:string ; owl:withRestrictions ([ xsd:pattern '(' ]) ]"]
RANGES += ["[ owl:datatypeComplementOf [ owl:datatypeComplementOf [ owl:oneOf (1 'a') ] ] ]"]


def senseless(chance):
    def slot():
        odd = [":a", "0", "-1", "1e400", "9" * 30, "true", "'x'@en", "'a'^^xsd:integer", "[]"]
        return chance.choice([*VARIABLES, *VARIABLES[:2] * 5, *odd, written(Literal(hostile(chance)))])

    two = f"swrl:argument1 {slot()} ; swrl:argument2 {slot()}"
    property = chance.choice(
        [":link", ":value", ":value", "rdf:type", "descriptor:year", "[ owl:inverseOf :link ]", "1"]
    )
    builtin = "swrlb:" + chance.choice(BUILT_INS.split())
    slots = " ".join(slot() for _ in range(chance.randint(0, 4)))
    return chance.choice(
        [
            f"[ a swrl:ClassAtom ; swrl:classPredicate {chance.choice(CLASSES)} ; swrl:argument1 {slot()} ]",
            f"[ a swrl:DataRangeAtom ; swrl:dataRange {chance.choice(RANGES)} ; swrl:argument1 {slot()} ]",
            f"[ a swrl:IndividualPropertyAtom ; swrl:propertyPredicate {property} ; {two} ]",
            f"[ a swrl:DatavaluedPropertyAtom ; swrl:propertyPredicate {property} ; {two} ]",
            f"[ a swrl:{chance.choice(['SameIndividual', 'DifferentIndividuals', 'OddIndividual'])}Atom ; {two} ]",
            f"[ a swrl:BuiltinAtom ; swrl:builtin {builtin} ; swrl:arguments ({slots}) ]",
        ]
    )


def test_a_senseless_rule_runs_or_is_reported_and_never_gives_the_store_a_faulty_query():
    start = "[ a swrl:DatavaluedPropertyAtom ; swrl:propertyPredicate :value ; swrl:argument1 {} ; swrl:argument2 {} ]"
    start, compiled = start.format(*VARIABLES), 0
    stated = "".join(f"{variable} a swrl:Variable . " for variable in VARIABLES)
    stated += ":a a :Kind ; :link :b ; :value 0 , 2.5 , 'text' , :b , [] ; descriptor:year <urn:x:1995> . "
    for chance in rounds(200):
        body = " ".join(senseless(chance) for _ in range(chance.randint(1, 2)))
        head = senseless(chance) if chance.random() < 0.4 else start.replace(":value", ":result")
        text = f"[] a swrl:Imp ; swrl:body ({start} {body}) ; swrl:head ({head}) ."
        try:
            ontology = facts(stated + text)
            program = Program(ontology)
            Memory(ontology.triples).run(program.standing)
        except OkmError as error:
            assert "cannot be run" not in str(error), text
        else:
            assert program.rules or program.skipped, text
            compiled += bool(program.rules)
    assert compiled > 30

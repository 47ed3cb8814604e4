"""Writes SWRL rules as Turtle from the notation of Protégé's rule editor, and runs ontologies on their own."""

import re

import pyoxigraph as ox

from okm.rdf.terms import text_of, triple_from_oxigraph
from okm.rdf.triple_set import Facts
from okm.reasoning.fixpoint import Memory
from okm.reasoning.program import Program
from okm.writing.ontology_files import as_stored
from tests.conftest import TURTLE_PREFIXES

EXAMPLE = "http://example.org/"
_ATOM = re.compile(r'(\[.*\]|[\w:]+)\(((?:"[^"]*"|[^()"])*)\)')
_ARGUMENT = re.compile(r'"[^"]*"(?:\^\^[\w:]+)?|[^,\s]+')
_IDENTITY = {"sameAs": "SameIndividualAtom", "differentFrom": "DifferentIndividualsAtom"}


def rule(name, text):
    body, head = (" ".join(map(_atom, side.split(" ^ "))) for side in text.split(" -> "))
    variables = "".join(f"<urn:swrl:var#{found}> a swrl:Variable . " for found in set(re.findall(r"\?(\w+)", text)))
    return f'{variables}[] a swrl:Imp ; rdfs:label "{name}" ; swrl:body ({body}) ; swrl:head ({head}) . '


def sparql_rule(name, query):
    return f'rule:{name} a okm:SparqlRule ; rdfs:label "{name}" ; okm:construct """PREFIX : <{EXAMPLE}> {query} """ . '


def facts(turtle):
    return Facts(as_stored(map(triple_from_oxigraph, ox.parse(TURTLE_PREFIXES + turtle, ox.RdfFormat.TURTLE))))


def concluded(turtle):
    """What the rules add, each fact as three short words."""
    ontology = facts(turtle)
    program = Program(ontology)
    assert not program.skipped
    found = Memory(ontology.triples).run(program.standing)
    return {" ".join(re.sub(r"^http\S*[/#]", "", text_of(term)) for term in triple) for triple in found}


def _atom(text):
    predicate, listed = _ATOM.fullmatch(text.strip()).groups()
    arguments = [re.sub(r"^\?(\w+)", r"<urn:swrl:var#\1>", found) for found in _ARGUMENT.findall(listed)]
    if predicate.startswith("swrlb:"):
        return f"[ a swrl:BuiltinAtom ; swrl:builtin {predicate} ; swrl:arguments ({' '.join(arguments)}) ]"
    given = " ; ".join(f"swrl:argument{place} {argument}" for place, argument in enumerate(arguments, 1))
    if predicate in _IDENTITY:
        return f"[ a swrl:{_IDENTITY[predicate]} ; {given} ]"
    if len(arguments) == 2:
        is_data = re.match(r'["\d]|true|false', arguments[1]) or re.search("hour|kbps|age$|value|result", predicate)
        kind = "Datavalued" if is_data else "Individual"
        return f"[ a swrl:{kind}PropertyAtom ; swrl:propertyPredicate {predicate} ; {given} ]"
    if "rdfs:Datatype" in predicate or predicate.startswith("xsd:"):
        return f"[ a swrl:DataRangeAtom ; swrl:dataRange {predicate} ; {given} ]"
    return f"[ a swrl:ClassAtom ; swrl:classPredicate {predicate} ; {given} ]"

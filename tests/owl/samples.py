from pathlib import Path

import pyoxigraph as ox

from okm.owl.axiom_values import axioms, normalise, skolemise
from okm.owl.namespaces import PREFIXES, local_name
from okm.owl.rendering import render
from okm.rdf.terms import triple_from_oxigraph

EX = "http://example.org/household#"
HOUSEHOLD = Path(__file__).with_name("household.ofn")
NAMESPACES = {"": EX, "var": "urn:swrl:var#", **PREFIXES}
HEADER = "".join(f"@prefix {name}: <{iri}> . " for name, iri in NAMESPACES.items())


def turtle(text):
    return [triple_from_oxigraph(quad) for quad in ox.parse(HEADER + text, ox.RdfFormat.TURTLE)]


def stored(triples):
    return set(skolemise(normalise(triples), merge_equal=True))


def lines(triples):
    return sorted(render(axiom, local_name) for axiom in axioms(triples))


def changes(before, after):
    return ["- " + line for line in lines(before - after)] + ["+ " + line for line in lines(after - before)]

"""Writes axioms as lines of text, for diffs and messages."""

from collections.abc import Iterable

from okm.owl.axiom_values import axioms
from okm.owl.rendering import render
from okm.rdf.terms import Triple
from okm.rdf.vocabulary import RDF, short
from okm.reasoning.swrl import SWRL


def axioms_among(triples: Iterable[Triple]) -> list[frozenset[Triple]]:
    """The axioms among the triples, in a fixed order. The declarations of rules' variables are left out."""
    found = axioms(triple for triple in triples if triple[1:] != (RDF.type, SWRL + "Variable"))
    return sorted(found, key=lambda axiom: min(map(str, axiom)))


def line(axiom: frozenset[Triple]) -> str:
    return render(axiom, short)


def lines(triples: Iterable[Triple]) -> list[str]:
    return sorted(map(line, axioms_among(triples)))

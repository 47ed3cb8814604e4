"""Finds the terms of a query that the graph does not use. SPARQL itself reports no mistyped property."""

from collections.abc import Iterator
from difflib import get_close_matches

from okm.attributes.item_facts import ItemFacts
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields
from okm.querying.sparql_scan import tokens
from okm.rdf.layout import local_name
from okm.rdf.terms import is_blank
from okm.rdf.vocabulary import OKM, PREFIXES, short

_MOST_TERMS, _MOST_REPORTED = 200, 5
_BEFORE_A_GRAPH = ("BASE", "FROM", "NAMED", "GRAPH", "SERVICE")
_NO_TERMS = (PREFIXES["xsd"], PREFIXES["graph"], OKM.iri + "nothing")


def unused_terms(knowledge: Knowledge, query: str) -> dict[str, list[str]]:
    """Each such term as the query writes it, with the known terms that are spelled most like it."""
    written = dict(list(dict(_terms(query)).items())[:_MOST_TERMS])
    absent = {term for (term,) in knowledge.reader.select("store/absent", {"term": written})}
    if not absent:
        return {}
    known: dict[str, list[str]] = {}
    for term in sorted(
        {*knowledge.ontology.by_subject, *knowledge[Fields].by_property, *knowledge[ItemFacts].properties()}
    ):
        if isinstance(term, str) and not is_blank(term):
            known.setdefault(local_name(term).casefold(), []).append(short(term))
    found = {}
    for term in [term for term in written if term in absent][:_MOST_REPORTED]:
        names = get_close_matches(local_name(term).casefold()[:100], known, n=2, cutoff=0.75)
        found[written[term]] = [other for name in names for other in known[name]][:3]
    return found


def _terms(query: str) -> Iterator[tuple[str, str]]:
    """Each IRI with its spelling, but for those of graphs, functions and datatypes, and those inside SERVICE."""
    scanned, prefixes, service_depth = list(tokens(query)), dict(PREFIXES), None
    words = ["", "", *(token.text for token in scanned), ""]
    for token, two_before, before, after in zip(scanned, words, words[1:], words[3:], strict=False):
        prefix, colon, name = token.text.partition(":")
        if before.upper() == "PREFIX":
            prefixes[prefix] = after[1:-1]
        elif token.text.upper() == "SERVICE":
            service_depth = token.depth
        elif service_depth is not None:
            service_depth = None if (token.text, token.depth) == ("}", service_depth) else service_depth
        elif colon and two_before.upper() != "PREFIX" and before.upper() not in _BEFORE_A_GRAPH and after != "(":
            if token.text.startswith("<"):
                iri = token.text[1:-1]
            else:
                iri = prefixes[prefix] + name.replace("\\", "") if prefix in prefixes else ""
            if iri and "\\" not in iri and not iri.startswith(_NO_TERMS):
                yield iri, token.text

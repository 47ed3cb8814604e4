"""The endpoint's SPARQL 1.1 Service Description."""

from collections.abc import Iterable

from okm.rdf.terms import Triple
from okm.rdf.vocabulary import RDF

_SD = "http://www.w3.org/ns/sparql-service-description#"
_FORMAT = "http://www.w3.org/ns/formats/"
_TABLES = ("SPARQL_Results_JSON", "SPARQL_Results_XML", "SPARQL_Results_CSV", "SPARQL_Results_TSV")
_GRAPHS = ("Turtle", "N-Triples", "RDF_XML", "JSON-LD")


def service_description(endpoint: str, graphs: Iterable[str], *, updates: bool) -> list[Triple]:
    """As one caller sees it. It claims no sd:UnionDefaultGraph, since clients' own graphs are not in the union."""
    service, dataset, default = "_:service", "_:dataset", "_:default"
    languages = ["SPARQL11Query", *(["SPARQL11Update"] if updates else [])]
    triples: list[Triple] = [
        (service, RDF.type, _SD + "Service"),
        (service, _SD + "endpoint", endpoint),
        *((service, _SD + "supportedLanguage", _SD + language) for language in languages),
        *((service, _SD + "resultFormat", _FORMAT + format) for format in (*_TABLES, *_GRAPHS)),
        (service, _SD + "feature", _SD + "EmptyGraphs"),
        (service, _SD + "defaultDataset", dataset),
        (dataset, RDF.type, _SD + "Dataset"),
        (dataset, _SD + "defaultGraph", default),
        (default, RDF.type, _SD + "Graph"),
    ]
    for number, graph in enumerate(graphs):
        node = f"_:graph{number}"
        triples += [
            (dataset, _SD + "namedGraph", node),
            (node, RDF.type, _SD + "NamedGraph"),
            (node, _SD + "name", graph),
        ]
    return triples

"""Writes docs/ontology.md from the ontology's own definitions: python -m tests.docs.ontology_page"""

from pathlib import Path

import rdflib
from rdflib.namespace import OWL, RDF, RDFS, SKOS

from okm.rdf.vocabulary import BASE, PREFIXES, short

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs/ontology.md"
_FIRST = ["okm", "context", "descriptors", "services"]
_PROPERTIES = (OWL.ObjectProperty, OWL.DatatypeProperty, OWL.AnnotationProperty)
_HEAD = f"""# Ontology reference

The classes and properties that okm ships, by their file in `ontology/`. [The graph](graph.md) tells how they fit
together, and [Settings](settings.md) and `okm info` list the individuals. `python -m tests.docs.ontology_page` writes
this page from the files.

`okm:` is `{PREFIXES["okm"]}`. The prefixes `context:`, `descriptor:`, `profile:` and `category:` are
that name and a slash after `{BASE}`.
"""


def _table(graph, kinds, heading, relations):
    def names(term, relation):
        return ", ".join(sorted(f"`{short(each)}`" for each in graph.objects(term, relation) if each.n3()[0] == "<"))

    terms = sorted({term for kind in kinds for term in graph.subjects(RDF.type, kind) if term.startswith(BASE)})
    rows = [[heading, *relations, "Definition"], ["---"] * (len(relations) + 2)]
    for term in terms:
        definition = graph.value(term, SKOS.definition).replace("|", "\\|")
        rows.append([f"`{short(term)}`", *(names(term, each) for each in relations.values()), definition])
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows) if terms else ""


def page():
    text, files = _HEAD, {file.stem: file for file in sorted((ROOT / "ontology").glob("*.ttl"))}
    for name in dict.fromkeys([*_FIRST, *files]):
        if name != "alignments":
            graph = rdflib.Graph().parse(files[name])
            tables = _table(graph, [OWL.Class], "Class", {"Under": RDFS.subClassOf})
            tables += _table(graph, _PROPERTIES, "Property", {"Of": RDFS.domain, "Value": RDFS.range})
            text += f"\n## {name}.ttl\n{tables}" if tables else ""
    return text


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

"""A classification scheme of TV-Anytime or MPEG-7 (ISO/IEC 15938-5 §7.3), as SKOS."""

import re
from urllib.parse import quote

from okm.importers.import_batch import ImportBatch
from okm.importers.xml_stream import Element, XmlSource, language, local, text
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import LANG_STRING, Literal, Term
from okm.rdf.vocabulary import BASE, PREFIXES, RDF, RDFS

_SKOS = PREFIXES["skos"]
_PREFERRED, _OTHER, _DEFINITION = (_SKOS + name for name in ("prefLabel", "altLabel", "definition"))
_BROADER, _RELATED = _SKOS + "broader", _SKOS + "related"
_REPLACED = (RDFS.label, _PREFERRED, _OTHER, _DEFINITION, _BROADER, _RELATED)
_ADDRESS = re.compile(r"urn:[\w.:+-]+|https?://[\w.-]+(?::\d{1,5})?(?:/[\w./:+~-]*)?(?:#[\w.:+-]*)?", re.A)
_LANGUAGE = re.compile(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?", re.A)


def is_address(href: str) -> bool:
    """Whether a reference can be used as the IRI of a scheme or a term."""
    return bool(_ADDRESS.fullmatch(href)) and not href.startswith(BASE)


def term_iri(scheme: str, term: str) -> str:
    """A term's IRI. It follows a scheme's URN after a colon, and a scheme's web address as a fragment."""
    return f"{scheme.rstrip(':#')}{':' if scheme.startswith('urn:') else '#'}{quote(term, safe='')}"


def add_scheme(batch: ImportBatch, source: XmlSource, element: Element) -> int:
    """Add a scheme and its terms to the batch, and return the number of terms."""
    scheme = element.get("uri", "").strip()
    if not is_address(scheme) or "#" in scheme.rstrip("#"):
        raise source.refuse(element, f"the scheme's uri {scheme!r} is not a URN or a web address; give it one")
    batch.describe(scheme, CATALOGUE_STATED, {RDF.type: [_SKOS + "ConceptScheme"]})
    batch.count(scheme, "schemes")
    iris: dict[Element, str] = {}
    concepts: dict[str, dict[str, list[Term]]] = {}
    for term in element.iter("{*}Term"):
        id = source.required(term, "termID")
        iri = iris[term] = term_iri(scheme, id)
        if iri in concepts:
            batch.report.note(f"{source.place(term)}: the termID {id} is used again; the two are one concept")
        facts = concepts.setdefault(iri, {property: [] for property in _REPLACED})
        facts |= {RDF.type: [_SKOS + "Concept"], _SKOS + "inScheme": [scheme], _SKOS + "notation": [Literal(id)]}
        _add_texts(facts, term)
        if (parent := term.getparent()) is not None and (above := iris.get(parent)) and above != iri:
            relation = term.get("relation", "NT")
            if relation == "BT":
                concepts[above][_BROADER].append(iri)
            else:
                facts[_BROADER if relation == "NT" else _RELATED].append(above)
    for iri, facts in concepts.items():
        batch.describe(iri, CATALOGUE_STATED, facts, replaces=_REPLACED)
        batch.count(iri, "concepts")
    return len(iris)


def _add_texts(facts: dict[str, list[Term]], term: Element) -> None:
    """Add a term's names and definitions. SKOS allows one preferred label in each language."""
    for child in sorted(term, key=lambda child: child.get("preferred") not in ("true", "1")):
        if local(child) not in ("Name", "Definition") or not (words := text(child)):
            continue
        tag = language(child).lower().replace("_", "-")
        label = Literal(words, LANG_STRING, tag) if _LANGUAGE.fullmatch(tag) else Literal(words)
        if local(child) == "Definition":
            facts[_DEFINITION].append(label)
        elif label not in facts[_PREFERRED]:
            taken = any(isinstance(other, Literal) and other.language == label.language for other in facts[_PREFERRED])
            facts[_OTHER if taken else _PREFERRED].append(label)
            facts[RDFS.label] = facts[RDFS.label] or [label]

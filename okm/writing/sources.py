"""Keeps the stored ontology in step with its files: okm's own, and the workspace's.

The store remembers what the files said last. Only the difference is applied, so that a new release or an edited
file does not undo what was changed in other ways.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

from okm.assets import read_text
from okm.facts import Facts
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.layout import SYSTEM
from okm.owl.axioms import normalise, skolemise
from okm.owl.files import read_document
from okm.terms import Literal, Triple, is_blank, text_of
from okm.vocabulary import OKM, ONTOLOGY, OWL, PREFIXES, RDF, RDFS
from okm.writing.change import Change
from okm.writing.declarations import completed
from okm.writing.versions import packed, unpacked

_SOURCES, _DIGEST, _TRIPLES = LOG + "sources", LOG + "digest", LOG + "triples"


def source_change(knowledge: Knowledge) -> Change | None:
    """None if the files are as the store remembers them."""
    paths = tuple(knowledge.assets.knowledge())
    digest = blake2b(b"\0".join(path.name.encode() + path.read_bytes() for path in paths), digest_size=16).hexdigest()
    if [Literal(digest)] == [found for _, found in knowledge.reader.values_of([_SOURCES], _DIGEST, [SYSTEM])]:
        return None
    change = Change("load the ontology and rule files")
    change.system_remove = set(knowledge.reader.about([_SOURCES], [SYSTEM]))
    old = {triple for _, p, o, _ in change.system_remove if p == _TRIPLES for triple in unpacked(text_of(o))}
    new = _read(paths, digest)
    change.edit_ontology(old - new, new - old)
    change.system_add = {
        (_SOURCES, _DIGEST, Literal(digest), SYSTEM),
        (_SOURCES, _TRIPLES, packed(new), SYSTEM),
    }
    return change


def as_stored(triples: Iterable[Triple]) -> set[Triple]:
    """An ontology in the form that the store holds: one header, one spelling of each axiom, no blank nodes."""
    facts = Facts(triples)
    headers = set(facts.of_type(OWL.Ontology)) - {ONTOLOGY}
    kept = [(s, p, o) for s, p, o in facts.triples if s not in headers and p != OWL.iri + "imports"]
    return completed(skolemise(normalise(kept), merge_equal=True))


@lru_cache(4)
def _read(paths: tuple[Path, ...], digest: str) -> frozenset[Triple]:
    triples: list[Triple] = []
    for number, path in enumerate(paths):
        if path.suffix.lower() == ".rq":
            rule = PREFIXES["rule"] + quote(path.stem, safe="")
            text = read_text(path)
            triples.append((rule, RDF.type, OKM.SparqlRule))
            triples += [(rule, RDFS.label, Literal(path.stem)), (rule, OKM.construct, Literal(text))]
        else:
            triples += [
                (f"{s}f{number}" if is_blank(s) else s, p, f"{o}f{number}" if is_blank(o) else o)
                for s, p, o in read_document(path, provided=[ONTOLOGY]).triples
            ]
    return frozenset(as_stored(triples))

"""Keeps the stored ontology in step with its files: okm's own, and the workspace's.

The store remembers what the files said last. Only the difference is applied, so that a new release or an edited
file does not undo what was changed in other ways.
"""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from hashlib import blake2b
from pathlib import Path
from urllib.parse import quote

from okm.assets import Assets, read_text
from okm.errors import ValidationError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.owl.axiom_values import normalise, skolemise
from okm.owl.ontology_reader import Document, read_document
from okm.rdf.layout import CATALOGUE_STATED, ONTOLOGY_STATED, SYSTEM
from okm.rdf.terms import Literal, Quad, Term, Triple, is_blank, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, ONTOLOGY, OWL, PREFIXES, RDF, RDFS
from okm.writing.change import Change
from okm.writing.column_declarations import DECLARING, MARKERS, completed
from okm.writing.essentials import require_essentials
from okm.writing.merging import merged_around_edits
from okm.writing.placement import graph_of_kind
from okm.writing.versions import packed, unpacked

_SOURCES, _DIGEST, _TRIPLES = LOG + "sources", LOG + "digest", LOG + "triples"
# An exported file says in annotations like these what it was exported from. They are never stored.
VERSION_INFO, EXPORT_MARK = OWL.iri + "versionInfo", "okm export: "
# Editors add these imports by themselves. They declare only annotations and built-ins, so nothing is lost without them.
_OF_EDITORS = (
    "http://protege.stanford.edu/plugins/owl/protege",
    "http://swrl.stanford.edu/ontologies/3.3/swrla.owl",
    "http://sqwrl.stanford.edu/ontologies/built-ins/3.4/sqwrl.owl",
    "http://www.purl.org/ontolink/tawny",
    PREFIXES["swrl"],
    PREFIXES["swrlb"],
)


def source_change(knowledge: Knowledge) -> Change | None:
    """The change that loads the ontology and rule files, or None if they have not changed since they were loaded."""
    paths = tuple(knowledge.assets.knowledge())
    digest = _digest(paths)
    if digest == stored_digest(knowledge):
        return None
    change = Change("load the ontology and rule files")
    change.system_remove = set(knowledge.reader.about([_SOURCES], [SYSTEM]))
    old = {triple for _, p, o, _ in change.system_remove if p == _TRIPLES for triple in unpacked(text_of(o))}
    new = _read(paths, digest)
    _require_complete(paths, new)
    was, now, stored = _placed(old), _placed(new), knowledge.ontology.triples
    old_ontology, new_ontology = ({quad[:3] for quad in quads if quad[3] == ONTOLOGY_STATED} for quads in (was, now))
    merged, held_back = merged_around_edits(old_ontology, new_ontology, stored)
    for name in held_back:
        logging.getLogger("okm").warning(
            "%s has changed in its file, but was edited in the store too; the stored edit stands", name
        )
    change.edit_ontology(stored - merged, merged - stored)
    change.retracted.update(_imported_declarations(knowledge, merged - stored))
    change.retracted.update(quad for quad in was - now if quad[3] != ONTOLOGY_STATED)
    change.asserted.update(quad for quad in now - was if quad[3] != ONTOLOGY_STATED)
    change.system_add = {
        (_SOURCES, _DIGEST, Literal(digest), SYSTEM),
        (_SOURCES, _TRIPLES, packed(new), SYSTEM),
    }
    return change


def _imported_declarations(knowledge: Knowledge, added: Iterable[Triple]) -> list[Quad]:
    """A new release may ship a column, such as `region`, that an import has declared. The ontology takes it over."""
    columns = {s for s, p, _ in added if p in MARKERS.values() and shipped_ontology().about(s)}
    return [quad for quad in knowledge.reader.about(columns, [CATALOGUE_STATED]) if quad[1] in DECLARING]


def stored_digest(knowledge: Knowledge) -> str | None:
    """The digest of the files that were last loaded."""
    return next((text_of(found) for _, found in knowledge.reader.values_of([_SOURCES], _DIGEST, [SYSTEM])), None)


def read_knowledge(path: Path, *, keep_marks: bool = False) -> Document:
    """Read a file that may import okm's ontology, or the vocabulary of the editor that saved it."""
    document = read_document(path, provided=[ONTOLOGY, *_OF_EDITORS])
    if keep_marks:
        return document
    return replace(document, quads=[quad for quad in document.quads if not is_export_mark(quad[1], quad[2])])


def is_export_mark(property: str, value: Term) -> bool:
    return property == VERSION_INFO and text_of(value).startswith(EXPORT_MARK)


@cache
def shipped_ontology() -> Facts:
    paths = tuple(Assets().knowledge())
    return Facts(_read(paths, _digest(paths)))


def as_stored(triples: Iterable[Triple], known: frozenset[Triple] = frozenset()) -> set[Triple]:
    """An ontology in the form that the store holds: one header, one spelling of each axiom, no blank nodes.

    What is `known` is left out, and a column that it declares needs no completing.
    """
    facts = Facts(triples)
    headers = set(facts.of_type(OWL.Ontology)) - {ONTOLOGY}
    kept = [(s, p, o) for s, p, o in facts.triples if s not in headers and p != OWL.iri + "imports"]
    return completed([*skolemise(normalise(kept), merge_equal=True), *known]) - known


def _require_complete(paths: Iterable[Path], triples: frozenset[Triple]) -> None:
    """Refuse a workspace's file that replaces a shipped one, perhaps by accident, and drops terms that okm needs."""
    shipped = {path.name: path for path in Assets().knowledge()}
    if replacing := [str(path) for path in paths if shipped.get(path.name, path) != path]:
        try:
            require_essentials(shipped_ontology(), Facts(triples))
        except ValidationError as error:
            hint = f"{', '.join(replacing)} takes the place of okm's own file of that name; rename it to add to it"
            raise ValidationError([hint, *error.faults]) from None


def _digest(paths: Iterable[Path]) -> str:
    contents = (path.name.encode() + path.read_bytes() for path in paths)
    return blake2b(b"\0".join(contents), digest_size=16).hexdigest()


def _placed(triples: Iterable[Triple]) -> set[Quad]:
    facts = Facts(triples)
    homes = {s: graph_of_kind(facts.with_superclasses(facts.objects(s, RDF.type))) for s in facts.by_subject}
    return {(s, p, o, homes[s] or ONTOLOGY_STATED) for s, p, o in facts.triples}


@lru_cache(4)
def _read(paths: tuple[Path, ...], digest: str) -> frozenset[Triple]:
    triples: list[Triple] = []
    for number, path in enumerate(paths):
        if path.suffix.lower() == ".rq":
            rule = PREFIXES["rule"] + quote(path.stem, safe="")
            if not (text := read_text(path)).strip():
                continue
            triples.append((rule, RDF.type, OKM.SparqlRule))
            triples += [(rule, RDFS.label, Literal(path.stem)), (rule, OKM.construct, Literal(text))]
        else:
            triples += [
                (f"{s}f{number}" if is_blank(s) else s, p, f"{o}f{number}" if is_blank(o) else o)
                for s, p, o in read_knowledge(path).triples
            ]
    return frozenset(as_stored(triples))

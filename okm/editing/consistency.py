"""Has HermiT check and classify an ontology, with as much of the data as it can take."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from okm.editing.axiom_text import axioms_among, line, lines
from okm.editing.imported_columns import DATA, imported_columns
from okm.errors import ReasoningError, listed
from okm.knowledge.base import Knowledge
from okm.owl.hermit import Verdict, culprits, reason
from okm.rdf.terms import Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, OWL, RDF, RDFS, short

MOST_INDIVIDUALS = 100


@dataclass(frozen=True)
class Classification:
    conclusions: set[Triple] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)
    unsatisfiable: list[str] = field(default_factory=list)
    """Classes that can have no member."""


def classified(
    knowledge: Knowledge,
    ontology: Facts,
    suspects: Collection[Triple],
    data: Iterable[Triple],
    timeout: float,
    *,
    allow_empty: bool = False,
) -> Classification:
    """Raises if the ontology is inconsistent, or if `suspects` (the new axioms) or `data` make a class empty."""
    columns = [quad[:3] for quad in imported_columns(knowledge) if not ontology.objects(quad[0], RDF.type)]
    schema, changed = [*ontology.triples, *columns], Facts(data)
    taken = set(sorted(changed.by_subject)[:MOST_INDIVIDUALS])
    given = [triple for triple in changed.triples if triple[0] in taken]
    individuals = [*given, *_one_of_each_kind(knowledge, ontology, changed.by_subject.keys())]
    verdict = reason([*schema, *individuals], timeout=timeout)
    if not verdict.consistent or (verdict.unsatisfiable and not allow_empty):
        _refuse(verdict, schema, [*suspects, *individuals], timeout)
    # What is stored of the conclusions is public, and outlasts changes to the data.
    conclusions = (reason(schema, timeout=timeout) if given else verdict).inferred
    private = {s for s, _, _ in individuals} - ontology.by_subject.keys()
    left_out = [f"{line(axiom)}: {cause}" for axiom, cause in verdict.left_out]
    if names := [ontology.text(rule, RDFS.label) or short(rule) for rule in ontology.of_type(OKM.SparqlRule)]:
        left_out.append(f"SPARQL rules: {', '.join(sorted(names))}")
    if (beyond := len(changed.by_subject) - len(taken)) > 0:
        left_out.append(f"{beyond:,} of the file's {len(changed.by_subject):,} new or changed individuals")
    left_out.append("stored individuals, but for one of each combination of classes; the shapes check them all")
    return Classification(
        {(s, p, o) for s, p, o in conclusions if s not in private and o not in private},
        left_out,
        list(map(short, verdict.unsatisfiable)),
    )


def _one_of_each_kind(knowledge: Knowledge, ontology: Facts, changed: Collection[str]) -> list[Triple]:
    """Enough of the data to show that an individual belongs to classes which exclude each other."""
    kinds = set(ontology.of_type(OWL.iri + "Class")) - {OKM.Event}
    types = Facts(quad[:3] for quad in knowledge.reader.rule_facts(kinds, DATA) if quad[0] not in changed)
    first = {tuple(about[RDF.type]): s for s, about in reversed(types.by_subject.items()) if about[RDF.type][1:]}
    return [(s, RDF.type, kind) for classes, s in sorted(first.items())[:MOST_INDIVIDUALS] for kind in classes]


def _refuse(verdict: Verdict, schema: list[Triple], suspects: list[Triple], timeout: float) -> None:
    found = culprits(set(schema).difference(suspects), axioms_among(suspects), timeout=timeout) if suspects else []
    if verdict.consistent and not found:
        return
    empty = ", ".join(short(text_of(kind)) for kind in verdict.unsatisfiable)
    fault = f"nothing could ever be a {empty}" if verdict.consistent else "the ontology is inconsistent"
    if not found:
        raise ReasoningError(f"HermiT finds that {fault}, whatever is added; see `okm ontology versions` and roll back")
    at_fault = listed(["  " + text for text in lines(triple for axiom in found for triple in axiom)])
    raise ReasoningError(f"HermiT finds that {fault}. Change or take out one of these:\n{at_fault}")

"""An ontology's rules and axioms, compiled and put in the order in which they must run."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from graphlib import TopologicalSorter

from okm.owl.axiom_values import axioms
from okm.rdf.layout import local_name
from okm.rdf.terms import Literal, Term, Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import CONTEXT, OKM, OWL, PREFIXES, RDF, RDFS, short
from okm.reasoning.axioms import compile_axiom
from okm.reasoning.construct import Analysis, analyse, compile_construct
from okm.reasoning.expressions import GraphPattern, is_named
from okm.reasoning.named_conditions import with_conditions_inlined
from okm.reasoning.rule import MalformedError, Rule, UnsupportedError
from okm.reasoning.swrl import IMP, SWRL, compile_swrl

_ENABLED = "http://swrl.stanford.edu/ontologies/3.3/swrla.owl#isRuleEnabled"
_OF_SITUATIONS = {OKM.Situation, OKM.viewer, OKM.with_, OKM.viewerAge}

# Each stratum's rules depend on one another, and otherwise only on earlier strata.
Strata = list[list[Rule]]


@dataclass(frozen=True)
class Skipped:
    """A rule or an axiom that does not run, or not in full."""

    source: Triple
    cause: str
    name: str | None = None
    """The rule's name; None for an axiom."""
    malformed: bool = False


class Program:
    """Standing rules run on stored facts when these change. Situational ones run on each situation."""

    def __init__(self, ontology: Facts, analysed: Callable[[str], Analysis] = analyse) -> None:
        self.ontology = ontology
        self.rules: list[Rule] = []
        self.skipped: list[Skipped] = []
        for source, name, compiled in _compilations(with_conditions_inlined(ontology), analysed):
            try:
                for rule in compiled:
                    if OKM.situation in rule.reads:
                        raise UnsupportedError("rules see one situation at a time, not those of past events")
                    for _, p, o in rule.head:
                        if isinstance(o, Literal) and OWL.ObjectProperty in ontology.objects(p, RDF.type):
                            raise UnsupportedError(f"{short(p)} takes an individual, not the text {o.text!r}")
                    self.rules += [rule] if rule.head else []
            except UnsupportedError as cause:
                self.skipped.append(Skipped(source, str(cause), name, isinstance(cause, MalformedError)))
        self.rules += _rules_for_members(ontology, self.rules)
        sensed = {key for rule in self.rules for key in rule.reads if self.is_sensed(key)}
        standing = [rule for rule in self.rules if not rule.needs & sensed]
        situational = downstream(self.rules, sensed)
        self.standing, self.situational = _stratified(standing), _stratified(situational)
        self.standing_reads = frozenset(key for rule in standing for key in rule.reads) - sensed
        self.standing_writes = frozenset(key for rule in standing for key in rule.writes)
        self.background = frozenset(key for rule in situational for key in rule.reads) - sensed
        """The keys of the stored facts that situations are inferred against."""

    def is_dimension(self, property: str) -> bool:
        return property.startswith(CONTEXT.iri) or OKM.contextKey in self.ontology.about(property)

    def is_sensed(self, key: str) -> bool:
        """Whether facts of this key come from a request, and not from the store."""
        return key in _OF_SITUATIONS or self.is_dimension(key)


def _rules_for_members(ontology: Facts, rules: list[Rule]) -> list[Rule]:
    """For each class that a rule blocks or boosts, a rule that does the same to the members of that class."""
    found: dict[tuple[str, Term], Rule] = {}
    for rule in rules:
        for _, p, kind in rule.head:
            is_class = OWL.iri + "Class" in ontology.objects(kind, RDF.type) or RDFS.subClassOf in ontology.about(kind)
            if p in (OKM.blocks, OKM.boosts) and is_class:
                body = GraphPattern(ontology)
                body.link("?s", p, kind)
                body.member("?member", kind)
                source = (text_of(kind), RDF.type, OWL.iri + "Class")
                found[p, kind] = body.rule(f"members of {short(text_of(kind))}", source, [("?s", p, "?member")])
    return list(found.values())


def changed_rules(program: Program, other: Program) -> list[Rule]:
    """The rules that the other program lacks or has in another form, as after an edit to a definition that they use."""
    known = {(rule.source, rule.query, rule.head) for rule in other.rules}
    return [rule for rule in program.rules if (rule.source, rule.query, rule.head) not in known]


def bears_on_classification(program: Program, triples: Iterable[Triple]) -> bool:
    """Whether HermiT's conclusions about the ontology could rest on any of these triples of it.

    They cannot rest on an annotation, on a setting, or on a rule that fires only in the situation of a request.
    """
    annotations = {RDFS.label, RDFS.comment, OKM.construct, *program.ontology.of_type(OWL.iri + "AnnotationProperty")}
    for_requests = {rule.source for rule in program.rules if any(map(program.is_sensed, rule.needs))}
    for axiom in axioms(triples):
        if len(axiom) == 1:
            ((s, p, o),) = axiom
            if p not in annotations and o != SWRL + "Variable" and not s.startswith(PREFIXES["setting"]):
                return True
        elif not any(triple[2] == IMP for triple in axiom & for_requests):
            return True
    return False


def may_never_end(stratum: list[Rule]) -> bool:
    """Whether the rules feed computed values back to themselves. Rules that only join facts always end."""
    reads = frozenset().union(*(rule.reads for rule in stratum))
    return any(rule.computes and rule.writes & reads for rule in stratum)


def _compilations(
    ontology: Facts, analysed: Callable[[str], Analysis]
) -> Iterator[tuple[Triple, str | None, Iterator[Rule]]]:
    def rule(source: Triple, name: str) -> Iterator[Rule]:
        node, _, kind = source
        if kind == IMP:
            yield compile_swrl(ontology, node, name)
        else:
            yield compile_construct(ontology.text(node, OKM.construct) or "", name, source, analysed)

    for subject, about in ontology.by_subject.items():
        for predicate, values in about.items():
            if predicate != RDF.type and not predicate.startswith((OWL.iri, RDFS.iri)):
                continue
            for value in values:
                source = (subject, predicate, value)
                if predicate != RDF.type or value not in (IMP, OKM.SparqlRule):
                    yield source, None, compile_axiom(ontology, source)
                elif ontology.text(subject, _ENABLED) not in ("false", "0"):
                    unlabelled = local_name(subject) if is_named(subject) else f"unlabelled-{local_name(subject)[:8]}"
                    name = ontology.text(subject, RDFS.label) or unlabelled
                    yield source, name, rule(source, name)


def upstream(rules: list[Rule], keys: Iterable[str]) -> list[Rule]:
    """The rules that can lead to facts of these keys, directly or not."""
    return _chained([(rule, rule.writes, rule.reads) for rule in rules], keys)


def downstream(rules: list[Rule], keys: Iterable[str]) -> list[Rule]:
    """The rules that facts of these keys can cause to fire, directly or not."""
    return _chained([(rule, rule.reads, rule.writes) for rule in rules], keys)


def _chained(links: list[tuple[Rule, frozenset[str], frozenset[str]]], keys: Iterable[str]) -> list[Rule]:
    """Each link is a rule, the keys that lead to it, and those that it leads on to."""
    reached, size = set(keys), -1
    while len(reached) != size:
        size = len(reached)
        reached.update(*(onward for _, inward, onward in links if inward & reached))
    return [rule for rule, inward, _ in links if inward & reached]


def _stratified(rules: list[Rule]) -> Strata:
    rules = sorted(rules, key=lambda rule: (not rule.monotone, rule.name, rule.query))
    writers: dict[str, list[int]] = {}
    for number, rule in enumerate(rules):
        for key in rule.writes:
            writers.setdefault(key, []).append(number)
    before = [{number for key in rule.reads for number in writers.get(key, ())} for rule in rules]
    above = [_reachable(before, number) for number in range(len(rules))]
    # Rules that depend on each other share a stratum, which is identified by the first of them.
    leader = [min(other for other in above[own] if own in above[other]) for own in range(len(rules))]
    members: dict[int, list[int]] = {}
    for number, first in enumerate(leader):
        members.setdefault(first, []).append(number)
    order = {
        first: sorted({leader[other] for number in own for other in before[number]} - {first})
        for first, own in members.items()
    }
    return [[rules[number] for number in members[first]] for first in TopologicalSorter(order).static_order()]


def _reachable(edges: list[set[int]], start: int) -> set[int]:
    found, pending = {start}, [start]
    while pending:
        fresh = edges[pending.pop()] - found
        found |= fresh
        pending += fresh
    return found

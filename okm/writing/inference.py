"""What a change adds to the inferred graphs, and takes out of them."""

import logging
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import TypeVar

from okm.errors import LimitError, ReasoningError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.querying.confinement import run_with_limits, shared_pool
from okm.rdf.layout import INFERRED, PERSONAL_INFERRED, PERSONAL_STATED, STATED, SYSTEM
from okm.rdf.terms import Fact, Quad, Triple, text_of
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, RDF
from okm.reasoning.program import Program, bears_on_classification, may_never_end
from okm.reasoning.rule import Rule
from okm.reasoning.runs import closure, try_alone, try_on
from okm.reasoning.sample_contexts import Sampler
from okm.reasoning.situation_reasoner import NOW, SituationReasoner
from okm.reasoning.stored_rules import compiled, stored_background, stored_program, stored_reasoner
from okm.reasoning.swrl import IMP
from okm.writing.change import Change
from okm.writing.delta import Delta
from okm.writing.essentials import require_essentials
from okm.writing.ontology_files import shipped_ontology
from okm.writing.versions import packed, unpacked

T = TypeVar("T")

_CLASSIFIED = LOG + "classified"
_REHEARSED = 300


@dataclass
class Inferred:
    program: Program
    remove: set[Quad] = field(default_factory=set)
    add: set[Quad] = field(default_factory=set)
    background_changed: bool = False

    def replace(self, old: Iterable[Quad], new: Iterable[Quad]) -> None:
        stored, found = set(old), set(new)
        self.remove |= stored - found
        self.add |= found - stored


def changes_everything(change: Change, delta: Delta) -> bool:
    """Whether all that is inferred, cached and learned is to be worked out again."""
    return bool(delta.changes_ontology or change.infer_again or change.purged or change.classified is not None)


def infer(knowledge: Knowledge, change: Change, delta: Delta) -> Inferred:
    """When a fact goes, what was inferred from it goes: the closure is worked out afresh and compared."""
    afresh = changes_everything(change, delta)
    reader = knowledge.reader
    if delta.changes_ontology:
        require_essentials(shipped_ontology(), delta.ontology)
    if afresh:
        classified, old, new = _classified(knowledge, change, delta)
        inferred = Inferred(compiled(knowledge, delta.ontology, classified))
        inferred.replace(old, new)
        for skipped in inferred.program.skipped:
            if skipped.malformed and skipped.source[0] in delta.after:
                raise ReasoningError(f"rule {skipped.name}: {skipped.cause}")
        rules = inferred.program.rules
        _bounded(knowledge, _own(rules, inferred.program.ontology), partial(try_alone, rules))
    else:
        inferred = Inferred(knowledge[stored_program])
    program = inferred.program
    watched = program.standing_reads | program.standing_writes | program.background
    if OKM.Event in watched or not watched.isdisjoint(delta.events.columns):
        delta.expand_events()
    added = _keyed(delta.add, watched)

    if afresh or _disturbs_closure(knowledge, program, added, delta.remove):
        classified = classified if afresh else _classified(knowledge, change, delta)[0]
        stated = delta.staying(reader.rule_facts(program.standing_reads, STATED))
        stated.update(_keyed(added, program.standing_reads))
        own = _own(chain(*program.standing), program.ontology)
        found = _bounded(knowledge, own, partial(closure, program, stated, classified))
        stored = set(reader.select("store/inferred"))
        # What is stored as inferred is not stated too, unless this change states it.
        settled = set() if afresh else {quad for quad in found & stored if quad[0] not in delta.after}
        inferred.replace(stored, [*settled, *_unstated(knowledge, delta, found - settled)])

    gone = _keyed([*delta.remove, *inferred.remove], program.background)
    come = _keyed([*added, *inferred.add], program.background)
    inferred.background_changed = bool(afresh or gone or come)
    situations = {s for s in delta.after if OKM.Situation in delta.classes_of(s) | delta.classes_before(s)}
    if inferred.background_changed:
        background = delta.staying(stored_background(knowledge, program)).difference(gone).union(come)
        reasoner = SituationReasoner(program, [quad[:3] for quad in background])
        own = _own(chain(*program.situational), program.ontology)
        if own or any(map(may_never_end, program.situational)):
            # Requests run the rules in this process. So whatever could make them slow is tried here first.
            contexts = Sampler(reasoner, reader).contexts(_REHEARSED)
            _bounded(knowledge, own, partial(try_on, program, reasoner.background, contexts))
        _infer_situations(reasoner, delta, situations, reader.select("store/past-situations"), inferred)
    elif situations:
        past = reader.about(situations & delta.before.keys(), [PERSONAL_INFERRED])
        _infer_situations(knowledge[stored_reasoner], delta, situations, list(past), inferred)
    return inferred


def _own(rules: Iterable[Rule], ontology: Facts) -> list[Rule]:
    """The SWRL and SPARQL rules that are not as shipped. Axioms only join facts, so their matches bound their time."""
    return [
        rule
        for rule in rules
        if rule.source[2] in (IMP, OKM.SparqlRule) and _says(ontology, rule) != _says(shipped_ontology(), rule)
    ]


def _says(ontology: Facts, rule: Rule) -> set[Fact]:
    # A SWRL rule's atoms are named by their content, so this changes with them.
    return {(p, o) for p, values in ontology.about(rule.source[0]).items() for o in values}


def _bounded(knowledge: Knowledge, own: list[Rule], job: Callable[[], T]) -> T:
    """Oxigraph cannot be interrupted, so a run with rules of the workspace's own takes place in another process."""
    if not own:
        return job()
    stored = knowledge.ontology
    names = [rule.name for rule in own if not stored.about(rule.source[0])] or [rule.name for rule in own]
    what = f"rule {names[0]}" if len(names) == 1 else f"one of the rules {', '.join(names[:10])}"
    try:
        return run_with_limits(shared_pool(knowledge.assets.workspace), what, job)
    except LimitError as error:
        raise ReasoningError(str(error)) from None


def recorded(reasoner: SituationReasoner, given: Iterable[Fact]) -> list[Fact]:
    """What is kept of a situation's inferences: its classes, and the dimensions that are learned from."""
    program = reasoner.program
    return [
        (p, o)
        for s, p, o in reasoner.conclusions(given)
        if s == NOW
        and (p == RDF.type or (program.is_dimension(p) and program.ontology.text(p, OKM.learnable) != "false"))
    ]


def _classified(knowledge: Knowledge, change: Change, delta: Delta) -> tuple[set[Triple], list[Quad], list[Quad]]:
    """What HermiT last concluded of this ontology, with the quads that recorded it and those that will.

    The rules take it as given, and publish it as inferred. It outlasts added axioms, but not removed ones
    that it could rest on.
    """
    stored = list(knowledge.reader.about([_CLASSIFIED], [SYSTEM]))
    current = kept = {triple for _, _, text, _ in stored for triple in unpacked(text_of(text))}
    if change.classified is not None:
        current = set(change.classified)
    elif kept and bears_on_classification(knowledge[stored_program], delta.ontology_edit[0]):
        logging.getLogger("okm").warning("axioms were removed, so HermiT's conclusions go; run `okm reason` again")
        current = set()
    return current, stored, stored if current == kept else [(_CLASSIFIED, LOG + "triples", packed(current), SYSTEM)]


def _keyed(quads: Iterable[Quad], keys: Collection[str]) -> list[Quad]:
    return [quad for quad in quads if (quad[2] if quad[1] == RDF.type else quad[1]) in keys]


def _disturbs_closure(knowledge: Knowledge, program: Program, added: list[Quad], removed: set[Quad]) -> bool:
    if _keyed(added, program.standing_reads) or _keyed(removed, program.standing_reads | program.standing_writes):
        return True
    # A fact that was inferred and is now stated must not be held twice.
    restated = {quad[:3] for quad in _keyed(added, program.standing_writes)}
    return any(quad[:3] in restated for quad in knowledge.reader.about({s for s, _, _ in restated}, INFERRED))


def _unstated(knowledge: Knowledge, delta: Delta, quads: set[Quad]) -> list[Quad]:
    known = {**delta.stored({s for s, _, _, _ in quads} - delta.after.keys()), **delta.after}
    return [quad for quad in quads if quad[2] not in known.get(quad[0], {}).get(quad[1], ())]


def _infer_situations(
    reasoner: SituationReasoner, delta: Delta, changed: set[str], past: list[Quad], inferred: Inferred
) -> None:
    given: dict[str, set[Fact]] = {}
    for s, p, o, graph in past:
        if graph == PERSONAL_STATED and s not in changed:
            given.setdefault(s, set()).add((p, o))
    for s in changed:
        if OKM.Situation in delta.classes_of(s):
            given[s] = {(p, o) for p, values in delta.after[s].items() for o in values}
    inferred.replace(
        (quad for quad in past if quad[3] == PERSONAL_INFERRED),
        (
            (s, *fact, PERSONAL_INFERRED)
            for s, facts in given.items()
            for fact in recorded(reasoner, facts)
            if fact not in facts
        ),
    )

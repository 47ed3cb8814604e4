"""Tries a workspace's rules on past and made-up contexts, and says what is wrong with the new ones."""

from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import chain

from okm.editing.axiom_text import axioms_among, line
from okm.errors import nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.people import People
from okm.owl.axiom_values import is_anonymous
from okm.rdf.layout import INFERRED, PERSONAL_STATED, STATED
from okm.rdf.terms import Fact, Triple, text_of
from okm.rdf.vocabulary import BASE, OKM, RDF, short
from okm.reasoning.fixpoint import Memory
from okm.reasoning.program import Program
from okm.reasoning.rule import Rule, key_of
from okm.reasoning.sample_contexts import Sampler
from okm.reasoning.situation_reasoner import NOW
from okm.reasoning.stored_rules import stored_reasoner
from okm.reasoning.swrl import IMP, SWRL

SAMPLES, COMBINATIONS = 300, 3_000
# With about this many facts to read, running the standing rules again takes longer than the write that causes it.
LARGE_CLOSURE = 10_000
_TESTS = ("classPredicate", "dataRange")
_OF_EVENTS = {OKM.Event, OKM.user, OKM.content, OKM.action, OKM.time, OKM.ordinal, OKM.rating}


def not_run(program: Program, among: Collection[Triple]) -> list[str]:
    """Describe every rule that requests cannot run, and each such axiom that is `among` the given triples."""
    whole = {triple: axiom for axiom in axioms_among(program.ontology.triples) for triple in axiom}
    return sorted(
        {
            f"rule {found.name}: {found.cause}" if found.name else f"{line(whole[found.source])}: {found.cause}"
            for found in program.skipped
            if found.name or found.source in among
        }
    )


class RuleChecks:
    """Runs the rules on past and sample contexts as it is constructed, and raises if they fail on any."""

    def __init__(self, knowledge: Knowledge, changed: Collection[Rule], added: Collection[Triple]) -> None:
        self._changed, self._added = changed, added
        self._knowledge, self._reasoner = knowledge, knowledge[stored_reasoner]
        self._program = self._reasoner.program
        past: dict[str, set[Fact]] = {}
        for s, p, o, graph in knowledge.reader.select("store/past-situations"):
            if graph == PERSONAL_STATED and p != RDF.type:
                past.setdefault(s, set()).add((p, o))
        self._sampler = Sampler(self._reasoner, knowledge.reader, unknown=False)
        made_up = self._sampler.contexts(SAMPLES, changed, added)
        # The gate has run the rules on every past situation. Some are enough to see a rule fire.
        seen = [self._reasoner.relevant(past[s]) for s in sorted(past)]
        self.contexts = [*list(dict.fromkeys(seen))[:SAMPLES], *made_up]
        self._fired = {cause.rule for context in self.contexts for cause in self._reasoner.infer(context).values()}

    def warnings(self) -> Iterator[str]:
        """What may be wrong with the new and changed rules and axioms."""
        people, ontology = self._knowledge[People].by_iri, self._knowledge.ontology.triples
        for iri in sorted(people.keys() & {end for triple in ontology.intersection(self._added) for end in triple}):
            yield f"the ontology names {short(iri)}, and all who may read it will see that; use a class of users"
        for rule in self._changed:
            is_rule = rule.source[2] in (IMP, OKM.SparqlRule)
            title = f"rule {rule.name}" if is_rule else rule.name
            if is_rule and not self._fires(rule):
                yield f"{title} {self._why_unused(rule)}"
            faults = (*self._names(rule), *self._cost(rule), *self._unnamed_conditions(rule))
            yield from (f"{title} {fault}" for fault in faults)

    def _unnamed_conditions(self, rule: Rule) -> Iterator[str]:
        ontology = self._program.ontology
        atoms = ontology.items(ontology.one(rule.source[0], SWRL + "body"))
        tests = [test for atom in atoms for name in _TESTS for test in ontology.objects(atom, SWRL + name)]
        if any(map(is_anonymous, tests)):
            yield "has a range or a class expression in it, which the SWRLTab cannot show; name it as a defined class"

    def _fires(self, rule: Rule) -> bool:
        """A rule may add nothing because another drew its conclusion first, so this also tests its body alone."""
        if rule in self._fired:
            return True
        memory = Memory(quad[:3] for quad in self._knowledge.reader.rule_facts(rule.reads, (*STATED, *INFERRED)))
        if memory.matches(rule):
            return True
        size = len(memory)
        if not self._may_fire(rule):
            return False
        for context in chain(self.contexts, self._sampler.combinations(rule, COMBINATIONS)):
            memory.add((NOW, *fact) for fact in [(RDF.type, OKM.Situation), *context])
            memory.add(self._reasoner.infer(context))
            if rule.needs <= memory.keys and memory.matches(rule):
                # So that the users' answers are compared in it too.
                self.contexts += [] if context in self.contexts else [context]
                return True
            memory.keep_first(size)
        return False

    def _may_fire(self, rule: Rule) -> bool:
        """False if no context can make it fire: it reads none, or needs a fact that nothing stores or concludes."""
        program = self._program
        held = {key_of(p, o) for _, p, o in self._reasoner.background}.union(*(other.writes for other in program.rules))
        is_situational = any(rule in stratum for stratum in program.situational)
        return is_situational and all(key in held or program.is_sensed(key) for key in rule.needs)

    def _why_unused(self, rule: Rule) -> str:
        if not self._may_fire(rule):
            return "fires on nothing: the stored facts do not meet its conditions"
        return (
            "was not seen to fire, in past contexts or in those made up from its values; try one with `okm situation`"
        )

    def _names(self, rule: Rule) -> Iterator[str]:
        ends = [end for pattern in (*rule.premises, *rule.head) for end in pattern]
        named = {end for end in ends if isinstance(end, str) and end.startswith(BASE) and not is_anonymous(end)}
        stored = {s for s, *_ in self._knowledge.reader.about(named, STATED)}
        for iri in sorted(named - stored):
            siblings = [short(other) for other in self._subjects if other.startswith(iri.rpartition("/")[0])]
            yield f"names {short(iri)}, of which nothing is stored; {nearest(short(iri), siblings)}"

    def _cost(self, rule: Rule) -> Iterator[str]:
        program = self._program
        standing = any(rule in stratum for stratum in program.standing)
        keys = rule.reads & (program.standing_reads if standing else program.background)
        facts = self._knowledge.reader.rule_facts(keys, STATED)
        work = "all standing conclusions" if standing else "every past situation"
        if keys & _OF_EVENTS:
            yield f"reads events, so every recorded event will have {work} worked out again, ever more slowly"
        elif len(facts) >= LARGE_CLOSURE:
            read = ", ".join(sorted({short(key_of(p, o)) for _, p, o, _ in facts}))
            yield f"reads {len(facts):,} stored facts, and each write of {read} will have {work} worked out again"

    @cached_property
    def _subjects(self) -> set[str]:
        knowledge = self._knowledge
        identified = {text_of(s) for s, *_ in knowledge.reader.rule_facts([OKM.id], STATED)}
        return identified | knowledge.ontology.by_subject.keys()

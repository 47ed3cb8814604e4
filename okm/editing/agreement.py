"""Runs the rules on the same contexts twice, compiled and in HermiT, and compares what follows."""

from collections.abc import Sequence
from dataclasses import dataclass

from okm.editing.axiom_text import line
from okm.editing.imported_columns import DATA, imported_columns
from okm.knowledge.base import Knowledge
from okm.owl.hermit import reason
from okm.owl.hermit_input import select
from okm.rdf.terms import Fact, Triple
from okm.rdf.triple_set import Facts
from okm.rdf.vocabulary import OKM, RDF
from okm.reasoning.fixpoint import Memory
from okm.reasoning.named_conditions import named_conditions
from okm.reasoning.program import upstream
from okm.reasoning.rule import key_of
from okm.reasoning.sample_contexts import SampleContext, Sampler
from okm.reasoning.situation_reasoner import NOW, SituationReasoner
from okm.reasoning.stored_rules import compiled, stored_program
from okm.writing.placement import split

# Contexts for each run of HermiT. Every run starts Java, but its time grows faster than the number of contexts.
BATCH = 35
MOST_FACTS = 300


@dataclass(frozen=True)
class Agreement:
    contexts: int
    facts: int
    """How many conclusions both drew."""
    disagreements: list[str]


class Comparison:
    """Gives both reasoners the same input: the rules that HermiT can run, and some of the facts that they read."""

    def __init__(self, knowledge: Knowledge, timeout: float) -> None:
        self._reader, self._timeout = knowledge.reader, timeout
        stored, whole = knowledge.ontology, knowledge[stored_program]
        refused = {triple for axiom, _ in select(stored.triples).left_out for triple in axiom}
        refused.update((rule, RDF.type, OKM.SparqlRule) for rule in stored.of_type(OKM.SparqlRule))
        schema, individuals = split(stored.triples - refused, stored.triples)
        # HermiT's time grows with the square of the individuals, so those that no situation depends on stay out.
        feeding = upstream([rule for stratum in whole.standing for rule in stratum], whole.background)
        keys = whole.background | {key for rule in feeding for key in rule.reads if not whole.is_sensed(key)}
        read = [triple for triple in individuals if key_of(*triple[1:]) in keys]
        data = sorted((quad[:3] for quad in self._reader.rule_facts(keys, DATA)), key=str)[:MOST_FACTS]
        self._given = [*schema, *(quad[:3] for quad in imported_columns(knowledge)), *read, *data]
        program = compiled(knowledge, Facts(whole.ontology.triples - refused))
        self._named_conditions = named_conditions(program.ontology)
        facts = [*self._given, *Memory(self._given).run(program.standing)]
        self.reasoner = SituationReasoner(program, [fact for fact in facts if key_of(*fact[1:]) in program.background])

    def contexts(self, count: int) -> list[SampleContext]:
        drawn = Sampler(self.reasoner, self._reader).contexts(2 * count)
        return list(dict.fromkeys(map(self._without_overrides, drawn)))[:count]

    def by_rules(self, context: SampleContext) -> set[Fact]:
        """HermiT reports no data values, so only what these lead to is compared."""
        return {(p, o) for s, p, o in self.reasoner.infer_afresh(context) if s == NOW and isinstance(o, str)}

    def by_hermit(self, contexts: Sequence[SampleContext]) -> list[set[Fact]] | None:
        """None if the contexts contradict the ontology."""
        found: dict[str, set[Fact]] = {f"{NOW}-{number}": set() for number in range(len(contexts))}
        stated = [
            (s, p, o)
            for s, context in zip(found, contexts, strict=True)
            for p, o in [(RDF.type, OKM.Situation), *context]
        ]
        verdict = reason([*self._given, *stated], timeout=self._timeout)
        for s, p, o in verdict.inferred:
            if s in found and o not in self._named_conditions:
                found[s].add((p, o))
        return list(found.values()) if verdict.consistent else None

    def run(self, count: int) -> Agreement:
        contexts, agreed, disagreements = self.contexts(count), 0, []
        for start in range(0, len(contexts), BATCH):
            batch = contexts[start : start + BATCH]
            expected = self.by_hermit(batch)
            if expected is None:
                disagreements.append("HermiT finds some contexts inconsistent, which the compiled rules accept")
            for context, theirs in zip(batch, expected or (), strict=False):
                ours = self.by_rules(context)
                agreed += len(ours & theirs)
                for side, only in (("HermiT concludes", theirs - ours), ("the compiled rules conclude", ours - theirs)):
                    disagreements += [f"given {_words(context)}: only {side} {_words(only)}"] if only else []
        return Agreement(len(contexts), agreed, disagreements)

    def _without_overrides(self, context: SampleContext) -> SampleContext:
        """In okm a given value beats a derived one. OWL would keep both, so such a value is left to be derived."""
        for key in sorted({p for p, _ in context}):
            rest = frozenset(fact for fact in context if fact[0] != key)
            derived = self.reasoner.infer(rest).items()
            if any(fact[:2] == (NOW, key) and key not in cause.rule.reads for fact, cause in derived):
                context = rest
        return context


def _words(facts: SampleContext | set[Fact]) -> str:
    triples: list[Triple] = [("_:s", p, o) for p, o in facts]
    return ", ".join(sorted(line(frozenset([triple])).removeprefix("[] ") for triple in triples)) or "nothing"

"""Traces a fact of a situation back through the rules to what was given, sensed or stated."""

from collections.abc import Iterator
from functools import cached_property

from okm.explanation_model import TracedFact
from okm.knowledge.fields import Fields, Values
from okm.knowledge.people import People
from okm.rdf.layout import INFERRED, STATED
from okm.rdf.terms import Term, Triple, text_of
from okm.rdf.vocabulary import OKM, OWL, RDF, RDFS, short
from okm.reasoning.fixpoint import Inferences, Memory
from okm.reasoning.named_conditions import condition_in_words
from okm.reasoning.rule import Rule
from okm.reasoning.situation_reasoner import NOW
from okm.reasoning.stored_rules import stored_program
from okm.reasoning.swrl import SWRL
from okm.recommend.request import Request
from okm.sparql import opening_comment

# A bound on one explanation. Rules may build on one another without limit, and a fact may have several premises.
_MAX_FACTS = 200
# Rules need these to bind their variables, and they tell a reader nothing.
_TRIVIAL = {(RDF.type, OKM.Situation), (RDF.type, OKM.iri + "Modality")}


class Provenance:
    def __init__(self, request: Request) -> None:
        self._knowledge, self._situation, self._origins = request.knowledge, request.situation, request.origins
        self._fields, self._values = self._knowledge[Fields], self._knowledge[Values]
        self._left = _MAX_FACTS

    @cached_property
    def _inferences(self) -> Inferences:
        return self._situation.inferences

    def of(self, property: str, value: Term) -> TracedFact:
        """Why the situation has this value."""
        return self.trace((NOW, property, value))

    def all_of(self, property: str) -> list[TracedFact]:
        return [self.of(property, value) for value in self._situation.facts.get(property, ())]

    def everything(self) -> Iterator[TracedFact]:
        """What was given or sensed, then what was inferred."""
        yield from (self.of(*fact) for fact in self._origins if fact[0] != OKM.viewer)
        yield from map(self.trace, self._inferences)

    def trace(self, fact: Triple) -> TracedFact:
        self._left = _MAX_FACTS
        return self._traced(fact)

    def _traced(self, fact: Triple) -> TracedFact:
        self._left -= 1
        subject, property, value = fact
        derived = self._inferences.get(fact)
        if derived is None and subject == NOW:
            return TracedFact(*self._words(fact), self._origins.get((property, value), "request"))
        if derived is None and any(quad[:3] == fact for quad in self._knowledge.reader.about([subject], INFERRED)):
            derived = self._standing.get(fact)
            if derived is None:
                return TracedFact(*self._words(fact), "classified by the reasoner")
        if derived is None:
            return TracedFact(*self._words(fact), "stated")
        premises = [premise for premise in dict.fromkeys(derived.premises) if premise[1:] not in _TRIVIAL]
        because = tuple(self._traced(premise) for premise in premises if self._left > 0)
        return TracedFact(*self._words(fact), None, derived.rule.name, self._meaning(derived.rule), because)

    @cached_property
    def _standing(self) -> Inferences:
        """The store does not record how a fact was inferred, so the standing rules are run again to find out."""
        program = self._knowledge[stored_program]
        stated = self._knowledge.reader.rule_facts(program.standing_reads, STATED)
        return Memory(sorted((quad[:3] for quad in stated), key=str)).run(program.standing)

    def _meaning(self, rule: Rule) -> str | None:
        """Describe a rule: its rdfs:comment, or the opening comment of its query.

        Thresholds are read from their class definitions.
        """
        ontology, (node, property, _) = self._knowledge.ontology, rule.source
        if property != RDF.type:
            return None
        opening = opening_comment((ontology.text(node, OKM.construct) or "").strip())
        meaning = ontology.text(node, RDFS.comment) or opening or None
        tests = []
        for atom in ontology.items(ontology.one(node, SWRL + "body")):
            definition = ontology.one(ontology.one(atom, SWRL + "classPredicate") or "", OWL.iri + "equivalentClass")
            if condition := condition_in_words(ontology, definition or ""):
                tests.append(
                    f"{ontology.text(condition[0], RDFS.label) or short(text_of(condition[0]))} is {condition[1]}"
                )
        return f"{meaning.removesuffix('.')} ({'; '.join(tests)})." if meaning and tests else meaning

    def _words(self, fact: Triple) -> tuple[str, str]:
        subject, property, value = fact
        known = self._fields.by_property.get(property)
        name = "is a" if property == RDF.type else known.key if known else short(property)
        text = short(text_of(value)) if property == RDF.type else self._name(value)
        return (name if subject == NOW else f"{self._name(subject)} {name}"), text

    def _name(self, value: Term) -> str:
        if isinstance(value, str) and (person := self._knowledge[People].by_iri.get(value)):
            return person.id
        shown = self._values.shown(value)
        return text_of(value) if isinstance(shown, bool | float) else str(shown)

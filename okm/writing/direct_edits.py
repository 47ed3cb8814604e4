"""Makes a copy of a server store valid again, after edits that did not pass through the gate.

An invalid value is set aside, and the value from before the edit comes back if it is known. Everything else is kept.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from okm.assets import SHIPPED
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Touched
from okm.knowledge.reader import Reader
from okm.learning.learned_graphs import relearned
from okm.rdf.layout import STATED, SYSTEM, local_name
from okm.rdf.terms import Literal, Quad, Term, text_of
from okm.rdf.vocabulary import OKM, RDF, short
from okm.stores.quads import chunks
from okm.validation.constraints import shown
from okm.validation.shapes import Shapes, Violation
from okm.validation.strictest import strictest
from okm.writing.change import Change
from okm.writing.checks import stored_shapes, violations_among
from okm.writing.direct_axioms import recorded_ontology, set_aside_invalid_axioms
from okm.writing.gate import Gate
from okm.writing.set_aside import new_record, record_quads
from okm.writing.versions import version_quads

# Individuals are checked this many at a time, which bounds the memory.
_BATCH = 20_000
# If a property is still invalid after this many repairs, the whole individual is set aside.
_MOST_REPAIRS = 4


class Checked(NamedTuple):
    refresh: Change
    """Written through the gate, it infers and learns again, and gives an edited ontology a version."""
    has_set_aside: bool


def set_aside_invalid(knowledge: Knowledge, previous: Reader | None) -> Checked:
    """Repair the store that `knowledge` reads, which is a private copy of the server's.

    `previous` reads a copy that has the same commits and lacks the direct edits. It is None if there is no such copy.
    """
    change = Change("refresh", infer_again=True)
    recorded = recorded_ontology(knowledge)
    records = set_aside_invalid_axioms(knowledge, recorded)
    records += _Repair(knowledge, previous).run()
    # An edit that is made again takes the place of its first record.
    knowledge.reader.store.commit(list(knowledge.reader.about({quad[0] for quad in records}, [SYSTEM])), records)
    change.system_remove = record_quads(knowledge.reader, open_too=False)
    if (ontology := set(knowledge.ontology.triples)) != recorded:
        change.system_add = version_quads(knowledge.head.sequence + 1, recorded - ontology, ontology - recorded)
        if recorded - ontology:
            change.classified = ()  # HermiT's conclusions may rest on a removed axiom
    return Checked(change, bool(records))


def take_up_locally(knowledge: Knowledge, previous: Reader | None) -> bool:
    """Do a refresh's work on a private copy, without a commit. It tells whether the server needs a refresh too."""
    change, found_edits = set_aside_invalid(knowledge, previous)
    found_edits |= bool(change.system_add)  # the version of an edited ontology
    inferred = Gate(knowledge).plan(change).inferred
    found_edits |= _store_if_any(knowledge, inferred.remove, inferred.add)
    if knowledge.head.learned:
        found_edits |= _store_if_any(knowledge, *relearned(knowledge, None))
    return found_edits


def _store_if_any(knowledge: Knowledge, remove: Collection[Quad], add: Collection[Quad]) -> bool:
    if remove or add:
        knowledge.reader.store.commit(remove, add)
        knowledge.advance(knowledge.head, Touched.everything())
    return bool(remove or add)


@dataclass
class _Repaired:
    """One individual that has been repaired."""

    found: set[Quad]
    """Its facts as the direct edit left them."""
    causes: list[str] = field(default_factory=list)
    repairs: Counter[tuple[str, ...]] = field(default_factory=Counter)


class _Repair:
    def __init__(self, knowledge: Knowledge, previous: Reader | None) -> None:
        self._knowledge, self._reader, self._previous = knowledge, knowledge.reader, previous
        self._repaired: dict[str, _Repaired] = {}
        self._just_put_back: set[str] = set()
        files = knowledge.assets.shapes()
        shipped = [path for path in files if path.is_relative_to(SHIPPED / "ontology")]
        self._shapes = knowledge[stored_shapes] if shipped == files else Shapes.from_files(shipped)
        self._own_shapes = knowledge[stored_shapes] if shipped != files and previous else None

    def run(self) -> list[Quad]:
        """Repair until nothing is invalid, and return the records of what was set aside."""
        suspects = {subject for (subject,) in self._reader.select("store/subjects", graphs=STATED)}
        while suspects:
            invalid: dict[str, list[Violation]] = {}
            for violation in self._violations(suspects):
                invalid.setdefault(violation.subject, []).append(violation)
            self._just_put_back.clear()
            for subject, violations in invalid.items():
                # One property in each round, since its repair may mend the others.
                self._repair(subject, [found for found in violations if found.properties == violations[0].properties])
            if invalid:
                self._knowledge.advance(self._knowledge.head, Touched.everything())
            gone = {subject for subject in invalid if not _facts(self._reader, subject)}
            suspects = {*invalid, *self._just_put_back, *self._reader.referrers(gone, STATED)}
        return [quad for subject, repaired in self._repaired.items() for quad in self._record(subject, repaired)]

    def _violations(self, subjects: Iterable[str]) -> Iterator[Violation]:
        for batch in chunks(sorted(subjects), _BATCH):
            individuals: dict[str, dict[str, list[Term]]] = {}
            for s, p, o, _ in self._reader.about(batch, STATED):
                individuals.setdefault(s, {}).setdefault(p, []).append(o)
            yield from map(self._blamed, violations_among(self._knowledge, individuals, self._shapes))
            if self._own_shapes:
                # What okm stored before the workspace had these shapes is no direct edit, and stays.
                found = map(self._blamed, violations_among(self._knowledge, individuals, self._own_shapes))
                yield from filter(self._is_edited, found)

    def _is_edited(self, violation: Violation) -> bool:
        differences = _facts(self._reader, violation.subject) ^ _facts(self._previous, violation.subject)
        return any(not violation.properties or p in (RDF.type, *violation.properties) for _, p, _, _ in differences)

    def _blamed(self, violation: Violation) -> Violation:
        """Of two individuals with one id, the one that had it before keeps it, or else the one that is named by it."""
        if not (rival := violation.rival) or not violation.value:
            return violation
        id = violation.value

        def claim(subject: str) -> tuple[bool, bool, str]:
            had_it = any(o == id for _, _, o, _ in _facts(self._previous, subject))
            return had_it, local_name(subject) == text_of(id), subject

        loser, keeper = sorted([violation.subject, rival], key=claim)
        cause = f"{short(violation.properties[0])} {shown(id)} is taken by {short(keeper)}"
        return replace(violation, subject=loser, cause=cause)

    def _repair(self, subject: str, violations: list[Violation]) -> None:
        """The violations are all of one property."""
        wrong = {violation.value for violation in violations if violation.value is not None}
        put_back = [value for value in wrong if isinstance(value, str) and self._undo_deletion(value, subject)]
        if put_back:
            return
        now, before = _facts(self._reader, subject), _facts(self._previous, subject)
        properties = violations[0].properties
        repaired = self._repaired.setdefault(subject, _Repaired(now))
        repaired.causes += [violation.cause for violation in violations]
        repaired.repairs[properties] += 1
        options = [*self._mended(subject, properties, wrong), before]
        if repaired.repairs[properties] > _MOST_REPAIRS:
            options = []
        wanted = next((facts for facts in options if facts != now), set())
        self._reader.store.commit(now - wanted, wanted - now)

    def _undo_deletion(self, individual: str, referrer: str) -> bool:
        """Put back an individual that was deleted, or lost its class, while others still refer to it."""
        if individual in self._repaired:
            return individual in self._just_put_back
        before, now = _facts(self._previous, individual), _facts(self._reader, individual)
        if not any(p == RDF.type for _, p, _, _ in before - now):
            return False
        cause = f"it was deleted while {short(referrer)} refers to it; delete it through okm"
        self._repaired[individual] = _Repaired(now, [cause])
        self._just_put_back.add(individual)
        stated = {p for _, p, _, _ in now} - {RDF.type}
        self._reader.store.commit([], [quad for quad in before if quad[1] not in stated])
        return True

    def _mended(self, subject: str, properties: tuple[str, ...], wrong: set[Term]) -> Iterator[set[Quad]]:
        """What the individual's facts could be without the violation, from the best choice to the worst."""
        now, before = _facts(self._reader, subject), _facts(self._previous, subject)
        if not properties:
            return
        values, earlier = ({quad for quad in facts if quad[1] in properties} for facts in (now, before))
        others, graph = now - values, min(quad[3] for quad in values or now)
        if values and (strict := strictest(properties[0], (quad[2] for quad in values | earlier))):
            yield others | {(subject, properties[0], strict, graph)}
        if wrong:
            valid, valid_earlier = ({quad for quad in side if quad[2] not in wrong} for side in (values, earlier))
            yield others | (valid or valid_earlier)
        # From here on, there are too many values or too few.
        if earlier:
            yield others | earlier
        if len(values) > 1:
            yield others | {min(values, key=lambda quad: (text_of(quad[2]) != local_name(subject), str(quad)))}
        if properties == (OKM.id,) and not values and self._reader.referrers([subject], STATED):
            yield others | {(subject, OKM.id, Literal(local_name(subject)), graph)}
        yield others

    def _record(self, subject: str, repaired: _Repaired) -> list[Quad]:
        now = _facts(self._reader, subject)
        properties = {p for _, p, _, _ in now ^ repaired.found}
        if not now:
            outcome = "The individual was set aside"
        elif RDF.type in properties:
            outcome = "It was put back"
        else:
            values = {p: sorted(shown(o) for _, q, o, _ in now if q == p) for p in sorted(properties)}
            states = (f"{short(p)} is now {', '.join(texts[:4]) or 'empty'}" for p, texts in values.items())
            outcome = f"The direct edit was set aside, and {' and '.join(states)}"
        report = f"{short(subject)}: {'; '.join(list(dict.fromkeys(repaired.causes))[:4])}. {outcome}"
        return new_record(self._reader, subject, properties, repaired.found - now, report)


def _facts(reader: Reader | None, subject: str) -> set[Quad]:
    return set(reader.about([subject], STATED)) if reader else set()

"""Checks the edits that were made to the ontology straight in a server store, as the gate checks any other.

The ontology's versions say what okm last stored, so whatever differs from them is a direct edit.
"""

from dataclasses import dataclass, field

from okm.errors import InputError, ReasoningError, ValidationError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Touched
from okm.owl.axiom_values import is_anonymous
from okm.rdf.layout import ONTOLOGY_STATED
from okm.rdf.terms import Quad, Triple, text_of
from okm.rdf.vocabulary import short
from okm.reasoning.stored_rules import stored_program
from okm.stores.changesets import Changeset, turtle_by_graph
from okm.writing.change import Change
from okm.writing.gate import Gate
from okm.writing.set_aside import new_record
from okm.writing.versions import versions


@dataclass
class _TermEdit:
    """What was changed of one class, property or rule, with the anonymous nodes that hang from it."""

    term: str
    removed: set[Triple] = field(default_factory=set)
    added: set[Triple] = field(default_factory=set)


def recorded_ontology(knowledge: Knowledge) -> set[Triple]:
    """The ontology of the latest version, with literals spelt as the store gives them back."""
    triples: set[Triple] = set()
    for version in versions(knowledge):
        triples = triples - _as_stored(version.removed) | _as_stored(version.added)
    return triples


def set_aside_invalid_axioms(knowledge: Knowledge, recorded: set[Triple]) -> list[Quad]:
    """Take back the direct edits that the gate would refuse, and return the records of them."""
    found = set(knowledge.ontology.triples)
    if found == recorded:
        return []
    _store(knowledge, found - recorded, recorded - found)
    accepted: list[_TermEdit] = []
    refused: list[tuple[_TermEdit, str]] = []
    # An edit may have been refused only because it needs one that came later, so each gets a second try.
    for edit in _accept_valid(knowledge, _by_term(recorded, found), accepted):
        if cause := _refusal(knowledge, [*accepted, edit]):
            refused.append((edit, cause))
        else:
            accepted.append(edit)
    _store(knowledge, *_combined(accepted))
    records = []
    for edit, cause in refused:
        properties = {p for s, p, _ in edit.removed | edit.added if s == edit.term}
        properties.update(knowledge.ontology.about(edit.term))
        report = f"{short(edit.term)}: {cause}. The direct edit was set aside, and the term is as it was before"
        records += new_record(knowledge.reader, edit.term, properties, _quads(edit.added), report)
    return records


def _accept_valid(knowledge: Knowledge, edits: list[_TermEdit], accepted: list[_TermEdit]) -> list[_TermEdit]:
    """Add the valid edits to `accepted` and return the others. Halving keeps the number of trials low."""
    if not _refusal(knowledge, accepted + edits):
        accepted += edits
        return []
    if len(edits) == 1:
        return edits
    half = len(edits) // 2
    return _accept_valid(knowledge, edits[:half], accepted) + _accept_valid(knowledge, edits[half:], accepted)


def _refusal(knowledge: Knowledge, edits: list[_TermEdit]) -> str | None:
    change = Change("check direct edits")
    change.edit_ontology(*_combined(edits))
    try:
        program = Gate(knowledge).plan(change).inferred.program
    except (InputError, ReasoningError, ValidationError) as error:
        return str(error).partition("\n")[0]
    # A rule that stops running may be the one that blocks something.
    idle_before = {skipped.name for skipped in knowledge[stored_program].skipped}
    for skipped in program.skipped:
        if skipped.name and skipped.name not in idle_before:
            return f"rule {skipped.name} would not run: {skipped.cause}"
    return None


def _by_term(recorded: set[Triple], found: set[Triple]) -> list[_TermEdit]:
    parents = {text_of(o): s for s, _, o in sorted(recorded | found, key=str) if is_anonymous(o)}
    edits: dict[str, _TermEdit] = {}
    for triple in recorded ^ found:
        term, seen = triple[0], set()
        while term in parents and term not in seen:
            seen.add(term)
            term = parents[term]
        edit = edits.setdefault(term, _TermEdit(term))
        (edit.added if triple in found else edit.removed).add(triple)
    return [edits[term] for term in sorted(edits)]


def _combined(edits: list[_TermEdit]) -> tuple[set[Triple], set[Triple]]:
    return {t for edit in edits for t in edit.removed}, {t for edit in edits for t in edit.added}


def _store(knowledge: Knowledge, remove: set[Triple], add: set[Triple]) -> None:
    knowledge.reader.store.commit(_quads(remove), _quads(add))
    knowledge.advance(knowledge.head, Touched.everything())


def _as_stored(triples: set[Triple]) -> set[Triple]:
    return {quad[:3] for quad in Changeset({}, turtle_by_graph(_quads(triples))).quads()[1]}


def _quads(triples: set[Triple]) -> list[Quad]:
    return [(*triple, ONTOLOGY_STATED) for triple in triples]

"""Moves all that is stored of a visitor to a user, in one commit."""

from collections import Counter
from itertools import count

from okm.auth import tokens
from okm.errors import InputError, nearest
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.knowledge.people import People
from okm.playlists.session import PLAYLIST, playlists_of
from okm.rdf.layout import PERSONAL_LEARNED, PERSONAL_STATED, STATED, digest_iri
from okm.rdf.terms import Literal, Term, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.summaries import MergedUser
from okm.workspace import Workspace

# These properties get the values of both. For any other, the user's own value wins over the visitor's.
_ADDED_TO = (RDF.type, OKM.memberOf, OKM.knows, OKM.iri + "usesDevice")
_COUNTED = {OKM.ordinal: "events", PLAYLIST.playlistName: "playlists"}


def merge_users(workspace: Workspace, visitor: str, user: str) -> MergedUser:
    for id in (visitor, user):
        if not isinstance(id, str) or not id:
            raise InputError(f"a user's id is text that is not empty, and not {id!r}")
    with workspace.staged() as knowledge:
        if knowledge.pseudonym(visitor) == knowledge.pseudonym(user):
            raise InputError(f"{user!r} cannot be merged into itself; name the visitor, then the user")
        people = knowledge[People].by_id
        if visitor not in people:
            raise InputError(f"there is no user {visitor!r} to merge; {nearest(visitor, people)}")
        batch = ImportBatch(knowledge, workspace.settings, "users", ImportOptions())
        batch.change.message = "merge two users"
        old, new = people[visitor].iri, batch.individual("user", user)
        _move_profile(batch, old, new)
        moved = _move_references(batch, old, new)
        _rename_playlists(batch, visitor, user)
        # What was learned of the visitor, such as a concept map, is learned again from what has moved.
        learned = [old, *knowledge.reader.referrers([old], [PERSONAL_LEARNED])]
        batch.change.system_remove.update(knowledge.reader.about(learned, [PERSONAL_LEARNED]))
        batch.change.system_remove.update(tokens.of_user(knowledge, old))
        workspace.gate.write(batch.change)
        return {"events": moved["events"], "preferences": moved["preferences"], "playlists": moved["playlists"]}


def _move_profile(batch: ImportBatch, old: str, new: str) -> None:
    reader = batch.knowledge.reader
    own = {OKM.id, *(p for _, p, _, _ in reader.about([new], STATED))}.difference(_ADDED_TO)
    batch.change.deleted.add(old)
    batch.change.asserted.update(
        (new, p, o, graph) for _, p, o, graph in reader.about([old], STATED) if p not in own and o not in (old, new)
    )


def _move_references(batch: ImportBatch, old: str, new: str) -> Counter[str]:
    """Replace each reference to the visitor by one to the user. An event keeps its IRI, its time and its ordinal."""
    reader, change = batch.knowledge.reader, batch.change
    moved: Counter[str] = Counter()
    preferences: dict[str, dict[str, Term]] = {s: {} for s, _ in reader.subjects_with(OKM.heldBy, [old], STATED)}
    for s, p, o, graph in reader.about(reader.referrers([old], STATED) - {old}, STATED):
        if s in preferences:
            preferences[s][p] = o
        if o == old:
            change.retracted.add((s, p, o, graph))
            change.asserted.update([(s, p, new, graph)] if s != new and s not in preferences else [])
        if p in _COUNTED:
            moved[_COUNTED[p]] += 1

    own = [subject for subject, _ in reader.subjects_with(OKM.heldBy, [new], STATED)]
    conditions = batch.stored_values(own, OKM.when)
    taken = {(about, conditions.get(subject)) for subject, about in batch.stored_values(own, OKM.about).items()}
    for subject, facts in preferences.items():
        # The preference gets the IRI that an import would give it, so that a later import can replace it.
        change.deleted.add(subject)
        if (facts[OKM.about], facts.get(OKM.when)) not in taken:
            iri = digest_iri("preference", new, facts[OKM.about], text_of(facts.get(OKM.when, "")))
            batch.describe(iri, PERSONAL_STATED, {p: [o] for p, o in {**facts, OKM.heldBy: new}.items()})
            moved["preferences"] += 1
    return moved


def _rename_playlists(batch: ImportBatch, visitor: str, user: str) -> None:
    theirs, own = playlists_of(batch.knowledge, visitor), playlists_of(batch.knowledge, user)
    taken = {*theirs, *own}
    for name in sorted(theirs.keys() & own.keys()):
        free = next(other for number in count(2) if (other := f"{name} {number}") not in taken)
        taken.add(free)
        facts = {PLAYLIST.playlistName: [Literal(free)]}
        batch.describe(theirs[name][0], PERSONAL_STATED, facts, replaces=[PLAYLIST.playlistName])

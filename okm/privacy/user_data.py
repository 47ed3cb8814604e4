"""Exports all that is known of a user, erases a user, and erases events that are past their retention period."""

import math
import re
from collections import Counter
from typing import Any, cast

from okm.errors import InputError
from okm.importers.tables.identifiers import names_company
from okm.ingest.deletion import Removal, forgetting, strike_from_versions
from okm.ingest.retention import cutoff
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import mentions, own_graphs
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import Events, History
from okm.knowledge.people import People, Person
from okm.knowledge.stated_facts import Stated, stated
from okm.owl.serializing import serialise
from okm.rdf.layout import INFERRED, LEARNED, PERSONAL_INFERRED, PERSONAL_STATED, STATED, local_name
from okm.rdf.terms import Literal, Quad, text_of
from okm.rdf.vocabulary import OKM, PREFIXES, RDF, short
from okm.records import stored_rows
from okm.situation.hidden_values import is_hidden, name_for_caller
from okm.situation.sensing import check_ids
from okm.summaries import ErasedUser, UserData
from okm.workspace import OWN_FILES, Workspace

_EVENT = {OKM.id: "id", OKM.content: "item", OKM.service: "service", OKM.time: "time", OKM.action: "action"}
_EVENT |= {OKM.rating: "rating", OKM.count: "count", OKM.playedSeconds: "played_seconds"}


def exported(knowledge: Knowledge, id: str) -> UserData:
    """A user's data as JSON. The profile, events and preferences are table rows, and the rest is listed by IRI."""
    person, history = _person(knowledge, id), knowledge[History]
    events = stated(knowledge, history.iris(history.recorded(person.code)))
    own = stored_rows.rows_of(knowledge, events, _EVENT | stored_rows.columns_of(knowledge, "detail"))
    contexts = stored_rows.contexts(knowledge, events, OKM.situation)
    preferences = stored_rows.preference_rows(knowledge, id)
    shown = {*events, *(row["id"] for row in preferences)}
    found: dict[str, Any] = {
        "user": stored_rows.user_row(knowledge, id),
        "events": [{"user": id, **row, **context} for row, context in zip(own, contexts, strict=True)],
        "preferences": preferences,
    }
    quads = [quad for quad in _facts_of(knowledge, person) if quad[0] not in shown]
    for name, graphs in (("stated", (*STATED, *own_graphs(knowledge))), ("inferred", INFERRED), ("learned", LEARNED)):
        individuals: Stated = {}
        for s, p, o, graph in quads:
            if graph in graphs:
                individuals.setdefault(s, {}).setdefault(p, []).append(o)
        # The events' rows hold what is stated of their situations.
        individuals = {s: facts for s, facts in individuals.items() if OKM.Situation not in facts.get(RDF.type, ())}
        columns = {p: short(p) for facts in individuals.values() for p in facts}
        found[name] = dict(zip(individuals, stored_rows.rows_of(knowledge, individuals, columns), strict=True))
    return cast(UserData, found)


def exported_rdf(knowledge: Knowledge, id: str, syntax: str) -> bytes:
    return serialise(_facts_of(knowledge, _person(knowledge, id)), syntax, PREFIXES)


def erase(workspace: Workspace, id: str) -> ErasedUser:
    workspace.prepare_erasure()
    with workspace.turn() as knowledge:
        stored_id = _person(knowledge, id).id
    notes: list[str] = []
    with forgetting(workspace, stored_id, notes) as knowledge:
        iri = _person(knowledge, id).iri
        removal = Removal(knowledge, [iri, *_as_company(knowledge, id)])
        change = removal.change("erase a user")
        kinds = Counter(
            local_name(text_of(o)) for _, p, o, _ in knowledge.reader.about(change.deleted, STATED) if p == RDF.type
        )
        workspace.gate.write(change)
        strike_from_versions(workspace, change.deleted)
        notes += _remaining_mentions(workspace, iri)
    if "Account" in kinds:
        notes.append(
            "the user has an account on a media server, and the next sync would bring them back; delete the account "
            'there, or leave it out with map = { NAME = "-" } in the sync\'s table of okm.toml'
        )
    return {"user": id, "erased": dict(sorted(kinds.items())), "links": len(removal.links), "notes": notes}


def expire_events(workspace: Workspace) -> int:
    before = cutoff(workspace.settings)

    def due(history: History) -> Events:
        events = history.all_recorded()
        return events[events["time"] < before]

    if before == -math.inf:
        return 0
    with workspace.turn() as knowledge:
        if not len(due(knowledge[History])):
            return 0
    with forgetting(workspace, None) as knowledge:
        history = knowledge[History]
        # Another okm on the same store may have come first.
        if expired := history.iris(due(history)):
            workspace.gate.write(Removal(knowledge, expired, thorough=False).change("expire events"))
    return len(expired)


def _facts_of(knowledge: Knowledge, person: Person) -> list[Quad]:
    """A user's own facts, with the situations and values that they name. What others say of the user is left out."""
    reader, people = knowledge.reader, knowledge[People]
    own = Removal(knowledge, [person.iri]).own
    learned = reader.referrers([person.iri], LEARNED) - people.by_iri.keys()
    quads = list(reader.about(own | learned, (*STATED, *INFERRED, *LEARNED)))
    seen, latest = {*own, *learned, *people.by_iri, *people.groups.values()}, quads
    while named := {o for _, _, o, _ in latest if isinstance(o, str)} - seen:
        seen |= named
        owned = {s for p in (OKM.user, OKM.heldBy) for s, _ in reader.values_of(named, p, STATED)}
        latest = list(reader.about(named - owned, (PERSONAL_STATED, PERSONAL_INFERRED)))
        latest = [quad for quad in latest if quad[2] == person.iri or quad[2] not in people.by_iri]
        quads += latest
    quads += mentions(knowledge, own)
    quads = [
        (s, p, Literal(name_for_caller(knowledge, s)) if p == OKM.id and is_hidden(knowledge, s) else o, graph)
        for s, p, o, graph in quads
    ]
    return sorted(quads, key=lambda quad: (*quad[:2], text_of(quad[2])))


def _as_company(knowledge: Knowledge, id: str) -> list[str]:
    """The context values that hold the user's id because a column named `with` was read as a context."""
    values, fields = knowledge[Values], knowledge[Fields].context
    named = (values.iri(field, id) for key, field in fields.items() if names_company(key))
    return [value for value in named if value in values.names]


def _remaining_mentions(workspace: Workspace, iri: str) -> list[str]:
    """Notes on the files and rule texts that still name the user. okm does not edit text that the operator wrote."""
    name = re.compile(rf"(?:{re.escape(iri)}|{re.escape(short(iri))})(?![\w%~-])".encode())
    folder, ontology = workspace.folder, workspace.knowledge.ontology.triples
    files = [path for own in OWN_FILES for path in (folder / own).rglob("*") if path.is_file()] if folder else []
    places = [str(path) for path in sorted(files) if name.search(path.read_bytes())]
    places += sorted({short(s) for s, _, o in ontology if isinstance(o, Literal) and name.search(o.text.encode())})
    return [f"{place} still names the user in its text; edit it" for place in places]


def _person(knowledge: Knowledge, id: str) -> Person:
    check_ids("user", [id])
    if (person := knowledge[People].by_id.get(id)) is None:
        # Similar ids are not suggested, because the caller may hold a user's token.
        raise InputError(f"there is no user {id!r}; ids are matched exactly, with their case")
    return person

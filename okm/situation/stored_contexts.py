"""Stores, updates, shows and clears a user's context, which fills in their requests and events."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime, tzinfo

from okm.errors import InputError, nearest
from okm.importers.calendars import ical
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import Moment, moment_at
from okm.knowledge.fields import Fields, Parameters
from okm.knowledge.people import People, Person
from okm.model import Context, StoredContext, Time
from okm.rdf.terms import Fact
from okm.situation import context_import
from okm.situation.audience import CLOCK_SKEW_SECONDS
from okm.situation.company import apart
from okm.situation.hidden_values import context_for_caller
from okm.situation.inferred import Situations
from okm.situation.presence import SENSED, Presence, Presences
from okm.situation.sensing import check_ids, named_company, outdated_by
from okm.tables import Table
from okm.workspace import Workspace


def store(
    workspace: Workspace,
    user: str,
    context: Context,
    with_: Sequence[str],
    time: Time | None,
    until: Time | None,
    minutes: float | None,
) -> StoredContext:
    _check_arguments(user, until, minutes)
    with workspace.turn(writes=True) as knowledge:
        zone = _zone(knowledge[People].by_id.get(user), workspace)
        since, company = moment_at(time, zone, "time"), named_company(knowledge, user, with_)
        lasts = knowledge[Parameters]["presence_minutes"] if minutes is None else minutes
        expires = context_import.expiry(since, lasts) if until is None else moment_at(until, zone, "until")
        _write(
            workspace,
            user,
            "store a context",
            lambda batch: context_import.add(batch, context, company, since, expires),
        )
        found = stored(workspace, user, since.local)
        assert found
        return found


def update(
    workspace: Workspace,
    user: str,
    context: Context,
    with_: Sequence[str] | None,
    time: Time | None,
    until: Time | None,
    minutes: float | None,
) -> StoredContext:
    """Change the given keys of a stored context and keep the rest. A key whose value is None or "" is removed."""
    _check_arguments(user, until, minutes)
    with workspace.turn(writes=True) as knowledge:
        person = knowledge[People].by_id.get(user)
        zone = _zone(person, workspace)
        since = moment_at(time, zone, "time")
        old = person and _to_update(knowledge, person, since)
        if not (person and old):
            return store(workspace, user, context, with_ or (), time, until, minutes)
        if until is not None:
            expires = moment_at(until, zone, "until")
        elif minutes is not None:
            expires = context_import.expiry(since, minutes)
        else:
            usual = context_import.expiry(since, knowledge[Parameters]["presence_minutes"])
            expires = Moment(max(usual.local, datetime.fromtimestamp(old.expires, zone)))
        since = Moment(min(since.local, datetime.fromtimestamp(old.since, zone)))
        if with_ is None:
            people = knowledge[People].by_iri
            company = [people[iri] for iri in sorted(old.company) if iri in people]
        else:
            company = named_company(knowledge, user, with_)
        kept = _kept_facts(knowledge, old, context)
        given = Table.from_records("context", [context], known=knowledge[Fields].context)
        if not (kept or company or any(any(given.lists(key)) for key in given.columns)):
            clear(workspace, user)
            return StoredContext({}, [], since.local, since.local)
        _write(
            workspace,
            user,
            "update a context",
            lambda batch: context_import.add(batch, context, company, since, expires, kept),
        )
        found = stored(workspace, user, since.local)
        assert found
        return found


def _check_arguments(user: str, until: Time | None, minutes: float | None) -> None:
    check_ids("user", [user])
    if until is not None and minutes is not None:
        raise InputError("give until or minutes, not both")


def _to_update(knowledge: Knowledge, person: Person, moment: Moment) -> Presence | None:
    """The context that an update changes. An update that arrives late, or from a slow clock, still finds it."""
    presences, when = knowledge[Presences], moment.local.timestamp()
    latest = max(when, datetime.now(UTC).timestamp())
    for instant in (when, latest, latest + CLOCK_SKEW_SECONDS):
        if found := presences.at(person.iri, instant):
            return found
    return None


def _kept_facts(knowledge: Knowledge, old: Presence, context: Context) -> list[Fact]:
    """The stored facts that an update neither replaces nor makes out of date."""
    situations, fields = knowledge[Situations], knowledge[Fields].context
    given, _ = situations.given(context)
    before = situations.of(old.facts)
    outdated = outdated_by(knowledge, given, before)
    if not apart(knowledge, situations.of(given), before):
        # One sensor may report coordinates and another a place name. Neither cancels the other unless they disagree.
        outdated -= {SENSED.place, SENSED.latitude, SENSED.longitude}
    keys = Table.from_records("context", [context], known=fields).columns
    replaced = {fields[key].property for key in keys if key in fields}
    return [fact for fact in old.facts if fact[0] not in outdated | replaced]


def stored(workspace: Workspace, user: str, time: Time | None) -> StoredContext | None:
    with workspace.turn() as knowledge:
        person, people = _person(knowledge, user), knowledge[People].by_iri
        zone = _zone(person, workspace)
        found = knowledge[Presences].at(person.iri, moment_at(time, zone, "time").local.timestamp())
        if found is None:
            return None
        company = sorted(people[iri].id for iri in found.company if iri in people)
        since, until = (datetime.fromtimestamp(seconds, zone) for seconds in (found.since, found.expires))
        context = context_for_caller(knowledge, knowledge[Situations].shown(found.facts))
        return StoredContext(context, company, since, until)


def clear(workspace: Workspace, user: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri = _person(knowledge, user).iri
        return _write(workspace, user, "clear a context", lambda batch: context_import.clear(batch, iri))


def clear_schedule(workspace: Workspace, user: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri = _person(knowledge, user).iri

        def remove(batch: ImportBatch) -> None:
            ical.remove(batch, iri)
            ical.finish(batch)

        return _write(workspace, user, "clear a schedule", remove)


def _write(workspace: Workspace, user: str, message: str, edit: Callable[[ImportBatch], None]) -> bool:
    batch = ImportBatch(workspace.knowledge, workspace.settings, "context", ImportOptions(user=user))
    batch.change.message = message
    edit(batch)
    return bool(workspace.gate.write(batch.change))


def _person(knowledge: Knowledge, user: str) -> Person:
    check_ids("user", [user])
    people = knowledge[People].by_id
    if user not in people:
        raise InputError(f"there is no user {user!r}; {nearest(user, people)}")
    return people[user]


def _zone(person: Person | None, workspace: Workspace) -> tzinfo:
    return (person.zone if person else None) or workspace.zone

"""Stores, shows and clears what is known of a user's situation before they ask."""

from collections.abc import Callable, Sequence
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from okm.errors import InputError, nearest
from okm.importers import ical, presence
from okm.importers.batch import Batch
from okm.importers.report import ImportOptions
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Parameters
from okm.knowledge.people import People, Person
from okm.knowledge.presence import Presences
from okm.model import Context, Time
from okm.recommend.request import moment_at
from okm.recommend.sensing import check_ids, named_company
from okm.recommend.situation import Situations
from okm.workspace import Workspace


class StoredContext(NamedTuple):
    context: dict[str, Any]
    with_: list[str]
    time: datetime
    until: datetime

    def to_json(self) -> dict[str, Any]:
        times = {"time": self.time.isoformat(), "until": self.until.isoformat()}
        return {"context": self.context, "with": self.with_, **times}


def store(
    workspace: Workspace,
    user: str,
    context: Context,
    with_: Sequence[str],
    time: Time | None,
    until: Time | None,
    minutes: float | None,
) -> StoredContext:
    check_ids("user", [user])
    if until is not None and minutes is not None:
        raise InputError("give until or minutes, not both")
    with workspace.turn(writes=True) as knowledge:
        zone = _zone(knowledge[People].by_id.get(user), workspace)
        since, company = moment_at(time, zone, "time"), named_company(knowledge, user, with_)
        lasts = knowledge[Parameters]["presence_minutes"] if minutes is None else minutes
        expires = presence.expiry(since, lasts) if until is None else moment_at(until, zone, "until")
        _write(workspace, user, "store a context", lambda batch: presence.add(batch, context, company, since, expires))
        found = stored(workspace, user, since.local)
        assert found
        return found


def stored(workspace: Workspace, user: str, time: Time | None) -> StoredContext | None:
    with workspace.turn() as knowledge:
        person, people = _person(knowledge, user), knowledge[People].by_iri
        zone = _zone(person, workspace)
        found = knowledge[Presences].at(person.iri, moment_at(time, zone, "time").local.timestamp())
        if found is None:
            return None
        company = sorted(people[iri].id for iri in found.company if iri in people)
        since, until = (datetime.fromtimestamp(seconds, zone) for seconds in (found.since, found.expires))
        return StoredContext(knowledge[Situations].shown(found.facts), company, since, until)


def clear(workspace: Workspace, user: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri = _person(knowledge, user).iri
        return _write(workspace, user, "clear a context", lambda batch: presence.clear(batch, iri))


def clear_schedule(workspace: Workspace, user: str) -> bool:
    with workspace.turn(writes=True) as knowledge:
        iri = _person(knowledge, user).iri

        def remove(batch: Batch) -> None:
            ical.remove(batch, iri)
            ical.finish(batch)

        return _write(workspace, user, "clear a schedule", remove)


def _write(workspace: Workspace, user: str, message: str, edit: Callable[[Batch], None]) -> bool:
    batch = Batch(workspace.knowledge, workspace.settings, "context", ImportOptions(user=user))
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

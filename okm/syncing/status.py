"""How each media server's last sync went. The records are in the system graph, and name no user."""

from dataclasses import dataclass, field, replace
from datetime import datetime

import msgspec

from okm.knowledge.accounts import Accounts
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.knowledge.people import People
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal, text_of
from okm.syncing.sync_settings import configured
from okm.workspace import Workspace
from okm.writing.change import Change

_LAST_SYNC = LOG + "lastSync"


@dataclass(frozen=True)
class Source:
    """A media server, and how its last sync went."""

    name: str
    """Its name in okm.toml, or else its kind."""
    kind: str
    url: str
    configured: bool = False
    """Whether okm.toml has it."""
    every_minutes: float | None = None
    time: datetime | None = None
    """When the last try began."""
    succeeded: datetime | None = None
    """When the last sync that worked began."""
    error: str | None = None
    """Why the last try failed."""
    seconds: float = 0
    counts: dict[str, int] = field(default_factory=dict)
    """Of the last sync that worked: items, users, new items, changed items, withdrawn items, new events, playlists."""
    users: list[str] = field(default_factory=list)
    """The ids of the users who have an account on it."""
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, object]:
        return dict(msgspec.to_builtins(self))


def records(knowledge: Knowledge) -> dict[str, Source]:
    """By the server's IRI."""
    stored = knowledge.reader.rule_facts([_LAST_SYNC], [SYSTEM])
    return {server: msgspec.json.decode(text_of(text), type=Source) for server, _, text, _ in sorted(stored)}


def keep(workspace: Workspace, server: str, source: Source) -> None:
    """Store a server's record, in place of its last and of any other with its address."""
    with workspace.turn(writes=True) as knowledge:
        outdated = [iri for iri, other in records(knowledge).items() if iri == server or other.url == source.url]
        record = Literal(msgspec.json.encode(source).decode())
        change = Change("record a sync", system_add={(server, _LAST_SYNC, record, SYSTEM)})
        change.system_remove = set(knowledge.reader.about(outdated, [SYSTEM])) - change.system_add
        workspace.gate.write(change)


def sources(workspace: Workspace) -> list[Source]:
    """The servers of okm.toml, and then any others that have been synced."""
    with workspace.turn() as knowledge:
        people, accounts = knowledge[People].by_iri, knowledge[Accounts].all
        synced = {
            source.url: replace(source, users=sorted({people[one.user].id for one in accounts if one.server == server}))
            for server, source in records(knowledge).items()
        }
    listed = []
    for name, settings in configured(workspace.folder).items():
        source = synced.pop(settings.url, None) or Source(name, settings.kind, settings.url)
        listed.append(replace(source, name=name, configured=True, every_minutes=settings.every_minutes or None))
    return [*listed, *(synced[url] for url in sorted(synced))]

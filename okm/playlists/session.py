"""A playlist's state, and how it is kept in the personal graph."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from okm.errors import WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.people import People
from okm.model import Item
from okm.playlists.mixer import Mixer
from okm.playlists.source_changes import ChangeDetector
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.terms import Literal, Term, integer, text_of
from okm.rdf.vocabulary import OKM, RDF, Namespace
from okm.writing.change import Change, Description


class PLAYLIST(Namespace, prefix="okm"):
    HeldItem: str
    Playlist: str
    heldIn: str
    heldPosition: str
    heldRecord: str
    playlistName: str
    playlistOptions: str
    playlistProgress: str


# The options that a session resumes with. The time, the place and the company are given afresh each time.
STORED_OPTIONS = ("mood", "rate", "mix", "service", "only", "without", "query")
# The keys of okm:playlistProgress. They are stored, so they can be added to and never renamed.
_COUNTERS = ("wanted", "seen", "owed", "matched", "delivered", "items", "counts")


@dataclass
class Session:
    user: str | None
    name: str | None
    options: dict[str, Any] = field(default_factory=dict)
    mixer: Mixer = field(default_factory=lambda: Mixer(rate=0))
    detector: ChangeDetector = field(default_factory=ChangeDetector)
    played: dict[str, None] = field(default_factory=dict)
    """Ids in the order of delivery."""
    round: int = 0
    """How often the catalogue has been played to its end."""
    position: int = 0
    """How far this round has got in the shuffled catalogue."""
    held: dict[int, Item] = field(default_factory=dict)
    """The items that wait for the user, by their positions in the queue."""
    stored: dict[str, str] = field(default_factory=dict)
    """The stored JSON as it was last read or written. If the graph differs, someone else has played the session."""
    from_catalogue: bool = False
    """Whether it last played the catalogue, and not a source that may have kinds which the catalogue lacks."""


def playlists_of(knowledge: Knowledge, user: str | None) -> dict[str, tuple[str, dict[str, str]]]:
    """For each name, the playlist's IRI and its two JSON texts by property."""
    person = knowledge[People].by_id.get(user or "")
    rows = knowledge.reader.select("playlists", {"user": [person.iri]}) if person else []
    return {
        name.text: (iri, {PLAYLIST.playlistOptions: options.text, PLAYLIST.playlistProgress: progress.text})
        for iri, name, options, progress in sorted(rows, key=lambda row: row[1].text)
    }


def held_items(knowledge: Knowledge, playlist: str) -> Iterator[tuple[str, int, str]]:
    """Each one's IRI, position and JSON."""
    for iri, position, record in knowledge.reader.select("playlist-held", {"playlist": [playlist]}):
        yield iri, int(position.text), text_of(record)


def resumed(knowledge: Knowledge, user: str | None, name: str | None) -> Session:
    """The stored session of that name, or a new one."""
    found = playlists_of(knowledge, user).get(name) if name else None
    if found is None:
        return Session(user, name)
    iri, stored = found
    try:
        options, progress = json.loads(stored[PLAYLIST.playlistOptions]), json.loads(stored[PLAYLIST.playlistProgress])
        return Session(
            user,
            name,
            {key: options[key] for key in STORED_OPTIONS if key in options},
            Mixer(rate=0, **{key: progress[key] for key in _COUNTERS}),
            ChangeDetector(progress["latest"], progress["usual"], progress["usual_items"]),
            dict.fromkeys(progress["played"]),
            progress["round"],
            progress["position"],
            {position: json.loads(record) for _, position, record in held_items(knowledge, iri)},
            stored,
        )
    except (ValueError, KeyError, TypeError) as error:
        raise WorkspaceError(f"the stored playlist {name!r} cannot be read ({error}); delete it") from error


def save(knowledge: Knowledge, session: Session, user: str, change: Change) -> dict[str, str]:
    """Add the session to a change. `user` is an IRI. It returns the value for `session.stored` after the commit."""
    assert session.name
    fresh: tuple[str, dict[str, str]] = digest_iri("playlist", user, session.name, knowledge.head.stamp), {}
    iri, stored = playlists_of(knowledge, session.user).get(session.name, fresh)
    if stored != session.stored:
        raise WorkspaceError(f"the playlist {session.name!r} has been played or deleted elsewhere; open it again")
    counters, detector = asdict(session.mixer), session.detector
    progress = {key: counters[key] for key in _COUNTERS}
    progress |= {"latest": detector.latest, "usual": detector.usual, "usual_items": detector.items}
    progress |= {"played": [*session.played], "round": session.round, "position": session.position}
    progress |= {"commit": knowledge.head.sequence + 1}
    options = {key: session.options[key] for key in STORED_OPTIONS if session.options.get(key)}
    texts = {PLAYLIST.playlistOptions: _json(options), PLAYLIST.playlistProgress: _json(progress)}

    def describe(subject: str, kind: str, facts: dict[str, Term]) -> None:
        said: dict[str, tuple[Term, ...]] = {p: (o,) for p, o in {RDF.type: kind, OKM.user: user, **facts}.items()}
        change.descriptions[subject] = Description(PERSONAL_STATED, said, replaces=[*facts])

    describe(iri, PLAYLIST.Playlist, {p: Literal(o) for p, o in {**texts, PLAYLIST.playlistName: session.name}.items()})
    queue = {(position, _json(item)) for position, item in session.held.items()}
    before = {(position, record): entry for entry, position, record in held_items(knowledge, iri)}
    change.deleted.update(entry for key, entry in before.items() if key not in queue)
    for position, record in sorted(queue - before.keys()):
        facts = {PLAYLIST.heldPosition: integer(position), PLAYLIST.heldRecord: Literal(record)}
        describe(digest_iri("held", iri, position, record), PLAYLIST.HeldItem, {PLAYLIST.heldIn: iri, **facts})
    return texts


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), default=plain_value)


def plain_value(value: object) -> object:
    """For JSON: a set as a list, and a time or anything else as its text."""
    return sorted(map(str, value)) if isinstance(value, set | frozenset) else str(value)

"""A playlist as callers use it, and the stored sessions of a user."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from okm.errors import InputError, nearest
from okm.importers.report import ImportOptions, Report
from okm.ingest import imports, recording
from okm.knowledge.history import DEFAULT_SCALE
from okm.model import MAX_LIMIT, Answer, Item, PlaylistOptions, Result, SourceChange
from okm.playlists.player import Player
from okm.playlists.session import PLAYLIST, held_items, playlists_of, resumed
from okm.playlists.source_tables import add_to_catalogue
from okm.recommend.kinds import Kinds
from okm.workspace import Workspace
from okm.writing.change import Change

# Loeb 1992, figure 3. They are stored as ratings, evenly spread over the usual scale.
MARKS = ("bad", "poor", "okay", "good", "great")
_ACTIONS = ("skip", "replay", "select", "finish", "like", "dislike")


class Playlist:
    """Get one from `Engine.playlist`. Iterating over it plays the catalogue. One thread uses it at a time."""

    def __init__(self, player: Player) -> None:
        self._player, self._session = player, player.session

    def __iter__(self) -> Iterator[Result]:
        return self.filter(None)

    def filter(self, source: Iterable[Item] | None) -> Iterator[Result]:
        """The held items, then those that the filter picks as the source gives them. A session is saved at each."""
        for item, candidate in self._player.deliveries(_checked(source)):
            result = self._player.result(item, candidate)
            self._player.save()
            yield result
        self._player.save()

    def take(self, limit: int = 10, source: Iterable[Item] | None = None) -> Answer:
        """The next items at once, with the notes on them."""
        if not isinstance(limit, int) or not 1 <= limit <= MAX_LIMIT:
            raise InputError(f"limit must be a whole number from 1 to {MAX_LIMIT:,}, not {limit!r}")
        results = self._player.take(limit, _checked(source))
        notes = self.notes
        if len(results) < limit and source is None:
            notes.append("the catalogue has no more items that are wanted, allowed and not yet played")
        return Answer(self._session.user, dict(self._player.selection().request.situation.shown), results, notes)

    def hold(self, source: Iterable[Item]) -> int:
        """Filter a source while the user is away, and keep what is chosen. It returns how many items that is."""
        if not self._session.name:
            raise InputError("items are held in a stored session; give the playlist a session name")
        _checked(source)
        return self._player.hold(source)

    def feedback(self, item: str | Result, reaction: str, *, id: str | None = None) -> Report:
        """Record bad, poor, okay, good or great, or an action such as skip or replay, in the playlist's mood.

        A result that came from a row of a source joins the catalogue, since an event needs its item.
        With an `id`, the event counts once however often it is sent.
        """
        session, (lowest, highest) = self._session, DEFAULT_SCALE
        if reaction not in (*MARKS, *_ACTIONS):
            raise InputError(f"{reaction!r} is no feedback; {nearest(str(reaction), [*MARKS, *_ACTIONS])}")
        if session.user is None:
            raise InputError("feedback is stored for a user; give the playlist one, under any id")
        item_id = item if isinstance(item, str) else item.id
        if item_id not in self._player.selection().catalogue.by_id:
            row = None if isinstance(item, str) else (item.outputs or {}).get("record")
            if row is None:
                raise InputError(f"{item_id!r} is not in the catalogue, so its kinds are not known; import it first")
            imports.run(self._player.workspace, "items", ImportOptions(), lambda batch: add_to_catalogue(batch, row))
        rating = lowest + (highest - lowest) * MARKS.index(reaction) / (len(MARKS) - 1) if reaction in MARKS else None
        return recording.record_feedback(
            self._player.workspace,
            session.user,
            item=item_id,
            action=reaction if rating is None else None,
            rating=rating,
            time=session.options.get("time"),
            context=self._player.context,
            id=id,
        )

    @property
    def mood(self) -> str | None:
        """Setting it changes the mix from the next item on."""
        return self._session.options.get("mood")

    @mood.setter
    def mood(self, mood: str | None) -> None:
        self._session.options["mood"] = mood
        self._player.refresh()
        self._player.save()

    @property
    def wanted(self) -> dict[str, float]:
        """The share of each kind that is wanted now, the largest first."""
        with self._player.workspace.turn() as knowledge:
            shares = self._player.refresh().mix.shares
            return {knowledge[Kinds].text(kind): shares[kind] for kind in sorted(shares, key=lambda one: -shares[one])}

    @property
    def played(self) -> list[str]:
        """The ids that have been delivered, the latest last: what a player steps back through."""
        held = {item if isinstance(item, str) else str(item["id"]) for item in self._session.held.values()}
        return [id for id in self._session.played if id not in held]

    @property
    def changes(self) -> list[SourceChange]:
        """The latest sharp changes in the source."""
        return list(self._player.changes)

    @property
    def notes(self) -> list[str]:
        return self._player.notes()


def _checked(source: Iterable[Item] | None) -> Iterable[Item] | None:
    if isinstance(source, str | dict):
        raise InputError("a source is a list or an iterator of items; put a single item in a list")
    return source


def open_playlist(workspace: Workspace, user: str | None, session: str | None, options: PlaylistOptions) -> Playlist:
    if session is not None and not (user and session and isinstance(session, str)):
        raise InputError("a session is stored under a user's id and a name; give both, as text")
    for name in options.keys() - PlaylistOptions.__annotations__.keys():
        raise InputError(f"a playlist has no option {name!r}; {nearest(name, PlaylistOptions.__annotations__)}")
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    context = {key.strip().lower(): value for key, value in (options.get("context") or {}).items()}
    if mood := context.pop("mood", None):
        given.setdefault("mood", mood)
    with workspace.turn() as knowledge:
        state = resumed(knowledge, user, session)
        state.options |= given | {"context": context}
        return Playlist(Player(workspace, state))


def stored_playlists(workspace: Workspace, user: str) -> dict[str, dict[str, Any]]:
    with workspace.turn() as knowledge:
        return {
            name: {**json.loads(texts[PLAYLIST.playlistOptions]), "held": len([*held_items(knowledge, iri)])}
            for name, (iri, texts) in playlists_of(knowledge, user).items()
        }


def delete_playlist(workspace: Workspace, user: str, session: str) -> None:
    with workspace.turn(writes=True) as knowledge:
        stored = playlists_of(knowledge, user)
        if session not in stored:
            raise InputError(f"user {user!r} has no playlist {session!r}; {nearest(session, stored)}")
        iri = stored[session][0]
        held = {entry for entry, _, _ in held_items(knowledge, iri)}
        workspace.gate.write(Change("delete a playlist", deleted={iri, *held}))

"""Records the listens that music players submit in the ListenBrainz protocol. The structs are that protocol's."""

import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import numpy as np
from msgspec import Meta, Struct

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables import items
from okm.importers.tables.item_matching import ItemFinder, Mention
from okm.ingest import imports, recording
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.durations import Durations
from okm.knowledge.unlisted import Unlisted
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import boolean
from okm.rdf.vocabulary import OKM
from okm.syncing.library import song_id
from okm.syncing.play_matching import KnownPlays
from okm.tables import Table
from okm.tables.cells import FORBIDDEN_CHARACTER
from okm.workspace import Workspace

MOST_LISTENS = 1_000
# The protocol's earliest time, in October 2002.
_EARLIEST = 1_033_430_400
_CLOCK_ERROR_SECONDS = 86_400

_Name = Annotated[str, Meta(min_length=1, max_length=900)]


class TrackMetadata(Struct):
    artist_name: _Name
    track_name: _Name
    release_name: Annotated[str, Meta(max_length=900)] | None = None
    additional_info: Annotated[
        dict[str, Any] | None, Meta(description="okm reads recording_mbid, isrc and artist_names.")
    ] = None


class Listen(Struct):
    track_metadata: TrackMetadata
    listened_at: Annotated[int | float | None, Meta(description="When the song began, in epoch seconds.")] = None


class Submission(Struct):
    listen_type: Literal["single", "import", "playing_now"]
    payload: Annotated[list[Listen], Meta(min_length=1, max_length=MOST_LISTENS)]


def record_listens(workspace: Workspace, user: str, submission: Submission) -> int:
    """Returns how many of the listens are new. A song that is only playing now has not been listened to yet."""
    if submission.listen_type == "playing_now":
        return 0
    for at, listen in enumerate(submission.payload):
        if not _EARLIEST <= (listen.listened_at or 0) <= time.time() + _CLOCK_ERROR_SECONDS:
            raise InputError(f"payload[{at}]: listened_at must be a past time, in seconds since 1970")
        if not (_plain(listen.track_metadata.artist_name) and _plain(listen.track_metadata.track_name)):
            raise InputError(f"payload[{at}]: artist_name and track_name must not be blank")
    with workspace.turn(writes=True) as knowledge:
        songs = [_song(knowledge, listen.track_metadata) for listen in submission.payload]
        _add_unknown(workspace, knowledge, songs, submission.payload)
        by_id, known = knowledge[Catalogue].by_id, KnownPlays(knowledge, user, songs)
        lengths = np.nan_to_num(knowledge[Durations].of(np.array([by_id[song] for song in songs]))).tolist()
        plays = zip([(listen.listened_at or 0) // 1 for listen in submission.payload], songs, lengths, strict=True)
        # The latest go first, since a sync knows the time of a song's last play only.
        rows = [
            row
            for began, song, seconds in sorted(set(plays), reverse=True)
            if (row := known.listen(song, began, seconds))
        ]
        return recording.record_events(workspace, "payload", rows[::-1]).created["events"] if rows else 0


def _song(knowledge: Knowledge, track: TrackMetadata) -> str:
    """The id of the catalogue's song, or else the id that the song is kept under until the catalogue has it."""
    info, finder, catalogue = track.additional_info or {}, knowledge[ItemFinder], knowledge[Catalogue]
    ids = {ours: id for ours, id in (("mbid", info.get("recording_mbid")), ("isrc", info.get("isrc"))) if id}
    artists = info["artist_names"][:1] if isinstance(info.get("artist_names"), list) else []
    named = Mention(_plain(track.track_name), _plain(track.artist_name), _plain(track.release_name or ""), kind="song")
    # The names go first, because an id fits every album that has the recording.
    mentions = [named, *(named._replace(artist=str(artist)) for artist in artists)]
    mentions += [named._replace(ids={name: str(id) for name, id in ids.items()})] if ids else []
    unlisted, candidates = knowledge[Unlisted].iris, list[int]()
    for mention in mentions:
        found = [code for code in finder.codes(mention) if knowledge.items.keys[code] not in unlisted]
        if len(found) == 1:
            return catalogue.ids[found[0]]
        candidates = candidates or found
    return catalogue.ids[candidates[0]] if candidates else song_id(named.artist, named.title)


def _add_unknown(workspace: Workspace, knowledge: Knowledge, songs: list[str], listens: Sequence[Listen]) -> None:
    """Songs that the catalogue lacks are learned from, but offered to nobody."""
    by_id = knowledge[Catalogue].by_id
    new = {id: listen.track_metadata for id, listen in zip(songs, listens, strict=True) if id not in by_id}
    rows = [
        {"id": id, "service": "Music", "title": _plain(track.track_name), "artist": _plain(track.artist_name)}
        for id, track in new.items()
    ]

    def read(batch: ImportBatch) -> None:
        items.add(batch, Table.from_records("payload", rows, known=[*items.UNDERSTOOD, *batch.keys("descriptor")]))
        for id in new:
            batch.describe(batch.item(id), CATALOGUE_STATED, {OKM.unlisted: [boolean(True)]})

    if new:
        imports.run(workspace, "items", ImportOptions(), read, bulk=False)


def _plain(text: str) -> str:
    return FORBIDDEN_CHARACTER.sub(" ", text).strip()

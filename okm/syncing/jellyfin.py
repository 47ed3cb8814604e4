"""Reads a Jellyfin server with an API key, and writes playlists to it. The structs are parts of its API's types."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from okm.syncing.connection import PAGE_ITEMS, Connection, StatusError
from okm.syncing.library import Account, Library, Row, Usage, song_id
from okm.syncing.sync_settings import Login

TICKS_A_SECOND = 10_000_000
SERVICES = {
    "Movie": "Movies",
    "Episode": "TV",
    "Audio": "Music",
    "AudioBook": "Audiobooks",
    "MusicVideo": "Music videos",
    "Video": "Videos",
}
"""The service of each type of item that is synced."""
_FIELDS = "Overview,Genres,People,Studios,Tags,ProviderIds,CustomRating"
_OUTSIDE_IDS = {"imdb_id": "imdb", "tmdb_id": "tmdb", "tvdb_id": "tvdb", "mbid": "musicbrainzrecording"}
# The cast is in the order of its billing, and the small parts say little about a film.
_MOST_ACTORS = 8
_IDS_A_CALL = 100
# Episodes that the server only knows of, and has no file for, are "virtual".
_LISTING = {
    "recursive": "true",
    "excludeLocationTypes": "Virtual",
    "collapseBoxSetItems": "false",
    "sortBy": "DateCreated,SortName",
    "includeItemTypes": ",".join(SERVICES),
}


class UserData(Struct, rename="pascal"):
    played: bool = False
    play_count: int = 0
    last_played_date: datetime | None = None
    playback_position_ticks: int = 0
    is_favorite: bool = False
    likes: bool | None = None


class Named(Struct, rename="pascal"):
    name: str | None = None
    type: str | None = None


class Item(Struct, rename="pascal", gc=False):
    id: str
    type: str = ""
    name: str | None = None
    overview: str | None = None
    official_rating: str | None = None
    custom_rating: str | None = None
    community_rating: float | None = None
    run_time_ticks: int | None = None
    production_year: int | None = None
    premiere_date: datetime | None = None
    genres: list[str] | None = None
    tags: list[str] | None = None
    people: list[Named] | None = None
    studios: list[Named] | None = None
    provider_ids: dict[str, str | None] | None = None
    image_tags: dict[str, str | None] | None = None
    series_id: str | None = None
    series_name: str | None = None
    parent_index_number: int | None = None
    index_number: int | None = None
    artists: list[str] | None = None
    album: str | None = None
    album_id: str | None = None
    album_primary_image_tag: str | None = None
    user_data: UserData | None = None


class Items(Struct, rename="pascal"):
    items: list[Item]
    total: int = msgspec.field(name="TotalRecordCount")

    @property
    def ids(self) -> list[str]:
        return [item.id for item in self.items]


class Policy(Struct, rename="pascal"):
    is_disabled: bool = False
    enable_all_folders: bool = False
    blocked_media_folders: list[str] | None = None
    max_parental_rating: int | None = None
    block_unrated_items: list[str] | None = None
    blocked_tags: list[str] | None = None
    allowed_tags: list[str] | None = None

    @property
    def restricts(self) -> bool:
        lists = (self.blocked_media_folders, self.block_unrated_items, self.blocked_tags, self.allowed_tags)
        return not self.enable_all_folders or self.max_parental_rating is not None or any(lists)


class User(Struct, rename="pascal"):
    id: str
    name: str
    policy: Policy = msgspec.field(default_factory=Policy)


class NewPlaylist(Struct, rename="pascal"):
    id: str


def usage_of(item: Item, data: UserData) -> Usage:
    """Jellyfin adds to PlayCount whenever playing starts, so for a film it counts sittings and says nothing more."""
    is_song = item.type == "Audio"
    return Usage(
        item.id,
        seconds=(item.run_time_ticks or 0) / TICKS_A_SECOND,
        resumable=not is_song,
        plays=max(data.play_count, data.played) if is_song else int(data.played),
        last_played=data.last_played_date,
        position=0 if is_song else data.playback_position_ticks / TICKS_A_SECOND,
        liked=data.is_favorite or data.likes,
        song=song_id(item.artists[0], item.name) if is_song and item.artists else None,
    )


class Jellyfin:
    def __init__(self, connection: Connection, logins: Sequence[Login], wants: Callable[[str], bool]) -> None:
        """`wants` says by an account's name whether to read it."""
        self._connection, self._login, self._wants = connection, logins[0], wants
        self._headers = {"Authorization": f'MediaBrowser Client="okm", Token="{quote(self._login.secret, safe="")}"'}

    def read(self, library: Library) -> None:
        users = self._connection.decoded(self._call("GET", "/Users"), list[User], "/Users")
        shows = {
            show.id: show for page in self._pages(includeItemTypes="Series", fields=_FIELDS) for show in page.items
        }
        names = Counter((show.name or "").casefold() for show in shows.values())
        for show in shows.values():
            if names[(show.name or "").casefold()] > 1:
                # okm knows a series by its name, so a remake must not share one with the original.
                show.name = f"{show.name} ({show.production_year or show.id})"
        for page in self._pages(fields=_FIELDS, enableImageTypes="Primary"):
            for item in page.items:
                if item.type in SERVICES:
                    library.add_item(self._row(item, shows.get(item.series_id or "")))
            library.progress("reading the library", 0.8 * len(library.ids) / max(page.total, len(library.ids), 1))
        library.is_whole = True
        library.progress("reading what was played", 0.8)
        wanted = [user for user in users if self._wants(user.name) and not user.policy.is_disabled]
        library.accounts = [self._account(user, library.ids) for user in wanted]

    def _account(self, user: User, everything: set[str]) -> Account:
        """The server applies the account's age limit, tags and libraries to a listing, so okm need not know them."""
        own = {"userId": user.id, "enableImages": "false"}
        sees_all = not user.policy.restricts and self._items(**own, limit=1).total == len(everything)
        used = ("IsPlayed", "IsResumable", "IsFavorite", "Likes", "Dislikes")
        listings = [{"filters": name} for name in used] if sees_all else [{}]
        visible, usage = everything if sees_all else set(), {}
        for item in (item for listing in listings for page in self._pages(**own, **listing) for item in page.items):
            if item.user_data is None:
                raise self._connection.error("it does not list items as one user sees them; okm needs Jellyfin 10.10")
            if item.id in everything:
                visible.add(item.id)
                if found := usage_of(item, item.user_data):
                    usage[item.id] = found
        return Account(user.id, user.name, visible, list(usage.values()))

    def _row(self, item: Item, show: Item | None) -> Row:
        """An episode takes from its series what it lacks itself."""
        url, parent = self._connection.url, show or item
        people = [*(parent.people or ()), *(item.people or ())] if show else item.people or []
        outside = {name.lower(): id for name, id in (item.provider_ids or {}).items()}
        pictured = [
            *(owner.id for owner in (parent, item) if (owner.image_tags or {}).get("Primary")),
            *([item.album_id] if item.album_primary_image_tag else []),
        ]
        released, is_audio = item.premiere_date, item.type.startswith("Audio")
        score = item.community_rating or parent.community_rating

        def credited(kind: str) -> list[str | None]:
            return [person.name for person in people if person.type == kind]

        row = {
            "id": item.id,
            "service": SERVICES[item.type],
            "title": item.name,
            "description": item.overview or parent.overview,
            "genre": item.genres or parent.genres,
            "tag": item.tags or parent.tags,
            "year": item.production_year or parent.production_year,
            "created": released.date() if released and released.year > 1 else None,
            "min_age": item.custom_rating or parent.custom_rating or item.official_rating or parent.official_rating,
            "duration_seconds": max(item.run_time_ticks or 0, 0) / TICKS_A_SECOND,
            "community_score": round(score, 1) if score else None,
            "image": f"{url}/Items/{pictured[0]}/Images/Primary" if pictured else None,
            "url": f"{url}/{'Audio' if is_audio else 'Videos'}/{item.id}/stream?static=true",
            "actor": credited("Actor")[:_MOST_ACTORS],
            "director": credited("Director"),
            "writer": credited("Writer"),
            "studio": [studio.name for studio in item.studios or parent.studios or ()],
            **{column: outside.get(name) for column, name in _OUTSIDE_IDS.items()},
        }
        if item.type == "Episode":
            series = show.name if show else item.series_name
            return row | {"series": series, "season": item.parent_index_number, "episode": item.index_number}
        if is_audio or item.type == "MusicVideo":
            return row | {"artist": item.artists, "album": item.album, "composer": credited("Composer")}
        return row

    def still_has(self, ids: Collection[str]) -> set[str]:
        asked = sorted(ids)
        parts = (",".join(asked[at : at + _IDS_A_CALL]) for at in range(0, len(asked), _IDS_A_CALL))
        return {id for part in parts for id in self._items(ids=part, enableImages="false").ids}.intersection(ids)

    def write_playlist(self, account: Account, id: str | None, name: str, items: Sequence[str]) -> str | None:
        """Jellyfin 10.10 lets an API key make and delete a user's playlist, but not take items out of one."""
        if id:
            # The call that deletes a playlist would delete a film's file too, so make sure of what the id names.
            found = self._items(ids=id, userId=account.id, includeItemTypes="Playlist").items
            if any((item.id, item.type, item.name) == (id, "Playlist", name) for item in found):
                path = f"/Playlists/{id}/Items"
                held = self._connection.decoded(self._call("GET", path, userId=account.id), Items, path).ids
                if items and held == list(items):
                    return id
                self._call("DELETE", f"/Items/{id}")
        if not items:
            return None
        # A playlist is public unless it is told otherwise.
        body = {"Name": name, "Ids": items, "UserId": account.id, "IsPublic": False}
        return self._connection.decoded(self._call("POST", "/Playlists", body), NewPlaylist, "/Playlists").id

    def _items(self, **query: Any) -> Items:
        return self._connection.decoded(self._call("GET", "/Items", **_LISTING | query), Items, "/Items")

    def _pages(self, **query: Any) -> Iterator[Items]:
        return self._connection.pages(
            query,
            lambda offset: self._call("GET", "/Items", **_LISTING | query, startIndex=offset, limit=PAGE_ITEMS),
            lambda content: self._connection.decoded(content, Items, "/Items"),
        )

    def _call(self, method: str, path: str, body: object = None, **query: Any) -> bytes:
        headers = self._headers | ({"Content-Type": "application/json"} if body else {})
        content = msgspec.json.encode(body) if body else None
        try:
            return self._connection.call(
                method, path, query=query, headers=headers, body=content, repeatable=method == "GET"
            )
        except StatusError as error:
            if error.status == 401:
                remedy = "make one in Jellyfin's dashboard, under API Keys"
                raise self._connection.error(f"it refused the API key{self._login.origin}; {remedy}") from None
            raise

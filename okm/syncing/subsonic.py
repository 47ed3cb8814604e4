"""Reads a server with the Subsonic API, such as Navidrome, and writes playlists to it.

The API shows plays and stars only to their own account, so each account logs in for itself.
"""

import secrets
from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime
from hashlib import md5
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from msgspec import Struct, field

from okm.errors import MediaServerError
from okm.syncing.connection import PAGE_ITEMS, Connection, StatusError
from okm.syncing.library import CLEAN, EXPLICIT, Account, Library, Row, Usage, song_id
from okm.syncing.sync_settings import Login

# The error codes of the API.
_MISSING_PARAMETER, _SERVER_TOO_OLD, _WRONG_LOGIN, _NO_TOKENS, _UNKNOWN_LOGIN, _NOT_FOUND = 10, 30, 40, 41, 42, 70
# A shorter id, such as 1234, could be that of another source's item too.
_UNIQUE_ID_CHARACTERS = 16
_COMMENT = "okm replaces these tracks at each sync. Rename the playlist to keep them."

_Text = str | int | float | None


class Named(Struct):
    name: _Text = None


class Song(Struct, rename="camel", gc=False):
    """Servers differ: some send null for what is unknown, and some write a title such as 1999 as a number."""

    id: str | int
    title: _Text = None
    artist: _Text = None
    album: _Text = None
    album_id: _Text = None
    genre: _Text = None
    year: _Text = None
    duration: float | None = None
    cover_art: _Text = None
    play_count: int | None = None
    starred: str | None = None
    user_rating: float | None = None
    average_rating: float | None = None
    # The rest are additions of OpenSubsonic.
    played: str | None = None
    artists: list[Named] | None = None
    genres: list[Named] | None = None
    display_composer: _Text = None
    music_brainz_id: str | None = None
    isrc: list[str] | str | None = None
    explicit_status: str | None = None


class Entry(Struct):
    """An album or a playlist."""

    id: str | int
    name: str | int = ""
    owner: str | None = None


class Listing(Struct):
    song: list[Song] = field(default_factory=list)
    album: list[Entry] = field(default_factory=list)
    playlist: list[Entry] = field(default_factory=list)
    total = None

    @property
    def ids(self) -> list[str]:
        return [str(entry.id) for entry in self.song or self.album]


class Failure(Struct):
    code: int = 0
    message: str = ""


class User(Struct, rename="camel"):
    admin_role: bool = False


class Response(Struct, rename="camel"):
    status: str
    error: Failure = field(default_factory=Failure)
    user: User = field(default_factory=User)
    search_result3: Listing = field(default_factory=Listing)
    album_list2: Listing = field(default_factory=Listing)
    album: Listing = field(default_factory=Listing)
    playlists: Listing = field(default_factory=Listing)
    song: Song | None = None


class Envelope(Struct):
    response: Response = field(name="subsonic-response")


class SubsonicError(MediaServerError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


def _time(text: str | None) -> datetime | None:
    """None for a placeholder, such as an empty text or the year 1."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    return time if time.year > 1970 else None


class Session:
    """One account's calls."""

    def __init__(self, connection: Connection, login: Login) -> None:
        self._connection, self._login, self.user = connection, login, login.user or ""
        salt = secrets.token_hex(8)
        self._proof = {"t": md5((login.secret + salt).encode()).hexdigest(), "s": salt, "v": "1.13.0"}
        try:
            self.call("ping")
        except SubsonicError as error:
            if error.code not in (_MISSING_PARAMETER, _SERVER_TOO_OLD, _NO_TOKENS, _UNKNOWN_LOGIN):
                raise
            # A server that keeps only hashes of its passwords cannot check a token.
            self._proof = {"p": "enc:" + login.secret.encode().hex(), "v": "1.8.0"}
            self.call("ping")

    def call(self, name: str, /, **parameters: Any) -> Response:
        return self._decoded(self._post(name, parameters), name)

    def find(self, name: str, **parameters: Any) -> Response | None:
        try:
            return self.call(name, **parameters)
        except SubsonicError as error:
            if error.code == _NOT_FOUND:
                return None
            raise

    def is_admin(self) -> bool:
        """Some servers do not have the call, or keep it to their admins."""
        try:
            return self.call("getUser", username=self.user).user.admin_role
        except (SubsonicError, StatusError):
            return False

    def songs(self) -> Iterator[Song]:
        """An empty search lists every song. Servers from before OpenSubsonic are read album by album."""
        search = {"query": "", "artistCount": 0, "albumCount": 0, "songCount": PAGE_ITEMS}
        try:
            can_search = bool(self.call("search3", **search | {"songCount": 1}).search_result3.song)
        except SubsonicError as error:
            if error.code != _MISSING_PARAMETER:
                raise
            can_search = False
        if can_search:
            for page in self._pages("search3", search, "songOffset", lambda answer: answer.search_result3):
                yield from page.song
            return
        albums = {"type": "alphabeticalByName", "size": PAGE_ITEMS}
        for page in self._pages("getAlbumList2", albums, "offset", lambda answer: answer.album_list2):
            for album in page.album:
                yield from self.call("getAlbum", id=album.id).album.song

    def _pages(
        self, name: str, parameters: dict[str, Any], offset: str, listing: Callable[[Response], Listing]
    ) -> Iterator[Listing]:
        return self._connection.pages(
            [self.user, name],
            lambda start: self._post(name, parameters | {offset: start}),
            lambda content: listing(self._decoded(content, name)),
        )

    def _post(self, name: str, parameters: dict[str, Any]) -> bytes:
        form = urlencode({"u": self.user, "c": "okm", "f": "json", **self._proof, **parameters}, doseq=True)
        headers = {"Content-Type": "application/x-www-form-urlencoded"}
        try:
            return self._connection.call(
                "POST", f"/rest/{name}.view", headers=headers, body=form.encode(), repeatable=name != "createPlaylist"
            )
        except StatusError as error:
            # Most servers send their errors with the status 200, but not all.
            if b'"subsonic-response"' in error.body:
                return error.body
            raise

    def _decoded(self, content: bytes, name: str) -> Response:
        response = self._connection.decoded(content, Envelope, name).response
        if response.status == "ok":
            return response
        code = response.error.code
        if code == _WRONG_LOGIN:
            cause = f"it refused the user's name or the password{self._login.origin}"
        else:
            said = response.error.message
            for secret in (self._login.secret, self._proof.get("p") or self._proof["t"]):
                said = said.replace(secret, "...")
            cause = f"it answered {name} with error {code}: {said}"
        raise SubsonicError(f"{self._connection.url}: {cause}", code)


class Subsonic:
    def __init__(self, connection: Connection, logins: Sequence[Login], wants: Callable[[str], bool]) -> None:
        self._connection, self._prefix = connection, urlsplit(connection.url).netloc + "/"
        self._logins = [login for login in logins if wants(login.user or "")]
        self._sessions: dict[str, Session] = {}

    def read(self, library: Library) -> None:
        for number, login in enumerate(self._logins):
            session = Session(self._connection, login)
            account = Account(session.user.casefold(), session.user, set(), [], session.is_admin())
            self._sessions[account.id] = session
            library.accounts.append(account)
            library.progress("reading the library", number / len(self._logins))
            for song in session.songs():
                id = self._item_id(song)
                if id not in library.ids:
                    library.add_item(self._row(song))
                if id not in account.visible and (usage := self._usage(song)):
                    account.usage.append(usage)
                account.visible.add(id)

    def _item_id(self, song: Song) -> str:
        id = str(song.id)
        return id if len(id) >= _UNIQUE_ID_CHARACTERS else self._prefix + id

    def _row(self, song: Song) -> Row:
        rest = f"{self._connection.url}/rest"
        return {
            "id": self._item_id(song),
            "service": "Music",
            "title": song.title,
            "artist": [artist.name for artist in song.artists or ()] or song.artist,
            "album": song.album,
            "composer": song.display_composer,
            "genre": [genre.name for genre in song.genres or ()] or song.genre,
            "year": song.year or None,
            "duration_seconds": max(song.duration or 0, 0),
            "min_age": song.explicit_status if song.explicit_status in (EXPLICIT, CLEAN) else None,
            "community_score": round(2 * (song.average_rating or 0), 1) or None,
            "mbid": song.music_brainz_id,
            "isrc": song.isrc,
            "image": f"{rest}/getCoverArt.view?id={quote(str(song.cover_art), safe='')}" if song.cover_art else None,
            "url": f"{rest}/stream.view?id={quote(str(song.id), safe='')}",
        }

    def _usage(self, song: Song) -> Usage:
        return Usage(
            self._item_id(song),
            seconds=song.duration or 0,
            plays=max(song.play_count or 0, _time(song.played) is not None),
            last_played=_time(song.played),
            liked=True if song.starred else None,
            liked_at=_time(song.starred),
            rating=song.user_rating if 1 <= (song.user_rating or 0) <= 5 else None,
            song=song_id(song.artist, song.title),
        )

    def still_has(self, ids: Collection[str]) -> set[str]:
        """A listing has no total, so this is the only way to learn that it broke off.

        Navidrome still answers getSong for a file that has gone, but no longer has the song on its album.
        """
        for session in self._sessions.values():
            albums: dict[_Text, list[str]] = {}
            for id in sorted(ids):
                found = session.find("getSong", id=id.removeprefix(self._prefix))
                if song := found and found.song:
                    if song.album_id and song.album_id not in albums:
                        album = session.find("getAlbum", id=song.album_id)
                        albums[song.album_id] = album.album.ids if album else []
                    if not song.album_id or str(song.id) in albums[song.album_id]:
                        raise self._connection.error(f"its listing left out {song.title!r}, which it has; try again")
        return set()

    def write_playlist(self, account: Account, id: str | None, name: str, items: Sequence[str]) -> str | None:
        session, songs = self._sessions[account.id], [item.removeprefix(self._prefix) for item in items]

        def named_so() -> set[str]:
            listed = session.call("getPlaylists").playlists.playlist
            own = (entry for entry in listed if (entry.owner or account.id).casefold() == account.id)
            return {str(entry.id) for entry in own if entry.name == name}

        before = named_so()
        if id in before:
            if songs:
                session.call("createPlaylist", playlistId=id, songId=songs)
                return id
            session.call("deletePlaylist", id=id)
        if not songs:
            return None
        # Older servers do not answer with the new playlist.
        session.call("createPlaylist", name=name, songId=songs)
        if not (made := named_so() - before):
            raise self._connection.error("it does not list the playlist that it has just made")
        session.call("updatePlaylist", playlistId=(id := min(made)), comment=_COMMENT, public="false")
        return id

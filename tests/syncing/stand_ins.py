"""Small servers that answer as Jellyfin and as a Subsonic server do. The benchmark of syncing uses them too.

test_jellyfin_types.py holds the Jellyfin one to the maker's types. Its behaviour follows Jellyfin's controllers.
"""

import json
import threading
from hashlib import md5

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

KEY, PASSWORD = "0123456789abcdef0123456789abcdef", "sésame ouvre-toi"
TICKS = 10_000_000
_AGES = {"G": 0, "PG": 10, "TV-14": 14, "R": 17}
# Jellyfin sends these only if `fields` asks for them.
_ON_REQUEST = {"Overview", "Genres", "People", "Studios", "Tags", "ProviderIds", "CustomRating"}
_FILTERS = {
    "IsPlayed": lambda data: data["Played"],
    "IsResumable": lambda data: data["PlaybackPositionTicks"] > 0,
    "IsFavorite": lambda data: data["IsFavorite"],
    "Likes": lambda data: data.get("Likes") is True,
    "Dislikes": lambda data: data.get("Likes") is False,
}


def guid(name):
    return md5(str(name).encode()).hexdigest()


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


class StandIn:
    def __init__(self):
        self.requests = []
        self.fault = lambda request: None
        """May return a Response to send in place of the real one."""

    def __enter__(self):
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), True, request_handler=_Quiet)
        self.url = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def _serve(self, request):
        self.requests.append((request.method, request.path, request.values.to_dict()))
        found = self.fault(request) or self.answer(request)
        return found if isinstance(found, Response) else Response(json.dumps(found), mimetype="application/json")


class FakeJellyfin(StandIn):
    def __init__(self):
        super().__init__()
        self.items, self.libraries, self.users, self.data, self.playlists = {}, {}, {}, {}, {}
        self.posted = []

    def add(self, name, type="Movie", *, minutes=100, library="everyone", **properties):
        id = guid(name)
        self.items[id] = {"Id": id, "Name": name, "Type": type, "RunTimeTicks": int(minutes * 60 * TICKS), **properties}
        self.libraries[id] = guid(library)
        return id

    def add_user(self, name, **policy):
        providers = {"AuthenticationProviderId": "default", "PasswordResetProviderId": "default"}
        policy = {"EnableAllFolders": True, "BlockedTags": [], **providers, **policy}
        self.users[guid(name)] = {"Id": guid(name), "Name": name, "Policy": policy}

    def use(self, user, item, **data):
        self.data.setdefault((guid(user), guid(item)), {}).update(data)

    def playlists_of(self, user):
        own = [playlist for playlist in self.playlists.values() if playlist["UserId"] == guid(user)]
        return {playlist["Name"]: [self.items[id]["Name"] for id in playlist["Ids"]] for playlist in own}

    def answer(self, request):
        if f'Token="{KEY}"' not in request.headers.get("Authorization", ""):
            return Response(status=401)
        match request.method, *request.path.strip("/").split("/"):
            case "GET", "Users":
                return list(self.users.values())
            case "GET", "Items":
                return self._listing(request.args)
            case "POST", "Playlists":
                self.posted.append(request.json)
                self.playlists[id := guid(f"playlist {len(self.posted)}")] = {"IsPublic": True, **request.json}
                return {"Id": id}
            case "GET", "Playlists", id, "Items" if self.playlists[id]["UserId"] == request.args["userId"]:
                items = [self.items[item] for item in self.playlists[id]["Ids"] if item in self.items]
                return {"Items": items, "TotalRecordCount": len(items), "StartIndex": 0}
            case "DELETE", "Items", id:
                del (self.playlists if id in self.playlists else self.items)[id]
                return Response(status=204)
        return Response(status=404)

    def _listing(self, query):
        types, user = query["includeItemTypes"].split(","), self.users.get(query.get("userId"))
        playlists = [{"Id": id, "Name": own["Name"], "Type": "Playlist"} for id, own in self.playlists.items()]
        found = [item for item in (*self.items.values(), *playlists) if item["Type"] in types]
        if "ids" in query:
            wanted = set(query["ids"].split(","))
            found = [item for item in found if item["Id"] in wanted]
        if query.get("excludeLocationTypes") == "Virtual":
            found = [item for item in found if item.get("LocationType") != "Virtual"]
        if "filters" in query:
            used = (item for item in found if (user["Id"], item["Id"]) in self.data)
            found = [item for item in used if _FILTERS[query["filters"]](self._user_data(user, item))]
        if user:
            found = [item for item in found if item["Type"] == "Playlist" or self._allows(user["Policy"], item)]
        start, left_out = int(query.get("startIndex", 0)), _ON_REQUEST - set(query.get("fields", "").split(","))
        page = [
            {name: value for name, value in item.items() if name not in left_out}
            | ({"UserData": self._user_data(user, item)} if user else {})
            for item in found[start : start + int(query.get("limit", len(found)))]
        ]
        return {"Items": page, "TotalRecordCount": len(found), "StartIndex": start}

    def _user_data(self, user, item):
        blank = {"PlaybackPositionTicks": 0, "PlayCount": 0, "IsFavorite": False, "Played": False, "Key": item["Id"]}
        return blank | self.data.get((user["Id"], item["Id"]), {})

    def _allows(self, policy, item):
        if not policy["EnableAllFolders"] and self.libraries[item["Id"]] not in policy["EnabledFolders"]:
            return False
        rated = self.items.get(item.get("SeriesId"), {}) | item
        too_old = _AGES.get(rated.get("OfficialRating"), 0) > policy.get("MaxParentalRating", 99)
        return not too_old and set(policy["BlockedTags"]).isdisjoint(rated.get("Tags", ()))


class FakeSubsonic(StandIn):
    """With `old`, it takes only plain passwords and cannot list its songs by an empty search."""

    def __init__(self, *, old=False):
        super().__init__()
        self.old, self.songs, self.data, self.hidden, self.admins = old, {}, {}, set(), set()

    def add(self, title, artist="Low Tide", album="Shore", *, id=None, **properties):
        id = id or guid(f"{title} {artist} {album}")
        song = {"id": id, "title": title, "artist": artist, "album": album, "albumId": guid(album), "duration": 200}
        self.songs[id] = song | properties
        return id

    def use(self, user, id, **data):
        self.data.setdefault((user, id), {}).update(data)

    def answer(self, request):
        form, user = request.form, request.form["u"]
        if self.old and "p" not in form:
            return self.failure(41)
        token = md5((PASSWORD + form.get("s", "")).encode()).hexdigest()
        if form.get("t") != token and form.get("p") != "enc:" + PASSWORD.encode().hex():
            return self.failure(40)
        songs = [song for id, song in self.songs.items() if (user, id) not in self.hidden]

        def for_user(some):
            return [song | self.data.get((user, song["id"]), {}) for song in some]

        match request.path.removeprefix("/rest/").removesuffix(".view"):
            case "ping":
                return self.success()
            case "getUser":
                return self.success(user={"username": user, "adminRole": user in self.admins})
            case "search3":
                page = [] if self.old else songs[int(form.get("songOffset", 0)) :][: int(form["songCount"])]
                return self.success(searchResult3={"song": for_user(page)} if page else {})
            case "getAlbumList2":
                albums = sorted({song["albumId"] for song in songs})[int(form["offset"]) :][: int(form["size"])]
                return self.success(albumList2={"album": [{"id": id} for id in albums]})
            case "getAlbum" if own := [song for song in songs if song["albumId"] == form["id"]]:
                return self.success(album={"id": form["id"], "song": for_user(own)})
            case "getSong" if own := [song for song in songs if song["id"] == form["id"]]:
                return self.success(song=for_user(own)[0])
        return self.failure(70)

    def success(self, **content):
        return {"subsonic-response": {"status": "ok", "version": "1.16.1", **content}}

    def failure(self, code):
        return {
            "subsonic-response": {"status": "failed", "version": "1.16.1", "error": {"code": code, "message": "no"}}
        }

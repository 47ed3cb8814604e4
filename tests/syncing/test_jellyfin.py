"""A Jellyfin server's library, users and usage come in, follow its changes, and go back as playlists."""

import pytest

import okm
from okm.errors import InputError
from tests.syncing.conftest import at, events_of, offered
from tests.syncing.stand_ins import KEY, TICKS, guid

FOR_KIT = {"Otter Tales", "Salt Road", "Gull"}


def test_the_library_comes_in_with_its_facts(engine, jellyfin, sync_jellyfin, small_pages):
    source = sync_jellyfin()
    assert (source.counts["items"], source.counts["new items"], source.users) == (7, 7, ["Kit", "Sam"])
    film, episode = engine.item(guid("Night Ferry")), engine.item(guid("The Storm"))
    wanted = {"service": "Movies", "min_age": 18, "duration_seconds": 6000, "community_score": 7.4}
    wanted |= {"director": "Ina Holt", "actor": "Bo Lund", "imdb_id": "tt9000001", "description": "A crossing."}
    assert {column: film[column] for column in wanted} == wanted
    assert film["image"] == f"{jellyfin.url}/Items/{guid('Night Ferry')}/Images/Primary"
    assert (episode["series"], episode["min_age"], episode["genre"].lower()) == ("Harbour", 14, "drama")
    assert guid("Harbour") in episode["image"]
    in_order = [result.title for result in engine.recommend_contents("Sam", service="TV").results]
    assert in_order == ["The Arrival", "The Storm", "The Wreck"]


def test_a_remake_is_another_series(engine, jellyfin, sync_jellyfin):
    jellyfin.items[guid("Harbour")]["ProductionYear"] = 1999
    remake = jellyfin.add("remake", "Series", Name="Harbour", ProductionYear=2024)
    pilot = jellyfin.add("Pilot", "Episode", SeriesId=remake, ParentIndexNumber=1, IndexNumber=1)
    sync_jellyfin()
    assert [engine.item(id)["series"] for id in (pilot, guid("The Storm"))] == ["Harbour (2024)", "Harbour (1999)"]


@pytest.mark.parametrize(
    ("mark", "age"), [("DE-12", 12), ("FSK-16", 16), ("GB-15", 15), ("Rated R", 18), ("US:PG-13", 13), ("NR", None)]
)
def test_ratings_as_jellyfin_writes_them(engine, jellyfin, sync_jellyfin, mark, age):
    id = jellyfin.add("Rated", OfficialRating=mark)
    sync_jellyfin()
    assert engine.item(id).get("min_age") == age


def test_plays_and_likes_come_in_once(engine, jellyfin, sync_jellyfin):
    jellyfin.use("Sam", "The Arrival", Played=True, PlayCount=3, LastPlayedDate=at(), IsFavorite=True)
    jellyfin.use("Sam", "The Storm", PlayCount=1, LastPlayedDate=at(45), PlaybackPositionTicks=600 * TICKS)
    jellyfin.use("Sam", "Gull", Played=True, PlayCount=5, LastPlayedDate=at(90))
    jellyfin.use("Sam", "Salt Road", Likes=False)
    jellyfin.use("Kit", "Otter Tales", Played=True)
    sync_jellyfin()
    assert events_of(engine, "Sam", "count", "played_seconds") == [
        ("Gull", "select", 4, None),
        ("Gull", "select", None, None),
        ("Salt Road", "dislike", None, None),
        ("The Arrival", "finish", None, None),
        ("The Arrival", "like", None, None),
        ("The Storm", "select", None, 600),
    ]
    assert events_of(engine, "Kit") == [("Otter Tales", "finish")]
    assert engine.recommend_contents("Sam", row="continue").results[0].resume_seconds == 600
    before = engine.export("nquads")
    again = sync_jellyfin()
    assert engine.export("nquads") == before
    assert {name for name, count in again.counts.items() if count} == {"items", "users"}


def test_a_film_is_followed_over_its_sittings(engine, jellyfin, sync_jellyfin):
    def resumes_at():
        sync_jellyfin()
        return [result.resume_seconds for result in engine.recommend_contents("Sam", row="continue").results]

    jellyfin.use("Sam", "Night Ferry", LastPlayedDate=at(), PlaybackPositionTicks=900 * TICKS)
    assert resumes_at() == [900]
    jellyfin.use("Sam", "Night Ferry", LastPlayedDate=at(600), PlaybackPositionTicks=3000 * TICKS)
    assert resumes_at() == resumes_at() == [3000]
    # It was still playing at the last sync, so the time of the last play has not moved.
    jellyfin.use("Sam", "Night Ferry", Played=True, PlaybackPositionTicks=0)
    assert resumes_at() == resumes_at() == []
    assert [action for _, action in events_of(engine, "Sam")] == ["finish", "select", "select"]


def test_a_favourite_that_is_taken_back_goes(engine, jellyfin, sync_jellyfin):
    jellyfin.use("Sam", "Gull", IsFavorite=True)
    sync_jellyfin()
    engine.feedback("Sam", item=guid("Salt Road"), action="like")
    jellyfin.use("Sam", "Gull", IsFavorite=False)
    sync_jellyfin()
    assert events_of(engine, "Sam") == [("Salt Road", "like")]


def test_changes_and_deletions_are_followed(engine, jellyfin, sync_jellyfin):
    engine.put("items", [{"id": "own", "title": "Home Film", "service": "Movies"}])
    jellyfin.use("Kit", "Salt Road", IsFavorite=True)
    sync_jellyfin()
    gone = jellyfin.items.pop(guid("Salt Road"))
    del jellyfin.items[guid("Night Ferry")]["People"]
    counts = sync_jellyfin().counts
    assert (counts["withdrawn items"], counts["changed items"]) == (1, 1)
    assert offered(engine, "Sam", service="Movies") == {"Night Ferry", "Otter Tales", "Home Film"}
    assert "director" not in engine.item(guid("Night Ferry"))
    assert events_of(engine, "Kit") == [("Salt Road", "like")]
    jellyfin.items[gone["Id"]] = gone
    sync_jellyfin()
    assert "Salt Road" in offered(engine, "Sam")


def test_a_server_that_has_moved_is_the_same_source(engine, jellyfin, sync_jellyfin):
    sync_jellyfin()
    del jellyfin.items[guid("Salt Road")]
    moved = jellyfin.url.replace("127.0.0.1", "localhost")
    assert engine.sync("jellyfin", moved + "/web/index.html#/home", secret=KEY).counts["withdrawn items"] == 1
    assert [source.url for source in engine.sources()] == [moved]


def test_a_child_is_offered_only_what_the_server_shows(engine, jellyfin, sync_jellyfin):
    sync_jellyfin()
    for method in engine.methods():
        assert offered(engine, "Kit", method=method) <= FOR_KIT
    assert offered(engine, "Kit") == offered(engine, "Sam", with_=["Kit"], together="own") == FOR_KIT
    assert {result.title for row in engine.home("Kit").rows for result in row.results} <= FOR_KIT
    assert {result.title for result in engine.playlist("Kit").take(10).results} <= FOR_KIT
    assert "media server" in engine.explain("Kit", guid("Night Ferry")).verdict
    assert "Night Ferry" in offered(engine, "Sam")

    jellyfin.add("Tagged", OfficialRating="G", Tags=["scary"])
    jellyfin.add("Private", OfficialRating="G", library="parents")
    jellyfin.add_user("Kit", EnableAllFolders=False, EnabledFolders=[guid("everyone")], BlockedTags=["scary"])
    sync_jellyfin()
    assert offered(engine, "Sam") - offered(engine, "Kit") == {"Tagged", "Private"}


def test_an_account_joins_the_user_of_its_name_and_keeps_them(engine, jellyfin, sync_jellyfin):
    engine.put("users", [{"id": "kit", "birth_year": 2020}])
    assert sync_jellyfin(map={"sam": "mum"}).users == ["kit", "mum"]
    jellyfin.users[guid("Kit")]["Name"] = "Christopher"
    jellyfin.add_user("Guest")
    assert sync_jellyfin(map={"Guest": "-"}).users == ["kit", "mum"]
    with pytest.raises(InputError, match="no account 'Gest' to map; did you mean 'Guest'"):
        sync_jellyfin(map={"Gest": "-"})
    del jellyfin.users[guid("Guest")]
    assert sync_jellyfin(map={"Guest": "-"}).users == ["kit", "mum"]


def test_playlists_are_private_and_replace_only_okms_own(jellyfin, sync_jellyfin):
    jellyfin.playlists["theirs"] = {"Name": "Movies for Sam (okm)", "UserId": guid("Kit"), "Ids": []}
    assert sync_jellyfin(playlists=True).counts["playlists"] == 5
    assert {title for titles in jellyfin.playlists_of("Kit").values() for title in titles} == FOR_KIT
    assert jellyfin.playlists_of("Sam")["TV for Sam (okm)"] == ["The Arrival", "The Storm", "The Wreck"]
    assert [playlist["IsPublic"] for playlist in jellyfin.posted] == [False] * 5
    sync_jellyfin(playlists=True)
    assert len(jellyfin.posted) == 5

    renamed = next(playlist for playlist in jellyfin.playlists.values() if playlist["Name"].startswith("TV"))
    renamed["Name"] = "Keep"
    jellyfin.use("Sam", "The Arrival", Played=True, LastPlayedDate=at())
    jellyfin.add_user("Kit", EnableAllFolders=False, EnabledFolders=[])
    items = len(jellyfin.items)
    sync_jellyfin(playlists=True)
    assert jellyfin.playlists_of("Sam")["TV for Sam (okm)"] == ["The Storm", "The Wreck"]
    assert len(jellyfin.playlists_of("Sam")["Keep"]) == 3
    assert jellyfin.playlists_of("Kit") == {"Movies for Sam (okm)": []}
    assert len(jellyfin.items) == items


@pytest.mark.parametrize("songs", [0, 50])
def test_a_playlist_has_only_the_servers_own_items(engine, jellyfin, sync_jellyfin, monkeypatch, songs):
    monkeypatch.setattr("okm.syncing.picks.MAX_LIMIT", 50)
    for number in range(songs):
        jellyfin.add(f"Song {number}", "Audio")
    engine.put("items", [{"id": f"m{number}", "service": "Movies"} for number in range(40)])
    sync_jellyfin(playlists=True)
    assert sorted(jellyfin.playlists_of("Sam")["Movies for Sam (okm)"]) == ["Night Ferry", "Otter Tales", "Salt Road"]


def test_pseudonyms_and_erasure_leave_no_trace_of_an_account(jellyfin, write, tmp_path):
    write("data/okm.toml", f'pseudonym_key_file = "{write("key", "k" * 40)}"')
    jellyfin.use("Kit", "Gull", PlayCount=2, LastPlayedDate=at())
    with okm.open(tmp_path / "data") as engine:
        engine.sync("jellyfin", jellyfin.url, secret=KEY, playlists=True)
        assert engine.sync("jellyfin", jellyfin.url, secret=KEY).counts["new events"] == 0
        assert offered(engine, "Kit") == FOR_KIT
        stored = str(list(engine.workspace.knowledge.reader.store._store))
        assert "Kit" not in stored and guid("Kit") not in stored
        done = engine.erase_user("Kit")
        assert done["erased"]["Account"] == 1 and "the next sync would bring them back" in done["notes"][0]
        assert len(engine.sources()[0].users) == 1


def test_a_large_sync_is_stored_in_parts_and_can_be_undone(jellyfin, tmp_path, monkeypatch):
    monkeypatch.setattr("okm.syncing.library_import._BULK_CHANGES", 5)
    monkeypatch.setattr("okm.syncing.library_import._PART_ROWS", 3)
    jellyfin.use("Sam", "Night Ferry", Played=True, LastPlayedDate=at())
    with okm.open(tmp_path / "data") as engine:
        engine.sync("jellyfin", jellyfin.url, secret=KEY)
        assert offered(engine, "Kit") == FOR_KIT and events_of(engine, "Sam") == [("Night Ferry", "finish")]
        assert engine.validate()[1] == []
        engine.undo_import(engine.imports()[0]["id"])
        assert engine.items().total == 0
        assert engine.sync("jellyfin", jellyfin.url, secret=KEY).counts["new items"] == 7
        assert offered(engine, "Kit") == FOR_KIT

from datetime import UTC, datetime, timedelta

import pytest

from okm.syncing import connection
from tests.syncing.stand_ins import KEY, PASSWORD, FakeJellyfin, FakeSubsonic, guid

EVENING = datetime(2026, 3, 6, 20, tzinfo=UTC)


def at(minutes=0):
    """A time as Jellyfin writes it, so many minutes after EVENING."""
    return (EVENING + timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%S.1234567Z")


def events_of(engine, user, *columns):
    """A user's events, each as its item's title, its action and these columns."""
    events = engine.export_user(user)["events"]
    rows = [(engine.item(one["item"])["title"], one["action"], *map(one.get, columns)) for one in events]
    return sorted(rows, key=str)


def offered(engine, user, **options):
    return {result.title for result in engine.recommend_contents(user, limit=100, **options).results}


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(connection, "RETRY_PAUSES", (0, 0))


@pytest.fixture
def small_pages(monkeypatch):
    for module in ("connection", "jellyfin", "subsonic"):
        monkeypatch.setattr(f"okm.syncing.{module}.PAGE_ITEMS", 2)


@pytest.fixture
def jellyfin():
    """Three films, a series and a song; an adult, and a child who may see what is rated up to PG."""
    with FakeJellyfin() as server:
        server.add(
            "Night Ferry",
            OfficialRating="R",
            Genres=["Thriller"],
            Overview="A crossing.\x0b",
            ProductionYear=2019,
            PremiereDate="2019-05-03T00:00:00.0000000Z",
            CommunityRating=7.4,
            People=[{"Name": "Ina Holt", "Type": "Director"}, {"Name": "Bo Lund", "Type": "Actor", "Role": "Pilot"}],
            Studios=[{"Name": "Quay", "Id": guid("Quay")}],
            ProviderIds={"Imdb": "tt9000001", "Tmdb": "9001"},
            ImageTags={"Primary": "ab12"},
        )
        server.add("Otter Tales", OfficialRating="G", Genres=["Animation"])
        server.add("Salt Road", OfficialRating="PG", Genres=["Thriller"])
        show = server.add("Harbour", "Series", OfficialRating="TV-14", Genres=["Drama"], ImageTags={"Primary": "cd34"})
        for number, name in ((3, "The Wreck"), (2, "The Storm"), (1, "The Arrival")):
            server.add(name, "Episode", minutes=40, SeriesId=show, ParentIndexNumber=1, IndexNumber=number)
        server.add("Not Aired", "Episode", SeriesId=show, ParentIndexNumber=1, IndexNumber=4, LocationType="Virtual")
        server.add("Gull", "Audio", minutes=3, Artists=["Low Tide"], Album="Shore")
        server.add_user("Sam")
        server.add_user("Kit", MaxParentalRating=10)
        yield server


@pytest.fixture
def sync_jellyfin(engine, jellyfin):
    return lambda **options: engine.sync("jellyfin", jellyfin.url, secret=KEY, **options)


@pytest.fixture
def subsonic():
    with FakeSubsonic() as server:
        server.gull, server.tern = server.add("Gull", genre="Jazz", year=2001), server.add("Tern")
        server.hello = server.add("Hello", "Dune Choir", "Sand")
        yield server


@pytest.fixture
def sync_subsonic(engine, subsonic):
    return lambda user="sam", **options: engine.sync("subsonic", subsonic.url, user=user, secret=PASSWORD, **options)

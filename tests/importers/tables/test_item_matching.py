import pytest

from okm.importers.tables.item_matching import ItemFinder, Mention
from okm.importers.tables.written_titles import episode_in
from tests.importers.tables.conftest import events

CATALOGUE = """
    id,title,service,artist,album,year,series,season,episode,imdb_id,tmdb_id,isbn
    s1,Hello,Music,Ann Reed,First,,,,,,,
    s2,Hello,Music,Ann Reed,Best Of,,,,,,,
    s3,Gull (2011 Remaster),Music,The Low Tides,,,,,,,,
    f1,Hello,Films,,,1984,,,,tt0000011,5,
    f2,Hello,Films,,,2021,,,,tt0000012,6,
    k1,"Kiln, The (Four, Le) (1975)",Films,,,,,,,,,
    k2,The Kiln (2002),Films,,,,,,,,,
    v1,Reeds: Volume 1,Films,,,,,,,,,
    h1,Wreck,TV,,,,Harbour,1,1,,,
    h2,Episode 2,TV,,,,Harbour,1,2,,,
    h3,The Long Storm,TV,,,,Harbour,2,1,,7,
    b1,Fen,Books,Ida Vole,,,,,,,,0-306-40615-2
    """


def test_all_the_evidence_counts(engine, load):
    load("items", CATALOGUE)
    cases = [
        (Mention("Hello", artist="Bo Lark"), []),
        (Mention("Hello", artist="Bo Lark", kind="song"), []),
        (Mention("hello", artist="Ann Reed & Bo Lark", kind="song"), ["s1"]),
        (Mention("Hello", artist="Ann Reed", album="best of"), ["s2"]),
        (Mention("Gull - Remastered", artist="Low Tides", kind="song"), ["s3"]),
        (Mention("Gull - Live", artist="Low Tides", kind="song"), []),
        (Mention("The Low Tides - Gull"), ["s3"]),
        (Mention("Hello", kind="film"), ["f1", "f2"]),
        (Mention("Hello", kind="film", year="2020"), ["f2"]),
        (Mention("Hello", kind="film", year="2000"), []),
        (Mention("Hallo", ids={"imdb": "tt0000011"}), ["f1"]),
        (Mention("Hello", kind="film", year="1984", ids={"imdb_id": "tt0000099"}), []),
        (Mention("Other", kind="film", ids={"tmdb_id": "7"}), []),
        (Mention("Other", kind="episode", series="Orbit", ids={"tmdb_id": "5"}), []),
        (Mention("The Kiln"), ["k1", "k2"]),
        (Mention("Le Four", year="1975"), ["k1"]),
        (Mention("Reeds: Volume 2"), []),
        (Mention("Wreck", kind="film"), []),
        (Mention("Harbour: Staffel 1: Das Wrack (Folge 1)"), ["h1"]),
        (Mention("Harbour: Part 3: The Long Storm (Episode 9)"), ["h3"]),
        (Mention("Harbour: Season 2: Episode 2"), []),
        (Mention("Harbour S01E02"), ["h2"]),
        (Mention("Marais", kind="book", ids={"isbn13": "9780306406157"}), ["b1"]),
        (Mention("Fen: A Novel", artist="Vole, Ida", kind="book"), ["b1"]),
    ]
    with engine.workspace.turn() as knowledge:
        assert [(mention, knowledge[ItemFinder].find(mention)) for mention, _ in cases] == cases


def test_the_index_follows_the_catalogue(engine, load):
    def found(title, artist):
        with engine.workspace.turn() as knowledge:
            return knowledge[ItemFinder].find(Mention(title, artist, kind="song"))

    load("items", CATALOGUE)
    assert found("Rust", "Iron Lane") == []
    engine.put("items", [{"id": "s4", "title": "Rust", "artist": "Iron Lane"}, {"id": "s1", "artist": "Bo Lark"}])
    engine.delete_item("s3")
    assert [found("Rust", "Iron Lane"), found("Hello", "Ann Reed"), found("Gull", "Low Tides")] == [["s4"], ["s2"], []]


def test_columns_beside_the_title_are_evidence_and_no_context(engine, load):
    load("items", CATALOGUE)
    text = "Title,Artist Name,Year,imdbID\nHello,Bo Lark,,\nHello,,2021,\nHallo,,,tt0000011\nGull,Low Tides,,"
    report = load("events", text, user="u", match="title")
    assert [event["item"] for event in events(engine)] == ["f2", "f1", "s3"]
    assert report.unmatched == {"Hello": 1}
    assert "context dimension" not in report.roles.values()


@pytest.mark.parametrize(
    ("title", "episode"),
    [
        ("Orbit: Deep Field: Season 2: Dust: Part 1 (Episode 3)", ("Orbit: Deep Field", "2", "3", "Dust: Part 1")),
        ("Orbit: Limited Series: Episode 4", ("Orbit", "1", "4", "Episode 4")),
        ("Orbit: Orbit 4: Chapter One: Dust", ("Orbit", "4", "", "Chapter One: Dust")),
        ("Orbit: 2. évad: Por (1. epizód)", ("Orbit", "2", "1", "Por")),
        ('Orbit\xa0: Saison 2\xa0: "Poussière"', ("Orbit", "2", "", "Poussière")),
        ("Orbit: Dust (Episode 3)", ("Orbit", "", "3", "Dust")),
        ("Orbit: Part 2", None),
        ("Orbit: The Return", None),
    ],
)
def test_episodes_in_titles(title, episode):
    assert episode_in(title) == episode

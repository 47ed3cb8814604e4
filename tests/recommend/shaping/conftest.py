import pytest

from okm.recommend.methods.registry import BUILT_IN

NOON = "2027-01-04T12:00Z"
GENRES = ("horror", "comedy", "drama", "western")

every_method = pytest.mark.parametrize("method", BUILT_IN)


def genres(answer):
    return [result.id.partition("-")[0] for result in answer.results]


def assert_reasons_add_up(answer):
    assert answer.results
    for result in answer.results:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score, abs=1e-6)


def stock(load):
    """Made-up films, twelve of each genre. Horror is for adults. Ann watches horror, and Bob comedies."""
    films = [
        f"{genre}-{n},Films,{genre},actor {n % 3},{18 if genre == 'horror' else 0}"
        for genre in GENRES
        for n in range(12)
    ]
    load("items", "\n".join(["id,service,genre,actor,min_age", *films, "song-1,Music,jazz,,0"]))
    load("users", "id,birth_year\nann,1980\nbob,1980\nkid,2019")
    liked = [
        f"{user},{genre}-{n},like,2027-01-0{n + 1}"
        for user, genre in (("ann", "horror"), ("bob", "comedy"))
        for n in range(2)
    ]
    load("events", "\n".join(["user,item,action,time", *liked]))


@pytest.fixture
def films(engine, load):
    stock(load)
    return engine


@pytest.fixture(scope="session")
def cinema(tmp_path_factory):
    """The same films, for tests that write nothing."""
    import okm

    folder = tmp_path_factory.mktemp("cinema")
    (folder / "queries").mkdir()
    (folder / "queries" / "odd.rq").write_text('SELECT ?item { ?item okm:id ?id FILTER REGEX(?id, "[13579]$") }')
    with okm.open(folder) as engine:

        def load(kind, text):
            (folder / "table.csv").write_text(text)
            engine.import_files(kind, folder / "table.csv")

        stock(load)
        yield engine

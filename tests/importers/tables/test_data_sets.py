import shutil

import pytest

from tests.importers.tables.conftest import events, refused

FLAGS = "|".join("1" if at in (3, 5) else "0" for at in range(19))
# Made-up rows, in each layout that GroupLens has used.
LAYOUTS = {
    "latest": {
        "movies.csv": 'movieId,title,genres\n1,"""Café"", The (1995)",Animation|Comedy\n2,B,(no genres listed)',
        "ratings.csv": "userId,movieId,rating,timestamp\n7,1,4.0,964982703",
    },
    "1m": {
        "movies.dat": '1::"Café", The (1995)::Animation|Comedy\n2::B::',
        "ratings.dat": "7::1::4::964982703",
        "users.dat": "7::F::25::20::48067",
    },
    "100k": {
        "u.item": f'1|"Café", The (1995)|01-Jan-1995||http://films.example/1|{FLAGS}\n2|B||||1{"|0" * 18}',
        "u.data": "7\t1\t4\t964982703",
        "u.user": "7|24|F|writer|85711",
    },
}


@pytest.mark.parametrize(("layout", "packed"), [("latest", True), ("1m", False), ("100k", False), ("100k", True)])
def test_movielens_layouts(engine, tmp_path, layout, packed):
    (folder := tmp_path / "ml").mkdir()
    for name, text in LAYOUTS[layout].items():
        (folder / name).write_text(text + "\n", "utf-8" if layout == "latest" else "latin-1")
    engine.import_files("movielens", shutil.make_archive(folder, "zip", tmp_path, "ml") if packed else folder)
    film = {"id": "1", "title": '"Café", The (1995)', "service": "Movies", "year": "1995"}
    assert engine.item("1") == {**film, "genre": ["animation", "comedy"]}
    assert "genre" not in engine.item("2")
    (event,) = events(engine, "7")
    assert (event["item"], event["rating"], event["time"]) == ("1", 4, "2000-07-30T18:45:03Z")
    assert engine.user("7").get("occupation") == (None if layout == "latest" else "writer")


def test_a_folder_that_is_not_movielens(engine, write):
    with refused("it needs ratings.csv and movies.csv"):
        engine.import_files("movielens", write("ml/ratings.csv", "userId").parent)


def test_movielens_as_shipped(engine, shared):
    report = engine.import_files("movielens", shared / "data/ml-latest-small", dry_run=True)
    assert [report.created[what] for what in ("events", "items", "users")] == [100_836, 9_742, 610]
    assert (report.first.date().isoformat(), report.last.date().isoformat()) == ("1996-03-29", "2018-09-24")


def test_depaulmovie(engine, shared):
    ratings = shared / "data/depaulmovie/ratings.txt"
    with refused("map={'Time': "):
        engine.import_files("events", ratings)
    report = engine.import_files("events", ratings, map={"Time": "weekpart"}, service="Movies", dry_run=True)
    assert [report.created[what] for what in ("events", "items", "users")] == [5_043, 79, 97]
    assert [note.split(",")[0] for note in report.notes] == ["ratings.txt: it has no times"]


def test_incarmusic(engine, shared):
    book = shared / "data/incarmusic/Data_InCarMusic.xlsx"
    engine.import_files("items", book, sheet="Music Track", service="Music")
    assert engine.item("248")["artist"] == "B.B.King"
    report = engine.import_files("events", book, sheet="ContextualRating", rating_scale=(0, 5), dry_run=True)
    assert (report.created["events"], report.created["users"], report.known["items"]) == (4_012, 42, 139)
    assert list(report.roles.values()).count("context dimension") == 8

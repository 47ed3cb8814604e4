import json

import pytest

from okm import InputError
from tests.conftest import ids, rows

SCHEMA = "@prefix schema: <https://schema.org/> . "


@pytest.fixture
def json_ld(engine, write):
    def run(*things, context="https://schema.org", **options):
        path = write("works.jsonld", json.dumps({"@context": context, "@graph": things}))
        return engine.import_files("rdf", path, **options)

    return run


def film(name, director, **more):
    return {"@type": "Movie", "name": name, "director": {"@type": "Person", "name": director}, **more}


def test_works_become_items_and_keep_their_facts(engine, json_ld):
    trailer = {"@type": "VideoObject", "name": "Orbit: the trailer"}
    orbit = film("Orbit", "Ines Vale", identifier="o1", contentRating="PG-13", datePublished="2019-05-01")
    song = {"@type": "MusicRecording", "@id": "http://example.org/gull", "name": "Gull", "genre": ["Folk", "Jazz"]}
    report = json_ld({**orbit, "trailer": trailer}, song, film("Tides", "Ines Vale", datePublished="2021"))
    assert report.created["items"] == 3
    assert [row["id"] for row in engine.items().rows] == ["Tides 2021", "http://example.org/gull", "o1"]
    assert engine.item("o1") == {"id": "o1", "title": "Orbit", "service": "Movies", "min_age": 13, "year": "2019"}
    assert engine.item("http://example.org/gull")["genre"] == ["folk", "jazz"]
    shared = "SELECT ?name (COUNT(*) AS ?n) { GRAPH graph:catalogue-stated { [] s:director ?d . ?d s:name ?name } }"
    assert rows(engine, f"PREFIX s: <https://schema.org/> {shared} GROUP BY ?d ?name") == [("Ines Vale", "2")]


def test_importing_again_changes_nothing(engine, json_ld, load):
    load("items", "id,title,service,genre\n1,Orbit (2019),Films,Drama")
    works = film("Orbit", "Ines Vale", identifier="1", **{"@id": "http://example.org/Q1"}), film("Tides", "Ines Vale")
    json_ld(*works)
    before = engine.export("nquads")
    json_ld(*works)
    assert engine.export("nquads") == before
    assert engine.item("1") == {"id": "1", "title": "Orbit (2019)", "service": "Films", "genre": "drama"}
    assert rows(engine, "SELECT ?id { [] okm:id ?id ; <https://schema.org/director> [] } ORDER BY ?id") == [
        ("1",),
        ("Tides",),
    ]


def test_episodes_take_their_series_its_order_and_its_age_rating(engine, json_ld):
    episodes = [
        {"@type": "TVEpisode", "name": name, "episodeNumber": at} for at, name in enumerate(["Pilot", "Dusk"], 1)
    ]
    season = {"@type": "TVSeason", "seasonNumber": 2, "episode": episodes}
    series = {"@type": "TVSeries", "name": "Harbour", "contentRating": "TV-MA", "containsSeason": season}
    json_ld(series, context={"@vocab": "http://schema.org/"})
    found = {row["title"]: row for row in engine.items().rows}
    assert found.keys() == {"Pilot", "Dusk"}
    assert found["Dusk"]["series"] == "Harbour" and found["Dusk"]["min_age"] >= 17
    assert (found["Dusk"]["season"], found["Dusk"]["episode"]) == ("2", "2")


def test_the_twin_of_an_item_is_no_new_item(engine, load):
    load("items", "id,title\nm1,Orbit")
    load(
        "rdf", SCHEMA + 'item:m1 owl:sameAs :Q1 . :Q1 a schema:Movie ; schema:name "Umlaufbahn" ; schema:director :Q2 .'
    )
    assert ids(engine.recommend_contents(None)) == ["m1"] and engine.item("m1")["title"] == "Orbit"
    assert rows(engine, "SELECT ?who { item:m1 <https://schema.org/director> ?who }") == [("http://example.org/Q2",)]


def test_an_id_that_another_item_has_is_refused(engine, load):
    load("items", "id,title\n1,Orbit")
    tides = SCHEMA + ':Q9 a schema:Movie ; schema:name "Tides" ; schema:identifier "1" .'
    with pytest.raises(InputError, match=r"has the id '1', which is that of 'Orbit'.*prefix="):
        load("rdf", tides)
    load("rdf", tides, prefix="wd-", service="Cinema")
    assert engine.item("wd-1") == {"id": "wd-1", "title": "Tides", "service": "Cinema"}


def test_the_shared_films(engine, shared):
    engine.import_files("rdf", shared / "cases/museum/films.jsonld")
    engine.feedback("u", item="1", action="like")
    (cars,) = engine.recommend_contents("u").results
    assert cars.title == "Cars" and "→" not in cars.reasons[0].text


def test_a_shared_director_is_the_reason(engine, json_ld):
    json_ld(film("Orbit", "Ines Vale"), film("Tides", "Ines Vale"), film("Dust", "Omar Reyes"))
    engine.feedback("u", item="Orbit", action="like")
    first = engine.recommend_contents("u").results[0]
    assert (first.id, first.reasons[0].text) == ("Tides", "directed by Ines Vale, like Orbit, which you liked")


def test_images(engine, json_ld):
    poster = {"@type": "ImageObject", "contentUrl": "https://example.org/b.jpg"}
    images = {"a": "https://example.org/a.jpg", "b": poster, "c": "javascript:alert(1)"}
    json_ld(*(film(id, "Ines Vale", identifier=id, image=image) for id, image in images.items()))
    found = [engine.item(id).get("image") for id in images]
    assert found == ["https://example.org/a.jpg", "https://example.org/b.jpg", None]

import pytest

import okm

FILMS = """
    id,year,price,released,created
    a,1949,"2,5",2001-03-04,2020-01-01T10:00:00Z
    b,1999,10,2015-12-31,2021-06-30T23:00:00Z
    c,2015,,2016-01-01,
    d,,30,,
"""


def passing(engine, **options):
    return {result.id for result in engine.recommend_contents(None, limit=50, **options).results}


@pytest.mark.parametrize(
    ("only", "expected"),
    [
        ({"year": ">=1999"}, "bc"),
        ({"year": "<1999"}, "a"),
        ({"year": [">1949", "<2015"]}, "b"),
        ({"year": "<1950|>2010"}, "ac"),
        ({"year": "1949|>2010"}, "ac"),
        ({"price": "<=10"}, "ab"),
        ({"released": "<=2015"}, "ab"),
        ({"released": ">2015-12-31"}, "c"),
        ({"created": "<=2021-06-30"}, "ab"),
        ({"created": ">2020-01-01T10:00:00Z"}, "b"),
    ],
)
def test_numbers_and_times_are_compared(engine, load, only, expected):
    load("items", FILMS)
    assert passing(engine, only=only) == set(expected)
    assert passing(engine, without=only) == set("abcd") - set(expected)


def test_a_column_of_measurements_is_stored_as_numbers(engine, load):
    rows = "\n".join(f"i{n},{n * 7},{n / 10},{n},{1990 + n % 5}" for n in range(1, 320))
    report = load("items", "id,votes,score,tmdb_id,year\n" + rows)
    assert [header for header, role in report.roles.items() if role == "number"] == ["votes", "score"]
    assert engine.query("SELECT ?i WHERE { ?i descriptor:votes ?n FILTER (?n < 15) }").rows.__len__() == 2
    assert passing(engine, only={"votes": "<15"}) == {"i1", "i2"}
    assert passing(engine, only={"score": 0.3}) == {"i3"}


def test_any_property_is_filtered_by_its_labels(gallery):
    assert passing(gallery, only={"maker": "hokusai"}) == {"seed", "maker", "alias", "twin"}
    assert passing(gallery, only={"made by": "Hiroshige"}) == {"school"}
    assert passing(gallery, only={"shows": "Wellen"}) == {"seed", "match"}
    assert passing(gallery, only={"shows": "water"}) == {"seed", "match", "sibling", "parent"}
    assert passing(gallery, only={"type": "Print"}, without={"shows": "waves"}) == {"class", "sibling-class"}


@pytest.mark.parametrize(
    ("only", "message"),
    [
        ({"maker": "Hokusay"}, "there is no maker 'Hokusay'; did you mean"),
        ({"makr": "Hokusai"}, "there is no descriptor field 'makr'"),
        ({"maker": ">3"}, "neither numbers nor times"),
    ],
)
def test_a_filter_that_cannot_be_meant_is_refused(gallery, only, message):
    with pytest.raises(okm.OkmError, match=message):
        passing(gallery, without=only)

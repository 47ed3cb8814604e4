"""Every option in every method: policies hold, reasons add up, and paging has no repeats or gaps."""

import pytest

import okm
from tests.conftest import ids
from tests.recommend.shaping.conftest import NOON, assert_reasons_add_up, every_method, genres

OPTIONS = [
    {"similar_to": ["horror-5"]},
    {"recent": ["drama-1", "horror-7"]},
    {"with_": ["bob"]},
    {"with_": ["bob"], "together": "least-misery"},
    {"exclude": ["drama-3", "no such item"]},
    {"only": {"genre": "drama|horror"}},
    {"without": {"genre": ["drama"]}},
    {"query": "odd"},
    {"mix": "genre"},
    {"explore": 0.4},
    {
        "mix": "genre",
        "explore": 0.3,
        "query": "odd",
        "with_": ["bob"],
        "similar_to": ["drama-0"],
        "recent": ["drama-1"],
    },
]


@every_method
def test_every_option_pages_through_just_what_one_long_list_has(cinema, method):
    for options in OPTIONS:
        whole, paged, cursor = (
            cinema.recommend_contents("ann", limit=100, method=method, time=NOON, **options),
            [],
            None,
        )
        assert_reasons_add_up(whole)
        while cursor or not paged:
            page = cinema.recommend_contents("ann", limit=7, method=method, time=NOON, cursor=cursor, **options)
            assert_reasons_add_up(page)
            paged, cursor = paged + ids(page), page.next
        assert sorted(paged) == sorted(ids(whole)), options
        assert not {"horror-0", "horror-1"} & set(paged)


@every_method
def test_the_age_limit_holds_under_every_option(cinema, method):
    for options in OPTIONS:
        answer = cinema.recommend_contents("kid", limit=9, method=method, time=NOON, **options)
        assert answer.results and "horror" not in genres(answer), options


@every_method
def test_candidates_in_other_services_do_not_stand_in_for_those_of_this_one(cinema, method):
    for options in ({}, {"mix": "genre"}):
        assert ids(cinema.recommend_contents("ann", service="Music", method=method, **options)) == ["song-1"]


def test_no_option_writes_anything(cinema):
    before = cinema.export("nquads", stated=True)
    for options in OPTIONS:
        assert cinema.recommend("ann", **options).results
    assert cinema.export("nquads", stated=True) == before


@pytest.mark.parametrize("options", [each for each in OPTIONS if "exclude" not in each] + [{"method": "lyrictime"}])
def test_sparql_refuses_what_the_query_cannot_express(cinema, options):
    with pytest.raises(okm.InputError, match="the SPARQL query"):
        cinema.sparql("contents", "ann", **options)


def test_sparql_takes_company_that_counts_for_rules_only(cinema):
    options = {"with_": ["kid"], "together": "own", "time": NOON, "exclude": ["drama-0"], "method": "okm"}
    found = cinema.query(cinema.sparql("contents", "ann", **options))
    listed = [row[found.variables.index("id")].text for row in found.rows]
    assert listed == ids(cinema.recommend_contents("ann", **options))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recent": "drama-1"}, "recent takes a list"),
        ({"similar_to": [5]}, "similar_to takes a list"),
        ({"similar_to": ["dramma-1"]}, "did you mean 'drama-1'"),
        ({"recent": ["x"] * 1001}, "at most 1,000"),
        ({"together": "avrage"}, "did you mean 'average'"),
        ({"explore": 2}, "from 0 to 1"),
        ({"explore": float("nan")}, "from 0 to 1"),
        ({"only": "genre=drama"}, "takes fields with their values"),
        ({"only": {"gnre": "drama"}}, "did you mean 'genre'"),
        ({"only": {"genre": ""}}, "has no value"),
        ({"without": {"genre": "horor"}}, "did you mean 'horror'"),
        ({"mix": "gnre"}, "did you mean 'genre'"),
        ({"mix": "genre", "limit": 5000}, "at most 1,000"),
        ({"query": "../odd"}, "takes the NAME"),
        ({"query": "od"}, "did you mean 'odd'"),
    ],
)
def test_bad_options_are_refused_with_a_remedy(cinema, options, message):
    with pytest.raises(okm.InputError, match=message):
        cinema.recommend_contents("ann", **options)


def test_pages_have_no_gaps_when_each_is_marked_seen(films):
    seen, cursor = [], None
    while cursor or not seen:
        page = films.recommend_contents("ann", service="Films", limit=16, mix="genre", explore=0.2, cursor=cursor)
        films.record([{"user": "ann", "item": id} for id in ids(page)])
        seen, cursor = seen + ids(page), page.next
    assert len(seen) == len(set(seen)) == 46


def test_the_command_line_takes_the_options(cli, write):
    cli("import", "items", write("items.csv", "id,genre\na,jazz\nb,jazz\nc,rock\nd,jazz|rock"))
    shown = cli("recommend", "contents", "--similar-to", "a", "--without", "genre=rock", "--recent", "c").stdout
    assert "1. b" in shown and "2." not in shown and "shares genre" in shown
    cli("feedback", "--user", "cookie", "--item", "a")
    assert "1 event, 0 preferences" in cli("user", "merge", "cookie", "ann").stdout

import pytest

from tests.conftest import ids


@pytest.fixture
def used(engine, load):
    load(
        "events",
        """
        user,item,service,count,action
        ann,jazz,Music,4,
        ann,folk,Music,2,
        ann,metal,Music,9,
        ann,metal,Music,1,dislike
        bob,hit,Music,3,
        cy,hit,Music,3,
        di,hit,Music,3,
        bob,bulletin,News,30,
        cy,folk,Music,1,
        """,
    )
    return engine


def test_most_used_goes_by_own_counts_and_then_by_everyones(used):
    answer = used.recommend_contents("ann", method="most-used")
    assert ids(answer) == ["jazz", "folk", "hit", "bulletin"]
    assert answer.results[0].reasons[0].text == "used 4 times"
    assert ids(used.recommend_services("ann", method="most-used")) == ["Music", "News"]


def test_popular_is_the_same_for_all_but_for_their_policies(used):
    assert ids(used.recommend_contents("new", method="popular")) == ["hit", "bulletin", "metal", "folk", "jazz"]
    assert ids(used.recommend_contents("ann", method="popular", exclude=["hit"], limit=2)) == ["bulletin", "folk"]
    assert ids(used.recommend_services("ann", method="popular")) == ["News", "Music"]


@pytest.mark.parametrize("method", ["popular", "most-used"])
def test_reasons_add_up(used, method):
    answer = used.recommend("ann", method=method)
    for result in [*answer.services, *answer.results]:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score)

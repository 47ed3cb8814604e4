import pytest

from okm import QueryError
from okm.assets import Assets
from tests.conftest import ids, scores

pytestmark = pytest.mark.on_disk


@pytest.fixture
def edit(engine, load):
    films = [f"m{number},TV,{'Drama' if number % 2 else 'Nature'},{number}" for number in range(14)]
    load("items", "\n".join(["id,service,genre,min_age", *films, "TV,Music,Jazz,0"]))
    load("users", "id,birth_year\nann,1980\nkid,2021")
    load("events", "user,item\nann,m1\nann,m3\nann,TV\nkid,m0")

    def save(step, text):
        (engine.folder / "queries").mkdir(exist_ok=True)
        (engine.folder / f"queries/recommend-{step}.rq").write_text(text)

    return save


def test_a_copy_with_the_same_formula_ranks_alike_and_an_edit_counts_at_once(engine, load, edit):
    load(
        "rdf", 'rule:b a okm:SparqlRule ; okm:construct "CONSTRUCT { ?s okm:boosts item:m2 } { ?s a okm:Situation }" .'
    )
    shipped, options = Assets().query("recommend-contents"), {"method": "okm", "limit": 20}
    before = scores(engine.recommend_contents("ann", **options))
    edit("contents", shipped + "# the same\n")
    answer = engine.recommend_contents("ann", **options)
    assert scores(answer) == pytest.approx(before) and len(before) > 10
    assert "scored by queries/recommend-contents.rq" in [reason.text for reason in answer.results[0].reasons]
    by_age = shipped.replace("    ?taste  ", "-1000 * ?age + ?taste").replace("# 2.", "?item okm:minimumAge ?age . #")
    edit("contents", by_age)
    assert ids(engine.recommend_contents("ann", service="TV", **options))[:2] == ["m0", "m2"]


def test_only_its_rows_are_offered_and_the_policies_hold_over_them(engine, edit):
    edit(
        "contents",
        "SELECT ?id (?age AS ?score) { [] okm:id ?id ; okm:minimumAge ?age FILTER (?age > 1) } LIMIT 3",
    )
    ask = {"method": "okm", "time": "2027-06-01T12:00Z"}
    assert ids(engine.recommend_contents("kid", **ask)) == ["m5", "m4", "m3", "m2"]
    first = engine.recommend_contents("ann", limit=6, exclude=["m13"], **ask)
    second = engine.recommend_contents("ann", cursor=first.next, exclude=["m13"], **ask)
    assert ids(first) + ids(second) == [f"m{number}" for number in (12, 11, 10, 9, 8, 7, 6, 5, 4, 2)]
    assert "not returned by queries/recommend-contents.rq" in str(engine.explain("ann", "m0", **ask))


def test_the_services_query(engine, edit):
    assert ids(engine.recommend_services("ann", method="okm")) == ["TV", "Music"]
    edit("services", Assets().query("recommend-services").replace("+ SUM(COALESCE(?habit", "- SUM(COALESCE(?habit"))
    assert ids(engine.recommend_services("ann", method="okm")) == ["Music", "TV"]
    assert "- SUM(COALESCE(?habit" in engine.sparql("services", "ann")


@pytest.mark.parametrize(("text", "message"), [("SELECT ?id {}", "must SELECT"), ("SELECT ?id ?score {\n?", "line 2")])
def test_a_faulty_edit_is_named(engine, edit, text, message):
    edit("contents", text)
    with pytest.raises(QueryError, match=f"queries/recommend-contents.rq: .*{message}"):
        engine.recommend_contents("ann", method="okm")
    assert engine.recommend_contents("ann").results

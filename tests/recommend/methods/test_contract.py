"""What every method owes its callers. A new file in okm/recommend/methods is found and held to it. Made-up data."""

import random
import shutil

import pytest

import okm
from okm.recommend.methods.registry import BUILT_IN
from tests.conftest import TURTLE_PREFIXES, ids

pytestmark = pytest.mark.parametrize("method", BUILT_IN)

GENRES = ("comedy", "horror", "hiking", "news", "jazz")
SERVICES = ("Films", "Guides", "Shows")
ASKED = {
    "time": "2027-01-04T19:00:00Z",
    "context": {"place": "home", "activity": "resting", "latitude": 48.1, "longitude": 11.5},
}
STEPS = ("recommend_services", "recommend_contents")
BLOCK = "CONSTRUCT { ?s okm:blocks genre:horror , service:Shows } WHERE { ?s context:place place:work }"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A closed workspace with more items than a method may score in full."""
    folder, draw = tmp_path_factory.mktemp("contract"), random.Random(1)
    items = ["id,title,service,genre,actor,latitude,longitude,created,activity"] + [
        f"i{n},Item {n},{SERVICES[n % 3]},{GENRES[n % 5]},a{draw.randrange(12)},{48 + draw.random():.3f},"
        f"{11 + draw.random():.3f},2026-{1 + n % 12:02}-09T{n % 24:02}:00,{draw.choice(['resting', 'walking'])}"
        for n in range(150)
    ]
    events = ["user,item,time,action,place"] + [
        f"u{n % 6},i{item},2026-12-{1 + n // 6:02}T{draw.choice(['08', '19'])}:00,"
        f"{draw.choice(['select', 'select', 'like', 'skip'])},{draw.choice(['home', 'work'])}"
        for n, item in enumerate(draw.sample(range(150), 90))
    ]
    (folder / "data/rules").mkdir(parents=True)
    prefixes = TURTLE_PREFIXES.replace("@prefix", "PREFIX").replace("> . ", ">\n")
    (folder / "data/rules/block.rq").write_text(prefixes + BLOCK)
    with okm.open(folder / "data") as engine:
        for kind, lines in (("items", items), ("events", events)):
            (folder / f"{kind}.csv").write_text("\n".join(lines))
            engine.import_files(kind, folder / f"{kind}.csv")
    return folder / "data"


@pytest.fixture(scope="module")
def stocked(folder, tmp_path_factory):
    """Shared by the tests that only read."""
    with okm.open(shutil.copytree(folder, tmp_path_factory.mktemp("stocked") / "data")) as engine:
        yield engine


@pytest.fixture(scope="module")
def empty():
    with okm.open(None) as engine:
        yield engine


def answers(engine, method, *users):
    return [getattr(engine, step)(user, method=method, **ASKED).to_json() for user in users for step in STEPS]


def test_an_empty_workspace_says_why_it_has_nothing(empty, method):
    answer = empty.recommend("ada", method=method, **ASKED)
    assert (answer.services, answer.results, answer.next) == ([], [], None)
    assert any("import" in note for note in answer.notes)


@pytest.mark.parametrize("user", ["u1", "stranger", None])
@pytest.mark.parametrize("step", STEPS)
def test_lists_are_full_ordered_and_explained(stocked, method, step, user):
    answer = getattr(stocked, step)(user, method=method, **ASKED)
    assert len(set(ids(answer))) == len(answer.results) == (3 if step == "recommend_services" else 10)
    assert list(answer.results) == sorted(answer.results, key=lambda result: (-result.score, result.id))
    for result in answer.results:
        assert sum(reason.contribution for reason in result.reasons) == pytest.approx(result.score, abs=1e-6)
        assert result.reasons and all(reason.text for reason in result.reasons)
    assert any("cold start" in note for note in answer.notes) == (user != "u1")


def test_a_service_and_exclusions_narrow_the_list(stocked, method):
    first = stocked.recommend_contents("u1", method=method, service="Films", **ASKED)
    rest = stocked.recommend_contents("u1", method=method, service="Films", exclude=ids(first)[:3], **ASKED)
    assert {result.service for result in [*first.results, *rest.results]} == {"Films"}
    assert len(rest.results) == 10 and not set(ids(rest)) & set(ids(first)[:3])


def test_blocks_hold(stocked, method):
    at_work = {"method": method, "time": ASKED["time"], "context": {"place": "work"}}
    numbers = [int(id[1:]) for id in ids(stocked.recommend_contents("stranger", limit=150, **at_work))]
    assert sorted(numbers) == [n for n in range(150) if GENRES[n % 5] != "horror" and SERVICES[n % 3] != "Shows"]
    assert sorted(ids(stocked.recommend_services("u1", **at_work))) == ["Films", "Guides"]


def test_pages_have_no_repeats_and_no_gaps(stocked, method):
    whole, paged, cursor = stocked.recommend_contents("u2", method=method, limit=150, **ASKED), [], None
    for _ in range(15):
        page = stocked.recommend_contents("u2", method=method, cursor=cursor, **ASKED)
        paged, cursor = paged + ids(page), page.next
        if cursor is None:
            break
    assert cursor is None and sorted(paged) == sorted(ids(whole))


def test_writes_are_taken_up_and_a_reopened_workspace_agrees(folder, method, tmp_path, write):
    data = shutil.copytree(folder, tmp_path / "data")
    with okm.open(data) as engine:
        before = answers(engine, method, "u1", "stranger")
        best = before[1]["results"][0]["id"]
        engine.feedback("u1", item=best, action="dislike", **ASKED)
        assert best not in ids(engine.recommend_contents("u1", method=method, limit=150, **ASKED))

        engine.import_files("items", write("new.csv", "id,service,genre,activity\nnew,Radio,polka,dancing"))
        assert ids(engine.recommend_contents("u1", method=method, service="Radio", **ASKED)) == ["new"]
        assert "Radio" in ids(engine.recommend_services("u1", method=method, **ASKED))

        unused = answers(engine, method, "u3")
        engine.record([{"user": "u3", "item": "new", "action": "like", "time": ASKED["time"], "place": "home"}] * 3)
        engine.feedback("newcomer", item="i7", time=ASKED["time"], context={"place": "garden"})
        assert answers(engine, method, "u3") != unused
        after = answers(engine, method, "u1", "u3", "newcomer", "stranger")
    shutil.rmtree(data / "cache")
    with okm.open(data) as engine:
        again = answers(engine, method, "u1", "u3", "newcomer", "stranger")
    assert list(map(outline, again)) == list(map(outline, after))


def outline(answer):
    """Contributions are not rounded, and their last digits depend on the order of a sum."""
    return [
        (result["id"], round(result["score"], 7), [reason["text"] for reason in result["reasons"]])
        for result in answer["results"]
    ]

"""What the pages show and write, as far as that needs no browser."""

import csv
import io
import json
import math
import threading
from itertools import combinations

import pytest

import okm
from okm.recommend.methods.concept_map.maps import PersonalMaps
from okm.records import learned_profile
from okm.records.learned_profile import ConceptView, Interest
from okm.web import create_app
from okm.web.ui import concept_graph, result_map
from tests.web.processes import ADMIN
from tests.web.ui.conftest import Operator, soup, texts

HOSTILE = "\"'><script>alert(1)</script>"


@pytest.fixture
def blank(engine):
    return Operator(create_app(engine, admin_token=ADMIN))


def outcome(response):
    """The last line of slow work."""
    return json.loads(response.text.splitlines()[-1])


def sent(text, name="data.csv"):
    return io.BytesIO(text.encode()), name


def test_users_text_stays_text_on_every_page(engine, blank):
    x, link = HOSTILE, "javascript:alert(1)"
    item = {
        "title": x,
        "service": x,
        "description": "</textarea>" + x,
        "url": link,
        x: x,
        "latitude": 1,
        "longitude": 1,
    }
    engine.put("items", [{"id": x, **item}, {"id": "other", **item}])
    engine.put("variants", [{"item": x, "modality": "video", "url": link, "format": x}])
    engine.put("users", [{"id": x, "name": x, "group": x, x: x}])
    engine.put("preferences", [{"user": x, "field": x, "value": x, "weight": 1, "place": x}])
    engine.record([{"user": x, "item": "other", "place": x, "mood": x, x: x}])
    blank.post("person/device", user=x, name=x, formats=x)
    asked = {
        "user": x,
        "item": x,
        "q": x,
        "why": x,
        "context.place": x,
        "reacted": json.dumps([x, x, "like"]),
        "versus": "okm",
    }
    paths = ("", "home", "people", "person", "person/concepts", "catalogue", "item", "player")
    shown = [blank.get(path, **asked).text for path in paths]
    shown += [
        blank.get("", method=x).text,
        blank.get("person", 404, user=x + "?").text,
        blank.post("quality/token", role="user", user=x, name=x).text + blank.get("quality").text,
        blank.post("sparql", query="SELECT ?title { ?item okm:title ?title }").text,
    ]
    table = io.StringIO()
    csv.writer(table).writerows([["id", x + "2"], [x, x]])
    for step in ("preview", "import"):
        shown.append(
            outcome(blank.post("upload", kind="items", step=step, file=sent(table.getvalue(), "<b>.csv")))["html"]
        )
    for html in shown:
        page = soup(html)
        assert "alert(1)" in html or "&lt;b&gt;.csv" in html
        assert not page.select("script:not([src])")
        assert not page.select("[href^=javascript], [src^=javascript], [action^=javascript]")
    assert "<b>.csv" in texts(blank.page("upload"), "#imports summary")[0]


def test_a_spreadsheet_gets_no_formula(blank):
    values = '"=1" "+1" "-1" "@A" " =1" "\\t1" "a;=1" "plain" -3 -0.5'
    content = blank.post("sparql", format="csv", query=f"SELECT ?x {{ VALUES ?x {{ {values} }} }}").data.decode(
        "utf-8-sig"
    )
    expected = ["x", "'=1", "'+1", "'-1", "'@A", "' =1", "'\t1", "a;=1", "plain", -3, -0.5]
    for delimiter in ",;":
        assert [
            cell for (cell,) in csv.reader(io.StringIO(content), delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
        ] == expected


def test_the_editor_reads_and_no_more(operator):
    assert "only read" in operator.post("sparql", 400, query="DROP ALL").json["detail"]
    assert texts(soup(operator.post("sparql", query="ASK { ?s okm:id 'ada' }")), "td") == ["true"]
    graph = "CONSTRUCT WHERE { user:ada okm:name ?name }"
    assert texts(soup(operator.post("sparql", query=graph)), "td") == ["user:ada", "okm:name", "Ada"]
    assert '"Ada"' in operator.post("sparql", query=graph, format="rdf").text
    logins = "SELECT ?p { GRAPH ?g { ?s ?p ?o FILTER CONTAINS(STR(?p), 'login') } }"
    assert not soup(operator.post("sparql", query=logins)).select("td")


@pytest.mark.parametrize(
    "asked",
    [
        {"day": "soon"},
        {"minute": "x", "bandwidth": "-4"},
        {"context.latitude": "north"},
        {"method": "none"},
        {"service": "s:none"},
        {"with": "nobody"},
        {"reacted": '["ada", "wild-rivers-01", "adore"]'},
        {"reacted": "["},
        {"user": "\0"},
        {"limit": "1e400"},
        {"page": "-1", "q": "\0(["},
        {"page": "1e30"},
        {"example": "../store/about"},
        {"mood": "\0", "user": "nobody"},
    ],
    ids=str,
)
def test_odd_addresses_are_answered_or_refused(operator, asked):
    for path in ("", "home", "people", "person", "catalogue", "item", "sparql", "player"):
        response = operator.client.get(f"/ui/{path}", query_string={"user": "ada", "item": "wild-rivers-01", **asked})
        assert response.status_code in (200, 400, 404), path
        assert soup(response).h1


def test_a_fault_in_the_request_keeps_the_controls(operator):
    page = operator.page("", **{"context.latitude": "north"})
    assert "'north' is not a number" in texts(page, "[role=alert]")[0]
    assert page.select_one("[name='context.latitude']")["value"] == "north"


def test_the_front_page_opens_on_a_usual_moment_and_feedback_is_one_users(operator):
    page = operator.page("", user="cleo")
    assert texts(page, "[aria-pressed=true]")[0].endswith("16:00 · home")
    tried = {"reacted": '["ada", "wild-rivers-01", "dislike"]'}
    assert operator.page("", user="ada", **tried).select("#reactions")
    assert not operator.page("", user="ben", **tried).select("#reactions")


@pytest.mark.parametrize("action", ["like", "dislike", "skip"])
def test_supposed_feedback_ranks_as_recorded_feedback_does(engine, action):
    genres = ["horror", "horror", "horror", "comedy", "comedy"]
    engine.put("items", [{"id": f"m{at}", "service": "TV", "genre": genre} for at, genre in enumerate(genres)])
    engine.record([{"user": "u", "item": item} for item in ("m0", "m3")])
    before = engine.recommend_contents("u", method="okm").results
    supposed = engine.recommend_contents("u", method="okm", supposed=[("m1", action)]).results
    engine.feedback("u", item="m1", action=action)
    recorded = engine.recommend_contents("u", method="okm").results
    assert [(one.id, one.score) for one in supposed] == [(one.id, one.score) for one in recorded]
    assert supposed != before


def test_search_takes_every_word_and_pages(operator):
    def found(**asked):
        return texts(operator.page("catalogue", **asked), "a.named small")

    assert found(q="owl OTTER 45") == ["otter-and-owl-45"]
    pages = [found(service="News", page=page) for page in (1, 2, 3)]
    assert [*pages[0], *pages[1]] == [f"morning-briefing-{n:02}" for n in range(1, 46)]
    assert pages[2] == pages[1]
    assert texts(operator.page("people", group="household", q="CLE"), "a.named b") == ["Cleo"]


def test_a_pseudonym_is_found_by_the_id_that_it_stands_for(write, tmp_path):
    write("data/okm.toml", 'pseudonym_key_file = "../private.key"')
    write("private.key", "a key for this test, and long enough to pass")
    with okm.open(tmp_path / "data") as engine:
        engine.record([{"user": user, "service": "TV"} for user in ("ann", "bob")])
        operator = Operator(create_app(engine, admin_token=ADMIN))
        (link,) = operator.page("people", q="ann").select("a.named")
        assert "anon-" in link["href"]
        assert "1 event" in operator.get(link["href"].removeprefix("/ui/")).text


def test_saving_writes_only_what_was_changed(engine, blank):
    engine.put("items", [{"id": "i", "title": "Old", "description": "a\nb", "genre": "jazz", "min_age": 6}])
    form = blank.page("item", item="i").select_one("#description form")
    fields = {
        tag["name"]: tag.get("value", tag.text.lstrip("\n").replace("\n", "\r\n")) for tag in form.select("[name]")
    }
    engine.put("items", [{"id": "i", "genre": "folk"}])
    blank.post(
        "item",
        item="i",
        **fields | {"column.title": "New", "column.min_age": "", "new_column": "year", "new_value": "1999"},
    )
    assert engine.item("i") == {"id": "i", "title": "New", "description": "a\nb", "genre": "folk", "year": "1999"}
    blank.post("item", 400, item="i", new_column="ID", new_value="j")
    blank.post("catalogue", 400, id="i")


def test_variants_move_and_items_go(engine, blank):
    assert blank.post("catalogue", id="a/b", title="A").json["go"] == "/ui/item?item=a/b"
    blank.post("item/variant", item="a/b", url="https://a.example/1", modality="video", kbps="800")
    blank.post(
        "item/variant", 400, item="a/b", earlier="https://a.example/1", url="https://a.example/2", modality="smell"
    )
    blank.post("item/variant", item="a/b", earlier="https://a.example/1", url="https://a.example/2", modality="audio")
    assert engine.variants("a/b") == [{"item": "a/b", "modality": "audio", "url": "https://a.example/2"}]
    engine.feedback("u", item="a/b")
    blank.post("item/delete", 400, item="a/b")
    blank.post("item/delete", item="a/b", with_events="on")
    assert engine.item("a/b") is None


def test_preferences_devices_and_groups_are_changed_and_removed(engine, blank):
    engine.put("users", [{"id": "u", "group": "a|b"}])
    engine.put("preferences", [{"user": "u", "field": "genre", "value": "jazz", "weight": 1, "hour": "7|8"}])
    (stated,) = engine.preferences("u")
    blank.post("person/preference/weight", user="u", id=stated["id"], weight="-0.5")
    assert engine.preferences("u") == [stated | {"weight": -0.5}]
    blank.post("person/preference/weight", 422, user="u", id=stated["id"], weight="7")
    blank.post("person/preference/remove", user="u", id=stated["id"])
    assert engine.preferences("u") == []

    blank.post("person/device", user="u", name="tv", modality=["video", "text"], width="640", height="360")
    blank.post("person/device", user="u", name="TV", modality=["text"])
    assert texts(blank.page("person", user="u"), "#devices summary")[:-1] == ["tv text"]
    blank.post("person/device/remove", user="u", name="tv")
    assert texts(blank.page("person", user="u"), "#devices summary")[:-1] == []

    for group in "ab":
        blank.post("person/groups", user="u", leave=group)
    assert engine.user("u") == {"id": "u"}
    blank.post("person/erase", 400, user="u", confirm="U")


def test_an_upload_takes_its_options_and_can_be_undone(engine, blank):
    table, form = "artist,track,stars\nLow Tide,Gull,9\n", {"kind": "events", "user": "me", "rating_scale": "1:10"}
    form |= {"set": "item={artist} - {track}", "theirs": ["stars"], "ours": ["rating"]}
    preview = soup(outcome(blank.post("upload", file=sent(table), **form))["html"])
    assert "stars 9 rating" in texts(preview, "tr")
    assert engine.imports() == []
    outcome(blank.post("upload", file=sent(table, "../../plays.csv"), step="import", **form))
    assert engine.item("Low Tide - Gull") and engine.imports()[0]["names"] == ["plays.csv"]
    assert "undone" in outcome(blank.post("upload/undo", id="1"))["html"]
    assert engine.item("Low Tide - Gull") is None

    fault = outcome(blank.post("upload", kind="xmltv", file=sent("<tv", "guide.xml")))["fault"]
    assert fault.startswith("guide.xml")
    assert "where they lie" in outcome(blank.post("upload", kind="photos", file=sent("x")))["fault"]
    blank.post("upload", 400, kind="items")


def test_slow_work_goes_on_beside_recommendations_and_without_its_page(engine, blank, monkeypatch):
    engine.record([{"user": "u", "item": "i", "service": "TV"}])
    released, evaluate = threading.Event(), engine.evaluate

    def held_up(step, progress, **options):
        progress("halfway", 0.5)
        released.wait()
        return evaluate(step, **options)

    monkeypatch.setattr(engine, "evaluate", held_up)
    form, headers = {"method": "okm", "holdout": "20"}, {"X-CSRF-Token": blank.csrf}
    running = [blank.client.post("/ui/quality/evaluate", data=form, headers=headers) for _ in range(4)]
    try:
        assert [response.status_code for response in running] == [200, 200, 200, 503]
        assert next(line for line in map(json.loads, running[0].response) if line["share"])["doing"] == "halfway"
        for response in running:
            response.close()
        assert texts(blank.page("", user="v"), ".result .title") == ["i"]
        address = blank.page("quality").select_one("[data-work]")["data-work"]
    finally:
        released.set()
    assert "cannot be measured" in outcome(blank.client.get(address))["fault"]
    engine.erase_user("u")
    assert "another server" in outcome(blank.client.get(address))["fault"]


def test_a_large_catalogues_concept_map_is_drawn_aside(tmp_path, monkeypatch):
    with okm.open(tmp_path) as engine:
        engine.put("items", [{"id": "i", "genre": "jazz|folk"}])
        engine.feedback("u", item="i")
        operator = Operator(create_app(engine, admin_token=ADMIN))
        with monkeypatch.context() as patched:
            patched.setattr(learned_profile, "_FEW_ITEMS", 0)
            aside = outcome(operator.get("person/concepts", user="u"))["html"]
        assert PersonalMaps not in engine.workspace.knowledge.builders()
        assert aside == operator.get("person/concepts", user="u").text
        assert {"jazz", "folk"} <= set(texts(soup(aside), ".node text"))


def test_removing_axioms_takes_a_second_yes(engine, blank):
    edited = blank.get("knowledge/export").text.replace("It is afternoon.", "After lunch.")
    review = soup(outcome(blank.post("knowledge", file=sent(edited, "okm.ttl")))["html"])
    assert ["is afternoon" in texts(review, "del")[0], "After lunch" in texts(review, "ins")[0]] == [True, True]
    assert review.select("[name=allow_removals][required]")
    assert "would remove" in outcome(blank.post("knowledge", step="apply", file=sent(edited, "okm.ttl")))["fault"]
    assert len(engine.ontology_versions()) == 1


def test_rules_read_as_sentences(operator):
    page = operator.page("knowledge")
    assert texts(page, "#rule-middle-bandwidth .clauses > p") == [
        "if bandwidth kbps is at least 4 and at most 50",
        "then bandwidth level is Middle",
    ]
    assert "if ?inner is within ?outer" in texts(page, "#rule-enclosing-places .clauses > p")
    assert "and ?device plays format ?format" in texts(page, "#rule-device-formats .clauses > p")


def test_the_players_state_cannot_be_altered(operator):
    fields = {tag["name"]: tag["value"] for tag in operator.page("player").select("[type=hidden]")}
    operator.post("player", **fields, press="next")
    operator.post("player", 403, **fields | {"state": fields["state"].replace("ada", "ben")})


@pytest.mark.parametrize("points", [[(0, 179.99), (0, -179.99)], [(90, 0), (-90, 170), (0, -100)], [(5, 5), (5, 5)]])
def test_the_map_frames_any_points(points):
    spots = [result_map.Spot(str(at), *point) for at, point in enumerate(points)]
    drawn = result_map.Map(spots, spots[0], [], "{z}/{x}/{y}")
    assert all(0 < pin.x < result_map.WIDTH and 0 < pin.y < result_map.HEIGHT for pin in drawn.pins)
    assert 0 < len(drawn.tiles) <= 16


def test_the_maps_scale_agrees_with_its_distances():
    here, there = result_map.Spot("here", 60, 179.99), result_map.Spot("there", 60.01, -179.98)
    drawn = result_map.Map([there], here, [], None)
    steps = math.dist(drawn.origin[1:], drawn.pins[0][1:]) / drawn.step
    assert steps * drawn.step_metres == pytest.approx(drawn.metres["there"], rel=0.01)
    assert drawn.metres["there"] == pytest.approx(2_004, abs=5)


@pytest.mark.parametrize(("count", "joined"), [(1, False), (2, True), (20, False), (20, True)])
def test_concepts_do_not_cover_each_other(count, joined):
    edges = [(a, b, 1.0) for a, b in combinations(range(count), 2)] if joined else []
    nodes, _ = concept_graph.laid_out(ConceptView([Interest(str(at), 0.5) for at in range(count)], edges))
    assert all(0 < node.x < concept_graph.WIDTH and 0 < node.y < concept_graph.HEIGHT for node in nodes)
    assert all(math.dist((a.x, a.y), (b.x, b.y)) > a.radius + b.radius for a, b in combinations(nodes, 2))

"""What the home page, the item's page, Try it, the Player, SPARQL and Quality show, without a browser."""

import io
import json
import re
from decimal import Decimal

import pytest

from okm.assets import Assets
from okm.web import create_app
from okm.web.ui import result_map
from tests.syncing.stand_ins import PASSWORD, FakeSubsonic
from tests.web.processes import ADMIN
from tests.web.ui.conftest import Operator, soup, texts
from tests.web.ui.small_site import add_small_household

EXAMPLES = [path.stem for path in Assets().files("queries", ".rq")]


@pytest.fixture
def admin(engine):
    return Operator(create_app(engine, admin_token=ADMIN))


# Posters


def image_sources(response):
    return re.search(r"img-src ([^;]*)", response.headers["Content-Security-Policy"])[1].split()


def test_the_policy_allows_the_hosts_of_the_posters_shown_and_no_others(engine, admin):
    images = {
        "remote": "https://Posters.example:8920/a.jpg?size=2",
        "inline": "data:image/png;base64,AAAA",
        "password": "https://me:secret@private.example/a.jpg",
        "script": "javascript:alert(1)",
        "page": "data:text/html,<b>",
        "injected": "https://a.example; script-src *",
        "path": "/ui/person/export",
    }
    engine.put("items", [{"id": id, "genre": "drama", "image": image} for id, image in images.items()])
    home = admin.get("home")
    assert image_sources(home) == ["'self'", "data:", "https://posters.example:8920"]
    shown = soup(home).select("img.poster")
    assert sorted(image["src"] for image in shown) == sorted([images["inline"], images["remote"]])
    assert {image["referrerpolicy"] for image in shown} == {"no-referrer"}
    assert len(soup(home).select("span.poster")) == 5 and "secret" not in home.text
    assert image_sources(admin.get("")) == ["'self'"]


def test_the_home_page_has_the_engines_rows_and_how_far_each_play_has_got(engine, admin):
    add_small_household(engine)
    engine.put("items", [{"id": "m1", "duration_seconds": 6000}])
    engine.record([{"user": "ada", "item": "m1", "played_seconds": 1500}, {"user": "ada", "item": "s1"}])
    page = admin.page("home", user="ada")
    rows = [(row.h2.text, texts(row, "button b")) for row in page.select("#rows section")]
    assert rows == [(row.title, [result.title for result in row.results]) for row in engine.home("ada").rows]
    assert [(float(bar["value"]), float(bar["max"])) for bar in page.select("progress")] == [(1500, 6000)]
    assert all(title.startswith("Song") for title in texts(admin.page("home", user="ada", service="Music"), "button b"))
    assert "there is no service" in texts(admin.page("home", service="Radio"), "#fault")[0]


def test_an_episode_is_shown_with_its_series(engine, admin):
    titles = {"Harbour": "The Arrival", "Quay": "Quay 1"}
    engine.put("items", [{"id": series, "series": series, "title": title} for series, title in titles.items()])
    assert set(texts(admin.page("home"), ".shelf b")) == {"Harbour: The Arrival", "Quay 1"}


def test_an_items_page_has_its_facts_and_what_is_like_it(engine, admin):
    films = {"a": "Ines", "b": "Ines", "c": "Tomas"}
    engine.put("items", [{"id": id, "title": f"Title-{id}" * 2, "director": name} for id, name in films.items()])
    page = admin.page("item", item="a", open="b")
    assert texts(page, "#facts dl > div") == ["directed by Ines"]
    assert texts(page, "#similar button b")[0] == "Title-bTitle-b"
    assert texts(page, ".opened details[open] .path-node") == ["Title-bTitle-b", "Ines", "Title-aTitle-a"]


# Sources


def finished(response):
    """The outcome of slow work."""
    return soup(json.loads(response.text.splitlines()[-1])["html"])


def test_an_export_leads_to_its_owners_home_page(engine, admin):
    engine.put("users", [{"id": "u1", "name": "Ada"}])
    films = {"Night Ferry": "thriller", "Salt Road": "thriller", "Otter Tales": "comedy"}
    engine.put("items", [{"id": title, "title": title, "genre": genre} for title, genre in films.items()])
    history = io.BytesIO(b'Title,Date\n"Night Ferry","3/16/26"\n'), "NetflixViewingHistory.csv"
    link = finished(admin.post("sources/export", user="ada ", file=history)).a["href"]
    assert link == "/ui/home?user=u1"
    assert set(texts(admin.page(link.removeprefix("/ui/")), ".shelf b")) == {"Salt Road", "Otter Tales"}

    header = "Profile Name,Start Time,Duration,Attributes,Title,Supplemental Video Type,Device Type"
    plays = [f"{profile},2026-03-16 20:00:00,01:30:00,,Salt Road,,TV" for profile in ("Ann", "Bo")]
    family = io.BytesIO("\n".join([header, *plays]).encode()), "ViewingActivity.csv"
    assert finished(admin.post("sources/export", user="me", file=family)).a["href"] == "/ui/home"


@pytest.mark.on_disk
def test_the_catalogue_shows_each_servers_last_sync_and_runs_the_next(engine, admin):
    with FakeSubsonic() as server:
        server.add("Gull")
        form = {"kind": "subsonic", "address": server.url, "account": "sam", "secret": PASSWORD}
        synced = finished(admin.post("sources/server", **form))
        assert PASSWORD not in synced.text
        again = admin.page("catalogue").select_one("#sources a")["href"].removeprefix("/ui/")
        assert admin.page(again).select_one("[name=address]")["value"] == server.url
        assert not admin.page("sources", source="http://other.example").select_one("[name=address]")["value"]

        (engine.folder / "okm.toml").write_text(synced.pre.text)
        (engine.folder / "subsonic.secret").write_text(PASSWORD)
        server.add("Tern")
        assert "Synced 2 items" in finished(admin.post("sources/sync", name="subsonic")).text
        (engine.folder / "subsonic.secret").write_text("changed")
        assert "fault" in admin.post("sources/sync", name="subsonic").text
    (shown,) = texts(admin.page("catalogue"), "#sources .entry")
    assert re.search(r"every 60 minutes Last synced .* UTC: 2 items, 1 user, 1 new item\. .* UTC failed: ", shown)


# Try it


def test_every_service_can_be_picked_and_asked_about_by_a_part_of_its_name(engine, admin):
    services = ["Nightlife Spot", *(f"Service {n}" for n in range(11))]
    engine.put("items", [{"id": str(at), "service": service} for at, service in enumerate(services)])
    assert sorted(texts(admin.page(""), ".services ol bdi")) == sorted(services)
    assert texts(admin.page("", why="nightlife"), "#why .notice")[0].startswith("Nightlife Spot is shown at rank")
    engine.put("items", [{"id": "film", "title": "Nightlife"}])
    assert texts(admin.page("", why="nightlife"), "#why .notice b") == ["Nightlife"]


def test_a_label_on_the_map_moves_aside_or_is_left_out():
    spots = [result_map.Spot(str(n), 50 + n / 1e4, 8) for n in range(30)]
    drawn = result_map.Map([*spots, result_map.Spot("far", 50, 8.2)], result_map.Spot("here", 50, 8), [], None)
    assert {"far"} <= {label.of for label in drawn.labels} and len(drawn.labels) < len(spots)


# The Player


class Listener:
    """Uses the Player's form as its script does."""

    def __init__(self, admin, **choices):
        self._admin, self.choices, self.page = admin, choices, admin.page("player", **choices)

    def _form(self):
        fields = {tag["name"]: tag["value"] for tag in self.page.select("#station [type=hidden]")}
        return fields | self.choices | {"reacted": [tag["value"] for tag in self.page.select("[name=reacted]")]}

    def send(self, press="", **choices):
        self.choices |= choices
        self.page = soup(self._admin.post("player", **self._form(), press=press))

    def mark(self, mark):
        form, button = self._form(), self.page.select_one(f"#marks [value^='{mark}:']")
        form["reacted"].append(self._admin.post("player/mark", **form, reaction=button["value"]).json["add"]["reacted"])
        self.page = soup(self._admin.post("player", **form))

    def mix(self):
        return {row.th.text: texts(row, ".amount") for row in self.page.select(".mix tbody tr")}


def state_mix(engine, user, genres, **condition):
    engine.put(
        "preferences", [{"user": user, "field": "genre", "value": one, "weight": 1, **condition} for one in genres]
    )


def test_a_delivered_item_counts_once_and_not_again_for_a_broader_genre(engine, admin):
    engine.put("items", [{"id": genre, "genre": genre} for genre in ("comedy", "nature")])
    state_mix(engine, "ada", ["comedy", "nature", "science"])
    listener = Listener(admin, user="ada")
    listener.send("next")
    assert {kind: got for kind, (_, got) in listener.mix().items()} == {
        "comedy": "50%",
        "nature": "50%",
        "science": "0%",
    }


def test_stepping_back_and_changing_the_mood_keeps_what_was_played(engine, admin):
    add_small_household(engine)
    listener = Listener(admin, user="ada", service="Music", mood="calm")
    for press in ("next", "next", "previous", "previous"):
        listener.send(press)
    played = texts(listener.page, ".played li")
    listener.send(mood="sad")
    assert len(played) == 3 and texts(listener.page, ".played li") == [*texts(listener.page, "#now h2"), *played]


@pytest.mark.parametrize("mood", ["calm", ""])
def test_a_mark_counts_in_the_same_moods_whether_or_not_it_is_recorded(engine, admin, mood):
    engine.put("items", [{"id": "jazz", "genre": "jazz"}, {"id": "pop", "genre": "pop"}])
    seen = []
    for user, record in (("ada", ""), ("ben", "on")):
        state_mix(engine, user, ["jazz", "pop"])
        listener = Listener(admin, user=user, mood=mood, record=record)
        (marked,) = texts(listener.page, "#now h2")
        listener.mark("great")
        for other in ("calm", "sad", ""):
            listener.send(mood=other)
            seen.append(listener.mix()[marked][0])
    assert seen == 2 * (["67%", "50%", "50%"] if mood else ["67%"] * 3)


@pytest.mark.parametrize("choices", [{"user": "ben", "service": "Music"}, {"user": "ben", "service": "TV"}])
def test_a_listener_whose_stated_likings_lie_elsewhere_has_something_to_play(operator, choices):
    page = operator.page("player", **choices)
    assert page.select("#now h2 a") and "The stated mix is not used" in texts(page, "#mix .notice")[0]


# SPARQL


def run_example(admin, name):
    form = admin.page("sparql", example=name).select_one("#query")
    return soup(admin.post(form["action"].removeprefix("/ui/"), query=form.textarea.text))


def test_each_example_gives_rows_or_says_what_is_missing(engine, admin):
    def without_rows():
        pages = {name: run_example(admin, name) for name in EXAMPLES}
        assert all(page.select("td") or page.select(".hints .notice:not(.warm)") for page in pages.values())
        return {name for name, page in pages.items() if not page.select("td")}

    assert {"history", "recommend-contents"} <= without_rows()
    genres = ["jazz|pop", "jazz|pop", "jazz|folk", "folk"]
    engine.put("items", [{"id": f"s{n}", "service": "Radio", "genre": genre} for n, genre in enumerate(genres)])
    engine.put("users", [{"id": "ada"}])
    engine.record([{"user": "zoe", "item": f"s{n}", "place": "car"} for n in range(3)])
    stored_on_request = {"playlists", "playlist-held", "concept-map", "personal-concept-map"}
    assert without_rows() >= stored_on_request
    engine.playlist("zoe", "later", rate=1).hold([{"id": "new", "genre": "jazz"}])
    engine.build_concept_map()
    engine.build_concept_map("personal", user="zoe")
    assert not without_rows() & {*stored_on_request, "recommend-contents", "recommend-services", "history"}


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT * { ?item okm:titel ?title }", "uses okm:titel . Did you mean okm:title"),
        ("SELECT * { ?item a okm:Content OPTIONAL { ?item okm:genre ?genre } }", "Did you mean descriptor:genre"),
        (
            "PREFIX d: <https://w3id.org/okm/descriptor/> ASK { ?item d:gnre ?x }",
            "d:gnre . Did you mean descriptor:genre",
        ),
        ("SELECT (COUNT(*) AS ?n) { ?item a <https://w3id.org/okm/ontology#Contnt> }", "Did you mean okm:Content"),
        ("SELECT * { ?item okm:title 'okm:titel' FILTER (xsd:integer('1') > 0) } # okm:titel", None),
    ],
)
def test_a_mistyped_term_gets_a_hint(operator, query, hint):
    hints = texts(soup(operator.post("sparql", query=query)), ".hints .notice")
    assert len(hints) == bool(hint) and all(hint in text for text in hints)


def test_a_download_keeps_every_digit(operator):
    numbers = ["12345678901234567.123456789012345678", "-0.000000000000000001", "9007199254740993"]
    content = operator.post("sparql", format="csv", query=f"SELECT ?x {{ VALUES ?x {{ {' '.join(numbers)} }} }}")
    assert [*map(Decimal, content.text.split()[1:])] == [*map(Decimal, numbers)]


# Quality


def test_quality_shows_what_each_property_is_worth_and_the_experiment(engine, admin):
    engine.put("items", [{"id": f"m{n}", "director": f"Director {n % 2}"} for n in range(4)])
    page = admin.page("quality")
    (worth,) = engine.path_weights()
    assert texts(page, ".worth li") == [f"director {worth.weight:.2f}"]
    assert "None is running" in texts(page, "#experiment")[0]

    engine.start_experiment("older", {"method": "okm"})
    engine.stop_experiment("older")
    engine.start_experiment("simple", {"method": "popular"}, share=0.3)
    engine.record([{"user": f"u{n}", "item": "m1"} for n in range(12)])
    page = admin.page("quality")
    assert texts(page, "#experiment h2") == ["Experiment “simple” running"]
    assert "30% of the users get method=popular" in texts(page, "#experiment .soft")[0]
    assert "too early" in texts(page, "#experiment .notice")[0]
    assert sum(int(row.td.text) for row in page.select(".arms tbody tr")[:2]) == 12


def test_an_evaluation_names_the_field_that_is_wrong(operator):
    refusal = operator.post("quality/evaluate", 400, method="okm", split="folds", folds="1", holdout="0", sample="10")
    assert refusal.json["detail"] == "“Parts” takes a whole number from 2 to 20"

"""Each page's main task, in headless Chromium against a real server."""

import csv
import json
import re

import pytest
from playwright.sync_api import expect

from okm.media.probe import has_pyav
from tests import owlapi
from tests.web.processes import ADMIN, Served
from tests.web.ui.browsing import PHONE, log_in, settled, tab_to
from tests.web.ui.conftest import check, fits, refused

PAGES = ("", "home", "people", "catalogue", "knowledge", "sparql", "quality", "player")
EVENING = "/ui/?user=ada&day=2027-01-04&minute=1080&context.place=home"
HOSTILE = "<script>alert(1)</script><img src=x onerror=alert(2)>"
RULE = """
@prefix okm: <https://w3id.org/okm/ontology#> .
<https://w3id.org/okm/rule/no-podcasts-when-sad> a okm:SparqlRule ; okm:construct '''# Sad people get no podcasts.
    CONSTRUCT { ?s okm:blocks service:Podcasts } WHERE { ?s context:mood mood:sad }''' .
"""


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()
    settled(getattr(within, "page", within))


def titles(page, side=1):
    settled(page)
    return page.locator(f"#ranking-{side} .title").all_inner_texts()


def commits(server):
    return server("GET /api/v1/info")[1]["commits"]


def downloaded(page, control):
    with page.expect_download() as saved:
        control.click()
    return saved.value.path().read_text("utf-8-sig")


def choose(page, name, text):
    # The preview follows a change, which the script hears only once it has loaded.
    page.wait_for_load_state()
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_try_it_follows_the_situation_in_place_and_stores_nothing(page, demo):
    page.goto(EVENING)
    before, first = commits(demo), titles(page)
    page.evaluate("window.neverReloaded = true")
    api = "GET /api/v1/recommendations?user=ada&time=2027-01-04T18:00&context.place=home&limit=5"
    assert first == [result["title"] for result in demo(api)[1]["results"]]
    assert page.locator(".result .bar .fill").first.bounding_box()["width"] > 10

    page.get_by_label("Time", exact=True).fill("420")
    expect(page.locator("#situation")).to_contain_text("daypart morning")
    expect(page.locator(".services .chosen")).to_contain_text("News")
    page.get_by_label("Time", exact=True).fill("1080")
    page.get_by_label("Mood").select_option("calm")
    page.get_by_label("Device").select_option("television")
    page.locator("#company").get_by_label("Cleo").check()
    expect(page.locator("#situation")).to_contain_text(re.compile("mood calm.*companion family.*age limit 8", re.S))
    assert "The Outer Moons 17" in first and "The Outer Moons 17" not in titles(page)

    page.get_by_role("combobox", name="Why is something missing?").fill("outer moons 17")
    page.keyboard.press("Enter")
    expect(page.locator("#why")).to_contain_text("above the age limit of 8")
    page.get_by_label("Compare with").select_option("popular")
    assert titles(page, 2) not in ([], titles(page))
    check(page)

    for action in ("Dislike", "Skip", "Like"):
        page.locator("#ranking-1").get_by_label(f"{action} {(top := titles(page)[0])}", exact=True).press("Enter")
        assert top not in titles(page)
    expect(page.locator("#reactions b")).to_have_count(3)
    assert commits(demo) == before
    assert page.evaluate("window.neverReloaded")

    page.locator(".people").get_by_label("Ben").check()
    page.get_by_role("switch").check()
    press(page.locator("#ranking-1"), f"Like {(top := titles(page)[0])}")
    liked = [event for event in demo("GET /api/v1/user/export?user=ben")[1]["events"] if "mood" in event]
    assert [(demo(f"GET /api/v1/item?item={one['item']}")[1]["title"], one["mood"]) for one in liked] == [(top, "calm")]


@pytest.mark.skipif(not has_pyav(), reason="needs the media extra")
def test_a_result_plays_in_the_form_that_the_bandwidth_allows(page):
    page.goto(EVENING + "&service=s:News&bandwidth=5")
    page.locator("[data-play]").first.click()
    stage = page.frame_locator("iframe")
    video = stage.locator("video")
    expect(video).to_have_js_property("ended", True)
    played = video.evaluate(
        """video => ({source: video.src, seconds: video.duration, size: `${video.videoWidth}×${video.videoHeight}`,
            pictures: video.getVideoPlaybackQuality().totalVideoFrames, sound: video.webkitAudioDecodedByteCount})"""
    )
    assert played["source"].startswith("blob:") and played["seconds"] == pytest.approx(6, abs=0.4)
    assert played["pictures"] > 30 and played["sound"] > 0
    expect(page.locator(".tag.form").first).to_contain_text(played["size"])

    page.get_by_label("Bandwidth").fill("2")
    expect(stage.locator("audio")).to_have_js_property("readyState", 4)
    page.get_by_label("Device").select_option("e-reader")
    expect(stage.locator("img")).not_to_have_js_property("naturalWidth", 0)
    page.get_by_label("Bandwidth").fill("0")
    expect(stage.locator("pre")).to_contain_text("Morning Briefing")


def test_the_map_gives_distances_from_where_it_is_clicked(page):
    page.goto(EVENING + "&service=s:Outings")
    expect(page.locator(".map .pin")).to_have_count(5)
    expect(page.locator(".map figcaption")).to_contain_text("from home")
    # A crowded pin stands beside its place, which a point then marks.
    spot = page.locator(".map .point, .map .pin circle").first
    near = page.locator(".map .distance").filter(has_text=re.compile(r"^\d?0 m$"))
    expect(near).to_have_count(0)
    spot.scroll_into_view_if_needed()
    box = spot.bounding_box()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(page.locator(".map figcaption")).to_contain_text("from here")
    expect(near.first).to_be_visible()


def test_a_person_is_found_edited_exported_and_erased(page, demo):
    events = [{"user": "d/1 ?", "item": f"wild-rivers-{n:02}", "place": "=1+1", "hour": n} for n in range(1, 13)]
    assert demo("POST /api/v1/events", events)[0] == 200
    page.goto("/ui/people")
    page.get_by_label("Search people").fill("d/1")
    expect(page.locator("tbody tr")).to_have_count(1)
    check(page)
    page.locator("a.named").click()

    page.get_by_label("Birth year").fill("soon")
    page.get_by_label("Name", exact=True).first.fill(HOSTILE)
    press(page, "Save profile")
    expect(page.locator("#profile [role=alert]")).to_contain_text("soon")
    refused(page, 400)
    page.get_by_label("Birth year").fill("1990")
    press(page, "Save profile")
    expect(page.locator("h1")).to_have_text(HOSTILE)

    page.get_by_text("Add a preference").click()
    page.get_by_label("Which").fill("comedy")
    page.get_by_label("Daypart").select_option("evening")
    press(page, "Add preference")
    expect(page.locator("#preferences")).to_contain_text("comedy genre, when daypart is evening")
    page.get_by_text("Add a device").click()
    page.locator("#new-device [name=name]").fill("watch")
    page.locator("#new-device").get_by_label("video").uncheck()
    press(page, "Add device")
    assert demo("GET /api/v1/situation?context.device=watch")[1]["modality"] == "audio"
    page.get_by_label("Group to join").fill("lodgers")
    press(page, "Join")
    assert demo("GET /api/v1/user?user=d/1%20%3F")[1] | {"id": 0} == {
        "id": 0,
        "name": HOSTILE,
        "birth_year": 1990,
        "group": ["lodgers"],
    }

    expect(page.locator(".heatmap tr", has_text="=1+1").locator("td")).to_have_text("12")
    expect(page.locator(".graph")).to_contain_text("nature")
    page.locator("#history").get_by_role("link", name="Next").click()
    expect(page.locator("#history tbody a")).to_have_text(["Wild Rivers 2", "Wild Rivers 1"])
    check(page)

    assert len(json.loads(downloaded(page, page.get_by_role("link", name="JSON")))["events"]) == 12
    history = csv.DictReader(downloaded(page, page.get_by_role("link", name="History as CSV")).splitlines())
    assert {row["place"] for row in history} == {"'=1+1"}
    press(page, "Erase this person…")
    page.locator("[name=confirm]").fill("d/1 ?")
    press(page, "Erase")
    expect(page.locator("#erased")).to_contain_text("12 events")
    assert demo("GET /api/v1/user?user=d/1%20%3F")[0] == 404


def test_an_item_is_found_and_edited_with_its_variants(page, demo):
    page.goto("/ui/catalogue")
    page.get_by_label("Service", exact=True).last.select_option("TV")
    expect(page.locator(".pager")).to_contain_text("1–25 of 173 items")
    page.get_by_role("link", name="Last").click()
    expect(page.locator(".pager")).to_contain_text("151–173 of 173 items")
    page.get_by_label("Search items").fill("CELLAR 8")
    expect(page.locator("tbody tr")).to_have_count(1)
    check(page)
    page.locator("a.named").click()

    page.get_by_label("Title").fill(HOSTILE)
    page.get_by_label("Web page").fill("javascript:alert(3)")
    page.get_by_label("Genre").fill("horror|mystery")
    press(page, "Save item")
    expect(page.locator("h1")).to_have_text(HOSTILE)
    assert demo("GET /api/v1/item?item=the-cellar-door-08")[1]["genre"] == ["horror", "mystery"]

    def addresses():
        return {row["url"] for row in demo("GET /api/v1/variants?item=the-cellar-door-08")[1]}

    own = addresses()
    page.get_by_text("Add a variant").click()
    page.locator("#new-variant").get_by_label("Address").fill("javascript:alert(4)")
    page.locator("#new-variant").get_by_label("Modality").select_option("text")
    press(page, "Add variant")
    assert addresses() == {*own, "javascript:alert(4)"}
    variant = page.locator("#variants details", has=page.locator("summary b", has_text="text"))
    variant.locator("summary").click()
    expect(page.locator("[href^=javascript]")).to_have_count(0)
    check(page)
    press(variant, "Remove")
    assert addresses() == own


def test_an_ontology_edit_is_checked_applied_and_rolled_back(page, demo):
    def offered():
        answer = demo("GET /api/v1/recommendations/services?user=ada&context.mood=sad")[1]
        return "Podcasts" in [result["id"] for result in answer["results"]]

    page.goto("/ui/knowledge")
    expect(page.locator("#rule-evening")).to_contain_text(re.compile(r"hour is at least 17 and below 22\s*then", re.I))
    expect(page.locator(".tree li li", has_text="entertainment service").first).to_be_visible()
    exported = downloaded(page, page.get_by_role("button", name="Download"))
    choose(page, "edited.ttl", exported + RULE)
    expect(page.locator("#review ins").first).to_contain_text("no-podcasts-when-sad")
    expect(page.locator("#review")).to_contain_text(re.compile("Recommendations change for [1-9]"))
    assert offered()
    check(page)

    owlapi.require("java")
    press(page, "Apply")
    expect(page.locator("#review h2")).to_have_text("Stored as version 2")
    expect(page.locator("#rule-no-podcasts-when-sad")).to_contain_text("Sad people get no podcasts.")
    assert not offered()
    press(page, "Roll back to version 1")
    expect(page.locator("#rule-no-podcasts-when-sad")).to_have_count(0)
    assert offered()


def test_a_query_is_highlighted_run_and_downloaded(page):
    page.goto("/ui/sparql")
    page.get_by_role("link", name="usage-table").click()
    expect(page.locator(".editor .keyword").first).to_have_text("PREFIX")
    press(page, "Run")
    expect(page.locator("#results th")).to_have_text(["?dimension", "?value", "?service", "?total", "?weight"])
    check(page)

    page.get_by_label("Query").fill(f'SELECT ?x ?n {{ VALUES (?x ?n) {{ ("=SUM(A1)" -2) ("{HOSTILE}" 1.5) }} }} # end')
    expect(page.locator(".editor .comment")).to_have_text("# end")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#results td")).to_have_text(["=SUM(A1)", "-2", HOSTILE, "1.5"])
    settled(page)
    assert downloaded(page, page.get_by_role("button", name="CSV")).splitlines()[1] == '"\'=SUM(A1)",-2'


def test_an_evaluation_is_plotted_and_a_token_is_made_and_revoked(page, demo):
    page.goto("/ui/quality")
    page.get_by_label("Step").select_option("services")
    page.get_by_role("button", name="Run evaluation").click()
    expect(page.locator("#findings progress")).to_be_visible()
    # It goes on without its page, and is shown when that is opened again.
    expect(page.locator("#findings .progress")).not_to_contain_text("Working")
    page.reload()
    expect(page.locator("#findings .whiskers").first.locator("circle")).to_have_count(4)
    expect(page.locator("#weights")).to_contain_text("habit")
    expect(page.locator("#latency")).to_contain_text("/ui/")

    page.get_by_label("What it is for").fill("shop")
    press(page, "Make a token")
    token = page.locator(".secret").inner_text()
    assert demo("GET /api/v1/recommendations?user=ada", token=token)[0] == 200
    check(page)
    press(page, "Revoke shop")
    assert demo("GET /api/v1/recommendations?user=ada", token=token)[0] == 401


def test_the_player_steps_and_keeps_the_wanted_mix(page, demo):
    def shares(column):
        rows = [row.split() for row in page.locator(".mix tbody tr").all_inner_texts()]
        return {row[0]: int(row[column].rstrip("%")) for row in rows}

    before, now = commits(demo), page.locator("#now h2")
    page.goto("/ui/player?user=ada&mood=cheerful")
    first = now.inner_text()
    press(page, "Next")
    assert now.inner_text() != first
    press(page, "Previous")
    expect(now).to_have_text(first)

    page.get_by_label("calm").check()
    for _ in range(2):
        press(page, "Run ten ahead")
    assert shares(1) == {"classical": 50, "jazz": 30, "folk": 20}
    assert shares(2) == pytest.approx(shares(1), abs=12)
    genre = page.locator("#now .soft").inner_text().split()[1]
    wanted = shares(1)[genre]
    press(page, "Great")
    assert shares(1)[genre] > wanted
    press(page, "Bad")
    assert shares(1)[genre] < wanted
    assert commits(demo) == before
    check(page)

    page.locator(".people").get_by_label("Cleo").check()
    page.get_by_role("switch").check()
    settled(page)
    press(page, "Good")
    events = demo("GET /api/v1/user/export?user=cleo")[1]["events"]
    assert [(event["rating"], event["mood"]) for event in events if "rating" in event] == [(3.875, "calm")]


def test_every_page_works_by_keyboard_on_a_dark_phone(visit, demo):
    page = visit(demo, viewport=PHONE, color_scheme="dark")

    def by_keys(path, control, keys, effect):
        page.goto(f"/ui/{path}")
        expect(effect).to_have_count(0)
        page.keyboard.press("Tab")
        expect(page.get_by_text("Skip to the page")).to_be_focused()
        page.keyboard.press("Enter")
        tab_to(page, control)
        for key in keys.split():
            page.keyboard.press(key)
        expect(effect.first).to_be_visible()
        settled(page)
        expect(control).to_be_focused()
        fits(page)

    by_keys("?service=s:Outings", page.get_by_label("Bandwidth"), "Home", page.get_by_text("bandwidth level Low"))
    check(page)
    by_keys("people", page.get_by_label("Search people"), "c l e", page.get_by_text("1 person", exact=True))
    by_keys("person?user=ada", page.get_by_text("As a list"), "Enter", page.locator("#concepts [open]"))
    check(page)
    by_keys("catalogue", page.get_by_role("link", name="Next"), "Enter", page.get_by_text("26–50"))
    by_keys("item?item=heron-pond", page.get_by_text("Add a variant"), "Space", page.locator("#variants [open]"))
    by_keys("upload", page.get_by_text("Options", exact=True), "Enter", page.locator("#upload [open]"))
    by_keys(
        "knowledge",
        page.get_by_label("Filter the rules"),
        "z z",
        page.locator("#rule-list:not(:has(li:visible))").locator(".."),
    )
    by_keys("sparql", page.get_by_role("button", name="Run"), "Enter", page.locator("#results table"))
    by_keys("quality", page.locator(".weight summary").first, "Enter", page.locator(".weight[open]"))
    by_keys("player", page.get_by_role("button", name="Next"), "Space", page.get_by_text("in 2 items"))


def test_an_empty_workspace_says_what_to_do_first_and_that_works(visit, tmp_path):
    with Served(tmp_path / "empty") as server:
        page = visit(server, viewport=PHONE)
        page.goto("/")
        check(page)
        log_in(page, ADMIN)
        for path in PAGES:
            page.goto(f"/ui/{path}")
            start = "Download" if path == "knowledge" else "Upload"
            expect(page.locator("main :is(a, button)", has_text=start).first).to_be_visible()
            fits(page)

        page.goto("/ui/")
        page.get_by_role("link", name="Upload a file").click()
        choose(page, "films.csv", "Code;Name;service;genre\nm1;Orbit;TV;Sci-Fi\nm2;Moons;TV;Sci-Fi\n")
        expect(page.locator("#imported [role=alert]")).to_contain_text("id")
        page.get_by_label("Treat Code as").fill("id")
        page.keyboard.press("Tab")
        expect(page.locator("#imported")).to_contain_text(re.compile("Would create.*2 items"))
        expect(page.locator("#imported tr", has_text="Orbit, Moons").locator(".tag")).to_have_text("title")
        assert server("GET /api/v1/items")[1]["total"] == 0
        check(page)
        press(page, "Import")
        expect(page.locator("#imports")).to_contain_text("films.csv")

        choose(page, "events.csv", "user,item,place\n42,m1,home\n")
        press(page, "Import")
        page.locator("#imported").get_by_role("link", name="Try it").click()
        expect(page.locator(".result .title")).to_have_text(["Moons"])

        press(page, "Log out")
        expect(page.get_by_label("Admin token")).to_be_visible()
        page.goto("/ui/people")
        expect(page.get_by_label("Admin token")).to_be_visible()

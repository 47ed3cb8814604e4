"""The views that need a browser to be judged: scripts, layout, and what is fetched from other hosts."""

import re
from itertools import combinations

import pytest
from PIL import Image
from playwright.sync_api import expect

from okm.media.probe import has_pyav
from okm.web.server_settings import ServerSettings
from tests.syncing.stand_ins import KEY, FakeJellyfin
from tests.web.processes import ADMIN
from tests.web.ui.browsing import PHONE, log_in, settled, tab_to
from tests.web.ui.conftest import check
from tests.web.ui.other_host import other_host
from tests.web.ui.small_site import HeldReplies, add_small_household, served

pytestmark = pytest.mark.slow

LAPTOP = {"width": 1280, "height": 800}
TOWN = {"Heron Pond": (48.1321, 11.5838), "Beech Wood": (48.1322, 11.5839), "Mill Museum": (48.1553, 11.5129)}


@pytest.fixture
def site(engine):
    add_small_household(engine)
    with served(engine) as site:
        yield site


@pytest.fixture
def page(site, visit):
    page = visit(site, viewport=LAPTOP)
    log_in(page, ADMIN)
    return page


@pytest.fixture
def host(tmp_path):
    with other_host(tmp_path / "host") as host:
        yield host


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def allow_fetches(page, *hosts):
    """The fixture counts any request to another host as a fault, and these were meant."""
    meant = tuple(f"it fetched {host.url}/" for host in hosts)
    page.faults[:] = [fault for fault in page.faults if not fault.startswith(meant)]


def add_town(engine):
    spots = TOWN.items()
    engine.put("items", [{"id": name, "service": "Outings", "latitude": y, "longitude": x} for name, (y, x) in spots])


def add_places(engine, write, places):
    centres = (
        f'place:p{at} a okm:Location ; okm:id "{name}" ; okm:centreLatitude {north} ; okm:centreLongitude {east} .'
        for at, (name, (north, east)) in enumerate(places.items())
    )
    engine.import_files("rdf", write("places.ttl", "\n".join(centres)))


# The home page and the graph


def test_a_poster_opens_its_reasons_and_their_path_by_keyboard_on_a_dark_phone(site, visit, engine):
    engine.put("items", [{"id": id, "director": "Ines", "duration_seconds": 6000} for id in ("m1", "m2", "m3")])
    engine.record(
        [{"user": "ada", "item": "m3", "played_seconds": 1500}, {"user": "ada", "item": "m1", "action": "like"}]
    )
    engine.start_experiment("trial", {"popularity_weight": 0.2})
    page = visit(site, viewport=PHONE, color_scheme="dark")
    log_in(page, ADMIN)
    page.get_by_role("link", name="Home page").click()
    expect(page.get_by_role("progressbar")).to_have_js_property("position", 0.25)
    page.wait_for_load_state()

    poster = page.locator(".shelf button", has_text=re.compile(r"^\s*Film 2"))
    tab_to(page, poster)
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Why Film 2").locator(".path-node:visible")).to_have_text(
        ["Film 2", "Ines", "Film 1", re.compile("Ada")]
    )
    expect(poster).to_be_focused()
    check(page)
    page.keyboard.press("Enter")
    expect(page.locator(".opened")).to_have_count(0)

    page.goto("/ui/item?item=m1")
    expect(page.locator("#facts")).to_contain_text("Ines")
    tab_to(page, poster)
    page.keyboard.press("Space")
    expect(page.locator(".opened .path-node:visible").last).to_have_text("Film 1")
    check(page)

    page.goto("/ui/?user=ada&service=s:TV")
    reason = page.locator(".traced summary").first
    tab_to(page, reason)
    expect(page.locator(".path:visible")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.locator(".path:visible")).to_contain_text("Ada")
    check(page)

    page.goto("/ui/quality")
    expect(page.locator("#experiment")).to_contain_text("running")
    check(page)


def test_remote_posters_load_with_no_referrer_and_no_cookie(page, engine, host, tmp_path):
    # A browser sends a cookie to every port of its host, so this path would get okm's own.
    (host.folder / "ui").mkdir()
    with other_host(tmp_path / "second") as second:
        for file in (host.folder / "ui" / "a.png", second.folder / "b.png"):
            Image.new("RGB", (20, 30), "teal").save(file)
        engine.put(
            "items", [{"id": "m1", "image": f"{host.url}/ui/a.png"}, {"id": "s1", "image": f"{second.url}/b.png"}]
        )
        page.goto("/ui/home?user=ada&service=TV")
        expect(page.locator("img.poster")).to_have_js_property("naturalWidth", 20)
        check(page)

        page.get_by_label("Service").select_option("Music")
        expect(page.locator("img.poster[src$='b.png']")).to_have_js_property("naturalWidth", 20)
        expect(page.get_by_label("Service")).to_have_value("Music")
    for _, headers in (*host.requests, *second.requests):
        assert not {"referer", "cookie", "authorization"} & {name.lower() for name in headers}
    allow_fetches(page, host, second)
    page.faults[:] = [fault for fault in page.faults if "b.png" not in fault]


def test_an_empty_workspace_leads_from_a_media_server_to_a_home_page(engine, visit):
    with FakeJellyfin() as jellyfin, served(engine) as site:
        for title in ("Night Ferry", "Salt Road"):
            jellyfin.add(title, Genres=["Thriller"])
        jellyfin.add_user("Sam")
        jellyfin.use("Sam", "Night Ferry", Played=True, PlayCount=1, LastPlayedDate="2026-03-06T20:00:00Z")
        page = visit(site, viewport=PHONE)
        log_in(page, ADMIN)
        check(page)
        tab_to(page, page.get_by_role("link", name="Connect a media server"))
        page.keyboard.press("Enter")
        page.get_by_label("Address").fill(jellyfin.url)
        page.get_by_label("API key").fill("mistyped")
        page.wait_for_load_state()
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("refused the API key")
        settled(page)
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.locator("#synced")).to_contain_text("Synced 2 items and 1 user, with 1 new event.")
        check(page)
        page.get_by_role("link", name="See Sam's home page").click()
        expect(page.locator(".shelf b")).to_have_text(["Salt Road"])
        page.goto("/ui/catalogue")
        expect(page.locator("#sources")).to_contain_text(re.compile(r"Last synced \d{4}.* UTC:\s+2 items, 1 user"))
        check(page)


# Try it


def test_the_chosen_service_stays_while_the_time_is_dragged_and_the_services_change_places(page, engine):
    habits = [("m1", 20), ("s1", 7)]
    engine.record(
        [
            {"user": "ada", "item": item, "time": f"2026-12-{day}T{hour:02}:00"}
            for item, hour in habits
            for day in range(10, 20)
        ]
    )
    page.goto("/ui/?user=ada&day=2027-01-04&minute=1200")
    page.locator(".services").get_by_label("TV").check()
    settled(page)
    replies = HeldReplies(page, re.compile(r"/ui/\?"))
    page.get_by_label("Time", exact=True).fill("420")
    replies.wait()
    page.get_by_label("Time", exact=True).fill("450")
    replies.release()
    settled(page)
    expect(page.locator(".services ol bdi")).to_have_text(["Music", "TV"])
    expect(page.locator(".services .chosen bdi")).to_have_text("TV")
    expect(page.locator(".services").get_by_label("TV")).to_be_checked()


def test_a_place_takes_over_from_a_click_on_the_map(page, engine, write):
    add_town(engine)
    add_places(engine, write, {"harbour": (48.14, 11.56)})
    page.goto("/ui/?user=ada&service=s:Outings")
    page.locator(".map svg").click()
    expect(page.locator(".map figcaption")).to_contain_text("from here")
    page.get_by_label("Place").select_option("harbour")
    expect(page.locator(".map figcaption")).to_contain_text("from harbour")
    expect(page.locator("#situation")).not_to_contain_text("latitude")


def test_no_service_name_or_map_label_is_cut_or_covered_on_a_laptop(page, engine, write):
    add_town(engine)
    names = ["Outdoors & Recreation", "College & University", "Professional & Other Places"]
    engine.put("items", [{"id": name, "service": name} for name in names])
    places = {"Grandmother's summer house": (48.1553, 11.5125), "WORK": (48.1325, 11.583), "Market": (48.1326, 11.5831)}
    add_places(engine, write, places)
    page.goto("/ui/?user=ada&service=s:Outings&context.place=Grandmother's summer house")
    assert not page.locator(".services bdi").evaluate_all(
        "all => all.filter(name => name.scrollWidth > name.clientWidth + 1).length"
    )

    def boxes(selector):
        return page.locator(selector).evaluate_all("all => all.map(part => part.getBoundingClientRect().toJSON())")

    (frame,), labels = boxes(".map svg"), boxes(".map text:not(.rank)")
    assert len(labels) >= 5
    assert all(frame["left"] <= box["left"] and box["right"] <= frame["right"] for box in labels)
    for a, b in combinations([*labels, *boxes(".map .pin circle")], 2):
        assert a["right"] <= b["left"] or b["right"] <= a["left"] or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_the_map_is_drawn_on_a_tile_servers_tiles(engine, visit, host):
    engine.put("items", [{"id": "Greenwich", "latitude": 51.4779, "longitude": -0.0015}])
    # The tile that holds this point at the closest zoom, and those around it.
    for x in range(32766, 32769):
        (host.folder / "16" / str(x)).mkdir(parents=True)
        for y in range(21799, 21804):
            Image.new("RGB", (256, 256), "#c00000").save(host.folder / "16" / str(x) / f"{y}.png")
    settings = ServerSettings(map_tiles=host.url + "/{z}/{x}/{y}.png", map_credit="Tiles by the stand-in")
    with served(engine, settings=settings) as site:
        page = visit(site)
        log_in(page, ADMIN)
        page.goto("/ui/?user=someone")
        expect(page.locator(".map figcaption")).to_contain_text("Tiles by the stand-in")
        page.locator(".map svg").screenshot(path=host.folder / "map.png")
    with Image.open(host.folder / "map.png") as drawn:
        assert {drawn.convert("RGB").getpixel((x, y)) for x in (20, 360) for y in (20, 300)} == {(0xC0, 0, 0)}
    assert "/16/32767/21801.png" in dict(host.requests)
    assert {(headers["Referer"], headers["Cookie"]) for _, headers in host.requests} == {(site.url + "/", None)}
    allow_fetches(page, host)


@pytest.mark.skipif(not has_pyav(), reason="needs the media extra")
@pytest.mark.parametrize("player", ["the browser's, if it has one", "okm's"])
def test_a_remote_hls_stream_plays_and_is_fetched_only_then(page, engine, host, player):
    import av

    from okm.demo import generated_media

    generated_media.clip(host.folder / "clip.mp4", 3, size="160x90")
    playlist = av.open(str(host.folder / "clip.m3u8"), "w", "hls", {"hls_time": "2", "hls_playlist_type": "vod"})
    with av.open(str(host.folder / "clip.mp4")) as source, playlist:
        streams = {stream: playlist.add_stream_from_template(stream) for stream in source.streams}
        for packet in (packet for packet in source.demux() if packet.size):
            packet.stream = streams[packet.stream]
            playlist.mux(packet)
    engine.put("variants", [{"item": "m1", "modality": "video", "url": f"{host.url}/clip.m3u8"}])
    if player == "okm's":
        page.add_init_script("HTMLMediaElement.prototype.canPlayType = () => ''")
    page.goto("/ui/item?item=m1")
    assert not host.requests
    button(page, "Play Film 1").click()
    video = page.frame_locator("iframe").locator("video")
    expect(video).to_have_js_property("ended", True)
    expect(video).to_have_js_property("videoWidth", 160)
    assert {"/clip.m3u8", "/clip0.ts", "/clip1.ts"} <= dict(host.requests).keys()
    allow_fetches(page, host)


# The Player


def test_the_player_keeps_its_choices_and_marks_over_a_reload(page):
    page.goto("/ui/player")
    page.locator(".people").get_by_label("Cleo").check()
    page.get_by_label("Service").select_option("")
    page.get_by_label("sad").check()
    settled(page)
    button(page, "Great").click()
    expect(button(page, "Great")).to_have_attribute("aria-pressed", "true")
    page.get_by_role("switch").check()
    settled(page)
    page.reload()
    for control in (page.locator(".people").get_by_label("Cleo"), page.get_by_label("sad"), page.get_by_role("switch")):
        expect(control).to_be_checked()
    expect(page.get_by_label("Service")).to_have_value("")
    expect(page.locator("[name=reacted]")).to_have_value(re.compile("great"))


# SPARQL and Quality


def test_a_typed_query_outlasts_back_and_reload_and_a_download_is_of_the_rows_shown(page):
    query, typed = page.get_by_label("Query"), "SELECT ?shown {\n  VALUES ?shown { 1 }\n}"
    page.goto("/ui/sparql")
    query.fill(typed)
    page.reload()
    expect(query).to_have_value(typed)
    page.get_by_role("link", name="repeat-policies").click()
    expect(query).to_have_value(re.compile("learnedRepeats"))
    page.go_back()
    expect(page.locator(".editor pre")).to_have_text(typed)

    button(page, "Run").click()
    expect(page.locator("#results th")).to_have_text(["?shown"])
    query.fill("SELECT ?edited { VALUES ?edited { 2 } }")
    with page.expect_download() as saved:
        button(page, "CSV").click()
    assert saved.value.path().read_text("utf-8-sig").split() == ['"shown"', "1"]
    expect(page.locator("#results th")).to_have_text(["?shown"])


def test_an_evaluation_runs_although_a_hidden_field_is_invalid(page, engine):
    engine.record([{"user": user, "item": f"m{n}"} for user in "abcdefghijkl" for n in range(1, 7)])
    page.goto("/ui/quality")
    page.get_by_label("Per cent").fill("0")
    button(page, "Run evaluation").click()
    expect(page.locator("#findings")).to_contain_text("“Per cent” takes a whole number from 1 to 99")
    page.faults.clear()
    page.get_by_label("Step").select_option("contents")
    page.get_by_label("Hide").select_option("folds")
    page.get_by_role("spinbutton", name="Parts").fill("2")
    button(page, "Run evaluation").click()
    expect(page.locator("#findings .whiskers").first).to_be_visible()

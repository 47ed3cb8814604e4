"""The pages store what was meant and nothing else, however fast the user is and however slow the server."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from okm.web.ui.sessions import login_link
from tests.fuseki.servers import eventually
from tests.web.processes import ADMIN, Served
from tests.web.ui.browsing import log_in, settled
from tests.web.ui.conftest import check
from tests.web.ui.load_balancer import load_balancer
from tests.web.ui.small_site import HeldReplies, add_small_household, served

pytestmark = pytest.mark.slow

TRY_IT = "/ui/?user=ada&day=2027-01-04&minute=1080&service=s:TV"
REDRAW = re.compile(r"/ui/\?")


@pytest.fixture
def site(engine):
    add_small_household(engine)
    with served(engine) as site:
        yield site


@pytest.fixture
def page(site, visit):
    page = visit(site)
    log_in(page, ADMIN)
    return page


def events(engine, user="ada"):
    return [(event["item"], event.get("rating") or event["action"]) for event in engine.export_user(user)["events"]]


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def first_result(page):
    """Its id and its title."""
    settled(page)
    link = page.locator(".result .title").first
    return link.get_attribute("href").partition("=")[2], link.inner_text()


def expect_faults(page, *statuses):
    """Chromium logs each failed request, and these were meant."""
    assert all(any(str(status) in fault for status in statuses) for fault in page.faults), page.faults
    page.faults.clear()


# Reactions


def test_a_double_click_on_like_stores_one_event_which_can_be_taken_back(page, engine):
    page.goto(TRY_IT + "&record=on&with=cleo")
    item, title = first_result(page)
    button(page, f"Like {title}").dblclick()
    expect(button(page, f"Like {title}")).to_have_attribute("aria-pressed", "true")
    button(page, f"Like {title}").press("Enter")
    settled(page)
    assert (events(engine), events(engine, "cleo")) == ([(item, "like")], [])
    check(page)

    button(page, f"Dislike {title}").press("Enter")
    expect(button(page, f"Dislike {title}")).to_have_attribute("aria-pressed", "true")
    assert events(engine) == [(item, "dislike")]
    button(page.locator("#rankings"), f"Undo dislike of {title}").click()
    expect(page.locator("#reactions")).to_have_count(0)
    assert events(engine) == []
    assert first_result(page) == (item, title)


def test_a_double_click_that_outlasts_the_reply_dislikes_no_other_row(page, engine):
    page.goto(TRY_IT + "&record=on")
    item, title = first_result(page)
    button(page, f"Dislike {title}").click()
    expect(page.locator(".result").first).to_contain_text(f"{title} is no longer")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    settled(page)
    assert events(engine) == [(item, "dislike")]


def test_a_mark_that_is_pressed_three_times_is_one_rating_of_the_track_that_was_shown(page, engine):
    page.goto("/ui/player?user=ada&service=Music&record=on")
    item = page.locator("#now a").get_attribute("href").partition("=")[2]
    held = HeldReplies(page, "**/ui/player")
    button(page, "Next").click()
    held.wait()
    for _ in range(3):
        button(page, "Great").press("Enter")
    held.release()
    settled(page)
    assert events(engine) == [(item, 5)]

    expect(button(page, "Great")).to_have_attribute("aria-pressed", "false")
    button(page, "Previous").click()
    expect(button(page, "Great")).to_have_attribute("aria-pressed", "true")
    button(page, "Bad").click()
    expect(page.locator("#said")).to_contain_text("“Bad” is recorded")
    assert events(engine) == [(item, 0.5)]
    page.locator("#said").get_by_role("button").click()
    expect(page.locator("#marks [aria-pressed=true]")).to_have_count(0)
    assert events(engine) == []


def test_nothing_is_stored_once_record_is_off_though_the_page_has_not_answered(page, engine):
    page.goto(TRY_IT + "&record=on")
    _, title = first_result(page)
    held = HeldReplies(page, REDRAW)
    page.get_by_role("switch").uncheck()
    held.wait()
    button(page, f"Like {title}").click()
    held.release()
    expect(page.locator("#reactions")).to_contain_text("not recorded")
    assert events(engine) == []


@pytest.mark.parametrize("fails", [False, True])
def test_a_like_goes_to_the_person_whose_list_is_shown(page, engine, fails):
    page.goto(TRY_IT + "&record=on")
    item, title = first_result(page)
    held = HeldReplies(page, REDRAW)
    page.locator(".people").get_by_label("Cleo").check()
    held.wait()
    if fails:
        held.release(fail=True)
        expect(page.locator(".people").get_by_label("Ada")).to_be_checked()
        expect_faults(page, "ERR_FAILED")
    button(page, f"Like {title}").click()
    if not fails:
        held.release()
    settled(page)
    assert (events(engine), events(engine, "cleo")) == ([(item, "like")], [])
    expect(page.locator("#reactions li")).to_have_count(1 if fails else 0)


# Log-ins


def test_one_log_out_ends_the_access_of_two_tabs_that_both_logged_in(site, visit, engine):
    first = visit(site)
    second = first.context.new_page()
    for tab in (first, second):
        tab.goto("/ui/person?user=ada")
        expect(tab.get_by_role("alert")).to_have_count(0)
    for tab in (first, second):
        tab.get_by_label("Admin token").fill(ADMIN)
        tab.keyboard.press("Enter")
        tab.wait_for_url("**/ui/person?user=ada")
    first.get_by_label("Birth year").fill("1990")
    button(first, "Save profile").click()
    expect(first.get_by_text("Profile saved.")).to_be_visible()

    button(second, "Log out").click()
    expect(second.get_by_label("Admin token")).to_be_visible()
    first.get_by_role("link", name="Catalogue").click()
    expect(first.get_by_role("alert")).to_have_text("Your log-in has ended. Log in again.")


def test_an_edit_after_the_log_in_has_ended_is_said_to_be_unsaved_and_is_kept(page, engine):
    page.goto("/ui/person?user=ada")
    expect(page.locator("#concept-map .progress")).to_have_count(0)
    page.get_by_label("Birth year").fill("1990")
    page.context.clear_cookies()
    button(page, "Save profile").click()
    expect(page.locator("#profile [role=alert]")).to_contain_text("Your log-in has ended, so this was not saved")
    assert "birth_year" not in engine.user("ada")

    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Log in again").click()
    opened.value.get_by_label("Admin token").fill(ADMIN)
    opened.value.keyboard.press("Enter")
    opened.value.wait_for_url("**/ui/person?user=ada")
    button(page, "Save profile").click()
    expect(page.get_by_text("Profile saved.")).to_be_visible()
    assert engine.user("ada")["birth_year"] == 1990
    expect_faults(page, 401, 403)


def session_cookies(page):
    return [cookie for cookie in page.context.cookies() if cookie["name"].startswith("okm_session_")]


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("by", ["form", "link"])
def test_the_cookie_is_secure_behind_a_proxy_that_ends_tls(site, visit, engine, tmp_path, by):
    with load_balancer(lambda _: site.port, certificate_folder=tmp_path) as proxy:
        page = visit(proxy, ignore_https_errors=True)
        if by == "form":
            log_in(page, ADMIN)
        else:
            proxy.headers["X-Forwarded-Proto"] = "https"
            page.goto(login_link(engine, ADMIN))
        assert [(cookie["secure"], cookie["httpOnly"]) for cookie in session_cookies(page)] == [(True, True)]
        page.goto("/ui/item?item=m1")
        page.get_by_label("Title").fill("Over TLS")
        button(page, "Save item").click()
        expect(page.locator("h1")).to_have_text("Over TLS")
        button(page, "Log out").click()
        expect(page.get_by_label("Admin token")).to_be_visible()
        assert not session_cookies(page)
        page.close()


def test_a_browser_stays_logged_in_across_two_servers_on_fuseki(visit, datasets, tmp_path):
    command = ("serve", "--store", datasets.new(), "--data")
    login = {"OKM_STORE_PASSWORD": os.environ["OKM_STORE_PASSWORD"]}
    with (
        Served(tmp_path / "one", command=command, variables=login) as one,
        Served(tmp_path / "other", command=command, variables=login) as other,
        # Every write goes to one server, and every page comes from the other.
        load_balancer(lambda request: (one if request.command == "POST" else other).port) as proxy,
    ):
        page = visit(proxy)

        page.goto("/ui/people")
        page.get_by_label("Admin token").fill(ADMIN)
        page.keyboard.press("Enter")
        # The other server learns of each write a moment later.
        eventually(lambda: page.request.get("/ui/people").status == 200)
        # The first tab may still be on its way there, and Playwright can wait for ever to close such a tab.
        page = page.context.new_page()
        page.goto("/ui/people")
        button(page, "Add a person").click()
        page.get_by_label("Id").fill("ann")
        button(page, "Add").click()
        page.wait_for_url("**/ui/person?user=ann")
        eventually(lambda: page.request.get(page.url).status == 200)
        page.reload()
        expect(page.locator("h1")).to_have_text("ann")

        (cookie,) = session_cookies(page)
        button(page, "Log out").click()
        expect(page.get_by_label("Admin token")).to_be_visible()
        copied = {"Cookie": f"{cookie['name']}={cookie['value']}"}
        for server in (one, other):
            eventually(lambda url=server.url: page.request.get(url + "/ui/people", headers=copied).status == 401)


# Editing


def test_an_event_is_taken_back_from_the_history(page, engine):
    engine.record([{"user": "ada", "item": item, "action": "like"} for item in ("m1", "m2")])
    page.goto("/ui/person?user=ada")
    button(page, "Delete the event of Film 2").dblclick()
    expect(page.locator("#history tbody a")).to_have_text(["Film 1"])
    settled(page)
    assert events(engine) == [("m1", "like")]
    check(page)


def test_a_picker_offers_what_there_is_and_creates_only_when_asked(page, engine):
    page.goto("/ui/person?user=ada")
    page.get_by_text("Add a preference").click()
    form = page.locator("#new-preference")
    form.get_by_label("About").select_option("item")
    form.get_by_label("Which").fill("moo")
    expect(form.locator("datalist option")).to_have_text(["Moons"])
    form.get_by_label("About").select_option("genre")
    form.get_by_label("Which").fill("dramma")
    button(form, "Add preference").click()
    expect(form.get_by_role("alert")).to_contain_text("did you mean 'drama'?")
    assert engine.preferences("ada") == []
    button(form, "Create the genre “dramma”").press("Enter")
    expect(page.locator("#preferences summary b")).to_have_text(["dramma"])

    page.goto("/ui/catalogue")
    button(page, "Add an item").click()
    page.get_by_label("Id", exact=True).fill("talk ")
    page.locator("#adding [name=service]").fill("Radio")
    button(page, "Add").click()
    expect(button(page, "Create the service “Radio”")).to_be_visible()
    page.locator("#adding [name=service]").fill("music")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("talk")
    assert (engine.item("talk")["service"], engine.directory.services()) == ("Music", ["Music", "TV"])
    expect_faults(page, 400)


def test_a_revoked_tokens_secret_leaves_the_page(page):
    page.goto("/ui/quality")
    page.get_by_label("What it is for").fill("shop")
    button(page, "Make a token").click()
    expect(button(page, "Revoke shop")).to_be_visible()
    expect(page.locator(".secret")).to_be_visible()
    button(page, "Revoke shop").click()
    expect(page.locator(".secret")).to_have_count(0)


# Uploads

FILMS = "Code;Heading;Shelf\nf1;Orbit;TV\nf2;Tides;TV\n"


def choose(page, name, text):
    page.wait_for_load_state()
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def test_typing_goes_on_while_the_preview_is_redrawn_and_import_waits_for_it(page, engine):
    page.goto("/ui/upload")
    page.get_by_role("radio", name=re.compile("^Items")).check()
    choose(page, "films.csv", FILMS)
    expect(page.get_by_label("Treat Code as")).to_be_visible()
    held = HeldReplies(page, "**/ui/upload")
    page.get_by_label("Treat Code as").fill("id")
    page.keyboard.press("Tab")
    page.keyboard.type("tit")
    held.release()
    expect(page.locator("#imported")).to_contain_text("Would create")
    page.keyboard.type("le")
    expect(page.get_by_label("Treat Heading as")).to_have_value("title")

    held = HeldReplies(page, "**/ui/upload")
    button(page, "Import").click()
    held.release()
    expect(page.locator("#imported h2")).to_have_text("Imported films.csv")
    assert engine.item("f1")["title"] == "Orbit"


def test_a_mistyped_option_keeps_the_roles(page):
    page.goto("/ui/upload")
    page.get_by_role("radio", name=re.compile("^Items")).check()
    choose(page, "films.csv", FILMS)
    page.get_by_label("Treat Code as").fill("id")
    page.get_by_text("Options", exact=True).click()
    for mistake, label in [
        ("ten", "Rating scale"),
        ("Mars/Olympus", "Time zone"),
        ("no equals sign", "Columns to make"),
    ]:
        page.get_by_label(label).fill(mistake)
        page.keyboard.press("Tab")
        expect(page.locator("#imported [role=alert]")).to_contain_text(mistake)
        page.get_by_label(label).fill("")
        page.keyboard.press("Tab")
        expect(page.locator("#imported [role=alert]")).to_have_count(0)
        expect(page.get_by_label("Treat Code as")).to_have_value("id")
    expect(page.locator("#imported")).to_contain_text("Would create")


def test_the_chosen_kind_stands_whatever_the_file_is_called(page):
    page.goto("/ui/upload")
    chosen = page.get_by_role("radio", name=re.compile("^Events"))
    chosen.check()
    choose(page, "feedback.csv", "user,item,action\nada,m1,like\n")
    expect(page.locator("#imported")).to_contain_text(re.compile("Would create.*1 event"))
    expect(chosen).to_be_checked()
    check(page)

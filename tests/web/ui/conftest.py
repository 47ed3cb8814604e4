import os
import re
import shutil
from contextlib import ExitStack

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup

import okm
from okm.demo import add_household
from okm.web import create_app
from tests.web.processes import ADMIN, Served
from tests.web.ui.browsing import DESK, PATIENCE_MS, chromium, chromium_path, settled

HTML = {"Accept": "text/html"}


class Operator:
    """A test client that is logged in as a browser would be, and checks each status."""

    def __init__(self, app, token=ADMIN):
        self.client = app.test_client()
        nonce = soup(self.client.get("/ui/login")).select_one("[name=nonce]")["value"]
        self.entered = self.client.post("/ui/login", data={"token": token, "nonce": nonce})
        assert self.entered.status_code == 303, self.entered.text
        self.csrf = self.page("sparql").select_one("[name=csrf-token]")["content"]

    def get(self, path, status=200, **parameters):
        response = self.client.get(f"/ui/{path}", query_string=parameters or None, headers=HTML)
        assert response.status_code == status, response.text
        return response

    def page(self, path, **parameters):
        return soup(self.get(path, **parameters))

    def post(self, path, status=200, **form):
        response = self.client.post(f"/ui/{path}", data=form, headers={"X-CSRF-Token": self.csrf})
        assert response.status_code == status, response.text
        return response


def soup(response):
    return BeautifulSoup(response if isinstance(response, str) else response.text, "lxml")


def texts(page, selector):
    return [" ".join(found.get_text(" ").split()) for found in page.select(selector)]


@pytest.fixture(scope="session")
def home():
    """The demo's made-up household, in memory. A test that writes keeps to people and items of its own."""
    with okm.open(None) as engine:
        add_household(engine)
        yield engine


@pytest.fixture(scope="session")
def app(home):
    return create_app(home, admin_token=ADMIN)


@pytest.fixture(scope="session")
def operator(app):
    return Operator(app)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it is closed before other files' tests run."""
    if not chromium_path():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs Chromium on the PATH")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def demo(browser, tmp_path_factory):
    """A real `okm demo --serve`, entered by the link that it prints."""
    folder = tmp_path_factory.mktemp("demo") / "home"
    with Served(folder, command=("demo", "--serve", "--keep")) as server:
        lines = iter(server.process.stdout.readline, "")
        server.link = next(found[0] for line in lines if (found := re.search(r"http\S+login\?link=\S+", line)))
        with browser.new_context() as context:
            assert context.request.get(server.link).url == server.url + "/ui/"
            server.cookies = context.cookies()
        yield server
    shutil.rmtree(folder)


@pytest.fixture
def visit(browser):
    """Opens a tab on a server. It fails the test on a console error, and on any request to another host."""
    faults = []

    def open_tab(server, **options):
        context = held.enter_context(
            browser.new_context(base_url=server.url, **{"viewport": DESK, "reduced_motion": "reduce", **options})
        )
        context.set_default_timeout(PATIENCE_MS)
        context.add_cookies(getattr(server, "cookies", []))
        own = (server.url + "/", "blob:" + server.url, "data:")
        context.on("request", lambda sent: sent.url.startswith(own) or faults.append(f"it fetched {sent.url}"))
        page = context.new_page()
        page.faults = faults
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message))
        return page

    with ExitStack() as held:
        yield open_tab
    assert not faults


@pytest.fixture
def page(visit, demo):
    return visit(demo)


def refused(page, status):
    """Chromium logs each refusal, and this one was meant."""
    (logged,) = page.faults
    assert f"status of {status}" in logged
    page.faults.clear()


def check(page):
    """The page has no serious axe-core finding, and is no wider than its window."""
    settled(page)
    found = Axe().run(page, options={"resultTypes": ["violations"], "iframes": False}).response["violations"]
    serious = [one for one in found if one["impact"] in ("serious", "critical")]
    assert not [(one["id"], node["html"], node["failureSummary"]) for one in serious for node in one["nodes"][:3]]
    fits(page)


def fits(page):
    assert page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth") <= 0, page.url

"""Headless Chromium on okm's pages. The README's screenshot is made with this too."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

DESK, PHONE = {"width": 1360, "height": 900}, {"width": 360, "height": 740}
# Applying an ontology starts HermiT, which can take over a minute on a busy machine.
PATIENCE_MS = 240_000
# Chromium would load its own address bar's pages for each window, which doubles its work. This list replaces
# Playwright's, so it also names those that look for other hosts.
_UNUSED = "WebUIOmniboxPopup WebUIOmniboxAimPopup InitialWebUI WebUIReloadButton PreloadTopChromeWebUI"
_UNUSED += (
    " SpareRendererForSitePerProcess MediaRouter DialMediaRouteProvider Translate OptimizationHints HttpsUpgrades"
)
_FLAGS = [
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-quic",
    "--disable-features=" + _UNUSED.replace(" ", ","),
]

expect.set_options(timeout=PATIENCE_MS)


def chromium_path():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium_path(), args=_FLAGS)
        yield browser
        browser.close()


def log_in(page, token):
    page.goto("/")
    page.get_by_label("Admin token").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("navigation", name="Pages", exact=True)).to_be_visible()


def settled(page):
    """Wait until the page has followed all that was done to it."""
    expect(page.locator("form[aria-busy]")).to_have_count(0)


def tab_to(page, control):
    control = control.element_handle()
    for _ in range(80):
        page.keyboard.press("Tab")
        if control.evaluate("control => control === document.activeElement"):
            return
    raise AssertionError("the Tab key does not reach it")

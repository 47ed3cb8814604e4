"""A page on another origin gets Client Hints through to okm with the headers that the manual gives."""

import re
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from werkzeug import Response
from werkzeug.serving import make_server

from okm.web import create_app
from okm.web.server_settings import ServerSettings
from tests.web.processes import ADMIN
from tests.web.ui.browsing import chromium, chromium_path

DOCS = Path(__file__).parents[2] / "docs"
ASK = """async ([url, token]) => (await fetch(url, {headers: {Authorization: "Bearer " + token}})).json()"""


@contextmanager
def served(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()


@pytest.mark.slow
@pytest.mark.skipif(not chromium_path(), reason="needs Chromium on the PATH")
def test_hints_reach_okm_from_another_origin_only_if_they_are_delegated(engine):
    manual = "".join(page.read_text("utf-8") for page in DOCS.rglob("*.md"))
    documented = dict(re.findall(r"(?m)^(Accept-CH|Permissions-Policy): (.*)$", manual))
    headers = {"Accept-CH": documented["Accept-CH"]}

    def site(environ, start):
        return Response("<p>A page", headers=headers, mimetype="text/html")(environ, start)

    with served(site) as page_url, chromium() as browser:
        app = create_app(engine, settings=ServerSettings(cors_origins=(page_url,)), admin_token=ADMIN)
        with served(app) as okm_url:
            page = browser.new_page()

            def situation():
                page.goto(page_url)
                return page.evaluate(ASK, [f"{okm_url}/api/v1/situation?user=ada", ADMIN])

            assert "bandwidth_level" not in situation()
            headers["Permissions-Policy"] = documented["Permissions-Policy"].replace("https://okm.example", okm_url)
            assert "bandwidth_level" in situation()

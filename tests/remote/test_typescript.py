"""The TypeScript example compiles against the server's own description, and runs."""

import json
import os
import shutil
import subprocess

import pytest

from okm.web import create_app
from tests.docs.reference import ROOT
from tests.remote.conftest import serving
from tests.web.conformance import description
from tests.web.processes import ADMIN

# tsc fails if a line that is expected to be an error is none, as it would be if a type were missing.
MISTAKES = """
import createClient from "openapi-fetch";
import type { paths } from "./okm.js";
const okm = createClient<paths>();
// @ts-expect-error
okm.POST("/api/v1/recommendations", { body: { limit: "ten" } });
// @ts-expect-error
okm.POST("/api/v1/events", { body: { user: "kim", rating: [5] } });
// @ts-expect-error
okm.POST("/api/v1/requests", { body: { requests: [{ together: "apart" }] } });
// @ts-expect-error
(await okm.GET("/api/v1/home")).data?.rows[0]?.results[0]?.score.toUpperCase();
// @ts-expect-error
(await okm.GET("/api/v1/info")).data?.servises;
"""


@pytest.mark.slow
def test_the_example_compiles_and_runs(engine, tmp_path):
    if not shutil.which("npm") and not os.environ.get("CI"):
        pytest.skip("needs Node.js and npm")
    folder = shutil.copytree(
        ROOT / "examples/typescript", tmp_path / "example", ignore=shutil.ignore_patterns("node_*")
    )
    (folder / "openapi.json").write_text(json.dumps(description()))
    (folder / "mistakes.ts").write_text(MISTAKES)

    def npm(*arguments, **variables):
        done = subprocess.run(
            ["npm", *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    npm("install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    npm("run", "build")
    engine.warm_up()
    with serving(create_app(engine, admin_token=ADMIN)) as url:
        printed = npm("start", OKM_URL=url, OKM_TOKEN=ADMIN)
    for line in ("sent: 1 accepted, 0", "sent again: 0 accepted, 1", "Tundra (", "for place home", "404: there is no"):
        assert line in printed
    assert "Heist" not in printed
    assert len(engine.export_user("kim")["events"]) == 1

"""The examples in the README and in the general pages run, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

from okm.cli.app import app
from okm.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/data.md", "docs/graph.md", "docs/settings.md"])
def test_examples_run(page, tmp_path):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    blocks = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
    assert blocks
    for language, code in blocks:
        command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_named_commands_exist(page):
    named = set(re.findall(r"(?:`|^(?=okm [a-z-]+ -))okm ([a-z0-9-]+)", page.read_text(), re.MULTILINE))
    assert named - {"--help", *get_command(app).commands} == set()


def test_every_setting_is_documented(engine):
    manual = "".join(page.read_text() for page in PAGES)
    keys = [*(field.name for field in fields(Settings)), *(key for key in engine.settings() if "weight." not in key)]
    assert [key for key in keys if f"`{key}`" not in manual] == []

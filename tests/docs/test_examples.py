"""The examples in the README and in the manual run, and the manual's links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest
from typer.main import get_command

import okm
from okm import demo
from okm.cli.app import app
from okm.settings import Settings
from tests.docs import ontology_page
from tests.web.processes import Served

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_SERVED = ("api", "endpoint")
# Their examples need the files that the page shows in other blocks. The tests of those features run them.
_WITH_OWN_TESTS = ("extending", "guides", "protege")


def blocks(page, *languages):
    return re.findall(rf"^```({'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def run_examples(page, folder, port=8000, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")} | variables
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
    for language, code in blocks(page, "sh", "python"):
        command = ["bash", "-ec"] if language == "sh" else [sys.executable, "-c"]
        code = code.replace("127.0.0.1:8000", f"127.0.0.1:{port}")
        done = subprocess.run([*command, code], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, code + done.stdout[-500:] + done.stderr


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh", "python") and page.stem not in (*_SERVED, *_WITH_OWN_TESTS)],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_examples_run_against_a_server(tmp_path):
    with okm.open(tmp_path / "data") as engine:
        demo.move_in(engine)
    with Served(tmp_path / "data") as server:
        for name in _SERVED:
            run_examples(ROOT / f"docs/{name}.md", tmp_path, server.port, OKM_TOKEN=server.token)


def test_each_recipe_finds_or_changes_something(engine):
    demo.move_in(engine)
    recipes = [code for _, code in blocks(ROOT / "docs/recipes.md", "sparql")]
    assert recipes
    for code in recipes:
        if code.startswith("SELECT"):
            assert engine.query(code).rows, code
        else:
            before = engine.workspace.knowledge.head
            engine.update(code)
            assert engine.workspace.knowledge.head != before, code


def test_the_ontology_reference_is_that_of_the_files():
    assert ontology_page.PAGE.read_text("utf-8") == ontology_page.page(), "run: python -m tests.docs.ontology_page"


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

"""The examples in the README and the manual run, links lead somewhere, and the generated pages are up to date."""

import os
import re
import shutil
from unittest.mock import patch

import pytest
from typer.main import get_command

from okm.cli.app import app
from tests.docs import reference
from tests.docs.examples import Reader, blocks_of, make_household, reader_environment
from tests.docs.reference import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# Its examples need an installed package. tests/recommend/methods/test_extensions.py runs them.
_EXTENDING = ROOT / "docs/extending.md"


def name_of(page):
    return str(page.relative_to(ROOT))


def prose_of(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text("utf-8"))


def anchors_of(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def pages_with_examples():
    """The page on clusters starts Dask's workers, which is slow."""
    return [
        pytest.param(page, id=name_of(page), marks=[pytest.mark.slow] if page.stem == "clusters" else [])
        for page in PAGES
        if blocks_of(page) and page != _EXTENDING
    ]


@pytest.fixture(scope="module")
def household(tmp_path_factory):
    return make_household(tmp_path_factory.mktemp("demo"))


@pytest.mark.parametrize("page", pages_with_examples())
def test_examples_run(page, household, tmp_path, monkeypatch, caplog):
    blocks = blocks_of(page)
    if any("curl " in block.code for block in blocks) and not shutil.which("curl"):
        pytest.skip("needs curl")
    monkeypatch.chdir(tmp_path)
    reader = Reader(household)
    with patch.dict(os.environ, reader_environment(), clear=True):
        for block in blocks:
            reader.follow(block)
    # A rule file that is broken gives only a warning.
    assert [record.message for record in caplog.records if record.levelname in ("WARNING", "ERROR")] == []


def test_the_generated_pages_are_up_to_date(engine):
    stale = [name_of(page) for page, text in reference.pages(engine).items() if page.read_text("utf-8") != text]
    assert stale == [], f"run: {reference.COMMAND}"


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{name_of(page)}: {path}#{anchor}")
    assert broken == []


def test_the_index_lists_every_page():
    index = ROOT / "docs/index.md"
    listed = {index, *(index.parent / path for path in re.findall(r"\]\(([^)#]+)", index.read_text("utf-8")))}
    assert [name_of(page) for page in PAGES[1:] if page not in listed] == []


def test_named_commands_exist():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"(?:`|^(?=okm [a-z-]+ -))okm ([a-z][a-z0-9-]*)", manual, re.MULTILINE))
    assert named - set(get_command(app).commands) == set()


def test_named_source_files_exist():
    manual = "".join(prose_of(page) for page in PAGES)
    assert [path for path in re.findall(r"`((?:okm|tests)/[\w/.]+)`", manual) if not (ROOT / path).exists()] == []


def test_excerpts_are_from_the_source():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "okm").rglob("*.py"))
    excerpts = [block.code for page in PAGES for block in blocks_of(page) if block.language == "py"]
    assert [excerpt for excerpt in excerpts if excerpt not in source] == []

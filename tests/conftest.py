import os
import subprocess
import sys
from inspect import cleandoc
from pathlib import Path

import pytest
from hypothesis import settings

import okm
from okm.terms import text_of
from okm.vocabulary import PREFIXES

settings.register_profile("okm", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("okm")

SHARED = Path(__file__).parents[2] / "shared"
TURTLE_PREFIXES = "".join(
    f"@prefix {name}: <{iri}> . " for name, iri in {**PREFIXES, "": "http://example.org/"}.items()
)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared, which are not part of the repository")
    return SHARED


@pytest.fixture
def engine():
    """An empty workspace in memory."""
    with okm.open(None) as opened:
        yield opened


@pytest.fixture
def write(tmp_path):
    """Saves indented text as a file. Turtle gets okm's prefixes."""

    def save(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text((TURTLE_PREFIXES if name.endswith(".ttl") else "") + cleandoc(text) + "\n", "utf-8")
        return path

    return save


@pytest.fixture
def load(engine, write):
    """Imports text into `engine`: a CSV table of some kind, or Turtle for "rdf"."""

    def run(kind, text, **options):
        return engine.import_files(kind, write("data.ttl" if kind == "rdf" else f"{kind}.csv", text), **options)

    return run


@pytest.fixture
def cli(tmp_path):
    """Runs the okm command in a process of its own, in the test's folder, and checks its exit status."""

    def run(*arguments, status=0):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
        command = [sys.executable, "-m", "okm", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


def ids(answer):
    return [result.id for result in answer.results]


def scores(answer):
    return {result.id: result.score for result in answer.results}


def rows(engine, query, **bind):
    """A SELECT query's rows, as text."""
    return [tuple(term and text_of(term) for term in row) for row in engine.query(query, bind).rows]

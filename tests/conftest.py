import gc
import os
import subprocess
import sys
from inspect import cleandoc
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

import okm
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import PREFIXES
from okm.stores.embedded import EmbeddedStore
from okm.workspace import Workspace
from tests.fuseki import servers
from tests.fuseki.chosen import ON_BOTH_STORES

pytest_plugins = ["tests.upgrade.fixtures"]

settings.register_profile("okm", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("okm")

SHARED = Path(__file__).parents[2] / "shared"
TURTLE_PREFIXES = "".join(
    f"@prefix {name}: <{iri}> . " for name, iri in {**PREFIXES, "": "http://example.org/"}.items()
)


def pytest_addoption(parser):
    parser.addoption("--fuseki", action="store_true", help="Run every test with its workspaces on Fuseki.")


def pytest_generate_tests(metafunc):
    if metafunc.config.getoption("--fuseki"):
        metafunc.parametrize("store_kind", ["fuseki"], indirect=True)
    elif metafunc.definition.nodeid in ON_BOTH_STORES:
        metafunc.parametrize("store_kind", ["embedded", "fuseki"], indirect=True)


def pytest_collection_modifyitems(items):
    """A test that uses Java, Fuseki or a browser is slow, whether it says so or not."""
    for item in items:
        on_fuseki = getattr(item, "callspec", None) and item.callspec.params.get("store_kind") == "fuseki"
        if on_fuseki or {"browser", "fuseki", "java"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """Looking for cycles among all that is imported, and every 700 objects, took a third of a test's time."""
    gc.freeze()
    gc.set_threshold(30_000)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared, which are not part of the repository")
    return SHARED


@pytest.fixture(scope="session")
def fuseki(tmp_path_factory):
    with servers.with_datasets(tmp_path_factory.mktemp("fuseki")) as server:
        yield server


@pytest.fixture
def datasets(fuseki, monkeypatch):
    """Gives out empty datasets of the session's Fuseki, whose password is in the environment."""
    monkeypatch.setenv("OKM_STORE_PASSWORD", fuseki.login[1])
    return servers.Datasets(fuseki)


@pytest.fixture(autouse=True)
def store_kind(request, monkeypatch):
    """For "fuseki", each workspace that the test opens, or that the `cli` fixture names, gets a dataset."""
    for name in [name for name in os.environ if name.startswith("OKM_STORE")]:
        monkeypatch.delenv(name)
    kind = getattr(request, "param", "embedded")
    if kind == "fuseki":
        monkeypatch.setattr("okm.stores.address.store_named", request.getfixturevalue("datasets").store_named)
    return kind


@pytest.fixture(scope="session")
def first_quads():
    """What a new workspace's store holds: the ontology, loaded and checked once."""
    with okm.open(None) as opened:
        return list(opened.workspace.knowledge.reader.store._store)


@pytest.fixture
def engine(request, store_kind):
    """An empty workspace: in memory, or for a test that is marked `on_disk` in the folder tmp_path/data."""
    if request.node.get_closest_marker("on_disk"):
        with okm.open(request.getfixturevalue("tmp_path") / "data") as opened:
            yield opened
        return
    store = EmbeddedStore()
    store._store.extend(request.getfixturevalue("first_quads"))
    with patch.object(Workspace, "_in_memory", return_value=store):
        opened = okm.open(None)
    with opened:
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
def cli(tmp_path, request, store_kind):
    """Runs the okm command in a process of its own, in the test's folder, and checks its exit status."""

    def run(*arguments, status=0):
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
        if store_kind == "fuseki":
            folder = arguments[arguments.index("--data") + 1] if "--data" in arguments else "okm-data"
            environment["OKM_STORE"] = request.getfixturevalue("datasets").store_named(None, tmp_path / folder)
        environment |= {name: value for name, value in os.environ.items() if name == "OKM_STORE_PASSWORD"}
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

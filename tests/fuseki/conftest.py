from contextlib import ExitStack

import pytest

import okm
from okm.knowledge.client_graphs import own_graphs
from okm.rdf.layout import PUBLISHED, SYSTEM
from okm.sharing.graph_download import Download, normalised_nquads
from okm.sharing.server_state import read_state
from okm.stores.quads import data_block
from tests.fuseki import servers


@pytest.fixture
def url(datasets):
    return datasets.new()


@pytest.fixture
def server(datasets, url):
    """The dataset at `url`, as any SPARQL client sees it."""
    return datasets.direct(url)


@pytest.fixture
def join(tmp_path, url):
    """Opens a workspace of some name on `url`, with the settings given."""
    with ExitStack() as held:

        def opened(name, store=url, **settings):
            (tmp_path / name).mkdir(exist_ok=True)
            (tmp_path / name / "okm.toml").write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
            return held.enter_context(okm.open(tmp_path / name, store=store))

        yield opened


def events(engine):
    return engine.info()["counts"]["events"]


def facts(engine):
    """All that it holds, as lines of N-Quads."""
    with engine.workspace.turn() as knowledge:
        graphs = (SYSTEM, *PUBLISHED, *own_graphs(knowledge))
        quads = [(*triple, graph) for graph in graphs for triple in knowledge.reader.triples(graph)]
    return set(normalised_nquads(data_block(quads)).splitlines())


def require_alike(*engines):
    """Once all is quiet, each replica holds just what the server does."""
    store = engines[0].workspace.store

    def quiet():
        state = read_state(store)
        return not state.queue and all(engine.workspace.position == state.position for engine in engines)

    servers.eventually(quiet)
    with engines[0].workspace.turn() as knowledge:
        graphs = (SYSTEM, *PUBLISHED, *own_graphs(knowledge))
    served = {line for graph in graphs for lines in Download(store).lines(graph) for line in lines.splitlines()}
    for engine in engines:
        assert facts(engine) ^ served == set()

import pytest

from benchmarks.synthetic import write_tables

FILMS = """
    id,service,genre
    h1,Films,horror
    h2,Films,horror
    h3,Films,horror
    c1,Films,comedy
    c2,Films,comedy
    c3,Films,comedy
    d1,Films,drama
    d2,Films,drama
"""


@pytest.fixture
def films(engine, load):
    load("items", FILMS)
    return engine


@pytest.fixture(scope="session")
def tables(tmp_path_factory):
    """Made-up items and events, enough for a fit, and more items than a shortlist holds."""
    return write_tables(tmp_path_factory.mktemp("tables"), items=400, users=12, events=300)


def filled(engine, tables):
    engine.import_files("items", tables[0])
    engine.import_files("events", tables[1])
    return engine

import pytest

import okm


@pytest.fixture
def engine(tmp_path):
    """An empty workspace on disk."""
    with okm.open(tmp_path / "data") as opened:
        yield opened


def events(engine):
    return engine.info()["counts"]["events"]

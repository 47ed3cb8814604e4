from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("okm", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("okm")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of public data sets that lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs the public data sets in ../shared, which are not part of the repository")
    return SHARED

"""The examples in the pages on privacy and operations run."""

import pytest

from tests.core import test_docs


@pytest.mark.parametrize("page", ["docs/privacy.md", "docs/operations.md"])
def test_examples_run(page, tmp_path):
    test_docs.test_examples_run(page, tmp_path)

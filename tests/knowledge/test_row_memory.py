"""A view's rows take memory by their text, also when they come one at a time."""

import subprocess
import sys

import pytest

APPEND_ROWS = """
import mmap
import polars as pl
from okm.knowledge.view_rows import ViewRows

def append(numbers):
    for number in numbers:
        text = f"https://example.org/{number:05}"
        rows.replace([text], pl.DataFrame({column: [text] for column in "abcdefgh"}))
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE

rows = ViewRows("a", pl.DataFrame(schema=dict.fromkeys("abcdefgh", pl.String)))
print(-append(range(1_100)) + append(range(1_100, 3_100)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads resident memory from /proc")
def test_a_row_that_is_appended_alone_keeps_no_buffer_of_its_own():
    """With the buffers that polars keeps, these 2,000 rows took 23 MB."""
    grown = subprocess.run([sys.executable, "-c", APPEND_ROWS], capture_output=True, text=True, check=True).stdout
    assert int(grown) < 10_000_000

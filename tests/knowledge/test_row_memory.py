"""A view's rows take memory by their text, also when they come one at a time."""

import subprocess
import sys

import pytest

APPEND_ROWS = """
import mmap
import polars as pl
from okm.knowledge.view_rows import Rows

def append(numbers):
    for number in numbers:
        text = f"https://example.org/{number:05}"
        rows.replace([text], pl.DataFrame({column: [text] for column in "abcdefgh"}))
    return int(open("/proc/self/statm").read().split()[1]) * mmap.PAGESIZE

rows = Rows("a", pl.DataFrame(schema=dict.fromkeys("abcdefgh", pl.String)))
print(-append(range(1_100)) + append(range(1_100, 3_100)))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads resident memory from /proc")
def test_a_row_that_is_appended_alone_keeps_no_buffer_of_its_own():
    """With a buffer of at least a page for each cell, these 2,000 rows would take over 65 MB."""
    grown = subprocess.run([sys.executable, "-c", APPEND_ROWS], capture_output=True, text=True, check=True).stdout
    assert int(grown) < 30_000_000

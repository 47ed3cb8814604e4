"""A view's rows take memory by their text, also when they come one at a time."""

import subprocess
import sys

import polars as pl
import pytest

from okm.knowledge.cache_files import Cache
from okm.knowledge.log import Head
from okm.knowledge.view_rows import ViewRows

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


def test_packed_rows_are_saved_and_read_as_they_were(tmp_path, monkeypatch):
    monkeypatch.setattr("okm.knowledge.view_rows._PACKED_ROWS", 2)
    frame = pl.DataFrame(
        {"key": ["a", "b", "c"], "value": ["1", None, "3"], "none": pl.Series([None] * 3, dtype=pl.String)}
    )
    rows, cache = ViewRows("key", frame), Cache(tmp_path)
    rows.pack()
    cache.save_rows("view", "query", rows, Head())
    assert "settled" not in vars(rows)
    assert cache.rows("view", "query", "key")[0].frame.equals(frame)
    rows.replace(["b"], frame.clear())
    assert rows.frame.equals(frame[[0, 2]])

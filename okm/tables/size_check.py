"""Counts a text file's rows and cells in its bytes, so that one over the limits is refused before it is parsed.

The counts err on the low side. The readers check the limits again as they go.
"""

import codecs
from collections import Counter
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from okm.tables import table_limits
from okm.tables.cells import Wanted
from okm.tables.header import SEARCHED_LINES, find_header
from okm.tables.json_rows import starts_as_json
from okm.tables.table_limits import check_size

_CHUNK, _HEAD = 2**23, 2**17
_QUOTE = ord('"')


def check_text_size(name: str, content: bytes, wanted: Wanted) -> None:
    # A row or a cell takes at least one byte.
    if len(content) <= min(table_limits.MAX_ROWS, table_limits.MAX_JSON_CONTAINERS):
        return
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        content = content.decode("utf-16", "replace").encode()
    head = content[:_HEAD].decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n") + "\n"
    if starts_as_json(head):
        _check_json(name, content)
    elif header := find_header(head, wanted.known, ","):
        rows = _filled_lines(content, b"\n" if b"\n" in content else b"\r") - header.line
        # Some lines may be comments, repeated headers or a total.
        check_size(name, rows=rows - SEARCHED_LINES, columns=len(wanted.columns) or header.filled)


def _filled_lines(content: bytes, ending: bytes) -> int:
    """A line break inside a quoted cell does not count, and nor does a line of nothing but delimiters."""
    count, quoted = 0, False
    for start in range(0, len(content), _CHUNK):
        text = content[start : start + _CHUNK].translate(None, b",;\t|\r ".replace(ending, b""))
        codes = np.frombuffer(text, np.uint8)
        is_end = codes == ending[0]
        ends, quotes = np.flatnonzero(is_end[1:] & ~is_end[:-1]) + 1, np.flatnonzero(codes == _QUOTE)
        count += int(np.count_nonzero(quotes.searchsorted(ends) % 2 == quoted))
        quoted ^= len(quotes) % 2 == 1
    return count


def _check_json(name: str, content: bytes) -> None:
    """The rows are the objects or lists at the first depth that has many of them."""
    by_depth, depth, commas = Counter[int](), 0, 0
    for marks in _marks_outside_strings(content):
        opens = (marks == ord("{")) | (marks == ord("["))
        closes = (marks == ord("}")) | (marks == ord("]"))
        depths = depth + np.cumsum(opens.astype(np.int32) - closes, dtype=np.int32)
        by_depth.update(dict(enumerate(np.bincount(depths[opens].clip(0, 100)).tolist())))
        depth = int(depths[-1]) if len(depths) else depth
        commas += int(np.count_nonzero(marks == ord(",")))
        # Counted before parsing, since an empty list takes twenty times the memory of its text.
        table_limits.check_json_size(name, containers=by_depth.total(), values=commas)
    many = [count for _, count in sorted(by_depth.items()) if count > table_limits.MAX_COLUMNS]
    # One of them may be a header, or stand beside the rows.
    check_size(name, rows=many[0] - 1 if many else 0)


def _marks_outside_strings(content: bytes) -> Iterator[NDArray[np.uint8]]:
    """JSON's brackets and commas, chunk by chunk."""
    others = bytes(set(range(256)) - set(b'{}[],"'))
    quoted, escaped = False, False
    for start in range(0, len(content), _CHUNK):
        text = content[start + escaped : start + _CHUNK].replace(b"\\\\", b"")
        escaped = text.endswith(b"\\")
        marks = np.frombuffer(text.replace(b'\\"', b"").translate(None, others), np.uint8)
        is_quote = marks == _QUOTE
        inside = np.logical_xor.accumulate(is_quote) ^ quoted
        quoted = bool(inside[-1]) if len(inside) else quoted
        yield marks[~(inside | is_quote)]

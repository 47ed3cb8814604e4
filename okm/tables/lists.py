"""Cells that hold several values."""

import ast
import re
from collections import Counter
from collections.abc import Collection

_QUOTED = r"""(?:"[^"\\]*"|'[^'\\]*')"""
_WRITTEN_LIST = re.compile(rf"\[\s*(?:{_QUOTED}(?:\s*,\s*{_QUOTED})*)?\s*\]")
_ENTITY = re.compile(r"&#?\w+;")


def parts_of(text: str, separator: str | None) -> list[str]:
    """A data frame that is saved as CSV has its lists as ['a', 'b'].

    >>> parts_of("['a', 'b']", None), parts_of("a;b|c", ";")
    (['a', 'b'], ['a', 'b', 'c'])
    """
    if _WRITTEN_LIST.fullmatch(text) and "\n" not in text:
        return list(ast.literal_eval(text))
    return (text.replace(separator, "|") if separator else text).split("|")


def joined_by(mark: str, texts: Collection[str]) -> str | None:
    """A text that shows a column's distinct texts to be lists: a part of it is also a part of another."""
    parts = {text: {part.strip().casefold() for part in text.split(mark)} - {""} for text in texts}
    counts = Counter(part for found in parts.values() for part in found)
    lists = (text for text, found in parts.items() if len(found) > 1 and not _ENTITY.search(text))
    return next((text for text in lists if any(counts[part] > 1 for part in parts[text])), None)

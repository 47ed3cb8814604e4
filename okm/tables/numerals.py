"""Numbers with either decimal mark, with or without thousands separators."""

import math
import re
from collections import Counter
from collections.abc import Iterable

_PLAIN_SIGNS = str.maketrans("−–－＋．，\u00a0\u202f\u2009'’", "---+.,     ")


def _spelling(decimal_mark: str, separator: str) -> re.Pattern[str]:
    mark, group = re.escape(decimal_mark), re.escape(separator)
    thousands = rf"[1-9]\d{{0,2}}(?:(?:{group}\d{{3}})+|(?: \d{{3}})+)"
    lakhs = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    ungrouped = rf"(?:\d+(?:{mark}\d*)?|{mark}\d+)(?:[eE][+-]?\d+)?"
    return re.compile(rf"[+-]?(?:{ungrouped}|(?:{thousands}|{lakhs})(?:{mark}\d*)?)")


_SPELLINGS = [(mark, separator, _spelling(mark, separator)) for mark, separator in (".,", ",.")]
# The usual number. With three decimals, its point could be a thousands separator.
_PLAIN_DECIMAL = re.compile(r"-?\d{1,20}\.(?:\d\d?|\d{4,})", re.A)


def readings(text: str) -> dict[str, float]:
    """The finite value of a text under each decimal mark that it can be read with.

    >>> readings("1,234")
    {'.': 1234.0, ',': 1.234}
    """
    if _PLAIN_DECIMAL.fullmatch(text):
        return {".": float(text)}
    plain = text if text.isascii() and "'" not in text else text.translate(_PLAIN_SIGNS)
    values = {}
    for mark, separator, spelling in _SPELLINGS:
        if spelling.fullmatch(plain):
            value = float(plain.replace(separator, "").replace(" ", "").replace(mark, "."))
            if math.isfinite(value):
                values[mark] = value
    return values


def proven_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that a column proves. One that is not all numbers proves none."""
    marks: set[str] = set()
    for text in texts:
        values = readings(text)
        if not values:
            return set()
        if len(values) == 1:
            marks.update(values)
    return marks


def is_sum(total: str, texts: Iterable[str]) -> bool:
    """Whether the numbers among some texts add up to a total, under either decimal mark."""
    counts = Counter(texts)
    for mark, value in readings(total).items():
        added = sum(readings(text).get(mark, 0) * count for text, count in counts.items())
        if value and math.isclose(value, added, abs_tol=0.005):
            return True
    return False

"""The name that a column goes by, however its header is spelled."""

import re
import unicodedata
from functools import lru_cache

_WORD_BREAKS = re.compile(r"[\s_-]+")
_INVISIBLE = re.compile("[\ufeff\u200b]")


@lru_cache(maxsize=1024)
def column_name(header: str, known: frozenset[str]) -> str:
    """The known name that a header spells, or else the header trimmed and in lower case."""
    # lower, since casefold would respell "größe" as "grösse".
    name = unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", header).split())).lower()
    if name in known:
        return name
    # Some programs write their header as a comment.
    letters = _letters(name.removeprefix("#"))
    return min((other for other in known if letters and _letters(other) == letters), default=name)


@lru_cache(maxsize=1024)
def _letters(name: str) -> str:
    return _WORD_BREAKS.sub("", name).casefold()

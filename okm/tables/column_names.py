"""The name that a column or a sheet goes by, however it is spelled."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

from okm.errors import InputError, nearest

_WORD_BREAKS = re.compile(r"[\s_-]+")
_INVISIBLE = re.compile("[\ufeff\u200b]")
_PARTS_SHOWN = 12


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


def chosen_part(name: str, what: str, parts: Sequence[str], asked: str | None, likely: Sequence[str]) -> str:
    """The sheet, file or list that is asked for by its name or its number, or else the only likely one."""
    if asked is None:
        if len(only := likely or parts) == 1:
            return only[0]
        if not parts:
            raise InputError(f"{name}: it holds no table; give another file")
        found = ", ".join(map(repr, parts[:_PARTS_SHOWN])) + (", ..." if parts[_PARTS_SHOWN:] else "")
        raise InputError(f"{name}: it has several {what}s ({found}); choose one with --sheet")
    alike = [part for part in parts if _letters(asked) in (_letters(part), _letters(part.rpartition("/")[2]))]
    if asked in parts or len(alike) == 1:
        return asked if asked in parts else alike[0]
    if asked in (numbers := [str(number) for number in range(1, len(parts) + 1)]):
        return parts[numbers.index(asked)]
    raise InputError(f"{name}: no {what} is named {asked!r}; {nearest(asked, parts)}")


def recognised(headers: Iterable[str], known: frozenset[str]) -> int:
    return len(known.intersection(column_name(header, known) for header in headers))

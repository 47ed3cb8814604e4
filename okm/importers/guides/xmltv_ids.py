"""Makes ids for XMLTV programmes, which have none. A programme gets the same id in every repeat, channel and import."""

import re
import unicodedata
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

_SEPARATORS = re.compile(r"""[\s!"$%&()*,\-./:;<=>?@\[\\\]^_`{|}~«»\u2010-\u2027]+""")
_APOSTROPHES = str.maketrans("", "", "'’")
_NUMBER = r"(\d{1,9})?(?:/(\d{0,9}))?"
_XMLTV_NS = re.compile(rf"{_NUMBER}\.{_NUMBER}(?:\.{_NUMBER})?", re.A)
_ONSCREEN = (
    re.compile(
        r"(?:s(?:eason|aison|taffel)?\.? ?(\d{1,4})\W{0,3})?(?:e|ep|episode|épisode|folge)\.? ?(\d{1,9})(?:/\d+)?"
    ),
    re.compile(r"(\d{1,4})x(\d{1,9})"),
    re.compile(r"()#?(\d{1,9})"),
)
_SEASON_ALONE = re.compile(r"s(?:eason|aison|taffel)?\.? ?\d+")
# Keys of one episode or film. Schedules Direct's SH, and a database's series/, name a whole series.
_KEYS = {
    "dd_progid": re.compile(r"(?:EP|MV|SP)\d+\.?\d+(?=$|\.)"),
    "thetvdb.com": re.compile(r"episode/\d+"),
    "themoviedb.org": re.compile(r"(?:movie|episode)/\d+"),
}


class Numbering(NamedTuple):
    """A programme's place in its series. Numbers count from 1."""

    season: int | None = None
    episode: int | None = None
    part: int | None = None
    key: str = ""
    """Another identifier of the episode, such as its id in a database."""


@lru_cache(4096)
def slug(text: str) -> str:
    """A title as part of an id. Titles that differ only in case, spacing or punctuation give the same slug."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return _SEPARATORS.sub("-", folded.translate(_APOSTROPHES)).strip("-") or folded


def numbering(listed: Sequence[tuple[str, str]]) -> Numbering:
    """Read a programme's <episode-num> elements, given as (system, text). A system may occur more than once."""
    numbers = dict(listed)
    season = episode = part = None
    if found := _XMLTV_NS.fullmatch("".join(numbers.get("xmltv_ns", "").split())):
        season, episode, part = (None if number is None else int(number) + 1 for number in found.groups()[::2])
        # Part 1 of 1 is the whole, and so is a first part with no count: many grabbers always write 0.
        part = None if part == 1 and found[6] in (None, "", "1") else part
    shown = (numbers.get("onscreen") or numbers.get("sxxexx") or numbers.get("common") or "").casefold()
    if episode is None and (found := next(filter(None, (form.fullmatch(shown) for form in _ONSCREEN)), None)):
        # Grabbers write S00E00 where they know no number.
        season, episode = int(found[1]) if found[1] else season, int(found[2]) or None
        season, shown = (season, shown) if episode else (season or None, "")
    keys = [
        key[0]
        for system, form in _KEYS.items()
        for named, number in reversed(listed)
        if named == system and (key := form.match(number)) and re.search("[1-9]", key[0])
    ]
    if episode is None and re.search(r"\d|#", shown) and not _SEASON_ALONE.fullmatch(shown):
        keys.append(shown)
    return Numbering(season, episode, part, slug(keys[0].replace(".", "")) if keys else "")


def episode_id(title: str, sub_title: str, numbers: Numbering, *, topical: bool) -> str | None:
    """An episode's id, or None if nothing tells it apart from the other episodes of its series."""
    season, episode, part, key = numbers
    if episode is not None and season is not None:
        own = f"s{season:02}e{episode:02}"
    elif key:
        own = key
    elif episode is not None:
        # With no season, the same number comes round again.
        own = f"e{episode:02}" + (f"/{slug(sub_title)}" if sub_title else "")
    elif sub_title and not topical:
        own = slug(sub_title)
    else:
        return None
    return f"{slug(title)}/{own}{_part(part)}"


def film_id(title: str, sub_title: str, year: str, numbers: Numbering) -> str:
    return f"{slug(f'{title} {sub_title}')}/{year or 'film'}{_part(numbers.part)}"


def daily_id(title: str, sub_title: str, day: date, channel: str) -> str:
    """The id of a programme that is new each day, such as the news."""
    return f"{slug(title)}/{day}/{slug(channel)}" + (f"/{slug(sub_title)}" if sub_title else "")


def _part(part: int | None) -> str:
    return f"/p{part}" if part else ""

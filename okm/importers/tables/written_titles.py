"""Titles as services write them: the form in which two are compared, and the episode that one names."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_YEAR = re.compile(r"\s*\((\d{4})\)$")
_ARTICLE_LAST = re.compile(r"(.*), (the|an?|les?|la|der|die|das|el|il)$", re.I)
_SEASON_WORD = (
    "season|series|part|volume|book|collection|staffel|teil|saison|partie|temporada|parte|volumen|stagione|seizoen"
    "|deel|säsong|sæson|sesong|kausi|sezon|sezonul|évad|řada|сезон|시즌|파트|シーズン|パート"
)
_ONE_SEASON = "limited series|mini-?s[eé]ries?|miniss[eé]rie|série limitée|리미티드 시리즈|リミテッドシリーズ"
_EPISODE_WORD = (
    "episode|épisode|episodio|episódio|folge|aflevering|avsnitt|afsnit|jakso|odcinek|epizód|bölüm|エピソード"
)
_SEASON = re.compile(
    rf"(?:\s?: | - )(?:(?:{_SEASON_WORD}) ?(\d{{1,4}})|(\d{{1,4}})\. (?:{_SEASON_WORD})|{_ONE_SEASON})(?=\s?: | - |$)",
    re.I,
)
# At the end of a title, these tell a film or a book from its sequel.
_SEQUEL = re.compile(r"\W+(?:part|volum|book|teil|deel|파트|パート)\w* ?\d+", re.I)
_EPISODE = rf"(?:{_EPISODE_WORD}) ?(\d{{1,4}})|(\d{{1,4}})(?:\. (?:{_EPISODE_WORD})|화)"
_EPISODE_LAST = re.compile(rf" \((?:{_EPISODE})\)$", re.I)
_EPISODE_ALONE = re.compile(_EPISODE, re.I)
_NUMBERED = re.compile(r"(.+?)[ .:-]+(?:s(\d{1,4}) ?e(\d{1,4})|(\d\d?)x(\d\d))\b[ .:-]*(.*)", re.I)
_COLON = re.compile(r"\s?: ")
# What tells one release of a recording or a book from another. A live version or a remix is another recording.
_RELEASE = re.compile(
    r"\s(?:- [^-]{0,20}\bremaster[^-]{0,30}$|[(\[][^()\[\]]{0,20}\bremaster[^()\[\]]{0,30}[)\]]"
    r"|[(\[](?:feat\.?|ft\.|featuring|with) [^()\[\]]{1,200}[)\]]|(?:feat|ft)\. .*|\([^()]{1,200} #[\d.-]{1,9}\)$)",
    re.I,
)
_BETWEEN_NAMES = re.compile(r"\s(?:&|and|x|with|feat\.?|ft\.?|featuring|/|•)\s|[,;]\s", re.I)
# A longer text is compared as it stands.
_LONGEST_TITLE = 1_000


class Episode(NamedTuple):
    """Each part is empty if the title does not give it."""

    series: str
    season: str
    number: str
    title: str


@lru_cache(maxsize=4096)
def normalised(title: str) -> str:
    """Without case, accents, punctuation or season, and with "Matrix, The" in its spoken order.

    >>> normalised("Matrix, The"), normalised("Amélie: Season 2")
    ('thematrix', 'amelie')
    """
    spoken = _ARTICLE_LAST.sub(r"\2 \1", title).replace("&", " and ")
    spoken = _SEASON.sub(lambda found: found[0] if _SEQUEL.fullmatch(spoken, found.start()) else "", spoken)
    letters = unicodedata.normalize("NFKD", spoken.casefold())
    if letters.isascii():
        return "".join(filter(str.isalnum, letters)) or title
    # Only Latin accents go: in other scripts a mark tells two words apart.
    kept = (sign for sign in letters if unicodedata.category(sign)[0] in "LNM" and not "\u0300" <= sign < "\u0370")
    return "".join(kept) or title


def without_year(title: str) -> tuple[str, str]:
    """
    >>> without_year("Heat (1995)"), without_year("Heat")
    (('Heat', '1995'), ('Heat', ''))
    """
    found = _YEAR.search(title) if title.endswith(")") and len(title) <= _LONGEST_TITLE else None
    return (title[: found.start()], found[1]) if found and found.start() else (title, "")


def without_release(title: str) -> str:
    """
    >>> without_release("Gull (feat. Iron Lane) - 2011 Remaster"), without_release("Gull - Live")
    ('Gull', 'Gull - Live')
    """
    return _RELEASE.sub("", title) if len(title) <= _LONGEST_TITLE else title


def other_titles(title: str) -> list[str]:
    """The titles of a film that is listed with its original or another one.

    >>> other_titles("Ferry, The (Bac, Le) (a.k.a. Night Boat)"), other_titles("Ferry")
    (['Ferry, The', 'Bac, Le', 'Night Boat'], [])
    """
    if not title.endswith(")"):
        return []
    return [part.removesuffix(")").removeprefix("a.k.a. ") for part in title.split(" (", 3)]


def without_episode_number(title: str) -> str:
    return _EPISODE_LAST.sub("", title)


def episode_in(title: str) -> Episode | None:
    """The episode, if the title plainly names one. "Rocky: Part 2" and "Alien: Covenant" do not.

    >>> episode_in("Deep Sky: Season 1: Moons (Episode 2)")
    Episode(series='Deep Sky', season='1', number='2', title='Moons')
    >>> episode_in("Deep Sky - s01e02 - Moons") == episode_in("Deep Sky: Staffel 1: Moons (Folge 2)")
    True
    """
    if len(title) > _LONGEST_TITLE:
        return None
    if found := _NUMBERED.fullmatch(title):
        return Episode(found[1], _number(found[2], found[4]), _number(found[3], found[5]), found[6])
    last = _EPISODE_LAST.search(title)
    rest, number = (title[: last.start()], _number(*last.groups())) if last else (title, "")
    season = _SEASON.search(rest)
    if season and (last or season.end() < len(rest)):
        series, own = rest[: season.start()], rest[season.end() :].lstrip(" \xa0:-")
        in_season = _number(*season.groups()) or "1"
    else:
        series, *parts = _COLON.split(rest)
        # A season may be named after its series, as in "Deep Sky: Deep Sky 2: Moons".
        named = re.fullmatch(rf"{re.escape(series)}(?: (\d\d?))?", parts[0]) if len(parts) > 1 else None
        own, in_season = ": ".join(parts[1:] if named else parts), (named[1] or "1") if named else ""
        if not parts or not (last or named or _EPISODE_ALONE.fullmatch(own)):
            return None
    alone = _EPISODE_ALONE.fullmatch(own)
    return Episode(series, in_season, number or (_number(*alone.groups()) if alone else ""), own.strip('"„“«» \xa0'))


@lru_cache(maxsize=4096)
def names_in(credit: str) -> frozenset[str]:
    """The ways to name an artist or author: the whole credit, each name in it, and "Vole, Ida" as it is spoken."""
    last, comma, first = credit.partition(", ")
    names = {credit, *_BETWEEN_NAMES.split(credit), *([f"{first} {last}"] if comma else [])}
    return frozenset(normalised(re.sub(r"(?i)^the |, the$", "", name)) for name in names if name)


def same_credit(one: str, other: str) -> bool:
    """Whether two credits are alike, or one is a name within the other.

    >>> same_credit("Low Tide", "Low Tide feat. Ida"), same_credit("Ann & The Gulls", "Bo & The Gulls")
    (True, False)
    """
    wholes = (normalised(re.sub(r"(?i)^the |, the$", "", credit)) for credit in (one, other))
    return next(wholes) in names_in(other) or next(wholes) in names_in(one)


def _number(*texts: str | None) -> str:
    return next((str(int(text)) for text in texts if text), "")

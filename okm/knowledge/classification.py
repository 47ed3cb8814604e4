"""What other people's categories, scheme terms and age ratings mean here. The tables are in the ontology.

No view holds them, so build these anew for each import: `Genres(knowledge)`.
"""

import re
import unicodedata
from functools import lru_cache

from okm.knowledge.base import Knowledge
from okm.rdf.terms import text_of

# urn:tva:metadata:cs:ContentCS:2011:3.4.6, or http://bbfc.org.uk/BBFCRatingCS/2002#PG. The year is left out.
_TERM = re.compile(r"(?:.*[:/])?(?P<scheme>[A-Za-z][^:/#]*)(?:[:/][\d-]+)?[:#](?P<term>[^:#/]+)")
_PARTS = re.compile(r"\s*(?:[/,;|&>:]| - | and | et | und )\s*")
_SPELLED_AGE = re.compile(r"(?P<before>[^\d/]*)(?P<age>\d\d?)(?P<after>[^\d/]*)")
_OLDEST = 21
# A bare number up to this may be a score out of ten.
_HIGHEST_SCORE = 10
_REMEMBERED = 10_000


def scheme_and_term(href: str) -> tuple[str, str]:
    """The same for every year's edition of a scheme. Both are empty if it names no term."""
    found = _TERM.fullmatch(href.strip())
    return (found["scheme"], found["term"]) if found else ("", "")


def _folded(text: str) -> str:
    """Letters and digits only, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text.casefold())))


class Genres:
    def __init__(self, knowledge: Knowledge) -> None:
        self._by_label: dict[str, tuple[str, ...]] = {}
        self._by_term: dict[tuple[str, str], str] = {}
        self.topical: set[str] = set()
        """The genres whose programmes are new each day."""
        for genre, how, name in sorted(tuple(map(text_of, row)) for row in knowledge.reader.select("guides/genres")):
            if how == "topical":
                self.topical.add(genre)
            elif how == "term":
                self._by_term[scheme_and_term(name)] = genre
            else:
                self._by_label[_folded(name)] = (genre,) if how == "label" else ()
        self.of_category = lru_cache(_REMEMBERED)(self._of_category)

    def _of_category(self, category: str) -> tuple[tuple[str, ...], bool]:
        """The genres that a category names, as "Action and Adventure" names two, and whether that is all it says."""
        if (whole := self._by_label.get(_folded(category))) is not None:
            return whole, True
        parts = [self._by_label.get(_folded(part)) for part in _PARTS.split(category) if part]
        return tuple(genre for part in parts for genre in part or ()), None not in parts

    def of_term(self, href: str) -> tuple[str | None, bool]:
        """The genre that matches a scheme's term, or else the nearest term above it; and whether it is the first."""
        scheme, term = scheme_and_term(href)
        steps = term.split(".")
        for depth in range(len(steps), 0, -1) if term else ():
            if genre := self._by_term.get((scheme, ".".join(steps[:depth]))):
                return genre, depth == len(steps)
        return None, False


class AgeRatings:
    def __init__(self, knowledge: Knowledge) -> None:
        self._systems: dict[str, dict[str, int]] = {}
        for row in knowledge.reader.select("guides/age-ratings"):
            system, mark, age = map(text_of, row)
            marks = self._systems.setdefault(_folded(system), {})
            marks[_folded(mark)] = max(int(age), marks.get(_folded(mark), 0))
        self.age = lru_cache(_REMEMBERED)(self._age)

    def of_term(self, href: str) -> int | None:
        return self.age(*scheme_and_term(href))

    def _age(self, system: str, mark: str) -> int | None:
        """By the named system, else the strictest of all systems that have the mark, else the age that it spells."""
        named = [marks for name, marks in self._systems.items() if name and name in _folded(system)]
        for tables in (named, [self._systems.get("", {})]):
            if ages := [marks[_folded(mark)] for marks in tables if _folded(mark) in marks]:
                return max(ages)
        spelled = _SPELLED_AGE.fullmatch(mark)
        if not spelled or (age := int(spelled["age"])) > _OLDEST:
            return None
        bare = not (spelled["before"] or spelled["after"])
        return None if bare and system and not named and age <= _HIGHEST_SCORE else age

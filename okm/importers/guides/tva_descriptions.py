"""TV-Anytime's BasicDescription and InstanceDescription (ETSI TS 102 822-3-1), as a Programme."""

import re
from collections.abc import Iterable

from okm.importers.guides.listed_programmes import Guide
from okm.importers.guides.listings import Programme
from okm.importers.guides.tva_schemes import is_address, term_iri
from okm.importers.xml_stream import Element, language, local, text
from okm.knowledge.classification import scheme_and_term
from okm.knowledge.durations import parse_duration

# By the terms of RoleCS and TVARoleCS. Whoever else is credited is a contributor.
_ROLES = {
    **{"ACTOR": "actor", "V709": "actor", "V106": "actor", "DIRECTOR": "director", "COMPOSER": "composer"},
    **{"ANCHOR": "presenter", "AD6": "presenter", "V32": "presenter", "V97": "guest"},
    **{"AUTHOR": "writer", "SCRIPTWRITER": "writer"},
    **{"PRODUCER": "producer", "EXECUTIVE-PRODUCER": "producer", "AD13": "producer", "V20": "producer"},
}
_OLDEST = 120


class TvaDescriptions:
    def __init__(self, guide: Guide) -> None:
        self._guide = guide
        self.aliases: dict[str, str] = {}
        """The scheme that each CSAlias stands for."""

    def basic(self, element: Element | None, place: str) -> Programme:
        programme = self.instance(element, place)
        if element is None:
            return programme
        programme.seconds = parse_duration(text(element.find("{*}Duration")))
        for genre in element.iterfind("{*}Genre"):
            self._genre(programme, genre)
        for keyword in _in_main_language(element.findall("{*}Keyword")):
            programme.add("keyword", text(keyword))
        for spoken in element.iterfind("{*}Language"):
            programme.add("language", text(spoken))
        for country in element.iterfind("{*}ProductionLocation"):
            programme.add("country", text(country).upper())
        for path in ("{*}ProductionDate/{*}TimePoint", "{*}ReleaseInformation/{*}ReleaseDate/*"):
            if (year := re.match(r"\d{4}", text(element.find(path)))) and "year" not in programme.words:
                programme.add("year", year[0])
        for credit in element.iterfind("{*}CreditsList/{*}CreditsItem"):
            role = _ROLES.get(scheme_and_term(self._href(credit, "role"))[1].upper(), "contributor")
            names = _in_main_language([at for at in credit if local(at) in ("PersonName", "OrganizationName")])
            programme.add(role, name_of(names[0]) if names else "")
            programme.links += [(role, at.get("ref", "")) for at in credit if local(at).endswith("NameIDRef")]
        return programme

    def instance(self, element: Element | None, place: str) -> Programme:
        """Read the elements that both kinds of description have.

        The Genre of an InstanceDescription describes availability, so it is not read here.
        """
        programme = Programme(place)
        if element is None:
            return programme
        titles: dict[str, list[Element]] = {}
        for title in element.iterfind("{*}Title"):
            titles.setdefault(title.get("type", "main"), []).append(title)

        def title_of(*kinds: str) -> str:
            return next((text(title) for kind in kinds for title in _in_main_language(titles.get(kind, []))), "")

        programme.title = title_of("main", "seriesTitle", *titles) or text(element.find("{*}ShortTitle"))
        programme.episode_title = title_of("episodeTitle", "secondary")
        if programme.episode_title == programme.title:
            programme.episode_title = ""
        programme.add("series", title_of("seriesTitle"))
        programme.description = max(map(text, _in_main_language(element.findall("{*}Synopsis"))), key=len, default="")
        for mark in element.iterfind("{*}ParentalGuidance/*"):
            if local(mark) == "MinimumAge":
                # DVB-I writes 255 for no rating.
                given = re.fullmatch(r"\+?\d{1,3}", text(mark), re.A) and int(text(mark)) <= _OLDEST
                self._guide.rate(programme, int(text(mark)) if given else None, text(mark))
            elif local(mark) == "ParentalRating":
                ratings, href = self._guide.ratings, self._href(mark)
                age = ratings.of_term(href)
                named = ratings.age(scheme_and_term(href)[0], text(mark.find("{*}Name")))
                self._guide.rate(programme, named if age is None else age, href)
        return programme

    def _genre(self, programme: Programme, element: Element) -> None:
        href, name = self._href(element), text(element.find("{*}Name"))
        genre, exact = self._guide.genres.of_term(href)
        programme.genres += [genre] if genre else []
        if exact:
            return
        if name and (genre or element.get("type") != "other"):
            self._guide.categorise(programme, name)
        elif is_address(href):
            programme.terms.setdefault("genre" if genre else "classification", []).append(href)

    def _href(self, element: Element, attribute: str = "href") -> str:
        """An attribute that refers to a term, with any CSAlias expanded."""
        href = element.get(attribute, "").strip()
        _, alias, term = href.split(":", 2) if href.startswith(":") and href.count(":") > 1 else ("", "", "")
        return term_iri(self.aliases[alias], term) if alias in self.aliases else href


def name_of(element: Element) -> str:
    """An organisation's text, or a person's names in the order written."""
    parts = (text(part) for part in element if local(part) in ("GivenName", "LinkingName", "FamilyName"))
    return " ".join(filter(None, parts)) or text(element)


def _in_main_language(elements: Iterable[Element]) -> list[Element]:
    """The elements that are in their parent's language, or all of them if none is."""
    filled = [element for element in elements if len(element) or text(element)]
    if len(filled) < 2 or (parent := filled[0].getparent()) is None:
        return filled
    main = language(parent)[:2].lower()
    return [element for element in filled if language(element)[:2].lower() == main] or filled

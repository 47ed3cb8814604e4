"""XMLTV guides, as xmltv.dtd describes them."""

import re
from datetime import UTC, datetime
from pathlib import Path

from okm.errors import InputError
from okm.importers import Importer, xml_stream
from okm.importers.guides.listed_programmes import Guide
from okm.importers.guides.listings import Programme
from okm.importers.guides.namesakes import Namesakes
from okm.importers.guides.xml_times import with_offset, xmltv_time
from okm.importers.guides.xmltv_ids import daily_id, episode_id, film_id, numbering, slug
from okm.importers.import_batch import ImportBatch
from okm.importers.xml_stream import Element, XmlSource, local, text
from okm.rdf.layout import value_iri

_CREDITS = {
    **{role: role for role in ("director", "actor", "writer", "producer", "composer", "presenter", "guest")},
    **{"adapter": "writer", "commentator": "presenter", "editor": "contributor"},
}
_WORDS = {"keyword": "keyword", "country": "country", "language": "language", "orig-language": "original_language"}
_SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}
_FILM, _SERIES = value_iri("genre", "film"), value_iri("genre", "series")
# Many guides list a film under its genre alone. It is then recognised by its year and its length.
_FEATURE_SECONDS = 75 * 60
_YEAR = re.compile(r"(?:18|19|20)\d\d")
_PROGRESS_EVERY = 5_000


def read(batch: ImportBatch, path: Path) -> None:
    source, before = XmlSource(path), batch.report.rows
    reader = _Reader(Guide.of(batch), source)
    for element in source.records(("channel", "programme"), ("tv",), "an XMLTV guide"):
        if local(element) == "channel":
            reader.channel(element)
        else:
            reader.programme(element)
            if not batch.report.rows % _PROGRESS_EVERY:
                batch.advance("reading", 0.3 * source.progress)
    Guide.of(batch).listings.end_file()
    if batch.report.rows == before:
        batch.report.note(f"{path} lists no programmes, so it replaces none")


def finish(batch: ImportBatch) -> None:
    Guide.of(batch).store()


class _Reader:
    def __init__(self, guide: Guide, source: XmlSource) -> None:
        self._guide, self._source, self._batch = guide, source, guide.batch
        # xmltv.dtd: "if no explicit timezone is given, UTC is assumed".
        self._zone = guide.batch.source_zone if guide.batch.options.timezone else UTC
        self._namesakes = guide.batch.kept(Namesakes)
        self._latest: dict[str, datetime] = {}

    def channel(self, element: Element) -> None:
        names = filter(None, map(text, element.iterfind("{*}display-name")))
        self._guide.listings.add_channel(self._source.required(element, "id"), list(names))

    def programme(self, element: Element) -> None:
        guide, place = self._guide, self._source.place(element)
        channel = self._source.required(element, "channel")
        start, end = self._times(element, channel, place)
        self._batch.report.rows += 1
        children: dict[str, list[Element]] = {}
        for child in element:
            children.setdefault(local(child), []).append(child)

        def first(name: str) -> str:
            return next(filter(None, map(text, children.get(name, ()))), "")

        title, sub_title = first("title"), first("sub-title")
        if not title:
            return guide.report_problem("programmes with no title were left out", place)
        sub_title = "" if slug(sub_title) == slug(title) else sub_title
        listed = children.get("episode-num", ())
        numbers = numbering([(number.get("system", "onscreen").lower(), text(number)) for number in listed])
        programme = Programme(place, title, sub_title, first("desc"), first("url"), numbers.season, numbers.episode)
        self._describe(programme, children)
        year = found[0] if (found := _YEAR.match(first("date"))) else ""
        programme.add("year", year)

        length, genres = _length(children.get("length", [])), programme.genres
        programme.seconds = length
        topical = not guide.genres.topical.isdisjoint(genres)
        numbered = numbers.episode is not None or numbers.season is not None
        long = (length or ((end - start).total_seconds() if end else 0)) >= _FEATURE_SECONDS
        # A full date is mostly that of a series' first showing.
        feature = long and year and year == first("date") and not (sub_title or numbers.key or topical)
        if not numbered and _SERIES not in genres and (_FILM in genres or feature):
            item = film_id(title, sub_title, year, numbers)
        else:
            programme.add("series", title)
            item = episode_id(title, sub_title, numbers, topical=topical) or daily_id(
                title, sub_title, start.date(), channel
            )
            if numbers.episode is not None and numbers.season is not None:
                item = self._namesakes.own_id(self._batch, item, sub_title, year, numbers.season)
        guide.listings.add_programme(item, programme)
        return guide.listings.add_slot(item, channel, start, end, length)

    def _describe(self, programme: Programme, children: dict[str, list[Element]]) -> None:
        for category in filter(None, map(text, children.get("category", ()))):
            self._guide.categorise(programme, category)
        for name, key in _WORDS.items():
            for child in children.get(name, ()):
                programme.add(key, text(child))
        for credits in children.get("credits", ()):
            for credit in credits:
                if role := _CREDITS.get(local(credit)):
                    programme.add(role, text(credit))
        for rating in children.get("rating", ()):
            system, mark = rating.get("system", "").strip(), text(rating.find("{*}value")) or text(rating)
            if mark:
                self._guide.rate(programme, self._guide.ratings.age(system, mark), f"{system} {mark}".strip())

    def _times(self, element: Element, channel: str, place: str) -> tuple[datetime, datetime | None]:
        written, stop = self._source.required(element, "start"), element.get("stop", "").strip()
        try:
            start, end = xmltv_time(written), xmltv_time(stop) if stop else None
        except InputError as error:
            raise self._source.refuse(element, str(error)) from None
        if start.tzinfo is None:
            advice = "" if self._batch.options.timezone else ", as XMLTV says; if they are local, give --timezone"
            self._batch.report.note(f"times with no offset were read in {self._zone}{advice}")
        zone = start.tzinfo or self._zone
        start = self._latest[channel] = with_offset(start, self._zone, self._latest.get(channel))
        end = end and with_offset(end, zone, start)
        if end and end < start:
            self._guide.report_problem("programmes that stop before they start end where the next begins", place)
            return start, None
        return start, end


def _length(elements: list[Element]) -> float | None:
    for element in elements:
        if re.fullmatch(r"\d{1,5}(\.\d+)?", text(element), re.A) and (unit := _SECONDS.get(element.get("units", ""))):
            return float(text(element)) * unit
    return None


IMPORTER = Importer(read, (*xml_stream.SUFFIXES, ".xmltv", ".xmltv.gz"), finish, lenient=True, unit="programmes")

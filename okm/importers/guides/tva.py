"""TV-Anytime programmes, groups, schedules and classification schemes, in any year's namespace."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from okm.errors import InputError
from okm.importers import Importer, xml_stream
from okm.importers.guides.listed_programmes import Guide
from okm.importers.guides.listings import Listings, Programme
from okm.importers.guides.tva_descriptions import TvaDescriptions, name_of
from okm.importers.guides.tva_schemes import add_scheme
from okm.importers.guides.xml_times import duration, iso_time, with_offset
from okm.importers.import_batch import ImportBatch
from okm.importers.xml_stream import Element, XmlSource, local, text
from okm.rdf.layout import value_iri

T = TypeVar("T")

_PARENTS = ("DerivedFrom", "EpisodeOf", "MemberOf")
_SERIES = ("series", "mini-series", "sub-series", "season", "show", "brand")
_SAME_WORK = ("programConcept", "programme")
_DEEPEST_GROUP = 10
_FILM = value_iri("genre", "film")


def read(batch: ImportBatch, path: Path) -> None:
    source = XmlSource(path)
    reader = _Reader(Guide.of(batch), source)
    readers: dict[str, Callable[[Element], None]] = {
        "ProgramInformation": reader.programme,
        "GroupInformation": reader.group,
        "ScheduleEvent": reader.broadcast,
        "BroadcastEvent": reader.broadcast,
        "OnDemandProgram": reader.on_demand,
        "ServiceInformation": reader.service,
        "CreditsInformationTable": reader.people,
        "CSAlias": reader.alias,
        "ClassificationScheme": reader.scheme,
    }
    empty = True
    for element in source.records(readers, ("TVAMain", "ClassificationScheme"), "TV-Anytime metadata"):
        readers[local(element)](element)
        empty = False
    Guide.of(batch).listings.end_file()
    if empty:
        batch.report.note(f"{path} lists no programmes, so it replaces none")


def finish(batch: ImportBatch) -> None:
    guide = Guide.of(batch)
    guide.store(lambda programme: _with_inherited(guide.listings, programme))


class _Reader:
    def __init__(self, guide: Guide, source: XmlSource) -> None:
        self._guide, self._listings, self._source, self._batch = guide, guide.listings, source, guide.batch
        self._descriptions = TvaDescriptions(guide)
        self._latest: dict[str, datetime] = {}

    def programme(self, element: Element) -> None:
        crid, programme = self._source.required(element, "programId"), self._described(element)
        self._batch.report.rows += 1
        self._listings.add_programme(crid, programme)
        self._listings.put(crid, ("programme", programme))

    def group(self, element: Element) -> None:
        kind = element.find("{*}GroupType")
        noted = "" if kind is None else kind.get("value", ""), self._described(element)
        self._listings.put(self._source.required(element, "groupId"), noted)

    def broadcast(self, element: Element) -> None:
        crid, schedule = self._crid(element), element.getparent()
        assert schedule is not None
        # The attribute is a list of ids.
        channels = (element.get("serviceIDRef") or schedule.get("serviceIDRef") or "").split()
        if not channels:
            raise self._source.refuse(element, f"<{local(element)}> names no channel; give it a serviceIDRef")
        kind = "Published" if element.find("{*}PublishedStartTime") is not None else "Actual"
        start = self._time(element.find(f"{{*}}{kind}StartTime"), self._latest.get(channels[0]))
        if start is None:
            return self._guide.report_problem("broadcasts with no start were left out", self._source.place(element))
        self._latest[channels[0]] = start
        end = self._time(element.find(f"{{*}}{kind}EndTime"), start)
        if end is None and (lasts := element.find(f"{{*}}{kind}Duration")) is not None:
            end = start + self._parsed(lasts, duration, text(lasts))
        if end and end < start:
            self._guide.report_problem(
                "programmes that stop before they start end where the next begins", self._source.place(element)
            )
            end = None
        edges = [schedule.get(name, "") for name in ("start", "end")]
        span = [with_offset(self._parsed(schedule, iso_time, edge), self._batch.source_zone) for edge in edges if edge]
        self._listings.add_programme(crid, self._instance(element))
        for channel in channels:
            self._listings.add_slot(crid, channel, start, end)
            if len(span) == len(edges):
                self._listings.declare_span(channel, *span)
        return None

    def on_demand(self, element: Element) -> None:
        programme = self._instance(element)
        opens, closes = (self._time(element.find(f"{{*}}{edge}OfAvailability")) for edge in ("Start", "End"))
        programme.windows.append((opens, closes))
        if (url := text(element.find("{*}ProgramURL"))).startswith(("http://", "https://")):
            programme.url = url
        self._listings.add_programme(self._crid(element), programme)

    def service(self, element: Element) -> None:
        names = filter(None, map(text, element.iterfind("{*}Name")))
        self._listings.add_channel(self._source.required(element, "serviceId"), list(names))

    def people(self, element: Element) -> None:
        for agent in element:
            if id := agent.get("personNameId") or agent.get("organizationNameId"):
                self._listings.put(f"name {id}", name_of(agent))

    def alias(self, element: Element) -> None:
        self._descriptions.aliases[self._source.required(element, "alias")] = self._source.required(element, "href")

    def scheme(self, element: Element) -> None:
        terms, report = add_scheme(self._batch, self._source, element), self._batch.report
        report.rows += terms
        report.unit = "programmes and terms" if self._listings.count or element.getparent() is not None else "terms"

    def _described(self, element: Element) -> Programme:
        programme = self._descriptions.basic(element.find("{*}BasicDescription"), self._source.place(element))
        for how in _PARENTS:
            for parent in element.iterfind(f"{{*}}{how}"):
                programme.links.append((f"{how} {parent.get('index', '').strip()}", parent.get("crid", "").strip()))
        return programme

    def _instance(self, element: Element) -> Programme:
        programme = self._descriptions.instance(element.find("{*}InstanceDescription"), self._source.place(element))
        programme.partial = True
        return programme

    def _crid(self, element: Element) -> str:
        if (reference := element.find("{*}Program")) is None:
            raise self._source.refuse(element, f'<{local(element)}> names no programme; add <Program crid="..."/>')
        return self._source.required(reference, "crid")

    def _time(self, element: Element | None, after: datetime | None = None) -> datetime | None:
        if element is None:
            return None
        time, zone = self._parsed(element, iso_time, text(element)), self._batch.source_zone
        if time.tzinfo is None:
            self._batch.report.note(f"times with no offset were read in {zone}")
        return with_offset(time, zone, after)

    def _parsed(self, element: Element, parse: Callable[[str], T], written: str) -> T:
        try:
            return parse(written)
        except InputError as error:
            raise self._source.refuse(element, f"<{local(element)}> {error}") from None


def _with_inherited(listings: Listings, programme: Programme) -> Programme:
    """Fill in what a programme lacks from the work that it is a version of, and from its series."""
    for role, key in programme.links:
        if not role.startswith(_PARENTS):
            programme.add(role, listings.get(f"name {key}") or "")
    series, below, in_series = "", programme, False
    for _ in range(_DEEPEST_GROUP):
        if (parent := _parent(listings, below)) is None:
            series = series or next((key for how, key in below.links if how.startswith("EpisodeOf")), "")
            break
        index, is_series, below = parent
        inherited = replace(below, links=[], episode_title="") if is_series else below
        if is_series:
            if not in_series:
                programme.episode = index
            elif programme.season is None:
                programme.season = index
            series, in_series = below.title or series, True
        # The parent's age rating is used only if the programme has none of its own.
        programme.fill_from(inherited if programme.age is None else replace(inherited, age=None))
    if series:
        programme.words["series"] = [series]
    elif "series" not in programme.words and _FILM not in programme.genres:
        programme.add("series", programme.title)
    return programme


def _parent(listings: Listings, below: Programme) -> tuple[int | None, bool, Programme] | None:
    """The work or series that a programme belongs to: its index in it, whether it is a series, and its description."""
    for link, key in below.links:
        kind, above = listings.get(key) or ("", None)
        if above and link.startswith(_PARENTS) and kind in (*_SAME_WORK, *_SERIES):
            index = re.search(r" ([0-9]{1,9})$", link)
            return int(index[1]) if index else None, kind in _SERIES, above
    return None


IMPORTER = Importer(read, xml_stream.SUFFIXES, finish, lenient=True, unit="programmes")

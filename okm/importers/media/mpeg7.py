"""MPEG-7 (ISO/IEC 15938-5): Creation and Classification describe an item, and Variation its forms."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from lxml import etree

from okm.errors import InputError
from okm.importers import Importer
from okm.importers.import_batch import ImportBatch
from okm.importers.media import works
from okm.importers.media.works import Form, Work, number
from okm.importers.xml_stream import SUFFIXES, Element, XmlSource, local, text
from okm.knowledge.classification import AgeRatings, Genres, scheme_and_term
from okm.knowledge.context_facts import Moment
from okm.rdf.layout import property_key
from okm.rdf.terms import Literal
from okm.rdf.vocabulary import OKM, PREFIXES
from okm.times import parse_time

# The type of an identifier that okm wrote. Its description's text is taken as it stands, white space and all.
OWN_ID = "okm"
TITLE_FIELDS = {"seriesTitle": "series", "albumTitle": "album"}
# By the name of the segment, or of the term in MPEG-7's ContentCS.
_MODALITIES = {
    **dict.fromkeys(("video", "audiovisual", "visual"), "video"),
    **dict.fromkeys(("image", "graphics"), "image"),
    **dict.fromkeys(("text", "linguistic"), "text"),
    "audio": "audio",
}
_ROLE_FIELDS = {"actor": "actor", "director": "director", "composer": "composer", "anchor": "presenter"}
# Both end with a count of fractions, and how many of them make a second.
_DURATION = re.compile(r"P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?(?:(\d+)N)?(?:(\d+)F)?")
_TIME_POINT = re.compile(
    r"(\d{4}-\d\d-\d\d)(?:T(\d\d)(?::(\d\d)(?::(\d\d)(?::(\d+))?)?)?)?(?:F(\d+))?(Z|[-+]\d\d:\d\d)?"
)


def read(batch: ImportBatch, path: Path) -> None:
    xml = XmlSource(path)
    root = xml.root()
    if local(root) != "Mpeg7":
        raise xml.refuse(root, f"it starts with <{local(root)}>, so it is not MPEG-7; check the kind of import")
    document = _Document(batch, xml, root, path)
    found = list(document.works())
    if not found:
        batch.report.note(f"{path}: it describes no content")
    for work in found:
        works.add(batch, work)


def _all(element: Element | None, *paths: str) -> list[Element]:
    """Find elements by paths of local names, since each edition of the standard has its own namespace."""
    if element is None:
        return []
    return [found for path in paths for found in element.iterfind(re.sub(r"(\w+)", r"{*}\1", path))]


def _first(element: Element | None, *paths: str) -> Element | None:
    return next(iter(_all(element, *paths)), None)


class _Document:
    def __init__(self, batch: ImportBatch, xml: XmlSource, root: Element, path: Path) -> None:
        self._batch, self._xml, self._root, self._path = batch, xml, root, path
        self._by_id = {element.get("id"): element for element in root.iterfind(".//*[@id]")}
        self._verbatim = False

    def works(self) -> Iterator[Work]:
        """One work for each id. A Variation's source may be described elsewhere in the file, and the two are merged."""
        described: dict[str, tuple[list[Element], list[Element]]] = {}
        units = [unit for unit in _all(self._root, "DescriptionUnit") if _all(unit, "Creation", "CreationInformation")]
        loose = _all(self._root, "Description/CreationInformation")
        pairs: list[tuple[Element, Element | None]] = [
            (segment, None) for segment in [*_all(self._root, "Description/MultimediaContent/*"), *units, *loose]
        ]
        for variation in _all(self._root, ".//Variation"):
            source = _first(variation, "Source/*", "../Source/*")
            if source is None:
                raise self._xml.refuse(variation, "a Variation has no Source; say which content it is a form of")
            pairs.append((source, _first(variation, "Content/*")))
        ids: dict[Element, str] = {}
        by_address: dict[str, str] = {}
        for segment, content in pairs:
            if segment not in ids and local(segment) != "Header":
                address = text(_first(segment, "MediaLocator/MediaUri"))
                named = self._identifier(segment) or by_address.get(address) or segment.get("id") or address
                ids[segment] = named or f"{self._path.name}#{len(described) + 1}"
                by_address.update({address: ids[segment]} if address else {})
                described.setdefault(ids[segment], ([], []))[0].append(segment)
            if content is not None and segment in ids:
                described[ids[segment]][1].append(content)
        return (self._work(id, *parts) for id, parts in described.items())

    def _part(self, segment: Element, name: str) -> Element | None:
        """The segment's child of this name, or the element that its NAMERef child points to."""
        reference = _first(segment, name + "Ref")
        if reference is None:
            return _first(segment, name)
        target = reference.get("idref") or reference.get("href", "").removeprefix("#")
        if target not in self._by_id:
            raise self._xml.refuse(reference, f"{local(reference)} points at nothing in this file; put it inline")
        return self._by_id[target]

    def _identifier(self, segment: Element) -> str:
        return self._exact(_first(self._part(segment, "MediaInformation"), "MediaIdentification/EntityIdentifier"))

    def _exact(self, identifier: Element | None) -> str:
        return (
            identifier.text or "" if identifier is not None and identifier.get("type") == OWN_ID else text(identifier)
        )

    def _text(self, element: Element | None) -> str:
        return element.text or "" if self._verbatim and element is not None else text(element)

    def _work(self, id: str, segments: list[Element], variations: list[Element]) -> Work:
        main = segments[0]
        work = Work(f"{self._xml.name}:{main.sourceline}", [id])
        self._verbatim = any(each.get("type") == OWN_ID for each in _all(main, ".//EntityIdentifier"))
        fields: dict[str, list[str]] = defaultdict(list)
        for segment in segments:
            information = segment if _all(segment, "Creation") else self._part(segment, "CreationInformation")
            self._creation(work, fields, _first(information, "Creation"))
            self._classification(work, fields, _first(information, "Classification"))
            self._annotations(work, fields, _all(segment, "TextAnnotation"))
            fields["keyword"] += map(self._text, _all(segment, "*/*//TextAnnotation/KeywordAnnotation/Keyword"))
            for material in _all(information, "RelatedMaterial"):
                if any(kind.get("href") == OKM.url for kind in _all(material, "MaterialType")):
                    work.url = self._exact(_first(material, ".//InstanceIdentifier"))
        work.descriptors = {key: names for key, names in fields.items() if names}
        work.forms = [form for segment in [*segments, *variations] for form in self._forms(segment)] or None
        if not any(map(self._identifier, segments)):
            # An id attribute holds only within its file: every recording has a track-1.
            file = self._path.resolve()
            addresses = [form.url for form in work.forms or () if "://" in form.url]
            work.location = f"{file.as_uri()}#{id}"
            work.fingerprints = [work.title, *addresses, etree.tostring(main, with_tail=False)]
            work.ids = [id, f"{file.name}#{id}", work.location]
        return work

    def _creation(self, work: Work, fields: dict[str, list[str]], creation: Element | None) -> None:
        titles = sorted(_all(creation, "Title"), key=lambda title: title.get("type", "main") != "main")
        for title in titles:
            if key := TITLE_FIELDS.get(title.get("type", "")):
                fields[key].append(self._text(title))
            else:
                work.title = work.title or self._text(title)
        if image := text(_first(creation, "TitleMedia/TitleImage/MediaUri")):
            work.facts = {**work.facts, OKM.image: [Literal(image)]}
        self._annotations(work, fields, _all(creation, "Abstract"))
        for creator in _all(creation, "Creator"):
            agent = self._part(creator, "Agent")
            name = _first(agent, "Name", "NameTerm/Name")
            parts = _all(name, "GivenName", "LinkingName", "FamilyName")
            role = _first(creator, "Role")
            href = "" if role is None else role.get("href", "")
            key = _ROLE_FIELDS.get(href.rpartition(":")[2].lower()) or _ROLE_FIELDS.get(_term(role).lower(), "artist")
            fields[key].append(" ".join(map(self._text, parts)) or self._text(name))
        for place in _all(creation, "CreationCoordinates/Location"):
            fields["location"] += map(self._text, _all(place, "Name")[:1])
            for point in _all(place, "GeographicPosition/Point")[:1]:
                work.point = self._number(point, "latitude", -90, 90), self._number(point, "longitude", -180, 180)
        for moment in _all(creation, "CreationCoordinates/Date/TimePoint")[:1]:
            if partial := re.fullmatch(r"(\d{4})(-\d\d)?", text(moment)):
                fields["year"].append(partial[1])
            else:
                work.created = self._moment(moment)

    def _classification(self, work: Work, fields: dict[str, list[str]], classification: Element | None) -> None:
        for genre in _all(classification, "Genre", "Form"):
            known, exact = self._batch.kept(Genres).of_term(genre.get("href", ""))
            names = fields["genre" if local(genre) == "Genre" else "form"]
            names += [self._batch.values.name(known)] if known else []
            names += [] if exact else [self._text(_first(genre, "Name")) or genre.get("href", "")]
        self._annotations(work, fields, _all(classification, "Subject"))
        fields["language"] += map(self._text, _all(classification, "Language"))
        for release in _all(classification, "Release"):
            fields["year"] += re.findall(r"^\d{4}", release.get("date", "").strip())
        ages = [int(self._number(age, None, 0, 120)) for age in _all(classification, "ParentalGuidance/MinimumAge")]
        for rating in _all(classification, "ParentalGuidance/ParentalRating"):
            # MPEG-7's rating schemes number their terms, so only a name tells the mark.
            href, name = rating.get("href", ""), text(_first(rating, "Name"))
            scheme, term = scheme_and_term(href)
            numbered = href.startswith("urn:mpeg:") and term.isdecimal()
            age = self._batch.kept(AgeRatings).age(scheme, name or ("" if numbered else term))
            if age is None:
                self._batch.report.note(f"{work.place}: the age rating {href!r} is not in the ontology's table")
            ages += [] if age is None else [age]
        work.min_age = max(ages, default=work.min_age)

    def _annotations(self, work: Work, fields: dict[str, list[str]], annotations: list[Element]) -> None:
        for annotation in annotations:
            work.description = work.description or self._text(_first(annotation, "FreeTextAnnotation"))
            fields["keyword"] += map(self._text, _all(annotation, "KeywordAnnotation/Keyword"))
            for term in _all(annotation, "StructuredAnnotation/*"):
                href, label = term.get("href", ""), _first(term, "Name")
                if label is None or not (name := self._text(label)):
                    continue
                if href == OKM.service:
                    work.service = name
                elif href == OKM.availableFrom:
                    work.available_from = self._moment(label)
                elif href == OKM.availableUntil:
                    work.available_until = self._moment(label)
                elif href.startswith(PREFIXES["descriptor"]) and property_key(href):
                    fields[property_key(href).lower()].append(name)
                elif local(term) == "WhatAction":
                    activity = self._batch.field("context", "activity", "activity")
                    work.activities = [*work.activities, self._batch.value(activity, name, public=True)]
                else:
                    fields["location" if local(term) == "Where" else "keyword"].append(name)

    def _forms(self, segment: Element) -> Iterator[Form]:
        by_segment = _MODALITIES.get(local(segment).lower())
        length = _first(segment, "MediaTime/MediaDuration")
        seconds = None if length is None else self._seconds(length)
        for url in filter(None, map(text, _all(segment, "MediaLocator/MediaUri"))):
            yield Form(by_segment or works.modality_of(None, url) or "video", url, seconds=seconds)
        for profile in _all(self._part(segment, "MediaInformation"), "MediaProfile"):
            content, file = (_first(profile, f"MediaFormat/{name}") for name in ("Content", "FileFormat"))
            format = self._text(_first(file, "Name"))
            bits, size = (self._measure(_first(profile, f"MediaFormat/{name}")) for name in ("BitRate", "FileSize"))
            frame = _first(profile, "MediaFormat/VisualCoding/Frame")
            width, height, fps = (self._measure(frame, name) for name in ("width", "height", "rate"))
            for instance in _all(profile, "MediaInstance"):
                own = [each for each in _all(instance, "InstanceIdentifier") if each.get("type") == OWN_ID]
                if url := self._exact(own[0] if own else _first(instance, "MediaLocator/MediaUri")):
                    modality = _MODALITIES.get(_term(content).lower()) or by_segment or works.modality_of(format, url)
                    type = format if own or "/" in format else works.format_of(url) or works.format_of("a." + format)
                    yield Form(modality or "video", url, type, bits and bits / 1000, width, height, fps, size, seconds)

    def _seconds(self, length: Element) -> float | None:
        found = _DURATION.fullmatch(text(length)[:100])
        if not found:
            raise self._xml.refuse(length, f"{text(length)[:40]!r} is not a duration; write it as PT1H30M")
        days, hours, minutes, seconds, count, fractions = map(float, found.groups("0"))
        return ((days * 24 + hours) * 60 + minutes) * 60 + seconds + (fractions and count / fractions)

    def _measure(self, element: Element | None, attribute: str | None = None) -> float | None:
        if element is None or (attribute and element.get(attribute) is None):
            return None
        return self._number(element, attribute, 0, 1e18)

    def _number(self, element: Element, attribute: str | None, lowest: float, highest: float) -> float:
        written = element.get(attribute, "") if attribute else text(element)
        found = number(written)
        if found is None or not lowest <= found <= highest:
            name = attribute or local(element)
            raise self._xml.refuse(element, f"{name} {written!r} is not a number from {lowest:g} to {highest:g}")
        return found

    def _moment(self, element: Element) -> Moment:
        found = _TIME_POINT.fullmatch(text(element)[:100])
        try:
            if not found:
                return works.local_moment(self._batch, parse_time(text(element), self._batch.options.day_first))
            day, hour, minute, second, count, fractions, offset = found.groups()
            written = parse_time(f"{day}T{hour or '00'}:{minute or '00'}:{second or '00'}{offset or ''}")
        except InputError as error:
            raise self._xml.refuse(element, str(error)) from None
        assert isinstance(written.value, datetime)
        micro = int(count or 0) * 10**6 // int(fractions) % 10**6 if int(fractions or 0) else 0
        moment = works.local_moment(self._batch, written._replace(value=written.value.replace(microsecond=micro)))
        return moment._replace(has_hour=hour is not None)


def _term(element: Element | None) -> str:
    """A controlled term's name, or else the end of its address."""
    if element is None:
        return ""
    return text(_first(element, "Name")) or re.split("[:/#]", element.get("href", ""))[-1]


IMPORTER = Importer(read, (*SUFFIXES, ".mp7", ".mpeg7"), works.store, lenient=True, unit="contents")

"""Writes items as MPEG-7 (ISO/IEC 15938-5), in the form that okm.importers.media.mpeg7 reads back.

What the standard has no element for is a structured annotation whose href is okm's property.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from lxml import etree
from lxml.builder import ElementMaker

from okm.errors import InputError, nearest
from okm.importers.media.mpeg7 import OWN_ID, TITLE_FIELDS
from okm.importers.media.works import MEDIA
from okm.importers.xml_stream import Element
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields, Values
from okm.rdf.layout import STATED, local_name, property_iri, value_iri
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM

_NAMESPACE = "urn:mpeg:mpeg7:schema:2004"
_XSI = "http://www.w3.org/2001/XMLSchema-instance"
_TYPE = f"{{{_XSI}}}type"
_MAKER = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE, "xsi": _XSI})
_SEGMENTS = {"video": "Video", "audio": "Audio", "image": "Image"}
_ROLES = {"actor": "ACTOR", "director": "DIRECTOR", "composer": "COMPOSER", "presenter": "ANCHOR", "artist": "AUTHOR"}
_LANGUAGE = re.compile(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{1,8})*")
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")

_Facts = dict[str, list[str]]


def describe(knowledge: Knowledge, ids: Sequence[str], service: str | None) -> bytes:
    catalogue, services = knowledge[Catalogue], knowledge[Services]
    for id in ids:
        if id not in catalogue.by_id:
            raise InputError(f"item {id!r} is unknown; {nearest(id, catalogue.by_id)}")
    if service is not None and service not in services.by_id:
        raise InputError(f"service {service!r} is unknown; {nearest(service, services.by_id)}")
    items = {
        knowledge.items.keys[catalogue.by_id[id]]: id
        for id in sorted(ids or catalogue.by_id)
        if service is None or catalogue.service[catalogue.by_id[id]] == services.by_id[service]
    }
    if not items:
        raise InputError("there is no item to describe, and MPEG-7 has no empty document; import some first")
    variants: dict[str, list[str]] = defaultdict(list)
    for variant, item in knowledge.reader.subjects_with(OKM.variantOf, items, STATED):
        variants[text_of(item)].append(variant)
    facts: dict[str, _Facts] = defaultdict(lambda: defaultdict(list))
    for s, p, o, _ in knowledge.reader.about([*items, *(each for some in variants.values() for each in some)], STATED):
        facts[s][p].append(text_of(o))
    root = _element("Mpeg7")
    for item, id in items.items():
        if _NOT_XML.search(id):
            raise InputError(f"item {id!r} has a control character in its id, which XML cannot hold; leave it out")
        in_service = services.ids.get(int(catalogue.service[catalogue.by_id[id]]))
        forms = sorted((facts[variant] for variant in variants[item]), key=lambda form: form[OKM.url])
        root.append(_description(id, _creation_information(knowledge, facts[item], in_service), forms))
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _element(name: str, *content: Any, **attributes: str) -> Element:
    parts = [_NOT_XML.sub(" ", part) if isinstance(part, str) else part for part in content if part is not None]
    element: Element = _MAKER(name, *parts, **attributes)
    return element


def _each(name: str, texts: Iterable[str], **attributes: str) -> list[Element]:
    return [_element(name, text, **attributes) for text in texts]


def _around(name: str, *content: Element | None) -> Element | None:
    """Nothing, where there is nothing to put in it."""
    return _element(name, *content) if any(part is not None for part in content) else None


def _term(name: str, href: str, label: str) -> Element:
    return _element(name, _element("Name", label), href=href)


def _content(name: str, segment: str, *parts: Element | None) -> Element:
    return _element(name, {_TYPE: segment + "Type"}, _element(segment, *parts))


def _description(id: str, creation: Element, forms: list[_Facts]) -> Element:
    identity = _element("MediaIdentification", _element("EntityIdentifier", id, type=OWN_ID))
    parts = _element("MediaInformation", identity, _element("MediaProfile")), creation
    if not forms:
        return _element(
            "Description", {_TYPE: "ContentEntityType"}, _content("MultimediaContent", "Multimedia", *parts)
        )
    variations = _element("VariationSet", _content("Source", "Multimedia", *parts), *map(_variation, forms))
    return _element("Description", {_TYPE: "VariationDescriptionType"}, variations)


def _creation_information(knowledge: Knowledge, facts: _Facts, service: str | None) -> Element:
    values = knowledge[Values]
    fields = {
        key: sorted(map(values.name, facts[field.property]))
        for key, field in sorted(knowledge[Fields].descriptor.items())
    }
    titles = _each("Title", facts[OKM.title])
    titles += [title for type, key in TITLE_FIELDS.items() for title in _each("Title", fields.pop(key, ()), type=type)]
    creators = [
        _element(
            "Creator",
            _element("Role", href=f"urn:mpeg:mpeg7:cs:RoleCS:2001:{role}"),
            _element("Agent", {_TYPE: "PersonType"}, _element("Name", _element("GivenName", name))),
        )
        for key, role in _ROLES.items()
        for name in fields.pop(key, ())
    ]
    points = [
        _element("Point", latitude=north, longitude=east)
        for north, east in zip(facts[OKM.latitude], facts[OKM.longitude], strict=False)
    ]
    made = [_time_point(time, facts[OKM.createdDateOnly] == ["true"]) for time in facts[OKM.created]]
    creation = _element(
        "Creation",
        *(titles or [_element("Title")]),
        _around("TitleMedia", _around("TitleImage", *map(_media_uri, facts[OKM.image][:1]))),
        _around("Abstract", *_each("FreeTextAnnotation", facts[OKM.description])),
        *creators,
        _around(
            "CreationCoordinates",
            _around("Location", _around("GeographicPosition", *points)),
            _around("Date", *_each("TimePoint", made)),
        ),
    )
    pages = [
        _element(
            "RelatedMaterial",
            _term("MaterialType", OKM.url, "web page"),
            _element("MediaInformation", _element("MediaProfile", _instance(url))),
        )
        for url in facts[OKM.url]
    ]
    return _element("CreationInformation", creation, _classification(values, facts, fields, service), *pages)


def _classification(values: Values, facts: _Facts, fields: _Facts, service: str | None) -> Element | None:
    genres = [_term("Genre", value_iri("genre", name), name) for name in fields.pop("genre", ())]
    keywords = _around("KeywordAnnotation", *_each("Keyword", fields.pop("keyword", ())))
    languages = fields.pop("language") if all(map(_LANGUAGE.fullmatch, fields.get("language", [""]))) else []
    structured = _around(
        "StructuredAnnotation",
        _term("WhatObject", OKM.service, service) if service else None,
        *(
            _term("WhatObject", property_iri("descriptor", key), name)
            for key, names in fields.items()
            for name in names
        ),
        *(_term("WhatAction", OKM.madeDuring, name) for name in sorted(map(values.name, facts[OKM.madeDuring]))),
        *(
            _term("When", limit, _time_point(time, False))
            for limit in (OKM.availableFrom, OKM.availableUntil)
            for time in facts[limit]
        ),
    )
    guidance = _around("ParentalGuidance", *_each("MinimumAge", facts[OKM.minimumAge]))
    return _around(
        "Classification", *genres, _around("Subject", keywords, structured), *_each("Language", languages), guidance
    )


def _variation(form: _Facts) -> Element:
    modality = local_name(form[OKM.modality][0])
    sizes = {
        name: size for name, p in (("width", OKM.width), ("height", OKM.height), ("rate", OKM.fps)) for size in form[p]
    }
    format = _element(
        "MediaFormat",
        _term("Content", form[OKM.modality][0], modality),
        *(_term("FileFormat", OKM.format, type) for type in form[OKM.format]),
        *_each("FileSize", form[MEDIA.byteSize]),
        *_each("BitRate", (str(round(float(kbps) * 1000)) for kbps in form[OKM.kbps])),
        _element("VisualCoding", _element("Frame", **sizes)) if sizes else None,
    )
    lengths = [
        _element(
            "MediaTime",
            _element("MediaTimePoint", "T00:00:00"),
            _element("MediaDuration", "PT{}S{}N1000F".format(*divmod(round(float(seconds) * 1000), 1000))),
        )
        for seconds in form[MEDIA.runningSeconds]
        if modality in ("audio", "video")
    ]
    information = _element("MediaInformation", _element("MediaProfile", format, _instance(form[OKM.url][0])))
    return _element("Variation", _content("Content", _SEGMENTS.get(modality, "Multimedia"), information, *lengths))


def _instance(url: str) -> Element:
    """okm's addresses are any text, and MediaUri takes only URIs. So the identifier has the address as it is."""
    locator = _element("MediaLocator", _media_uri(url))
    return _element("MediaInstance", _element("InstanceIdentifier", url, type=OWN_ID), locator)


def _media_uri(url: str) -> Element:
    valid = re.fullmatch(r"[a-zA-Z][a-zA-Z\d+.-]*://[\w.-]*(:\d{1,5})?([/?].*)?", url, re.A)
    uri = quote(re.sub("%(?![0-9a-fA-F]{2})", "%25", url), safe="%/:=&?~+!$,;'@()*" if valid else "%/")
    return _element("MediaUri", uri)


def _time_point(stored: str, date_only: bool) -> str:
    """MPEG-7 has no Z, and counts fractions of a second: 2027-01-04T18:30:00:5F10+01:00."""
    time = datetime.fromisoformat(stored)
    whole = time.replace(microsecond=0).isoformat()
    fraction = f":{time.microsecond}F1000000" if time.microsecond else ""
    return (whole[:10] if date_only else whole[:19] + fraction) + whole[19:]

"""Reads a photo's EXIF, IPTC and XMP tags. EXIF takes precedence for time and place, and XMP for text."""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone
from itertools import takewhile
from pathlib import Path
from typing import Any

from bs4 import UnicodeDammit
from PIL import ExifTags, Image, ImageFile, IptcImagePlugin, PngImagePlugin
from PIL.ExifTags import GPS, Base

from okm.errors import InputError
from okm.importers.xml_stream import XmlSource
from okm.media.pictures import turned_size
from okm.times import WrittenTime, parse_time

_MAX_SIDECAR_BYTES = 10_000_000
_PNG_SIGNATURE_BYTES, _PNG_CHECKSUM_BYTES = 8, 4
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_DC = "{http://purl.org/dc/elements/1.1/}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_XMP = "{http://ns.adobe.com/xap/1.0/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_IPTC_CORE = "{http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
# Datasets of IPTC IIM's record 2.
_NAME, _KEYWORDS, _DATE, _TIME, _BYLINE, _HEADLINE, _CAPTION = 5, 25, 55, 60, 80, 105, 120
_PLACES = {92: _IPTC_CORE + "Location", 90: _PHOTOSHOP + "City", 95: _PHOTOSHOP + "State", 101: _PHOTOSHOP + "Country"}
_WINDOWS_TAGS = (Base.XPTitle, Base.XPComment, Base.XPAuthor, Base.XPKeywords)
_HALF_HOUR, _CLOCK_ERROR = timedelta(minutes=30), timedelta(minutes=2)
# XMP writes 51,30.04N or 51,30,2N; some programs write a signed decimal.
_XMP_ANGLE = re.compile(r"([-+]?[\d.]+)(?:,([\d.]+))?(?:,([\d.]+))? ?([NSEW]?)")


class PhotoTags:
    def __init__(self, image: ImageFile.ImageFile, path: Path) -> None:
        self.unreadable: list[str] = []
        """A message for each kind of tag that could not be read."""
        self._image = image
        self._exif: dict[int, Any] = {}
        self._gps: dict[int, Any] = {}
        self._iptc: dict[tuple[int, int], Any] = {}
        self._xmp: dict[str, list[str]] = {}
        if image.format == "PNG":
            with self._reading("text"):
                image.info.update(_png_tags(path))
        with self._reading("EXIF"):
            # A PNG's own getexif decodes the pixels, to look behind them.
            exif = Image.Image.getexif(image)
            self._exif = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
            self._gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        with self._reading("IPTC"):
            self._iptc = IptcImagePlugin.getiptcinfo(image) or {}
        with self._reading("XMP"):
            self._xmp = _properties(image.info.get("xmp") or b"", "XMP")
        for sidecar in (path.with_suffix(".xmp"), path.with_name(path.name + ".xmp")):
            with self._reading("sidecar"):
                if sidecar.is_file():
                    if sidecar.stat().st_size > _MAX_SIDECAR_BYTES:
                        raise InputError(f"it is larger than {_MAX_SIDECAR_BYTES // 10**6} MB")
                    self._xmp |= _properties(sidecar.read_bytes(), sidecar.name)

    def upright_size(self) -> tuple[int, int]:
        return turned_size(self._image, self._exif.get(Base.Orientation))

    def title(self) -> str | None:
        found = self._texts(_DC + "title", _NAME, Base.XPTitle) + self._texts(_PHOTOSHOP + "Headline", _HEADLINE)
        # Agencies put a serial number where the title goes.
        return min(found, key=str.isdecimal, default=None)

    def caption(self) -> str | None:
        found = self._texts(_DC + "description", _CAPTION, Base.ImageDescription, Base.XPComment)
        return found[0] if found else None

    def keywords(self) -> list[str]:
        return _split(self._texts(_DC + "subject", _KEYWORDS, Base.XPKeywords))

    def photographers(self) -> list[str]:
        return _split(self._texts(_DC + "creator", _BYLINE, Base.Artist, Base.XPAuthor))

    def places(self) -> list[str]:
        return [name for dataset, property in _PLACES.items() for name in self._texts(property, dataset)]

    def point(self) -> tuple[float, float] | None:
        with self._reading("position"):
            if self._gps.get(GPS.GPSLatitude) and _text(self._gps.get(GPS.GPSStatus)) != "V":
                north = _degrees(self._gps[GPS.GPSLatitude], _text(self._gps.get(GPS.GPSLatitudeRef)))
                east = _degrees(self._gps[GPS.GPSLongitude], _text(self._gps.get(GPS.GPSLongitudeRef)))
                # A receiver with no fix writes zeros, or 0/0, which is read as NaN.
                if abs(north) + abs(east) > 0:
                    return _on_earth(north, east)
            if _EXIF + "GPSLatitude" in self._xmp:
                north, east = (_xmp_degrees(self._xmp[_EXIF + name][0]) for name in ("GPSLatitude", "GPSLongitude"))
                return _on_earth(north, east) if north or east else None
        return None

    def taken(self, *, offset_from_gps: bool) -> WrittenTime | None:
        """When the photo was taken. If the first tag has no offset, another with the same local time may supply it."""
        times = []
        for text in self._times_stated():
            # An unset clock writes zeros or blanks. A year or a month alone is no moment.
            if re.match(r"[12]\d{3}[-:/.]?\d\d[-:/.]?\d\d", text):
                with self._reading("time"):
                    # A Z in a photo is the offset of the place, not a request to convert.
                    times.append(parse_time(re.sub("Z$", "+00:00", text)))
        if not times:
            return None
        first = times[0].value
        if not isinstance(first, datetime) or first.tzinfo:
            return times[0]
        for other in times:
            if other.own_offset and other.value.timetuple()[:6] == first.timetuple()[:6]:
                return other
        zone = self._zone_by_gps(first) if offset_from_gps else None
        return WrittenTime(first.replace(tzinfo=zone), zone is not None)

    def _times_stated(self) -> Iterator[str]:
        """EXIF's DateTime is not among them: it tells when the file was last edited."""

        def camera(clock: int, offset: int) -> str:
            ahead = re.findall(r"[-+]\d\d:\d\d", _text(self._exif.get(offset)))
            return _text(self._exif.get(clock)) + "".join(ahead)

        yield camera(Base.DateTimeOriginal, Base.OffsetTimeOriginal)
        yield from self._xmp.get(_EXIF + "DateTimeOriginal", ())
        yield from self._xmp.get(_PHOTOSHOP + "DateCreated", ())
        day, clock = (_text(self._iptc.get((2, dataset))) for dataset in (_DATE, _TIME))
        yield re.sub(r"\D", "", day) + (clock and "T" + clock.replace(":", ""))
        yield camera(Base.DateTimeDigitized, Base.OffsetTimeDigitized)
        yield from self._xmp.get(_XMP + "CreateDate", ())

    def _zone_by_gps(self, local: datetime) -> timezone | None:
        """The UTC offset, from the difference between the camera's clock and the GPS time.

        It is None if the difference is no real zone's, as with a stale fix or a wrong clock.
        """
        try:
            hours, minutes, seconds = map(float, self._gps[GPS.GPSTimeStamp])
            day = datetime.strptime(_text(self._gps[GPS.GPSDateStamp]), "%Y:%m:%d").replace(tzinfo=UTC)
            ahead = local.replace(tzinfo=UTC) - day - timedelta(hours=hours, minutes=minutes, seconds=seconds)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None
        offset = round(ahead / _HALF_HOUR) * _HALF_HOUR
        plausible = abs(ahead - offset) <= _CLOCK_ERROR and timedelta(hours=-12) <= offset <= timedelta(hours=14)
        return timezone(offset) if plausible else None

    def _texts(self, property: str, dataset: int, *tags: int) -> list[str]:
        """A tag's values from XMP, or else IPTC, or else EXIF. The older formats often hold truncated copies."""
        iptc = self._iptc.get((2, dataset))
        sources = [self._xmp.get(property, []), iptc if isinstance(iptc, list) else [iptc]]
        for tag in tags:
            value = self._exif.get(tag)
            if tag in _WINDOWS_TAGS and isinstance(value, bytes):
                value = value.decode("utf-16-le", "replace")
            elif isinstance(value, str):
                # Pillow reads EXIF text as Latin-1, and most programs write UTF-8.
                value = value.encode("latin-1", "replace")
            sources.append([value])
        texts = ([text for text in map(_text, source) if text.strip("-")] for source in sources)
        return next(filter(None, texts), [])

    @contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        try:
            yield
        except (InputError, OSError, SyntaxError, ValueError, TypeError, LookupError, struct.error) as error:
            self.unreadable.append(f"its {what} cannot be read ({error})")


def _png_tags(path: Path) -> dict[Any, Any]:
    """Read all of a PNG's tags. Pillow stops at the pixels, and ImageMagick writes the tags after them."""
    with path.open("rb") as file:
        file.seek(_PNG_SIGNATURE_BYTES)
        chunks = PngImagePlugin.PngStream(file)
        for kind, start, length in takewhile(lambda chunk: chunk[0] != b"IEND", iter(chunks.read, None)):
            if kind in (b"eXIf", b"tEXt", b"zTXt", b"iTXt"):
                chunks.call(kind, start, length)
            file.seek(start + length + _PNG_CHECKSUM_BYTES)
    return chunks.im_info


def _text(value: object) -> str:
    if isinstance(value, bytes):
        value = UnicodeDammit(value or b" ", ["utf-8", "windows-1252"]).unicode_markup
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _split(texts: list[str]) -> list[str]:
    return [part for text in texts for part in text.split(";")]


def _properties(packet: bytes | str, name: str) -> dict[str, list[str]]:
    """The values of XMP's simple properties and arrays, with the default language first."""
    packet = packet.encode() if isinstance(packet, str) else packet
    if not packet.strip(b"\0 \r\n"):
        return {}
    found: dict[str, list[str]] = {}
    root = XmlSource(packet if b"\0" in packet[:4] else packet.rstrip(b"\0"), name).root()
    for description in (each for graph in root.iter(_RDF + "RDF") for each in graph.iterfind(_RDF + "Description")):
        found |= {str(property): [_text(value)] for property, value in description.items()}
        for element in description.iterfind("*"):
            entries = sorted(element.iterfind(f"*/{_RDF}li"), key=lambda entry: entry.get(_LANGUAGE) != "x-default")
            found[element.tag] = [_text(entry.text) for entry in entries or [element]]
    return {property: values for property, values in found.items() if any(values)}


def _degrees(parts: Any, side: str) -> float:
    angle = sum(float(part) / 60**at for at, part in enumerate(parts if isinstance(parts, tuple) else [parts]))
    return round(-angle if side[:1].upper() in ("S", "W") else angle, 7)


def _xmp_degrees(text: str) -> float:
    found = _XMP_ANGLE.fullmatch(text)
    if not found:
        raise ValueError(f"{text[:40]!r} is no angle")
    return _degrees(found.groups("0")[:3], found[4])


def _on_earth(north: float, east: float) -> tuple[float, float]:
    if not (abs(north) <= 90 and abs(east) <= 180):
        raise ValueError(f"{north:g}, {east:g} is not on Earth")
    return north, east

"""Made-up photos, tracks and feeds."""

import struct
import wave
import zlib
from urllib.parse import quote

from mutagen import id3
from mutagen.wave import WAVE
from PIL import ExifTags, Image

from okm.rdf.layout import digest_iri, local_name
from tests.conftest import rows

BOMB = (
    '<!DOCTYPE bomb [<!ENTITY a0 "ha">' + "".join(f'<!ENTITY a{n} "{f"&a{n - 1};" * 10}">' for n in range(1, 11)) + "]>"
)


def photo(path, *, exif=None, gps=None, xmp=None, iptc=(), size=(8, 6), colour="red"):
    path.parent.mkdir(parents=True, exist_ok=True)
    tags = Image.Exif()
    for name, value in (exif or {}).items():
        (tags.get_ifd(ExifTags.IFD.Exif) if "Original" in name else tags)[ExifTags.Base[name]] = value
    for name, value in (gps or {}).items():
        tags.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS["GPS" + name]] = value
    Image.new("RGB", size, colour).save(path, exif=tags.tobytes(), **({"xmp": xmp.encode()} if xmp else {}))
    if iptc:
        datasets = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value for number, value in iptc)
        block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(datasets)) + datasets
        path.write_bytes(b"\xff\xd8\xff\xed" + struct.pack(">H", len(block) + 2) + block + path.read_bytes()[2:])
    return path


def position(north, east):
    sides = {"LatitudeRef": "NS"[north < 0], "LongitudeRef": "EW"[east < 0]}
    return {**sides, "Latitude": (abs(north), 0, 0), "Longitude": (abs(east), 0, 0)}


def packet(attributes="", elements=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
      <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
      {attributes}>{elements}</rdf:Description></rdf:RDF></x:xmpmeta>"""


def subjects(*words):
    return packet(
        elements=f"<dc:subject><rdf:Bag><rdf:li>{'</rdf:li><rdf:li>'.join(words)}</rdf:li></rdf:Bag></dc:subject>"
    )


def png_claiming(path, side):
    content = bytearray(photo(path).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    return path


def track(path, advisory=None, **frames):
    """A second of silence at 64 kbit/s."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    tagged = WAVE(path)
    tagged.add_tags()
    for name, text in frames.items():
        tagged.tags.add(getattr(id3, name)(encoding=3, text=text))
    if advisory:
        tagged.tags.add(id3.TXXX(encoding=3, desc="ITUNESADVISORY", text=advisory))
    tagged.save()
    return path


def rss(*entries, title="Show", channel=""):
    return (
        '<rss version="2.0" xmlns:itunes="http://www.itunes.com/DTDs/Podcast-1.0.dtd" '
        f'xmlns:media="http://search.yahoo.com/mrss/"><channel><title>{title}</title>{channel}'
        + "".join(f"<item>{entry}</item>" for entry in entries)
        + "</channel></rss>"
    )


def stated(engine, property):
    """One property of each item that has it."""
    return dict(rows(engine, f"SELECT ?id ?value {{ ?item a okm:Content ; okm:id ?id ; {property} ?value }}"))


def item_ids(engine):
    return set(stated(engine, "okm:id"))


def address(root, file):
    """A local variant's address, as it is stored."""
    within = file.name if file == root else file.relative_to(root).as_posix()
    return f"local:{local_name(digest_iri('media-root', root.as_uri()))}/{quote(within)}"


def addresses(engine, item):
    return sorted(variant["url"] for variant in engine.variants(item))

"""RSS 0.9 to 2.0, Atom, podcasts and Media RSS: one item an entry.

feedparser is not used: it reads an itunes:explicit of `true` as unknown, and drops alternate enclosures.
"""

import html
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from bs4 import BeautifulSoup
from lxml import etree

from okm.errors import InputError
from okm.importers import Importer, download
from okm.importers.import_batch import ImportBatch
from okm.importers.media import works
from okm.importers.media.feed_parts import FeedElement
from okm.importers.media.works import Work
from okm.importers.xml_stream import SUFFIXES, Element, XmlSource, local, text
from okm.knowledge.broadcasts import GUIDE
from okm.knowledge.classification import AgeRatings, Genres
from okm.knowledge.context_facts import Moment
from okm.rdf.layout import digest_iri, local_name
from okm.rdf.terms import Literal, Term, integer
from okm.rdf.vocabulary import OKM
from okm.times import parse_time

_EXPLICIT = {
    **dict.fromkeys(("true", "yes", "explicit", "adult", "1"), True),
    **dict.fromkeys(("false", "no", "clean", "nonadult", "0"), False),
}
# A URI, a UUID or a long hash means the same in any feed. A short name or a number is unique only within its feed.
_UNIVERSAL_ID = re.compile(r"(?:https?|urn|tag|yt|gid):.+|[\da-f-]{24,}", re.I)
_TAG = re.compile(r"</[a-z]\w*>|<(?:p|br|hr|img|li)\b[^<>]*>", re.I)
_BREAK = re.compile(r"(?=</?(?:p|br|div|li|tr|td|h\d)\b)", re.I)
_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?![#\w.-]{1,40};)", re.DOTALL)


def read(batch: ImportBatch, path: Path) -> None:
    try:
        with path.open("rb") as file:
            content = file.read(download.MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give a file, a folder, or an http or https address") from None
    if len(content) > download.MAX_BYTES:
        raise InputError(f"{path}: it is larger than {download.MAX_BYTES // 10**6} MB; split it")
    _add(batch, content, str(path), None)


def fetch(batch: ImportBatch, url: str) -> None:
    batch.advance(f"fetching {download.shown(url)}", 0.02)
    content, answered = download.download(url)
    _add(batch, content, download.shown(url), answered)


def _add(batch: ImportBatch, content: bytes, name: str, address: str | None) -> None:
    if b"\0" not in content[:10] and not content.startswith(b"\x1f\x8b"):
        # Publishers leave the & of an address unescaped, and whoever subscribes cannot mend their feed.
        content = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", content)
    xml = XmlSource(content, name)
    root = xml.root()
    top = root if local(root) == "feed" else root.find("{*}channel")
    if top is None:
        raise xml.refuse(root, f"<{local(root)}> holds no RSS channel or Atom feed; check the kind of import")
    channel = FeedElement(top, download.shown(address) if address else "")
    entries = [*root.iterfind("{*}item"), *channel.all("item", "entry")]
    if not entries:
        batch.report.note(f"{name}: the feed has no entries")
    found: dict[str, Work] = {}
    for element in entries:
        place = f"{name}:{element.sourceline}"
        entry = FeedElement(element, channel.base or channel.link() or "")
        work = _work(batch, channel, entry, place, address)
        if work is None:
            batch.report.note(f"{place}: an entry with no id, address, title or text was passed over")
        elif found.setdefault(work.ids[0], work) is not work:
            batch.report.note(f"{place}: an earlier entry has the id {work.ids[0]!r} too, and it alone was kept")
        else:
            image = entry.image() or channel.image()
            work.facts = _place_in_series(entry) | ({OKM.image: [Literal(image)]} if image else {})
    modalities = {form.modality for work in found.values() for form in work.forms or ()}
    service = "Podcasts" if "audio" in modalities else "Videos" if "video" in modalities else "News"
    series_type = channel.text("itunes:type").lower()
    # Apple's default is episodic, but many serials that number their episodes state no type.
    if not series_type and not any(work.facts[GUIDE.episodeNumber] for work in found.values()):
        series_type = "unordered" if service == "News" else "episodic"
    for work in found.values():
        work.default_service = service
        work.facts = {**work.facts, OKM.seriesType: [Literal(series_type)] if series_type else []}
        works.add(batch, work)


def _work(batch: ImportBatch, channel: FeedElement, entry: FeedElement, place: str, address: str | None) -> Work | None:
    title = _plain_text(entry.all("title", "itunes:title", "media:title", "dc:title"))
    description = _plain_text(
        entry.all("description", "summary", "itunes:summary", "media:description", "content:encoded", "content")
    )
    series, link, forms = _plain_text(channel.all("title")), entry.link(), list(entry.forms())
    played = [form.url for form in forms if form.modality in ("audio", "video")]
    id = entry.text("guid", "id") or next(iter(played), None) or link
    if not id and (title or description):
        id = local_name(digest_iri("entry", series, title or description, entry.text("pubDate", "published")))
    if not id:
        return None
    if link and not played:
        forms.append(works.Form("text", link, "text/html"))
    work = Work(place, [id], title=title, description=description, url=link, forms=forms)
    own_addresses = [element.get("href") for element in channel.all("link") if element.get("rel") == "self"]
    # The channel's link is not a fingerprint, because the shows of one publisher share it.
    fingerprints = [channel.text("podcast:guid", "id"), *own_addresses, series, address, *(played or [link or ""])]
    if _UNIVERSAL_ID.fullmatch(id):
        work.fingerprints = [("entry", id)]
    else:
        work.fingerprints = [fingerprint for fingerprint in fingerprints if fingerprint] or [place.rpartition(":")[0]]
        work.ids = [id, *(f"{feed}#{id}" for feed in (series, channel.link()) if feed)]
    work.created, work.point = _published(batch, entry, place), entry.point()
    work.descriptors = {"series": [series or ""], **_descriptors(batch, channel, entry)}
    work.clears = [OKM.title, OKM.description, OKM.url]
    if ages := _ages(batch, entry) or _ages(batch, channel):
        if None in ages:
            batch.report.note(f"{place}: its age rating is not in the ontology's table, so it counts as unrated")
            work.clears.append(OKM.minimumAge)
        known = max(age or 0 for age in ages)
        # Being called clean does not outweigh a rating that is not understood.
        work.min_age = None if None in ages and known < works.flagged_age(batch, True) else known
    return work


def _place_in_series(entry: FeedElement) -> dict[str, list[Term]]:
    facts: dict[str, list[Term]] = {}
    for property, name in ((GUIDE.seasonNumber, "season"), (GUIDE.episodeNumber, "episode")):
        written = entry.text(f"itunes:{name}", f"podcast:{name}")
        facts[property] = [integer(int(written))] if re.fullmatch(r"[0-9]{1,9}", written) else []
    kind = entry.text("itunes:episodeType").lower()
    facts[OKM.episodeType] = [Literal(kind)] if kind else []
    return facts


def _descriptors(batch: ImportBatch, channel: FeedElement, entry: FeedElement) -> dict[str, list[str]]:
    genres, keywords = [], []
    for part in (entry, channel):
        genres += [each.get("text", "") for top in part.all("itunes:category") for each in top.iter(top.tag)]
    for element in entry.all("category", "media:category", "dc:subject"):
        name = element.get("label") or element.get("term") or text(element)
        # Free categories are as often tags as genres.
        known, whole = batch.kept(Genres).of_category(name)
        genres += map(batch.values.name, known)
        keywords += [] if whole else [name]
    for element in entry.all("itunes:keywords", "media:keywords"):
        keywords += text(element).split(",")
    return {
        "genre": genres,
        "keyword": keywords,
        "artist": list(_authors(entry)) or list(_authors(channel)),
        "language": [channel.text("language", "dc:language").lower().replace("_", "-").partition("-")[0]],
    }


def _authors(part: FeedElement) -> Iterator[str]:
    for element in part.all("itunes:author", "dc:creator", "author", "media:credit"):
        written = text(element.find("{*}name")) or text(element)
        # RSS writes "address (Name)", and many write it the other way round. The address is not kept.
        name = " ".join(word for word in written.split() if "@" not in word[1:])
        if name := name[1:-1] if name.startswith("(") and name.endswith(")") else name:
            yield name


def _published(batch: ImportBatch, entry: FeedElement, place: str) -> Moment | None:
    written = entry.text("pubDate", "published", "dc:date", "issued", "updated", "modified")
    try:
        return works.local_moment(batch, parse_time(written, batch.options.day_first)) if written else None
    except InputError as error:
        batch.report.note(f"{place}: the entry goes in without its date: {error}")
        return None


def _ages(batch: ImportBatch, part: FeedElement) -> list[int | None]:
    """The minimum age that each flag and rating stands for, or None for one that is not understood."""
    ages: list[int | None] = []
    for element in part.all("itunes:explicit", "googleplay:explicit", "media:adult", "media:rating"):
        scheme, value = element.get("scheme", "urn:simple").removeprefix("urn:"), text(element)
        if scheme == "simple" and value.lower() in _EXPLICIT:
            ages.append(works.flagged_age(batch, _EXPLICIT[value.lower()]))
        elif value:
            ages.append(batch.kept(AgeRatings).age(scheme, value))
    return ages


def _plain_text(elements: Sequence[Element]) -> str | None:
    """The text of the first element that has any, without its HTML."""
    for element in elements:
        kind = element.get("type", "text" if "Atom" in str(element.tag) else "")
        written = etree.tostring(element, encoding="unicode", with_tail=False) if len(element) else element.text or ""
        if len(element) or ("html" in kind and "<" in written) or (not kind and _TAG.search(written)):
            written = BeautifulSoup("<div>" + _BREAK.sub(" ", written), "lxml").get_text()
        elif kind not in ("text", "plain"):
            written = re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), written)
        if written := " ".join(written.split()):
            return written
    return None


IMPORTER = Importer(read, (*SUFFIXES, ".rss", ".atom", ".rdf"), works.store, fetch, lenient=True, unit="entries")

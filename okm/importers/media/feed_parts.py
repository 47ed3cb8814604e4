"""Reads the child elements, links and media of a feed's channel or entry."""

from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import urljoin

from okm.importers.media.works import MODALITIES, Form, modality_of, number
from okm.importers.xml_stream import Element, text
from okm.knowledge.durations import parse_duration

# By a part of the namespace's address, which publishers spell in several ways. RSS and Atom themselves get no prefix.
_PREFIXES = {
    "itunes.com/dtds": "itunes:",
    "yahoo.com/mrss": "media:",
    "rssboard.org/media-rss": "media:",
    "podcastindex": "podcast:",
    "play-podcasts": "googleplay:",
    "purl.org/dc/": "dc:",
    "modules/content": "content:",
    "georss.org": "georss:",
    **dict.fromkeys(("/2005/atom", "purl.org/atom", "purl.org/rss/1.0/", "netscape.com/rdf", "userland.com/rss"), ""),
}
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
# Publishers who do not know a file's length write a token one. No real stream is this thin.
_LOWEST_KBPS = 6


class FeedElement:
    """A channel or an entry. Its children are looked up by their usual prefixed names, such as itunes:duration."""

    def __init__(self, element: Element, base: str) -> None:
        self.base = base
        self.base = self._address(element.get(_XML_BASE)) or base
        self._children: dict[str, list[Element]] = {}
        self._index(element)

    def all(self, *names: str) -> list[Element]:
        return [element for name in names for element in self._children.get(name.lower(), ())]

    def text(self, *names: str) -> str:
        return next(filter(None, map(text, self.all(*names))), "")

    def link(self) -> str | None:
        pages = [each for each in self.all("link") if each.get("rel", "alternate") == "alternate"]
        found = [self._address(page.get("href") or text(page)) for page in pages]
        permanent = [text(guid) for guid in self.all("guid") if guid.get("isPermaLink", "true") == "true"]
        return next(filter(None, [*found, *filter(_is_web, permanent)]), None)

    def image(self) -> str | None:
        """The address of its cover or thumbnail."""
        names = ("itunes:image", "googleplay:image", "media:thumbnail", "image", "logo", "icon")
        written = (
            each.get("href") or each.get("url") or text(each.find("{*}url")) or each.text for each in self.all(*names)
        )
        return next(filter(None, map(self._address, written)), None)

    def point(self) -> tuple[float, float] | None:
        match [number(part) for part in self.text("georss:point").split()]:
            case [float(north), float(east)] if abs(north) <= 90 and abs(east) <= 180:
                return north, east
        return None

    def forms(self) -> Iterator[Form]:
        """The entry's variants. Stated bit rates come before computed ones, since the first value for a URL is kept."""
        forms = []
        for element in self.all("podcast:alternateEnclosure"):
            if (element.get("rel") or "default").strip().lower() != "default":
                continue  # The podcast namespace uses any other `rel` for other content, such as a bonus clip.
            sources = (self._address(source.get("uri")) for source in element.iterfind("{*}source"))
            bits = number(element.get("bitrate"))
            forms.append(self._form(element, next(filter(None, sources), None), bits and bits / 1000))
        for element in self.all("media:content"):
            player = None if element.get("url") else element.find("{*}player")
            form = self._form(
                element, (element if player is None else player).get("url"), number(element.get("bitrate"))
            )
            forms.append(form if player is None else form and form._replace(format="text/html"))
        links = [link for link in self.all("link") if link.get("rel") == "enclosure"]
        forms += [self._form(each, each.get("url") or each.get("href"), None) for each in self.all("enclosure") + links]
        found = [form for form in forms if form]
        yield from found
        for form in found:
            if form.modality in ("audio", "video") and form.size and form.seconds:
                kbps = form.size * 8 / form.seconds / 1000
                yield form._replace(kbps=round(kbps, 1) if _LOWEST_KBPS <= kbps < 1e6 else None)
        if any(form.modality == "video" for form in found):
            stills = (self._form(each, each.get("url"), None, "image") for each in self.all("media:thumbnail"))
            yield from filter(None, stills)

    def _form(self, element: Element, url: str | None, kbps: float | None, modality: str | None = None) -> Form | None:
        url, format = self._address(url), element.get("type", "").strip().lower() or None
        medium = element.get("medium", "").lower().replace("document", "text")
        modality = modality or (medium if medium in MODALITIES else modality_of(format, url or ""))
        if not url or not modality or element.get("expression") == "sample":
            return None
        width, height, fps = (number(element.get(name)) for name in ("width", "height", "framerate"))
        size = number(element.get("length") or element.get("fileSize"))
        played = modality in ("audio", "video")
        seconds = parse_duration(element.get("duration") or self.text("itunes:duration")) if played else None
        return Form(modality, url, format, kbps, width, height, fps, size, seconds)

    def _address(self, written: str | None) -> str | None:
        """Only web addresses are kept: a feed must not point a player at a local file or a script."""
        try:
            url = urljoin(self.base, written.strip()) if written and written.strip() else ""
        except ValueError:
            return None
        return url if _is_web(url) else None

    def _index(self, element: Element) -> None:
        for child in element.iterfind("*"):
            name = _name(str(child.tag))
            self._children.setdefault(name, []).append(child)
            if name in ("media:group", "media:content"):
                self._index(child)


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


@lru_cache(maxsize=1024)
def _name(tag: str) -> str:
    namespace, _, name = tag.lower().rpartition("}")
    return next((prefix for part, prefix in _PREFIXES.items() if part in namespace), namespace) + name

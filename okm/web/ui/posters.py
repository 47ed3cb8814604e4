"""The posters that a page shows. Its content security policy allows their hosts, and no others."""

from collections.abc import Iterable
from typing import NamedTuple

from okm.records.reason_paths import ReasonPaths
from okm.web.access import engine
from okm.web.ui.formatting import listing
from okm.web.ui.pages import allow_sources
from okm.web.ui.playback import origin_of

# Proxies refuse a long header, so past this many hosts the further items are shown without their posters.
_MOST_HOSTS = 40


class Poster(NamedTuple):
    address: str | None
    """None if the item has no image that a page may load, such as one whose address holds a password."""
    seconds: float | None
    """The item's length, of which a progress bar shows a share."""
    series: str


def posters_of(items: Iterable[str], paths: ReasonPaths) -> dict[str, Poster]:
    """The posters of some items, and of those on the paths of their reasons. Call it once for a response."""
    on_paths = [step.node.id or "" for path in paths.values() for step in path if step.node.kind == "item"]
    posters, sources = {}, set[str]()
    for id, row in engine().directory.fields([*items, *on_paths], ("image", "duration_seconds", "series")).items():
        address, seconds = str(row.get("image", "")), row.get("duration_seconds")
        source = "data:" if address.startswith("data:image/") else origin_of(address)
        if source and len(sources) < _MOST_HOSTS:
            sources.add(source)
        length = seconds if isinstance(seconds, int | float) else None
        posters[id] = Poster(address if source in sources else None, length, listing(row.get("series")))
    allow_sources(img_src=" ".join(["'self'", *sorted(sources)]))
    return posters

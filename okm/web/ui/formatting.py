"""How values are written on a page. Each gives plain text, which the templates escape."""

import re
import zlib
from collections.abc import Callable, Mapping
from datetime import MAXYEAR, datetime, timedelta, tzinfo
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from okm.geography import distance_text
from okm.model import Delivery

_HUES = 12


def count(number: float, noun: str = "", plural: str | None = None) -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or (noun and noun + 's')}".rstrip()


def tally(counts: Mapping[str, float]) -> str:
    """Counts by their plural nouns, as reports give them.

    >>> tally({"entries": 1, "context values": 2, "series": 1})
    '1 entry, 2 context values, 1 series'
    """
    return ", ".join(count(number, _singular(plural), plural) for plural, number in counts.items())


def _singular(plural: str) -> str:
    if plural.endswith("series"):
        return plural
    return re.sub(r"(?<=ss)es$|s$", "", re.sub(r"(?<!mov)ies$", "y", plural))


def class_tally(counts: Mapping[str, float]) -> str:
    """Counts by the names of classes.

    >>> class_tally({"ContextValue": 1, "Activity": 2, "Event": 3})
    '1 context value, 2 activities, 3 events'
    """
    nouns = {re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower(): number for name, number in counts.items()}
    return ", ".join(count(number, noun, re.sub(r"(?<![aeo])y$", "ie", noun) + "s") for noun, number in nouns.items())


def as_typed(time: str, zone: tzinfo, *, is_end: bool = False) -> str:
    """A stored time as its field takes it. A date stands for its midnight, or as an end for the midnight after it."""
    try:
        local = datetime.fromisoformat(time).astimezone(zone)
    except (ValueError, OverflowError):
        return time
    if local.time() != datetime.min.time():
        return time
    return (local.date() - timedelta(is_end and local.year < MAXYEAR)).isoformat()


def figure(number: float) -> str:
    """A number with two decimals, or with three if it would otherwise show as 0.00."""
    return (f"{number:,.2f}" if abs(number) >= 0.01 or not number else f"{number:.3f}").replace("-", "−")


def cell(value: Any) -> str:
    """A value as it would be written in an imported table's cell."""
    if isinstance(value, list | tuple):
        return "|".join(map(cell, value))
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def listing(value: Any) -> str:
    return ", ".join(map(cell, value)) if isinstance(value, list | tuple) else cell(value)


def rate(kbps: float | None) -> str:
    if kbps is None:
        return "no limit"
    return f"{kbps / 1000:.3g} Mbit/s" if kbps >= 999.5 else f"{kbps:.3g} kbit/s"


def form_of(delivery: Delivery) -> str:
    frame = f"{delivery.width}×{delivery.height}" if delivery.width and delivery.height else ""
    return " · ".join(filter(None, [delivery.modality, frame, rate(delivery.kbps) if delivery.kbps else ""]))


def moment(time: str | None) -> str:
    """An ISO time, to the minute and in its own zone."""
    return (time or "").replace("T", " ")[:16]


def hue(name: object) -> str:
    return f"hue{zlib.crc32(str(name).encode(errors='replace')) % _HUES}"


def key(name: str) -> str:
    """A hash of the text that is safe to use as an element's id."""
    return sha256(name.encode(errors="replace")).hexdigest()[:16]


def web_address(url: object) -> str | None:
    """The address, if following it can only fetch a page. Any other, such as javascript:, stays text."""
    try:
        parts = urlsplit(url) if isinstance(url, str) and url.isprintable() else None
    except ValueError:
        return None
    return str(url) if parts and parts.netloc and str(url).lower().startswith(("http://", "https://")) else None


FILTERS: dict[str, Callable[..., object]] = {
    **{
        function.__name__: function
        for function in (cell, class_tally, tally, figure, form_of, hue, key, listing, moment, rate, web_address)
    },
    "counted": count,
    "distance": distance_text,
}

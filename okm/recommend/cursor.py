"""A cursor carries the ids already shown, so that paging has no repeats or gaps however the ranking moves."""

import base64
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from okm.errors import InputError

MAX_PAGED = 10_000
_MAX_BYTES = 4_000_000
# A cursor of up to this many bytes is not worth compressing.
_SHORT = 400


class Cursor(NamedTuple):
    time: str | None
    """The time that the first page asked for. If it gave none, each page is answered for the time of its own request,
    so that it obeys whatever restrictions hold by then."""
    shown: Sequence[str]
    service: str | None = None
    """For an answer with both steps, the service whose contents the first page listed."""


def encoded(time: str | None, shown: Sequence[str], service: str | None) -> str | None:
    if len(shown) >= MAX_PAGED:
        return None
    text = msgspec.json.encode((time, shown, service))
    return base64.urlsafe_b64encode(text if len(text) <= _SHORT else zlib.compress(text, 1)).decode()


def decoded(text: str) -> Cursor:
    try:
        data = base64.urlsafe_b64decode(text)
        # A cursor that is cut short, or that unpacks to more than the limit, fails below as invalid JSON.
        plain = data if data.startswith(b"[") else zlib.decompressobj().decompress(data, _MAX_BYTES)
        return msgspec.json.decode(plain, type=Cursor)
    except (zlib.error, ValueError, TypeError, RecursionError):
        raise InputError("the cursor is not one that okm gave; pass the `next` of the page before, whole") from None

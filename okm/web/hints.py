"""Reads a request's bandwidth from its Client Hints, unless its context gives one."""

import math
from typing import Any

from flask import request

from okm.tables.column_names import column_name

HINTS = "Downlink, ECT, Save-Data"

_BANDWIDTH_KEYS = frozenset({"bandwidth_kbps", "bandwidth_level", "network"})
# The Network Information API's ceiling for each effective connection type. 4g has none.
_ECT_KBPS = {"slow-2g": 50, "2g": 70, "3g": 700, "4g": math.inf}
# Browsers report no more than this, whatever the connection has.
_DOWNLINK_CAP = 10


def with_hints(options: dict[str, Any]) -> dict[str, Any]:
    context, kbps = options.get("context") or {}, _hinted_kbps()
    if kbps is None or any(column_name(key, _BANDWIDTH_KEYS) in _BANDWIDTH_KEYS for key in context):
        return options
    hinted = {"bandwidth_level": "High"} if kbps == math.inf else {"bandwidth_kbps": kbps}
    return {**options, "context": {**context, **hinted}}


def _hinted_kbps() -> float | None:
    """The hinted bandwidth, or infinity if the hints set no limit. An unreadable hint is ignored (RFC 8941 §4.2)."""
    sent = request.environ
    kbps = _ECT_KBPS.get(sent.get("HTTP_ECT", "").strip('" ').lower())
    whole, _, fraction = sent.get("HTTP_DOWNLINK", "").strip().partition(".")
    # Browsers round to 25 kbit/s, and the request did arrive, so 0 tells nothing.
    if (whole + fraction).isdecimal() and len(whole) < 7 and (megabits := float(f"{whole}.{fraction}")):
        kbps = math.inf if megabits == _DOWNLINK_CAP else round(megabits * 1_000, 3)
    if sent.get("HTTP_SAVE_DATA", "").partition(";")[0].strip().lower() in ("on", "?1"):
        return min(_ECT_KBPS["slow-2g"], math.inf if kbps is None else kbps)
    return kbps

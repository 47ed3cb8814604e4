"""Signed links to forms. A link holds a form's address and its expiry time, and no user or path."""

import hmac
import math
import time

from okm.errors import LinkError


def _signature(key: str, claim: str) -> str:
    return hmac.digest(key.encode(), claim.encode(errors="replace"), "sha256")[:20].hex()


def signed(key: str, form: str, seconds: float) -> str:
    claim = f"{form}~{math.ceil(time.time() + seconds)}"
    return f"{claim}~{_signature(key, claim)}"


def verified(key: str | None, link: str) -> tuple[str, int]:
    """Check a link. Return the form's address, and the seconds for which the link is still valid."""
    claim, _, signature = link.rpartition("~")
    if not (key and hmac.compare_digest(signature.encode(errors="replace"), _signature(key, claim).encode())):
        raise LinkError("this link is not one that okm signed; take `delivery.url` from an answer as it is")
    form, _, expiry = claim.rpartition("~")
    if (left := int(expiry) - time.time()) < 0:
        raise LinkError("this link has expired; ask for the item again, or raise media_link_seconds in okm.toml")
    return form, int(left)

"""Sends calls to an okm server: it keeps connections open, retries what is safe to retry, and raises okm's errors."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import msgspec
import urllib3
from urllib3.exceptions import HTTPError, LocationParseError, MaxRetryError, ReadTimeoutError

from okm.errors import AccessError, InputError, OkmError, UnavailableError, ValidationError, WorkspaceError

_API = "/api/v1"
_KEPT_CONNECTIONS = 64
# After 429 the server has done nothing. After the others, it may have.
_TOO_MANY, _PASSING = 429, (502, 503, 504)
_ERRORS: dict[int, type[OkmError]] = {
    **dict.fromkeys((400, 413, 414), InputError),
    **dict.fromkeys((401, 403), AccessError),
    **dict.fromkeys((_TOO_MANY, *_PASSING), UnavailableError),
    507: WorkspaceError,
}


class NotFoundError(InputError):
    """The server has no such user, item or other record."""


class Transport:
    def __init__(
        self, url: str, token: str, timeout: float, retries: int, ca_file: str | os.PathLike[str] | None
    ) -> None:
        self.url = _base_url(url)
        if not isinstance(token, str) or not (token := token.strip()) or not (token.isascii() and token.isprintable()):
            raise InputError("token must be the text that `okm token create` printed")
        if not (isinstance(timeout, int | float) and timeout > 0 and isinstance(retries, int) and retries >= 0):
            raise InputError(f"timeout must be above 0 seconds and retries 0 or more, not {timeout!r} and {retries!r}")
        self._timeout = timeout
        self._pool = urllib3.PoolManager(
            maxsize=_KEPT_CONNECTIONS,
            timeout=urllib3.Timeout(total=timeout),
            headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            ca_certs=ca_file and os.fspath(ca_file),
        )
        self._repeating = urllib3.Retry(
            retries,
            other=0,
            allowed_methods=None,
            status_forcelist=(_TOO_MANY, *_PASSING),
            raise_on_status=False,
            backoff_factor=0.1,
            backoff_jitter=0.1,
            backoff_max=timeout,
            retry_after_max=int(timeout),
        )
        # Respecting Retry-After would also make urllib3 send the call again after a 503.
        self._once = self._repeating.new(read=0, status_forcelist=[_TOO_MANY], respect_retry_after_header=False)

    def close(self) -> None:
        self._pool.clear()

    def call(
        self, route: str, body: object = None, query: Mapping[str, object] | None = None, *, repeatable: bool = True
    ) -> Any:
        """Send a call such as "POST /events", and return its JSON.

        A call that is not `repeatable` is only sent again if it is certain that the server did nothing.
        """
        method, path = route.split()
        given = {name: value for name, value in (query or {}).items() if value is not None}
        try:
            response = self._pool.urlopen(
                method,
                self.url + _API + path + (f"?{urlencode(given, doseq=True)}" if given else ""),
                body=None if body is None else _encoded(body),
                retries=self._repeating if repeatable else self._once,
                redirect=False,
            )
        except HTTPError as error:
            cause = error.reason if isinstance(error, MaxRetryError) else error
            what = (
                f"did not answer within {self._timeout:g} s"
                if isinstance(cause, ReadTimeoutError)
                else "is unreachable"
            )
            raise UnavailableError(f"okm at {self.url} {what}: {cause}") from error
        return self._answer(response)

    def _answer(self, response: urllib3.BaseHTTPResponse) -> Any:
        status, media_type = response.status, response.headers.get("Content-Type", "").partition(";")[0]
        if status == 204:
            return None
        if status < 300 and media_type == "application/json":
            return msgspec.json.decode(response.data)
        if media_type != "application/problem+json":
            moved = response.get_redirect_location()
            hint = f"it redirects to {moved}" if moved else "check the address, and any proxy in front of okm"
            raise _ERRORS.get(status, OkmError)(f"{self.url} answered {status}, and not as okm does; {hint}")
        detail = str(msgspec.json.decode(response.data).get("detail"))
        if status == 404 and detail.startswith("there is no such route"):
            raise OkmError(f"{self.url} has no such route; check the address, and that the server is not an older okm")
        if status == 404:
            raise NotFoundError(detail)
        raise ValidationError(detail.splitlines()) if status == 422 else _ERRORS.get(status, OkmError)(detail)


def _base_url(url: str) -> str:
    """The address without /api/v1. It is shown in messages, so one with a password or a query is refused."""
    try:
        parts = urllib3.util.parse_url(url.strip()) if isinstance(url, str) else None
    except LocationParseError:
        parts = None
    if (
        not parts
        or parts.scheme not in ("http", "https")
        or not parts.host
        or parts.auth
        or parts.query
        or parts.fragment
    ):
        raise InputError("url must be the server's address, such as http://127.0.0.1:8000, with no password or query")
    return parts.url.rstrip("/").removesuffix(_API)


def _encoded(body: object) -> bytes:
    def plain(value: Any) -> Any:
        """Convert what the encoder does not know: other mappings, and NumPy's and pandas' values."""
        if isinstance(value, Mapping):
            return dict(value)
        for method in ("to_pydatetime", "tolist"):
            if hasattr(value, method):
                return getattr(value, method)()
        raise TypeError(f"a {type(value).__name__} is not a text, a number, a time or a list of them")

    try:
        return msgspec.json.encode(body, enc_hook=plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"the call cannot be sent: {error}") from None

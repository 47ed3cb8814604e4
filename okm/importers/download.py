"""Downloads a feed from the address that the operator gave, with limits on time, size and redirects.

HTTP clients limit each read rather than the whole exchange, and they connect before the caller can check the resolved
address. So this module opens the socket itself, and a timer shuts it.
"""

import http.client
import ipaddress
import socket
import ssl
import threading
import time
from base64 import b64encode
from contextlib import ExitStack, closing, suppress
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

from okm.errors import InputError

MAX_SECONDS = 30.0
MAX_BYTES = 50_000_000
MAX_REDIRECTS = 5

_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "okm", "Accept-Encoding": "gzip", "Accept": "application/rss+xml, application/atom+xml, */*"}


def shown(url: str) -> str:
    """The URL as messages show it: without the password and the query, where a private feed has its token."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def download(url: str) -> tuple[bytes, str]:
    """Return the body, still gzipped if it was sent so, and the final URL after redirects."""
    fetch = _Fetch(time.monotonic() + MAX_SECONDS)
    try:
        return fetch.follow(url)
    except (OSError, ValueError, http.client.HTTPException, InputError) as error:
        if time.monotonic() >= fetch.deadline:
            cause = f"it took longer than {MAX_SECONDS:g} seconds"
        else:
            cause = str(error) if isinstance(error, InputError) else f"it cannot be fetched ({error})"
        raise InputError(f"{shown(url)}: {cause}; check the address, or download it and import the file") from None


class _Fetch:
    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self._private_host: str | None = None
        """The one host that may be on a private network: the one that the operator named, until a public one is met."""

    def follow(self, url: str) -> tuple[bytes, str]:
        parts = urlsplit(url)
        self._private_host = parts.hostname
        for _ in range(MAX_REDIRECTS + 1):
            with ExitStack() as stack:
                response = self._request(parts, stack)
                location = response.getheader("Location")
                if response.status not in _REDIRECTS or not location:
                    return self._body(response), parts.geturl()
            following = urlsplit(urljoin(parts.geturl(), location))
            if following.scheme not in _PORTS or (parts.scheme, following.scheme) == ("https", "http"):
                raise InputError(f"it redirects from {parts.scheme} to {following.scheme}, which is not followed")
            parts = following
        raise InputError(f"it redirects more than {MAX_REDIRECTS} times")

    def _request(self, parts: SplitResult, stack: ExitStack) -> http.client.HTTPResponse:
        if not parts.hostname:
            raise InputError("the address names no host")
        port = parts.port or _PORTS[parts.scheme]
        plain = stack.enter_context(self._connect(parts.hostname, port))
        timer = threading.Timer(self.deadline - time.monotonic(), _shut, [plain])
        stack.callback(timer.cancel)
        timer.start()
        secure = parts.scheme == "https"
        connection = (http.client.HTTPSConnection if secure else http.client.HTTPConnection)(parts.hostname, port)
        stack.enter_context(closing(connection))
        connection.sock = stack.enter_context(plain.dup())
        if secure:
            connection.sock = ssl.create_default_context().wrap_socket(connection.sock, server_hostname=parts.hostname)
        headers = dict(_HEADERS)
        if parts.username:
            secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}"
            headers["Authorization"] = "Basic " + b64encode(secret.encode()).decode()
        target = (parts.path or "/") + (parts.query and "?" + parts.query)
        connection.request("GET", quote(target, safe="%/:=&?~+!$,;'@()*[]"), headers=headers)
        return stack.enter_context(connection.getresponse())

    def _connect(self, host: str, port: int) -> socket.socket:
        failure: OSError = TimeoutError()
        for *_, address in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM):
            if ipaddress.ip_address(address[0]).is_global:
                self._private_host = None
            elif host != self._private_host:
                raise InputError(f"it leads to {host}, which is on a private network")
            try:
                return socket.create_connection((str(address[0]), port), max(self.deadline - time.monotonic(), 1e-3))
            except OSError as error:
                failure = error
        raise failure

    def _body(self, response: http.client.HTTPResponse) -> bytes:
        if response.status != 200:
            raise InputError(f"the server answered {response.status} {http.client.responses.get(response.status, '')}")
        body = b"" if (response.length or 0) > MAX_BYTES else response.read(MAX_BYTES + 1)
        if len(body) + (response.length or 0) > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES / 10**6:g} MB")
        if response.length or time.monotonic() >= self.deadline:
            raise InputError("the answer was cut short")
        return body


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)

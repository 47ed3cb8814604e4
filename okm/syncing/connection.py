"""Calls a media server, with a time limit and retries, and reads its long listings page by page."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from hashlib import blake2b
from http.client import responses
from pathlib import Path
from typing import Any, Protocol, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3

from okm.errors import MediaServerError

T = TypeVar("T")

PAGE_ITEMS = 500
RETRY_PAUSES = (0.5, 2.0)
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_MOST_BYTES, _CHUNK_BYTES = 200_000_000, 262_144
_MOST_ITEMS = 5_000_000
# An interrupted listing is taken up again only for this long, since its pages go out of date.
_RESUME_SECONDS = 3_600


class StatusError(MediaServerError):
    def __init__(self, message: str, status: int, body: bytes) -> None:
        super().__init__(message)
        self.status, self.body = status, body


class Page(Protocol):
    @property
    def ids(self) -> Sequence[str]: ...

    @property
    def total(self) -> int | None:
        """The length of the whole listing, if the server tells it."""


PageT = TypeVar("PageT", bound=Page)


class Connection:
    """Secrets go only in headers and bodies, so that no address in a message or a log can hold one."""

    def __init__(self, url: str, seconds: float, folder: Path | None) -> None:
        """`folder` keeps the pages of a listing until the sync is done."""
        self.url, self._seconds, self._folder = url, seconds, folder
        self._pool = urllib3.PoolManager(retries=False, timeout=seconds)

    def close(self) -> None:
        self._pool.clear()

    def error(self, cause: str) -> MediaServerError:
        return MediaServerError(f"{self.url}: {cause}")

    def call(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        headers: Mapping[str, str],
        body: bytes | None = None,
        repeatable: bool = True,
    ) -> bytes:
        """The body of the answer. A call that is `repeatable` is sent again if it fails for a cause that may pass."""
        url = self.url + path + ("?" + urlencode(query) if query else "")
        pauses = list(RETRY_PAUSES if repeatable else ())
        while True:
            try:
                return self._exchange(method, url, path, headers, body)
            except MediaServerError as error:
                if not pauses or (isinstance(error, StatusError) and error.status not in _PASSING_STATUSES):
                    raise
            time.sleep(pauses.pop(0))

    def _exchange(self, method: str, url: str, path: str, headers: Mapping[str, str], body: bytes | None) -> bytes:
        headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "okm", **headers}
        deadline, content = time.monotonic() + self._seconds, bytearray()
        try:
            with self._pool.request(method, url, headers=headers, body=body, preload_content=False) as response:
                # The pool's time limit is for each read, so a server that trickles its answer would never reach it.
                while chunk := response.read1(_CHUNK_BYTES):
                    content += chunk
                    if time.monotonic() > deadline:
                        raise urllib3.exceptions.TimeoutError
                    if len(content) > _MOST_BYTES:
                        raise self.error(f"its answer to {path} is over {_MOST_BYTES // 10**6} MB")
        except urllib3.exceptions.NewConnectionError as error:
            cause = getattr(error.__cause__, "strerror", None) or "no connection"
            raise self.error(f"it cannot be reached ({cause}); check the address, and that it is running") from None
        except urllib3.exceptions.TimeoutError:
            remedy = "try again later, or allow it more with --timeout, or timeout_seconds in okm.toml"
            raise self.error(f"it took over {self._seconds:g} s to answer {path}; {remedy}") from None
        except urllib3.exceptions.SSLError as error:
            remedy = "check https or http in the address, or name your own certificate in SSL_CERT_FILE"
            raise self.error(f"there is no secure connection to it ({error}); {remedy}") from None
        except urllib3.exceptions.HTTPError:
            raise self.error(f"its answer to {path} was cut short; try again") from None
        if 200 <= response.status < 300:
            return bytes(content)
        message = f"{self.url}: it answered {path} with {response.status} {responses.get(response.status, '')}"
        if moved := response.get_redirect_location():
            message += f", to {moved.partition('?')[0]}; check the kind of server, or give its new address"
        elif response.status in (404, 405):
            message += "; check the address, and the kind of server"
        raise StatusError(message, response.status, bytes(content))

    def decoded(self, content: bytes, kind: type[T], path: str) -> T:
        try:
            return msgspec.json.decode(content, type=kind, strict=False)
        except msgspec.ValidationError as error:
            raise self.error(f"its answer to {path} is not as expected: {error}") from None
        except ValueError:
            raise self.error(f"its answer to {path} is not JSON; check the address, and the kind of server") from None

    def pages(self, name: object, fetch: Callable[[int], bytes], decode: Callable[[bytes], PageT]) -> Iterator[PageT]:
        """The pages of the listing that `name` identifies. `fetch` gets the page that starts at an offset."""
        folder = self._folder and self._folder / blake2b(json.dumps(name).encode(), digest_size=8).hexdigest()
        kept = self._kept_pages(folder, fetch, decode) if folder else {}
        offset, seen, totals = 0, set[str](), set[int | None]()
        while offset < _MOST_ITEMS:
            content = kept[offset].read_bytes() if offset in kept else fetch(offset)
            page = decode(content)
            totals.add(page.total)
            if not page.ids:
                # If the total has changed meanwhile, a scan is running, and the next sync will bring the rest.
                if page.total is not None and len(totals) == 1 and offset < page.total:
                    self.forget_pages()
                    raise self.error(f"it listed only {offset:,} of its {page.total:,} items; try again")
                if page.total == 0 and offset:
                    raise self.error(f"its listing broke off after {offset:,} items; try again")
                return
            if seen.issuperset(page.ids) and (len(totals) == 1 or len(page.ids) >= PAGE_ITEMS):
                self.forget_pages()
                raise self.error(f"it sent the same items again when asked for those after {offset:,}")
            if folder and offset not in kept and len(page.ids) >= PAGE_ITEMS:
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "draft").write_bytes(content)
                (folder / "draft").replace(folder / f"{offset}.json")
            seen.update(page.ids)
            yield page
            offset += len(page.ids)
            if page.total is not None and offset >= page.total:
                return
        raise self.error(f"it lists more than the limit of {_MOST_ITEMS:,} items")

    def _kept_pages(
        self, folder: Path, fetch: Callable[[int], bytes], decode: Callable[[bytes], Page]
    ) -> dict[int, Path]:
        """The pages that an interrupted sync has read. They still hold if the last has the same items as then."""
        kept = {int(path.stem): path for path in folder.glob("*.json")}
        if 0 in kept and time.time() - kept[0].stat().st_mtime < _RESUME_SECONDS:
            last = max(kept)
            if decode(fetch(last)).ids == decode(kept[last].read_bytes()).ids:
                return kept
        shutil.rmtree(folder, ignore_errors=True)
        return {}

    def forget_pages(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

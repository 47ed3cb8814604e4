"""The SPARQL 1.1 Protocol, through SPARQLWrapper. Every failure becomes an error that says what to do."""

import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError, URLError
from urllib.parse import parse_qs, urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, build_opener

from SPARQLWrapper import INSERT, POST, POSTDIRECTLY, SELECT, SPARQLWrapper

from okm.errors import QueryError, StoreAwayError, StoreRefusalError, WorkspaceError
from okm.stores.address import Address, shown

_LOGIN = "set OKM_STORE_USER and OKM_STORE_PASSWORD"
_QUOTED_CHARACTERS = 200


class NotSentError(StoreAwayError):
    """The request did not reach the server whole, so it has had no effect."""


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object) -> None:
        """urllib would send the password to the new place, and drop the body."""


# A proxy that is set for the web at large is not to see the password or the users' histories.
_OPENER = build_opener(_NoRedirects, ProxyHandler({}))


class _Request(SPARQLWrapper):
    """SPARQLWrapper builds the request. Its own sending would follow redirects and round the time limit down."""

    def __init__(self, url: str, address: Address, kind: str, text: str, accept: str) -> None:
        super().__init__(shown(url), agent="okm")
        self.parameters = parse_qs(urlsplit(url).query, keep_blank_values=True)
        # setQuery guesses the kind by regular expressions, which take long over megabytes.
        self.queryString, self.queryType = text, kind
        self.setMethod(POST)
        self.setRequestMethod(POSTDIRECTLY)
        self.setOnlyConneg(True)
        self.setCredentials(*(address.login or (None, None)))
        self.addCustomHttpHeader("Accept", accept)

    def send(self, seconds: float, method: str) -> HTTPResponse:
        request = self._createRequest()
        request.method, request.full_url = method, request.full_url.removesuffix("?")
        response: HTTPResponse = _OPENER.open(request, timeout=seconds)
        return response


class SparqlClient:
    """Any thread may use it. `seconds` bounds each wait for the server."""

    def __init__(self, address: Address, seconds: float) -> None:
        self.address, self.seconds = address, seconds
        self.is_compacting = False
        """While it is set, each query waits for a compaction that is under way. See `okm.sharing.compaction`."""

    @contextmanager
    def query(
        self, text: str, accept: str, dataset: Mapping[str, Sequence[str]] | None = None, seconds: float | None = None
    ) -> Iterator[HTTPResponse]:
        if self.is_compacting:
            self.await_writers()
        request = _Request(self.address.query, self.address, SELECT, text, accept)
        request.parameters.update({name: list(graphs) for name, graphs in (dataset or {}).items()})
        try:
            with self._exchange(request, seconds) as response:
                yield response
        except HTTPError as error:
            if error.code == 400:
                raise QueryError(f"the query is not valid SPARQL: {self._said(error)}") from None
            remedy = _LOGIN if error.code in (401, 403) else "check OKM_STORE, which is a dataset's or a query URL"
            raise WorkspaceError(f"the store {self.address} answers {self._said(error)}; {remedy}") from None

    def update(self, text: str, seconds: float | None = None) -> None:
        """One request is one transaction."""
        try:
            with self._exchange(_Request(self.address.update, self.address, INSERT, text, "*/*"), seconds) as response:
                response.read()
        except HTTPError as error:
            raise StoreRefusalError(
                f"the store {shown(self.address.update)} takes no updates from this okm ({self._said(error)}); "
                f"to write, {_LOGIN}, and OKM_STORE_UPDATE if updates have a URL of their own"
            ) from None

    def await_writers(self, seconds: float | None = None) -> None:
        """Wait until the server takes an empty update. An account that may not send updates just pauses."""
        try:
            self.update("INSERT DATA {}", seconds)
        except StoreRefusalError:
            time.sleep(1)

    def administer(self, method: str, url: str) -> bytes | None:
        """Call a route of the server's own. None if it has no such route, or does not allow it."""
        try:
            with self._exchange(_Request(url, self.address, INSERT, "", "application/json"), None, method) as response:
                return response.read()
        except HTTPError as error:
            error.close()
            return None

    def unreadable(self, cause: object) -> StoreAwayError:
        return StoreAwayError(
            f"the store {self.address} gave an answer that is cut short or is not SPARQL's ({str(cause)[:100]}); "
            "check OKM_STORE, and the store's limits on a query's time and rows"
        )

    @contextmanager
    def _exchange(self, request: _Request, seconds: float | None, method: str = POST) -> Iterator[HTTPResponse]:
        """A failure that may pass becomes a StoreAwayError. An HTTPError that gets through is a lasting refusal."""
        away, seconds = f"the store {self.address} is not answering", seconds or self.seconds
        try:
            with request.send(seconds, method) as response:
                yield response
        except HTTPError as error:
            if error.code >= 500 or error.code in (408, 409, 429):
                raise StoreAwayError(f"{away} ({self._said(error)}); see its log, and try again") from None
            raise
        except URLError as error:
            # urllib wraps what goes wrong while connecting and sending, and nothing later.
            cause = getattr(error.reason, "strerror", None) or error.reason
            raise NotSentError(f"{away} ({cause}); start it, as with `okm fuseki`, or try again") from None
        except TimeoutError:
            raise StoreAwayError(f"{away} after {seconds:g} s; try again, or raise store_timeout_seconds") from None
        except (ConnectionError, HTTPException, ssl.SSLError) as error:
            raise StoreAwayError(f"{away} (the connection broke: {type(error).__name__}); try again") from None

    def _said(self, error: HTTPError) -> str:
        """The status and the first line of the server's explanation, without the password."""
        try:
            with error:
                plain = error.headers.get_content_type() == "text/plain" and error.code not in (401, 403)
                words = error.read(10 * _QUOTED_CHARACTERS).decode(errors="replace") if plain else ""
        except (OSError, HTTPException):
            words = ""
        if self.address.login:
            words = words.replace(self.address.login[1], "...")
        return f"{error.code} " + (words.strip().partition("\n")[0][:_QUOTED_CHARACTERS] or str(error.reason)).strip()

"""Runs the WSGI application under uvicorn, on three thread pools.

One thread answers all recommendation requests, and two record all small posts of events. These threads take several
requests at a time, and let them share a batch or a commit (see `okm.interleaving`). Every other request has a thread to
itself, since it may wait for a query or an import.

Ready-made bridges have only one pool, switch threads three times a request, and do not tell a stream that its reader
has gone.
"""

import asyncio
import io
import sys
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from queue import Empty, SimpleQueue
from typing import Any
from wsgiref.types import WSGIApplication

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from okm.interleaving import run_interleaved

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

HEAD_BYTES, READ_TIMEOUT_SECONDS = 128_000, 30.0
_RECOMMENDATIONS, _EVENTS = "/api/v1/recommendations", "/api/v1/events"
# A body up to this size is read before the request takes a thread. A larger one is read only after authentication.
_EARLY_BYTES = 64_000
_CHUNK_BYTES = 256_000
# A thread takes up to this many requests at a time. None of them is answered until all are done.
_MOST_INTERLEAVED = 16

Turn = Callable[[], AbstractContextManager[object]]


class HeaderLimits(HttpToolsProtocol):
    """Limits the size of a request's headers and the time that they may take. uvicorn limits neither."""

    _head_bytes: int | None = 0
    _deadline: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._deadline = self.loop.call_later(READ_TIMEOUT_SECONDS, transport.close)

    def data_received(self, data: bytes) -> None:
        self._ended = False
        super().data_received(data)
        if self._head_bytes is not None and not self._ended:
            self._head_bytes += len(data)
            self._deadline = self._deadline or self.loop.call_later(READ_TIMEOUT_SECONDS, self.transport.close)
            if self._head_bytes > HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response("The request's headers are too long; send the parameters as a JSON body.")

    def on_headers_complete(self) -> None:
        if self._deadline:
            self._deadline.cancel()
        self._head_bytes = self._deadline = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes, self._ended = 0, True
        super().on_message_complete()


class _Job:
    def __init__(self, work: Callable[[], Any]) -> None:
        self._work, self.future = work, asyncio.get_running_loop().create_future()
        self._result: Any = None
        self._error: Exception | None = None

    def run(self) -> None:
        try:
            self._result = self._work()
        except BaseException as error:
            self._error = error if isinstance(error, Exception) else RuntimeError(error)

    def deliver(self) -> None:
        """Runs in the event loop."""
        if self.future.cancelled():
            return
        if self._error:
            self.future.set_exception(self._error)
        else:
            self.future.set_result(self._result)


class _Pool:
    """Daemon threads, unlike an executor's, so that work which outlasts the shutdown does not hold the process."""

    def __init__(self, name: str, threads: int, at_once: int = 1, turn: Turn = nullcontext) -> None:
        """Each thread takes up to `at_once` of the jobs that are waiting, and runs them inside one `turn`."""
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._at_once, self._turn = at_once, turn
        for _ in range(threads):
            threading.Thread(target=self._work, name=name, daemon=True).start()

    def run(self, work: Callable[[], Any]) -> asyncio.Future[Any]:
        self._jobs.put(job := _Job(work))
        return job.future

    def _work(self) -> None:
        while True:
            self._run([self._jobs.get()])

    def _run(self, jobs: list[_Job]) -> None:
        # Leaving the turn fails only if a write cannot be synced, and jobs that share a turn acknowledge none.
        with suppress(Exception), ExitStack() as held:
            # If the turn is refused here, each job is refused it too, and says so in its answer.
            with suppress(Exception):
                held.enter_context(self._turn())
            with suppress(Empty):
                while len(jobs) < self._at_once:
                    jobs.append(self._jobs.get_nowait())
            if len(jobs) == 1:
                jobs[0].run()
            else:
                run_interleaved([job.run for job in jobs])
        # Waking the event loop for each job would make the two threads compete for the interpreter.
        with suppress(RuntimeError):  # the loop has closed
            jobs[0].future.get_loop().call_soon_threadsafe(_deliver, jobs)


def _deliver(jobs: list[_Job]) -> None:
    for job in jobs:
        job.deliver()


class _Body(io.RawIOBase):
    """A request's body, which a thread reads as it arrives."""

    def __init__(self, receive: Receive) -> None:
        self._receive, self._loop = receive, asyncio.get_running_loop()
        self.held, self.more = bytearray(), True

    async def fill(self) -> None:
        async with asyncio.timeout(READ_TIMEOUT_SECONDS):
            message = await self._receive()
        if message["type"] != "http.request":
            raise ConnectionResetError
        self.held += message["body"]
        self.more = message["more_body"]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self.more and not self.held:
            asyncio.run_coroutine_threadsafe(self.fill(), self._loop).result()
        size = min(len(buffer), len(self.held))
        buffer[:size] = self.held[:size]
        del self.held[:size]
        return size


class _Call:
    def __init__(self, app: WSGIApplication, environ: Message) -> None:
        self._app, self._environ = app, environ
        self.start: Message = {}
        self._answer: Iterable[bytes] | None = None
        self._chunks: Iterator[bytes]

    def next(self) -> Message:
        """The next part of the body. A response with no Content-Length is a stream, and is sent chunk by chunk."""
        if self._answer is None:
            self._answer = self._app(self._environ, self._started)  # type: ignore[arg-type]
            self._chunks = iter(self._answer)
        content = b""
        for chunk in self._chunks:
            content += chunk
            if len(content) >= _CHUNK_BYTES or not self._sized:
                return {"type": "http.response.body", "body": content, "more_body": True}
        self.close()
        return {"type": "http.response.body", "body": content, "more_body": False}

    def close(self) -> None:
        getattr(self._answer, "close", lambda: None)()

    def _started(self, status: str, headers: list[tuple[str, str]], *_: object) -> None:
        encoded = [(name.lower().encode("latin-1"), value.encode("latin-1")) for name, value in headers]
        self._sized = any(name == b"content-length" for name, _ in encoded)
        self.start = {"type": "http.response.start", "status": int(status[:3]), "headers": encoded}


class Bridge:
    def __init__(self, app: WSGIApplication, threads: int, turn: Turn) -> None:
        self._app = app
        # A batch holds the workspace's lock once. If each request took it, requests and commits would alternate, and
        # each commit would group only a few events.
        self._answers = _Pool("okm answers", 1, _MOST_INTERLEAVED, turn)
        # One can commit while the other waits for the disk.
        self._events = _Pool("okm events", 2, _MOST_INTERLEAVED)
        self._general = _Pool("okm requests", threads)

    def _pool_for(self, scope: Message) -> _Pool:
        """Choose the pool for a request whose body has already been read."""
        if scope["path"].startswith(_RECOMMENDATIONS) or scope["path"] == "/healthz":
            return self._answers
        return self._events if (scope["method"], scope["path"]) == ("POST", _EVENTS) else self._general

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        environ, body = _environ(scope), _Body(receive)
        try:
            size = int(environ.get("CONTENT_LENGTH", 0))
            early = "HTTP_TRANSFER_ENCODING" not in environ and size <= _EARLY_BYTES
            while early and size and body.more:
                await body.fill()
        except OSError:
            await send({"type": "http.response.start", "status": 408, "headers": [(b"connection", b"close")]})
            return await send({"type": "http.response.body"})
        environ["wsgi.input"] = io.BytesIO(body.held) if early else io.BufferedReader(body)
        call, pool = _Call(self._app, environ), self._pool_for(scope) if early else self._general
        part = await pool.run(call.next)
        await send(call.start)
        await send(part)
        if part["more_body"]:
            await self._stream(call, receive, send)
        return None

    async def _stream(self, call: _Call, receive: Receive, send: Send) -> None:
        async def hang_up() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        gone, more = asyncio.create_task(hang_up()), True
        try:
            while more and not gone.done():
                await send(part := await self._general.run(call.next))
                more = part["more_body"]
        finally:
            gone.cancel()
        if more:
            await self._general.run(call.close)


def _environ(scope: Message) -> Message:
    """The WSGI environment for a request, as PEP 3333 defines it."""
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": scope["path"].encode().decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": "HTTP/" + scope["http_version"],
        "REMOTE_ADDR": (scope["client"] or ("",))[0],
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
        "wsgi.input_terminated": True,
    }
    for name, value in scope["headers"]:
        # With an underscore, a header could pose as another.
        if b"_" not in name:
            key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
            key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else "HTTP_" + key
            environ[key] = f"{environ[key]},{text}" if key in environ else text
    return environ

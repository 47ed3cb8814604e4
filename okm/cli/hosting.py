"""Runs, inside `okm serve`, the commands that other okm processes hand to it. See `handover` for the client's side.

The working folder and the standard streams belong to the whole process, so commands run one at a time. A command that
waits for its client releases the lock meanwhile, or `okm ... | okm ...` could never finish.
"""

import io
import json
import logging
import os
import select
import socket
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from okm.cli import handover
from okm.cli.app import run, using_engine
from okm.errors import WorkspaceError

if TYPE_CHECKING:
    from okm.engine import Engine

log = logging.getLogger("okm.server")


class CommandServer:
    """Accepts commands on a Unix socket.

    It listens before the workspace is opened, so no command is left waiting for the workspace's lock.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self._folder, self._held = folder, folder / handover.RUN, ExitStack()
        self._listener: socket.socket | None = None
        self._running: set[threading.Thread] = set()
        self.turn, self.stopping = threading.Lock(), False

    def listen(self, *, alone: bool = True) -> None:
        """Open the socket.

        If another server has it, raise an error when `alone`, and otherwise leave the commands to that server.
        """
        from filelock import FileLock, Timeout

        workspace = self.folder
        try:
            workspace.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(exist_ok=True)
            # Whoever can reach the socket acts with the server's rights.
            self._folder.chmod(0o700)
            # A killed server's lock may outlast it by a moment.
            self._held.enter_context(FileLock(self._folder / "lock", timeout=1))
        except Timeout:
            if not alone:
                return
            raise WorkspaceError(f"{workspace} is served already; stop that `okm serve` first") from None
        except OSError as error:
            raise WorkspaceError(f"{workspace}: {error.strerror}; choose another folder with --data") from error
        path = self._folder / handover.SOCKET
        path.unlink(missing_ok=True)
        try:
            with chdir(self._folder):
                self._listener = self._held.enter_context(socket.create_server(path.name, family=socket.AF_UNIX))
        except (OSError, AttributeError) as error:
            log.warning("%s cannot be a socket, so other okm commands must wait for the server's end: %s", path, error)
        self._held.callback(path.unlink, missing_ok=True)

    def start(self, engine: "Engine") -> None:
        class SharedEngine(type(engine)):  # type: ignore[misc]
            def close(self) -> None:
                """Do nothing: the server closes the workspace, not the command."""

        if self._listener:
            arguments = self._listener, SharedEngine(engine.workspace)
            threading.Thread(target=self._accept, args=arguments, name="okm commands", daemon=True).start()

    def finish(self, seconds: float) -> None:
        """Wait for running commands. Those that have not begun are refused, and their clients then run them locally."""
        self.stopping, end = True, time.monotonic() + seconds
        for thread in list(self._running):
            thread.join(max(end - time.monotonic(), 0))

    def close(self) -> None:
        self._held.close()

    def _accept(self, listener: socket.socket, engine: "Engine") -> None:
        while not self.stopping:
            try:
                link, _ = listener.accept()
            except OSError:
                # As when the process has no descriptor left.
                time.sleep(0.1)
                continue
            thread = threading.Thread(target=self._serve, args=(link, engine), name="okm command", daemon=True)
            thread.start()

    def _serve(self, link: socket.socket, engine: "Engine") -> None:
        self._running.add(threading.current_thread())
        with suppress(OSError, EOFError), ExitStack() as held:
            held.callback(self._running.discard, threading.current_thread())
            with link:
                _, descriptors, _, _ = socket.recv_fds(link, 1, handover.MAX_DESCRIPTORS)
                caller = held.enter_context(Connection(link.detach()))
            for descriptor in descriptors:
                held.callback(os.close, descriptor)
            _Command(self, caller, descriptors).run(engine)


class _Command:
    def __init__(self, host: CommandServer, caller: Connection, descriptors: list[int]) -> None:
        self._host, self._caller, self._sending = host, caller, threading.Lock()
        given, paths = json.loads(caller.recv_bytes()), (f"/dev/fd/{number}" for number in descriptors)
        self._arguments = [handover.DESCRIPTOR.sub(lambda _: next(paths), text) for text in given["arguments"]]
        self._own = [
            _Stream(self, kind, bool(like and like[2])).as_text(*(like or ("utf-8", "strict"))[:2])
            for kind, like in zip((handover.INPUT, handover.OUTPUT, handover.ERROR), given["streams"], strict=True)
        ]
        self._streams: tuple[Any, ...] = tuple(self._own)
        """The streams that are swapped out: the command's own while it waits, and the server's while it runs."""
        self._store, self._variables = given.get("store"), given.get("variables")
        self._folder, self._thread, self._entered = given["folder"], threading.get_ident(), False

    def run(self, engine: "Engine") -> None:
        if self._store not in (None, engine.store_url):
            return
        notes = logging.StreamHandler(self._own[2])
        notes.addFilter(lambda record: record.thread == self._thread)
        with self._host.turn:
            # A client that has disconnected shows as readable.
            if self._host.stopping or self._caller.poll():
                return
            self.send(handover.STARTED)
            logging.getLogger("okm").addHandler(notes)
            try:
                status = self._status(engine)
            finally:
                logging.getLogger("okm").removeHandler(notes)
        log.info("command", extra={"fields": {"status": status}})
        self.send(handover.EXIT + str(status).encode())

    def _status(self, engine: "Engine") -> int:
        try:
            self._enter()
            with using_engine(engine, self._variables):
                status = run(self._arguments)
            self._own[1].flush()
        except OSError as error:
            print(f"the server cannot run this command: {error}", file=self._own[2])
            return 1
        except Exception:
            traceback.print_exc(file=self._own[2])
            return 1
        finally:
            self._leave()
        return status

    def _enter(self) -> None:
        os.chdir(self._folder)
        self._swap()

    def _leave(self) -> None:
        if self._entered:
            self._swap()
            # The caller's folder may be removed or unmounted next.
            os.chdir(self._host.folder)

    def _swap(self) -> None:
        aside, self._entered = (sys.stdin, sys.stdout, sys.stderr), not self._entered
        (sys.stdin, sys.stdout, sys.stderr), self._streams = self._streams, aside

    @contextmanager
    def _waiting(self) -> Iterator[None]:
        self._leave()
        self._host.turn.release()
        try:
            yield
        finally:
            self._host.turn.acquire()
            self._enter()

    def send(self, message: bytes) -> None:
        # Only standard output may release the lock while it waits. Notes and progress are written under the workspace's
        # lock, which another command may be waiting for.
        if message[:1] == handover.OUTPUT and self._entered and threading.get_ident() == self._thread:
            writable = select.poll()
            writable.register(self._caller, select.POLLOUT)
            if not writable.poll(0):
                with self._waiting():
                    writable.poll()
        with self._sending:
            self._caller.send_bytes(message)

    def read(self) -> bytes:
        self.send(handover.INPUT)
        with self._waiting():
            try:
                return self._caller.recv_bytes()
            except EOFError:
                raise BrokenPipeError("the caller has gone") from None


class _Stream(io.RawIOBase):
    def __init__(self, command: _Command, kind: bytes, is_terminal: bool) -> None:
        self._command, self._kind, self._is_terminal, self._unread = command, kind, is_terminal, b""

    def as_text(self, encoding: str, errors: str) -> io.TextIOWrapper:
        buffered = io.BufferedReader(self) if self.readable() else io.BufferedWriter(self)
        return io.TextIOWrapper(buffered, encoding, errors, line_buffering=True)

    def isatty(self) -> bool:
        return self._is_terminal

    def readable(self) -> bool:
        return self._kind == handover.INPUT

    def writable(self) -> bool:
        return not self.readable()

    def readinto(self, buffer: Any) -> int:
        content = self._unread or self._command.read()
        size = min(len(buffer), len(content))
        buffer[:size], self._unread = content[:size], content[size:]
        return size

    def write(self, content: Any) -> int:
        piece = bytes(content[: handover.CHUNK])
        self._command.send(self._kind + piece)
        return len(piece)

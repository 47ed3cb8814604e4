"""Sends a command to the server that holds its workspace, and relays the command's input and output.

The two speak over a Unix socket in the workspace. After the command itself, each message is one letter and its content.
"""

import io
import json
import os
import re
import socket
import sys
from contextlib import chdir, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from okm.errors import WorkspaceError

RUN, SOCKET = "run", "commands"
STARTED, OUTPUT, ERROR, INPUT, EXIT = b"s", b"o", b"e", b"i", b"x"
CHUNK, MAX_DESCRIPTORS = 32_768, 64

# Paths such as /dev/stdout, or the result of `<(...)`, would name a different file in the server's process. Their
# descriptors are passed along instead.
DESCRIPTOR = re.compile(r"(?:^|(?<==))(?:/dev/std(in|out|err)|(?:/dev|/proc/self)/fd/(\d+))$")
_INTERRUPTED = 130


class ReplayableInput(io.RawIOBase):
    """Wraps standard input.

    What a command reads before it opens its workspace is kept, so that the server can read it again.
    """

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._ended = descriptor, False
        self.kept: bytearray | None = bytearray()

    def readable(self) -> bool:
        return True

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def readinto(self, buffer: Any) -> int:
        content = os.read(self._descriptor, len(buffer))
        buffer[: len(content)] = content
        if self.kept is not None:
            self.kept += content
            self._ended = not content
        return len(content)

    def replay(self) -> bytes:
        if not self.kept:
            return b"" if self._ended else os.read(self._descriptor, CHUNK)
        content = bytes(self.kept[:CHUNK])
        del self.kept[:CHUNK]
        return content


def connected(folder: Path) -> socket.socket | None:
    """A connection to the server that holds this workspace, if there is one."""
    if not hasattr(socket, "AF_UNIX") or not os.path.exists(folder / RUN / SOCKET):  # noqa: PTH110
        return None
    link = socket.socket(socket.AF_UNIX)
    # Connect by a relative path, because a socket's path is limited to about 100 characters.
    with suppress(OSError), chdir(folder / RUN):
        link.connect(SOCKET)
        return link
    link.close()
    return None


def hand_over(folder: Path, arguments: list[str], input: ReplayableInput | None, store: str | None) -> None:
    """Run the command in the server, and exit with its status.

    Return if no server takes it, for instance because it has another `store`.
    """
    if (link := connected(folder)) is None:
        return
    streams = (sys.stdin, sys.stdout, sys.stderr)
    command = {
        "arguments": arguments,
        "store": store,
        "variables": {name: value for name, value in os.environ.items() if name.startswith("OKM_")},
        "folder": str(Path.cwd()),
        "streams": [(stream.encoding, stream.errors, stream.isatty()) if stream else None for stream in streams],
    }
    named = filter(None, map(DESCRIPTOR.search, arguments))
    descriptors = [int(found[2] or ("in", "out", "err").index(found[1])) for found in named]
    try:
        socket.send_fds(link, [b"."], descriptors)
        server = Connection(link.detach())
        server.send_bytes(json.dumps(command).encode())
        if not server.poll(1):
            print(f"waiting for the server of {folder} to take this command", file=sys.stderr)
        server.recv_bytes()
    except (ConnectionError, EOFError):
        return
    with server:
        try:
            sys.exit(_relay(server, input))
        except KeyboardInterrupt:
            print("the command has begun in the server, and a write that is under way will finish", file=sys.stderr)
            sys.exit(_INTERRUPTED)


def _relay(server: Connection, input: ReplayableInput | None) -> int:
    while True:
        try:
            message = server.recv_bytes()
            kind, content = message[:1], message[1:]
            if kind == INPUT:
                server.send_bytes(input.replay() if input else b"")
        except (ConnectionError, EOFError):
            raise WorkspaceError(
                "the server stopped before the command had finished; a write is whole or absent, so see which"
            ) from None
        if kind == EXIT:
            return int(content)
        if stream := {OUTPUT: sys.stdout, ERROR: sys.stderr}.get(kind):
            stream.buffer.write(content)
            stream.buffer.flush()

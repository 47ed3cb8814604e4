"""A process that runs one job at a time, within limits that the system enforces.

Oxigraph cannot be interrupted, and aborts on a stack overflow or a failed allocation. Here that costs one process.
"""

import ctypes
import os
import platform
import signal
import struct
import sys
from functools import lru_cache
from multiprocessing.connection import Connection
from pathlib import Path

import pyoxigraph as ox

from okm.errors import OkmError
from okm.querying.query_limits import MEGABYTE

OUT_OF_MEMORY = 3

# RocksDB starts threads by the number of cores, and their stacks take addresses, though hardly any memory.
_ADDRESSES_A_CORE = 16 * MEGABYTE
# From linux/audit.h and each architecture's table of system calls.
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}


@lru_cache(1)
def opened(copy: Path) -> ox.Store:
    return ox.Store.read_only(str(copy))


def main(descriptor: int, memory_mb: int, niceness: int) -> None:
    _confine(memory_mb, niceness)
    connection = Connection(descriptor)
    try:
        while True:
            seconds, job = connection.recv()
            # The signal ends the process, even if the server has died meanwhile.
            signal.setitimer(signal.ITIMER_REAL, seconds)
            try:
                answer = job()
            except OkmError as error:
                answer = error.with_traceback(None)
            signal.setitimer(signal.ITIMER_REAL, 0)
            connection.send(answer)
            del answer, job
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, ConnectionError):
        os._exit(0)


def _confine(memory_mb: int, niceness: int) -> None:
    import resource

    os.nice(niceness)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    # A core file would hold personal data.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        most, (_, allowed) = memory_mb * MEGABYTE, resource.getrlimit(resource.RLIMIT_AS)
        most += _ADDRESSES_A_CORE * (os.cpu_count() or 1)
        resource.setrlimit(resource.RLIMIT_AS, (most if allowed < 0 else min(most, allowed), allowed))
        _forbid_sockets()


def _forbid_sockets() -> None:
    """A second guard behind the parse, where the kernel takes it: a seccomp filter that fails socket(2)."""
    if known := _SOCKET_CALLS.get(platform.machine()):
        load, jump_if, give, denied, allowed = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
        steps = [(load, 0, 0, 4), (jump_if, 0, 3, known[0]), (load, 0, 0, 0), (jump_if, 0, 1, known[1])]
        steps += [(give, 0, 0, denied), (give, 0, 0, allowed)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        no_new_privileges, set_seccomp, by_filter = 38, 22, 2
        prctl = ctypes.CDLL(None).prctl
        prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        prctl(set_seccomp, ctypes.c_ulong(by_filter), struct.pack("HP", len(steps), ctypes.addressof(code)))

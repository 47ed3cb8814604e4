"""A process that runs one job at a time, within limits that the system enforces.

Oxigraph cannot be interrupted, and aborts on a stack overflow or a failed allocation. Here that costs one process.
"""

import ctypes
import faulthandler
import os
import pickle
import platform
import struct
import sys
from functools import lru_cache
from pathlib import Path

import pyoxigraph as ox

from okm.errors import OkmError
from okm.querying.query_limits import MEGABYTE

OUT_OF_MEMORY = 3
# How faulthandler's message on standard error begins, when a job's time is up.
OUT_OF_TIME = b"Timeout ("

# RocksDB starts threads by the number of cores, and their stacks take addresses, though hardly any memory.
_ADDRESSES_A_CORE = 16 * MEGABYTE
# From linux/audit.h and each architecture's table of system calls.
_SOCKET_CALLS = {"x86_64": (0xC000003E, 41), "aarch64": (0xC00000B7, 198)}


@lru_cache(1)
def opened(copy: Path) -> ox.Store:
    return ox.Store.read_only(str(copy))


def main(memory_mb: int, niceness: int) -> None:
    """Read pickled jobs from standard input, and write each one's pickled answer to standard output."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # Whatever a library prints must not get among the answers.
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
    if sys.platform != "win32":
        _limit_process(memory_mb, niceness)
    try:
        while True:
            seconds, job = pickle.load(sys.stdin.buffer)
            # This watchdog is a C thread that needs no interpreter lock. It ends the process, on any system, even if
            # the server has died meanwhile.
            faulthandler.dump_traceback_later(seconds, exit=True)
            try:
                answer = job()
            except OkmError as error:
                answer = error.with_traceback(None)
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(answer, answers)
            answers.flush()
            del answer, job
    except MemoryError:
        os._exit(OUT_OF_MEMORY)
    except (EOFError, BrokenPipeError):
        os._exit(0)


def _limit_process(memory_mb: int, niceness: int) -> None:
    import resource

    os.nice(niceness)
    # A core file would hold personal data.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if sys.platform == "linux":
        most, (_, allowed) = memory_mb * MEGABYTE, resource.getrlimit(resource.RLIMIT_AS)
        most += _ADDRESSES_A_CORE * (os.cpu_count() or 1)
        resource.setrlimit(resource.RLIMIT_AS, (most if allowed < 0 else min(most, allowed), allowed))
        _forbid_sockets()


def _forbid_sockets() -> None:
    """Make socket(2) fail, with a seccomp filter. It backs up the check that refuses SERVICE and LOAD."""
    if known := _SOCKET_CALLS.get(platform.machine()):
        load, jump_if, give, denied, allowed = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
        steps = [(load, 0, 0, 4), (jump_if, 0, 3, known[0]), (load, 0, 0, 0), (jump_if, 0, 1, known[1])]
        steps += [(give, 0, 0, denied), (give, 0, 0, allowed)]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
        no_new_privileges, set_seccomp, by_filter = 38, 22, 2
        prctl = ctypes.CDLL(None).prctl
        prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        prctl(set_seccomp, ctypes.c_ulong(by_filter), struct.pack("HP", len(steps), ctypes.addressof(code)))

"""Returns freed memory to the operating system."""

import ctypes
import sys

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
# Only glibc has these. The allocators of musl, macOS and Windows return freed pages by themselves.
_malloc_trim, _mallopt = getattr(_libc, "malloc_trim", None), getattr(_libc, "mallopt", None)
_M_ARENA_MAX = -8


def release_free_memory() -> None:
    """glibc keeps freed memory in the arena of the thread that allocated it, where other threads do not reuse it.

    RocksDB's write buffers and the arrays of a fit are allocated by changing threads, so without this call every
    arena grows to their size.
    """
    if _malloc_trim:
        _malloc_trim(ctypes.c_size_t(0))


def make_no_more_arenas() -> None:
    """Have new threads share the arenas that glibc has made so far. This holds for the rest of the process.

    RocksDB and each bulk load start threads. Every thread would get an arena, and `malloc_trim` leaves up to 64 MB at
    the end of every arena but the first.
    """
    if _mallopt:
        _mallopt(_M_ARENA_MAX, 1)

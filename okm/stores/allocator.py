"""Returns freed memory to the operating system."""

import ctypes
import sys

# Only glibc has it. The allocators of musl, macOS and Windows return freed pages by themselves.
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_free_memory() -> None:
    """glibc keeps freed memory in the arena of the thread that allocated it, where other threads do not reuse it.

    RocksDB's write buffers and the arrays of a fit are allocated by changing threads, so without this call every
    arena grows to their size.
    """
    if _malloc_trim:
        _malloc_trim(ctypes.c_size_t(0))

"""What compiled code can use beyond plain Python. `backend.py` tells numba how to compile these."""

from typing import Any


class Struct:
    """The base of a class whose annotated fields only compiled code reads and writes.

    Compiled code creates one by calling the class with no arguments, and must then set each array and struct in it.
    Python can hold one and pass it back, which is much quicker than passing its arrays one by one.
    """


class Handle:
    """What Python holds in place of a struct."""

    __slots__ = ("kind", "memory")

    def __init__(self, kind: type[Struct], memory: object) -> None:
        self.kind, self.memory = kind, memory


def prefetch(array: Any, index: int) -> None:
    """Start to load `array[index]`, up to 512 bytes of it, into the processor's cache. The index need not be valid.

    A loop that jumps about in a large table mostly waits for memory. With a loop of these before it, the waits overlap.
    """

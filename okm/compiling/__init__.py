"""Compiles plain Python loops to machine code with numba, once for an installation.

    @compiled
    def total(values: Floats) -> float:
        result = 0.0
        for value in values:
            result += value
        return result

The annotations of the arguments are the types that a function is compiled for. numba is imported only when a compiled
function is first called, so a command that ranks nothing does not wait for it.

Loops and `np.zeros` compile in a fraction of a second. NumPy's other functions, and assignments to slices, take
seconds each. An unsigned index is quicker than a signed one, which may count from the end.
Indexes are not checked; set NUMBA_BOUNDSCHECK=1 to have them checked while you work on a function.
"""

from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from okm.compiling.intrinsics import Struct as Struct
from okm.compiling.intrinsics import prefetch as prefetch

F = TypeVar("F", bound=Callable[..., Any])

# An array has one dimension unless its annotation gives another number, or a record type.
Ints = NDArray[np.int32]
Vector = NDArray[np.float32]
IntMatrix = Annotated[Ints, 2]
Matrix = Annotated[Vector, 2]


class CompiledFunction(partial[Any]):
    """Stands in for a function. It is a `partial` because that passes a call on without running any Python."""

    source: Callable[..., Any]
    is_helper: bool
    options: dict[str, Any]
    dispatcher: Any = None

    def __new__(cls, source: Callable[..., Any], *, is_helper: bool, options: dict[str, Any]) -> "CompiledFunction":
        def first_call(*arguments: Any) -> Any:
            if is_helper:
                raise TypeError(f"{source.__name__} is a helper, which only compiled code can call")
            stand_in.load()
            return stand_in(*arguments)

        stand_in = super().__new__(cls, first_call)
        update_wrapper(stand_in, source)
        stand_in.source, stand_in.is_helper, stand_in.options = source, is_helper, options
        return stand_in

    def call_directly(self, machine_code: Callable[..., Any]) -> None:
        self.__setstate__((machine_code, (), {}, vars(self)))  # type: ignore[attr-defined]

    def load(self) -> Any:
        """Read the machine code from the cache, or compile it."""
        from okm.compiling.backend import load

        return load(self)

    @property
    def _numba_type_(self) -> Any:
        """numba asks for this when another compiled function calls this one."""
        return self.load()._numba_type_


FUNCTIONS: list[CompiledFunction] = []
"""The compiled functions, other than helpers, of all the modules imported so far."""


def compiled(function: F) -> F:
    """For a short function that Python calls."""
    FUNCTIONS.append(CompiledFunction(function, is_helper=False, options={}))
    return cast(F, FUNCTIONS[-1])


def compiled_without_gil(function: F) -> F:
    """For a long function that Python calls. Other threads run meanwhile."""
    FUNCTIONS.append(CompiledFunction(function, is_helper=False, options={"nogil": True}))
    return cast(F, FUNCTIONS[-1])


def helper(function: F) -> F:
    """For a function that only compiled functions call. It is compiled for the types that they pass."""
    return cast(F, CompiledFunction(function, is_helper=True, options={}))


def summing_helper(function: F) -> F:
    """For a helper whose sums may be taken in any order, which lets the processor add eight numbers at once."""
    return cast(F, CompiledFunction(function, is_helper=True, options={"fastmath": {"contract", "reassoc", "nsz"}}))


def compile_all() -> None:
    """Load every function that has been imported, so that no later call has to wait."""
    if waiting := [function for function in FUNCTIONS if function.dispatcher is None]:
        from okm.compiling.second_process import load_all

        load_all(waiting)

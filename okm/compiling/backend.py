"""Hands functions to numba, with their annotations as its types."""

import inspect
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.experimental import structref
from numba.extending import overload

from okm.compiling import CompiledFunction, Struct
from okm.compiling.machine_code import MachineCodeCache

# Division by zero gives infinity, as in NumPy. A multiplication and an addition may become one instruction.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


@structref.register
class StructType(types.StructRef):
    pass


structref.define_boxing(StructType, Struct)


def load(function: CompiledFunction) -> Any:
    """numba's dispatcher for a function. Unless it is a helper, its machine code is then ready."""
    with global_compiler_lock:
        if function.dispatcher is None:
            options = _OPTIONS | function.options | {"no_cpython_wrapper": function.is_helper}
            dispatcher = numba.njit(**options)(function.source)
            if function.is_helper:
                # Otherwise it would be compiled again for each constant that it is called with.
                template = dispatcher.get_call_template
                dispatcher.get_call_template = lambda args, named: template(tuple(map(types.unliteral, args)), named)
            else:
                dispatcher._cache = MachineCodeCache(function, describe=lambda struct: str(numba_type(struct)))
                hints = get_type_hints(function.source, include_extras=True)
                names = inspect.signature(function.source).parameters
                dispatcher.compile(tuple(numba_type(hints[name]) for name in names))
                # Calls from the function's own module can now skip the stand-in.
                function.source.__globals__[function.source.__name__] = dispatcher
                dispatcher.stands_for = function
            function.dispatcher = dispatcher
    return function.dispatcher


def numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is list:
        return types.List(numba_type(get_args(annotation)[0]))
    if get_origin(annotation) is None:
        return _struct_type(annotation)
    array, *details = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    dimensions, (dtype,) = 1, get_args(get_args(array)[1])
    for detail in details:
        if isinstance(detail, int):
            dimensions = detail
        else:
            dtype = detail
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


@cache
def _struct_type(struct: type[Struct]) -> Any:
    fields = {name: numba_type(hint) for name, hint in get_type_hints(struct, include_extras=True).items()}
    struct_type = StructType(list(fields.items()))
    overload(struct)(lambda: lambda: structref.new(struct_type))
    return struct_type

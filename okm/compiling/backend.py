"""Hands functions to numba, with their annotations as its types."""

import inspect
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.experimental import structref
from numba.extending import intrinsic, overload

from okm.compiling.arguments import StructType, own_conversions
from okm.compiling.intrinsics import Struct, prefetch
from okm.compiling.machine_code import Function, MachineCodeCache

# Division by zero gives infinity, as in NumPy. A multiplication and an addition may become one instruction.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
_CACHE_LINE_BYTES, _PREFETCHED_BYTES = 64, 512
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_RECORDS: dict[np.dtype[Any], np.dtype[Any]] = {}


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch_byte(typing: Any, array: Any, offset: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, number = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]]), ir.IntType(32)
        declared = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        # For reading, into every level of the cache, as data.
        builder.call(
            cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0"),
            [address, *map(number, (0, 3, 1))],
        )

    return types.void(array, types.int64), generate


@overload(prefetch)  # type: ignore[untyped-decorator]
def _prefetch(array, index):  # type: ignore[no-untyped-def]
    def implementation(array, index):  # type: ignore[no-untyped-def]
        for offset in range(0, min(array.strides[0], _PREFETCHED_BYTES), _CACHE_LINE_BYTES):
            _prefetch_byte(array, index * array.strides[0] + offset)
        if array.ndim > 1:
            # A row need not begin where a line of the cache does.
            _prefetch_byte(array, index * array.strides[0] + min(array.strides[0], _PREFETCHED_BYTES) - 1)

    return implementation


def load(function: Function) -> Any:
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
                with own_conversions():
                    function.call_directly(dispatcher.compile(tuple(numba_type(hints[name]) for name in names)))
                for result in dispatcher.overloads.values():
                    _share_record_types(result.environment.consts)
            function.dispatcher = dispatcher
    return function.dispatcher


def _share_record_types(constants: list[Any]) -> None:
    """A saved function has copies of its arguments' types. To compare a copy of a record type takes a microsecond."""
    for at, constant in enumerate(constants):
        if isinstance(constant, np.dtype):
            constants[at] = _RECORDS.get(constant, constant)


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
            dtype = _RECORDS.setdefault(detail, detail)
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C")


@cache
def _struct_type(struct: type[Struct]) -> Any:
    fields = {name: numba_type(hint) for name, hint in get_type_hints(struct, include_extras=True).items()}
    struct_type = StructType(struct, list(fields.items()))
    overload(struct)(lambda: lambda: structref.new(struct_type))
    return struct_type

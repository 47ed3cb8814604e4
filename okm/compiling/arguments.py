"""How arrays and structs pass between Python and compiled code.

numba's dispatcher works out the type of every argument, to choose among a function's versions. That takes a tenth of a
request's time, and each of okm's functions has only one version. So Python calls the machine code directly, and the
code that unpacks the arguments checks their types instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import boxing, cgutils, pythonapi, types
from numba.experimental import structref
from numba.np.numpy_support import as_dtype

from okm.compiling.intrinsics import Handle

_MEMORY = types.MemInfoPointer(types.voidptr)
_PY_EQ = ir.IntType(32)(2)


@structref.register
class StructType(types.StructRef):
    def __init__(self, kind: type, fields: list[tuple[str, Any]]) -> None:
        super().__init__(fields)
        self.kind = kind
        self.name = f"{kind.__module__}.{kind.__qualname__}{fields}"


@contextmanager
def own_conversions() -> Iterator[None]:
    """Functions that are compiled meanwhile pass arrays as this module says. Hold numba's compiler lock."""
    unboxers, boxers = pythonapi._unboxers.functions, pythonapi._boxers.functions
    usual = unboxers[types.Array], boxers[types.Array]
    unboxers[types.Array], boxers[types.Array] = _unbox_array, _box_array
    try:
        yield
    finally:
        unboxers[types.Array], boxers[types.Array] = usual


def _box_array(array_type: Any, value: Any, c: Any) -> Any:
    """numba's own, which would unpickle the class `np.ndarray` at every call."""
    c.pyapi.unserialize = lambda _: _constant(c, np.ndarray)
    try:
        return boxing.box_array(array_type, value, c)
    finally:
        del c.pyapi.unserialize


def _unbox_array(array_type: Any, value: Any, c: Any) -> Any:
    builder, message = c.builder, f"a compiled function takes a contiguous {array_type}"

    def unbox() -> Any:
        native = boxing.unbox_array(array_type, value, c)
        array = c.context.make_array(array_type)(c.context, builder, native.value)
        # Along each axis that has more than one entry, the stride must be the size of what lies within it.
        size, has_gaps = array.itemsize, cgutils.false_bit
        axes = zip(*(cgutils.unpack_tuple(builder, each) for each in (array.shape, array.strides)), strict=True)
        for length, stride in reversed([*axes]):
            is_off = builder.and_(
                builder.icmp_signed(">", length, length.type(1)), builder.icmp_signed("!=", stride, size)
            )
            has_gaps, size = builder.or_(has_gaps, is_off), builder.mul(size, length)
        return native.value, builder.or_(native.is_error, builder.and_(has_gaps, cgutils.is_true(builder, size)))

    return _unbox_if(
        c, value, {"dtype": as_dtype(array_type.dtype), "ndim": array_type.ndim}, array_type, unbox, message
    )


@pythonapi.unbox(StructType)  # type: ignore[untyped-decorator]
def _unbox_struct(struct_type: Any, value: Any, c: Any) -> Any:
    def unbox() -> Any:
        memory = c.pyapi.object_getattr(value, _constant(c, "memory"))
        struct = cgutils.create_struct_proxy(struct_type)(c.context, c.builder)
        struct.meminfo = c.unbox(_MEMORY, memory).value
        c.pyapi.decref(memory)
        return struct._getvalue(), cgutils.false_bit

    return _unbox_if(
        c,
        value,
        {"kind": struct_type.kind},
        struct_type,
        unbox,
        f"a compiled function takes a {struct_type.kind.__name__}",
    )


@pythonapi.box(StructType)  # type: ignore[untyped-decorator]
def _box_struct(struct_type: Any, value: Any, c: Any) -> Any:
    memory = c.box(_MEMORY, cgutils.create_struct_proxy(struct_type)(c.context, c.builder, value).meminfo)
    handle = c.pyapi.call_function_objargs(_constant(c, Handle), [_constant(c, struct_type.kind), memory])
    c.pyapi.decref(memory)
    return handle


def _unbox_if(c: Any, value: Any, attributes: dict[str, Any], numba_type: Any, unbox: Any, message: str) -> Any:
    """Unpack an object if its attributes have these values, and otherwise raise a TypeError."""
    builder, fits = c.builder, cgutils.true_bit
    compare_type = ir.FunctionType(_PY_EQ.type, [c.pyapi.pyobj, c.pyapi.pyobj, _PY_EQ.type])
    compare = cgutils.get_or_insert_function(builder.module, compare_type, "PyObject_RichCompareBool")
    for name, expected in attributes.items():
        # Both functions take the null of a missing attribute: the comparison gives -1.
        found = c.pyapi.object_getattr(value, _constant(c, name))
        equal = builder.call(compare, [found, _constant(c, expected), _PY_EQ])
        fits = builder.and_(fits, builder.icmp_signed("==", equal, equal.type(1)))
        c.pyapi.decref(found)
    native = cgutils.alloca_once_value(builder, c.context.get_constant_null(numba_type))
    failed = cgutils.alloca_once_value(builder, cgutils.true_bit)
    with builder.if_then(fits, likely=True):
        for result, place in zip(unbox(), (native, failed), strict=True):
            builder.store(result, place)
    with builder.if_then(builder.load(failed), likely=False):
        c.pyapi.err_set_string("PyExc_TypeError", message)
    return pythonapi.NativeValue(builder.load(native), is_error=builder.load(failed))


def _constant(c: Any, value: Any) -> Any:
    environment = c.context.get_env_manager(c.builder, return_pyobject=True)
    return environment.read_const(environment.add_const(value))

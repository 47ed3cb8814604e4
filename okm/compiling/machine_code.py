"""Keeps compiled functions on disk.

numba's own cache goes by the date of a function's file, and so misses a change to a function or a constant that it
takes from another file. Here the name of each saved file has a digest of everything that went into it.
"""

import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from hashlib import blake2b
from pathlib import Path
from tempfile import NamedTemporaryFile
from types import CodeType, ModuleType
from typing import Any, Protocol

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from okm.compiling.intrinsics import Struct

log = logging.getLogger("okm")


class Function(Protocol):
    """A function that was marked for compiling."""

    source: Callable[..., Any]
    is_helper: bool
    options: dict[str, Any]
    dispatcher: Any

    def call_directly(self, machine_code: Callable[..., Any]) -> None: ...


@cache
def folders() -> list[Path]:
    """Where machine code is looked for. It is saved in each one that can be written to."""
    found = [Path(__file__).parent / "__pycache__"]
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen) / "okm", *found]
    # A user of a container may have no home.
    with suppress(RuntimeError):
        found.append(Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "okm" / "compiled")
    return found


class MachineCodeCache(NullCache):
    def __init__(self, function: Function, describe: Callable[[type[Struct]], str]) -> None:
        self._name = function.source.__name__
        self._inputs = "\n".join(_inputs(function, describe))

    def load_overload(self, signature: Any, target: Any) -> Any:
        rtsys.initialize(target)
        for folder in folders():
            with suppress(OSError):
                saved = (folder / self._file(signature, target.codegen())).read_bytes()
                if _digest(saved[32:]).encode() == saved[:32]:
                    return CompileResult._rebuild(target, *pickle.loads(saved[32:]))
        _announce()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        content, saved = serialize.dumps(result._reduce()), False
        for folder in folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                with NamedTemporaryFile(dir=folder, suffix=".draft", delete=False) as draft:
                    draft.write(_digest(content).encode() + content)
                Path(draft.name).chmod(0o644)
                Path(draft.name).replace(folder / self._file(signature, result.codegen))
                saved = True
        if not saved:
            _complain()

    def _file(self, signature: Any, codegen: Any) -> str:
        machine = sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple()
        return f"{self._name}.{_digest(f'{self._inputs} {signature} {machine} {_own_source()}'.encode())}.bin"


def _inputs(function: Function, describe: Callable[[type[Struct]], str]) -> Iterator[str]:
    """The function's code, and the functions and constants that it names, each with its own in turn."""
    source = function.source
    yield f"{source.__module__}.{source.__name__} {source.__defaults__} {sorted(function.options)}"
    codes = [source.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        constants = [constant for constant in code.co_consts if not isinstance(constant, CodeType)]
        yield f"{code.co_code.hex()} {code.co_names} {[c for c in constants if c != source.__doc__ or c is None]}"
        for name in code.co_names:
            value: Any = source.__globals__.get(name)
            if hasattr(value, "is_helper"):
                yield from _inputs(value, describe)
            elif isinstance(value, np.ndarray):
                yield f"{value.dtype} {value.shape} {_digest(value.tobytes())}"
            elif isinstance(value, EnumMeta):
                yield repr(list(value))
            elif isinstance(value, type) and issubclass(value, Struct):
                yield describe(value)
            elif not (callable(value) or isinstance(value, ModuleType)):
                yield repr(value)


def _digest(content: bytes) -> str:
    return blake2b(content, digest_size=16).hexdigest()


@cache
def _own_source() -> str:
    return _digest(b"".join(Path(__file__).with_name(name).read_bytes() for name in ("arguments.py", "backend.py")))


@cache
def _announce() -> None:
    log.warning("compiling the ranking code for this machine; this is done once, and may take a minute")


@cache
def _complain() -> None:
    log.warning(
        "the compiled code cannot be saved in %s, so every start will compile it again; "
        "set NUMBA_CACHE_DIR to a folder that okm may write to",
        " or ".join(map(str, folders())),
    )

"""Halves the wait for the first compilation, with a second process that starts from the other end of the list.

The two need not talk. Each looks in the cache before it compiles a function, so they soon find each other's work.
"""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module

from okm.compiling.backend import load
from okm.compiling.machine_code import Function


def load_all(functions: Sequence[Function]) -> None:
    with ExitStack() as second:
        can_start = (os.cpu_count() or 1) > 1
        for at, function in enumerate(functions):
            if load(function).stats.cache_misses and can_start:
                can_start = False
                # Without it, compiling only takes longer.
                with suppress(OSError):
                    second.enter_context(_compiling(functions[:at:-1]))


@contextmanager
def _compiling(functions: Sequence[Function]) -> Iterator[None]:
    names = [f"{function.source.__module__}:{function.source.__name__}" for function in functions]
    environment, nowhere = (
        os.environ | {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))},
        subprocess.DEVNULL,
    )
    command = [sys.executable, "-P", "-m", __name__, *names]
    with subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    for module, _, name in (argument.partition(":") for argument in sys.argv[1:]):
        getattr(import_module(module), name).load()

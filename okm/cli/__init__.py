"""The `okm` command: parse, call the engine, render. Heavy libraries load only when a command needs them."""

import gc
import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

from okm.cli.app import run

# The cycle collector runs after this many new objects. At Python's 700 it takes a quarter of a short command's time.
_NEW_OBJECTS = 30_000

# Each file here adds its own commands.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def main() -> None:
    logging.getLogger("okm").addHandler(logging.StreamHandler())
    gc.set_threshold(_NEW_OBJECTS)
    status = run(sys.argv[1:])
    # The workspace is already closed, so skip the garbage collection at exit.
    gc.freeze()
    sys.exit(status)

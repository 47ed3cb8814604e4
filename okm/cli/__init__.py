"""The `okm` command: parse, call the engine, render. Heavy libraries load only when a command needs them."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

from okm.cli.app import run

# Each file here adds its own commands.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def main() -> None:
    logging.getLogger("okm").addHandler(logging.StreamHandler())
    sys.exit(run(sys.argv[1:]))

"""The `okm` command: parse, call the engine, render. Heavy libraries load only when a command needs them."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules

from okm.cli.app import app
from okm.errors import OkmError

# Each file here adds its own commands.
for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")


def main() -> None:
    """Exit status: 0 done, 1 refused, 2 wrong usage."""
    logging.getLogger("okm").addHandler(logging.StreamHandler())
    try:
        app(prog_name="okm")
    except (OkmError, OSError) as error:
        from okm.cli.output import printable

        print(printable(str(error), lines=True), file=sys.stderr)
        sys.exit(1)

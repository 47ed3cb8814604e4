"""okm mpeg7."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from okm.cli.app import DataOption, app, opened


@app.command()
def mpeg7(
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="An item to describe.  [default: all]")] = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="Only this service's items.")] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: standard output]")] = None,
    data: DataOption = None,
) -> None:
    """Write items and their variants out as MPEG-7."""
    with opened(data) as engine:
        content = engine.export_mpeg7(item or (), service=service)
    if output:
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)

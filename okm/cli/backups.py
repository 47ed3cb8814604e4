"""okm backup and okm restore."""

from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import Data, Json, app, opened
from okm.cli.output import say, say_json

File = Annotated[Path, typer.Argument(metavar="FILE", help="A zip file.")]


@app.command()
def backup(file: File, json: Json = False, data: Data = None) -> None:
    """Write the whole workspace to one file. A server goes on answering and recording meanwhile."""
    with opened(data) as engine:
        _say(f"backed up to {file}", engine.backup(file), json)


@app.command()
def restore(
    context: typer.Context,
    file: File,
    replace: Annotated[bool, typer.Option("--replace", help="Delete what the workspace holds now.")] = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Make a workspace from a backup. No server may hold it."""
    from okm.operations import backups
    from okm.settings import default_folder

    folder = Path(data or context.find_root().params.get("data") or default_folder())
    manifest = backups.restore(file, folder, replace=replace)
    _say(f"restored {folder} as of {manifest['created']}", manifest, json)


def _say(what: str, manifest: dict[str, Any], json: bool) -> None:
    if json:
        say_json(manifest)
    else:
        say(f"{what}: " + ", ".join(f"{name} {manifest['counts'][name]:,}" for name in ("users", "items", "events")))

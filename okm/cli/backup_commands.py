"""okm backup and okm restore."""

import logging
from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import DataOption, JsonOption, app, folder_of, opened, store_of, store_shown
from okm.cli.output import say, say_json

BackupFile = Annotated[Path, typer.Argument(metavar="FILE", help="A zip file.")]


@app.command()
def backup(file: BackupFile, json: JsonOption = False, data: DataOption = None) -> None:
    """Write the whole workspace to one file. A server goes on answering and recording meanwhile."""
    with opened(data) as engine:
        _say(f"backed up to {file}", engine.backup(file), json)


@app.command()
def restore(
    file: BackupFile,
    replace: Annotated[bool, typer.Option("--replace", help="Delete what the workspace holds now.")] = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Make a workspace from a backup, on either kind of store. No server may hold an embedded one."""
    from okm.operations import backups

    folder = folder_of(data)
    manifest = backups.restore(file, folder, replace=replace, store=store_of(folder))
    _say(f"restored {store_shown(folder) or folder} as of {manifest['created']}", manifest, json)


def _say(what: str, manifest: dict[str, Any], json: bool) -> None:
    if roots := manifest.get("media_roots"):
        logging.getLogger("okm").warning("media files are not in a backup; keep %s too", ", ".join(map(str, roots)))
    if json:
        say_json(manifest)
    else:
        say(f"{what}: " + ", ".join(f"{name} {manifest['counts'][name]:,}" for name in ("users", "items", "events")))

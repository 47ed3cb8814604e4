"""okm user export, okm user erase and okm expire."""

import json
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.graph_commands import BY_SUFFIX
from okm.cli.output import say, say_json, say_table, warn
from okm.cli.user_commands import users

Id = Annotated[str, typer.Argument(metavar="USER", help="The user's id.")]


class UserExportFormat(StrEnum):
    json = "json"
    turtle = "turtle"
    rdfxml = "rdfxml"
    nquads = "nquads"
    jsonld = "jsonld"


@users.command()
def export(
    user: Id,
    format: Annotated[
        UserExportFormat | None, typer.Option(help="[default: by the output's suffix, or else json]")
    ] = None,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="[default: standard output]")] = None,
    data: DataOption = None,
) -> None:
    """Write out all that is known of a user."""
    syntax = format or BY_SUFFIX.get(output.suffix.lower() if output else "", "json")
    with opened(data) as engine:
        if syntax == "json":
            content = (json.dumps(engine.export_user(user), indent=2, ensure_ascii=False) + "\n").encode()
        else:
            content = engine.export_user_rdf(user, syntax)
    if output:
        output.touch(mode=0o600)
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)


@users.command()
def erase(user: Id, json: JsonOption = False, data: DataOption = None) -> None:
    """Erase a user, and what was learned from them, from the graph and the files on disk. It cannot be undone."""
    with opened(data) as engine:
        done = engine.erase_user(user)
    if json:
        say_json(done)
    else:
        say(f"erased {user}")
        say_table([(kind, f"{count:,}") for kind, count in done["erased"].items()])
        warn([*done["notes"], "backups and exports that were made earlier still hold the user"])


@app.command()
def expire(data: DataOption = None) -> None:
    """Erase the events that are older than okm.toml's retention_days. A server does this by itself."""
    with opened(data) as engine:
        count, days = engine.expire_events(), engine.configuration.retention_days
    say(f"erased {count:,} event{'s' * (count != 1)}")
    warn(["okm.toml sets no retention_days, so events are kept for ever"] if days == float("inf") else [])

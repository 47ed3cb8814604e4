"""okm sync."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, environment, opened, pairs
from okm.cli.import_commands import progress_bar
from okm.cli.output import printable, say, say_json, say_table, warn
from okm.errors import InputError, OkmError

if TYPE_CHECKING:
    from okm.engine import Engine
    from okm.syncing.status import Source


@app.command()
def sync(
    server: Annotated[
        str | None,
        typer.Argument(
            help="jellyfin or subsonic, with a URL. Or the name of a sync in okm.toml.  [default: all those]"
        ),
    ] = None,
    url: Annotated[str | None, typer.Argument(help="The server's address, such as http://localhost:8096.")] = None,
    user: Annotated[str | None, typer.Option(metavar="NAME", help="For Subsonic, the name to log in with.")] = None,
    secret_file: Annotated[
        str | None,
        typer.Option(
            metavar="FILE",
            help="Holds the API key or the password.  [default: $OKM_JELLYFIN_KEY or $OKM_SUBSONIC_PASSWORD]",
        ),
    ] = None,
    playlists: Annotated[bool, typer.Option("--playlists", help="Write each user's picks to the server.")] = False,
    map_: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="ACCOUNT=USER", help="Give an account's okm user, or - to leave it out."),
    ] = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", help="How long the server may take over one answer.  [default: 60]"),
    ] = None,
    status: Annotated[bool, typer.Option("--status", help="Show how each server's last sync went.")] = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Bring in a media server's library, its users, and what they have played and liked."""
    if url is None and (user or secret_file or playlists or map_ or timeout):
        raise typer.BadParameter(
            "these options need the server's address; a sync in okm.toml has its own", param_hint="URL"
        )
    if status and server:
        raise typer.BadParameter("it shows every server, and syncs none", param_hint="--status")
    with opened(data) as engine:
        if status:
            return (
                say_json([source.to_json() for source in engine.sources()]) if json else _say_status(engine.sources())
            )
        if not (server and url):
            return _sync_configured(engine, server, json)
        from okm.syncing.sync_settings import checked

        settings = checked({"kind": server.lower(), "url": url, "user": user, "secret_file": secret_file})
        (login,) = settings.logins(Path(), environment())
        with progress_bar() as progress:
            source = engine.sync(
                settings.kind,
                url,
                user=user,
                secret=login.secret,
                playlists=playlists,
                map=pairs(map_, "--map"),
                timeout=timeout,
                progress=progress,
            )
    return say_json(source.to_json()) if json else _say_synced(source)


def _sync_configured(engine: "Engine", name: str | None, json: bool) -> None:
    """One server that is down does not keep the others from being synced."""
    known = [source.name for source in engine.sources() if source.configured]
    if not known or (name in ("jellyfin", "subsonic") and name not in known):
        raise InputError("give the server's kind and address, as in `okm sync jellyfin http://localhost:8096`")
    failed = False
    for one in [name] if name else known:
        try:
            with progress_bar() as progress:
                source = engine.sync_source(one, progress=progress, environment=environment())
        except OkmError as error:
            print(printable(str(error), lines=True), file=sys.stderr)
            failed = True
        else:
            say_json(source.to_json()) if json else _say_synced(source)
    if failed:
        raise typer.Exit(1)


def _say_synced(source: "Source") -> None:
    say(f"Synced {source.url} in {source.seconds:g} s")
    rows = [(name, f"{count:,}") for name, count in source.counts.items() if name != "users"]
    say_table([("users", ", ".join(source.users) or "none"), *rows])
    warn(source.notes)


def _say_status(sources: list["Source"]) -> None:
    rows = [("name", "address", "schedule", "last try", "outcome")]
    for source in sources:
        schedule = f"every {source.every_minutes:g} min" if source.every_minutes else "none"
        counts = ", ".join(f"{count:,} {name}" for name, count in source.counts.items() if count)
        tried = source.time.isoformat() if source.time else "never"
        rows.append((source.name, source.url, schedule, tried, f"failed: {source.error}" if source.error else counts))
    say_table(rows, indent="") if sources else say("No server has been synced.")

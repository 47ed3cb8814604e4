"""okm media."""

from pathlib import Path
from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.import_commands import progress_bar
from okm.cli.output import say, say_json, say_table, value_text, warn

media = typer.Typer(help="Local media, and the forms that are made from them.", no_args_is_help=True)
app.add_typer(media, name="media")


@media.command()
def prepare(
    item: Annotated[list[str] | None, typer.Option(metavar="ID", help="An item.  [default: all]")] = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="Only this service's items.")] = None,
    form: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Such as video-700.  [default: every step down]")
    ] = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Make smaller forms ahead of time, so that no request waits. It exits with 1 if any fails."""
    with opened(data) as engine, progress_bar() as progress:
        report = engine.prepare_media(item or (), service=service, forms=form or (), progress=progress)
    if json:
        say_json(report)
    else:
        say(f"Forms made: {report['made']:,}; there already: {report['known']:,}; failed: {len(report['failed']):,}")
        say_table([list(failure.values()) for failure in report["failed"]])
        warn(report["notes"])
    if report["failed"]:
        raise typer.Exit(1)


@media.command()
def file(
    url: Annotated[str, typer.Argument(help="A `delivery.url` that starts with okm-media:.")], data: DataOption = None
) -> None:
    """Print the path of a form's file, and make it first if need be."""
    with opened(data) as engine:
        say(str(engine.media_file(url)))


@media.command()
def status(json: JsonOption = False, data: DataOption = None) -> None:
    """Show how full the cache is, and which forms can be made."""
    with opened(data) as engine:
        found = engine.media_status()
    if json:
        say_json(found)
    else:
        say_table([(name, value_text(value)) for name, value in found.items()], indent="")


@media.command()
def roots(data: DataOption = None) -> None:
    """List the folders that media may be served from."""
    with opened(data) as engine:
        say(*map(str, engine.media_roots()))


@media.command()
def forget(
    folder: Annotated[Path, typer.Argument(help="A media root, as `okm media roots` lists it.")],
    data: DataOption = None,
) -> None:
    """Stop serving media from a folder. Its items stay in the catalogue."""
    with opened(data) as engine:
        engine.forget_media_root(folder)
    say(f"Nothing more is served from {folder}")

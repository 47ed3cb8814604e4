"""okm home and okm pin."""

from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, UserOption, app, opened
from okm.cli.output import say, say_home, say_json, say_table, situation_text, warn
from okm.cli.request_flags import with_request_options
from okm.model import Options

pins = typer.Typer(
    help="Put an item at a place in a row of the home page.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(pins, name="pin")

ItemArgument = Annotated[str, typer.Argument(help="The item's id.")]
RowOption = Annotated[str, typer.Option(metavar="NAME", help="The row, such as for-you.")]


@app.command()
@with_request_options("cursor")
def home(
    user: UserOption = None,
    *,
    options: Options,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Fill a user's home page: several rows, with nothing twice."""
    if user is None and "recent" not in options:
        raise typer.BadParameter("name a user, or give --recent", param_hint="--user")
    with opened(data) as engine:
        page = engine.home(user, **options)
    if json:
        say_json(page.to_json())
    else:
        say(f"Situation: {situation_text(page.situation)}")
        say_home(page)
        warn(page.notes)


@pins.command()
def add(
    item: ItemArgument,
    row: RowOption,
    place: Annotated[int, typer.Option(help="Its place in the row, from 1.")] = 1,
    from_: Annotated[str | None, typer.Option("--from", metavar="TIME", help="When it begins.")] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="When it ends. A date is its last day.")] = None,
    data: DataOption = None,
) -> None:
    """Pin an item, in place of an earlier pin of it in that row."""
    with opened(data) as engine:
        engine.pin(item, row, place=place, from_=from_, until=until)
    say(f"pinned {item} at place {place} of {row}")


@pins.command()
def remove(item: ItemArgument, row: RowOption, data: DataOption = None) -> None:
    """Remove a pin."""
    with opened(data) as engine:
        say("removed" if engine.unpin(item, row) else f"{item} is not pinned in {row}")


@pins.command("list")
def list_(json: JsonOption = False, data: DataOption = None) -> None:
    """List the pins, expired or not."""
    with opened(data) as engine:
        found = engine.pins()
    if json:
        say_json(found)
    elif found:
        say_table([list(found[0]), *([cell or "" for cell in pin.values()] for pin in found)], "")
    else:
        warn(["nothing is pinned; `okm pin add` pins an item"])

"""okm context."""

from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import ContextOption, DataOption, JsonOption, TimeOption, WithOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table, value_text

if TYPE_CHECKING:
    from okm.model import StoredContext

commands = typer.Typer(help="Store a user's current context, which fills in their requests.", no_args_is_help=True)
app.add_typer(commands, name="context")

RequiredUser = Annotated[str, typer.Option(metavar="ID", help="The user.")]
ContextPairs = Annotated[list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as place=home.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="When it expires.")]
Minutes = Annotated[float | None, typer.Option(help="How long it holds.  [default: presence_minutes]")]


@commands.command("set")
def set_(
    user: RequiredUser,
    values: ContextPairs = None,
    context: ContextOption = None,
    with_: WithOption = None,
    time: TimeOption = None,
    until: Until = None,
    minutes: Minutes = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Store a context in place of the whole of the last one."""
    given = pairs([*(values or ()), *(context or ())], "--context")
    with opened(data) as engine:
        _say(engine.set_context(user, given, with_=with_ or (), time=time, until=until, minutes=minutes), json)


@commands.command()
def update(
    user: RequiredUser,
    values: ContextPairs = None,
    context: ContextOption = None,
    with_: WithOption = None,
    alone: Annotated[bool, typer.Option("--alone", help="Remove the people who were named with --with.")] = False,
    time: TimeOption = None,
    until: Until = None,
    minutes: Minutes = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Change some keys of the stored context and keep the rest. KEY= removes a key."""
    if alone and with_:
        raise typer.BadParameter("give --with or --alone, not both", param_hint="--alone")
    given, company = pairs([*(values or ()), *(context or ())], "--context"), [] if alone else with_ or None
    with opened(data) as engine:
        _say(engine.update_context(user, given, with_=company, time=time, until=until, minutes=minutes), json)


@commands.command()
def show(user: RequiredUser, time: TimeOption = None, json: JsonOption = False, data: DataOption = None) -> None:
    """Show the stored context, if it holds."""
    with opened(data) as engine:
        _say(engine.stored_context(user, time=time), json)


@commands.command()
def clear(
    user: RequiredUser,
    schedule: Annotated[bool, typer.Option("--schedule", help="Delete the user's calendars instead.")] = False,
    data: DataOption = None,
) -> None:
    """Delete the stored context."""
    with opened(data) as engine:
        cleared = engine.clear_schedule(user) if schedule else engine.clear_context(user)
    say("cleared" if cleared else "nothing was stored")


def _say(stored: "StoredContext | None", json: bool) -> None:
    if json:
        say_json(stored and stored.to_json())
    elif stored is None:
        say("no stored context holds at that time")
    else:
        say(f"From {stored.time.isoformat(timespec='seconds')} until {stored.until.isoformat(timespec='seconds')}")
        values = {**stored.context, **({"with": stored.with_} if stored.with_ else {})}
        say_table([(key, value_text(value)) for key, value in values.items()])

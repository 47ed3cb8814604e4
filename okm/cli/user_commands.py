"""okm user."""

from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json

users = typer.Typer(help="Look after what is stored of a user.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(users, name="user")


@users.command()
def merge(
    visitor: Annotated[str, typer.Argument(help="The id that goes.")],
    user: Annotated[str, typer.Argument(help="The id that stays. It is created if it is new.")],
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Move a visitor's events, preferences and playlists to a user, as when they sign in."""
    with opened(data) as engine:
        moved = engine.merge_user(visitor, user)
    if json:
        say_json(moved)
    else:
        counts = ", ".join(f"{count:,} {what[:-1] if count == 1 else what}" for what, count in moved.items())
        say(f"merged {visitor} into {user}: {counts}")

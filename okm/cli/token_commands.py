"""okm token."""

from dataclasses import asdict
from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json, say_table, warn
from okm.model import Role

tokens = typer.Typer(help="Say who may use `okm serve`.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(tokens, name="token")


@tokens.command()
def create(
    role: Annotated[Role | None, typer.Option(help="[default: user with --user, or else application]")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The one user whose data it reaches.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is for.")] = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Make a token and print it. Only its hash is stored, so it cannot be shown again."""
    with opened(data) as engine:
        secret, token = engine.create_token(role or (Role.USER if user else Role.APPLICATION), user=user, name=name)
    if json:
        say_json({"token": secret, **asdict(token)})
    else:
        say(secret)
        warn([f"its role is {token.role}; to revoke it: okm token revoke {token.id}"])


@tokens.command("list")
def list_(json: JsonOption = False, data: DataOption = None) -> None:
    """List the stored tokens, without their secrets."""
    with opened(data) as engine:
        found = [asdict(token) for token in engine.tokens()]
    if json:
        say_json(found)
    elif found:
        say_table([list(found[0]), *([cell or "" for cell in token.values()] for token in found)], "")
    else:
        warn(["no token is stored; `okm token create` makes one"])


@tokens.command()
def revoke(id: Annotated[str, typer.Argument(help="The token's id, or the token.")], data: DataOption = None) -> None:
    """Revoke a token. A running server refuses it from the next request on."""
    with opened(data) as engine:
        say(f"revoked {engine.revoke_token(id).id}")

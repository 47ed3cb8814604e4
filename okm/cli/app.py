"""The command itself, and the options that its subcommands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import okm

if TYPE_CHECKING:
    from okm.engine import Engine

app = typer.Typer(
    help="For this person, now: which service, then which content, in what form, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Data = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="The workspace.  [default: $OKM_DATA, or else ./okm-data]"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
User = Annotated[str | None, typer.Option(metavar="ID", help="The user.")]
With = Annotated[list[str] | None, typer.Option("--with", metavar="ID", help="Another user who is present.")]
Time = Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2027-01-04T18:30+01:00.  [default: now]")]
Context = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="Such as place=home; `okm info` lists the keys.")
]

_before_command: dict[str, Path | None] = {}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"okm {version('okm')}")
        raise typer.Exit


@app.callback()
def shared(
    data: Data = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    _before_command["data"] = data


def opened(data: Path | None) -> "Engine":
    """--data counts whether it stands before the command or after it."""
    return okm.open(data or _before_command.get("data") or "")


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    """KEY=VALUE options. A key that is repeated has all of its values."""
    found: dict[str, str] = {}
    for text in texts or []:
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise typer.BadParameter(f"{text!r} is not KEY=VALUE", param_hint=option)
        key = key.strip()
        found[key] = f"{found[key]}|{value}" if key in found else value
    return found

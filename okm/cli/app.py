"""The command itself, and the options that its subcommands share."""

import io
import os
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import okm
from okm.cli.handover import ReplayableInput, hand_over
from okm.errors import OkmError
from okm.model import key_and_value
from okm.option_spelling import on_the_command_line, options_spelled
from okm.settings import default_folder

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

DataOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="The workspace.  [default: $OKM_DATA, or else ./okm-data]"),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
UserOption = Annotated[str | None, typer.Option(metavar="ID", help="The user's id.")]
WithOption = Annotated[list[str] | None, typer.Option("--with", metavar="ID", help="Another user who is present.")]
TimeOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="The time, such as 2027-01-04T18:30+01:00.  [default: now]")
]
ContextOption = Annotated[
    list[str] | None,
    typer.Option(metavar="KEY=VALUE", help="A context value, such as place=home. `okm info` lists the keys."),
]


class _Invocation(threading.local):
    arguments: list[str] | None = None
    data: Path | None = None
    """The --data that stands before the command."""
    store: str | None = None
    input: ReplayableInput | None = None
    engine: "Engine | None" = None
    """The server's engine, if the command runs inside the server."""
    variables: Mapping[str, str] | None = None
    """In that case, the caller's environment variables that start with OKM_."""


_invocation = _Invocation()


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"okm {version('okm')}")
        raise typer.Exit


@app.callback()
def shared(
    data: DataOption = None,
    store: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="A SPARQL server's dataset, in place of the embedded store. It can also come after the command.  "
            "[default: $OKM_STORE]",
        ),
    ] = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    _invocation.data, _invocation.store = data, store


@options_spelled(on_the_command_line)
def run(arguments: list[str]) -> int:
    """Run one command, and give its exit status: 0 done, 1 refused, 2 wrong usage."""
    _invocation.arguments = arguments
    try:
        with _keeping_input():
            app(_store_first(arguments), prog_name="okm")
    except SystemExit as exit:
        return int(exit.code or 0)
    except (OkmError, OSError) as error:
        from okm.cli.output import printable

        print(printable(str(error), lines=True), file=sys.stderr)
        return 1
    return 0


def _store_first(arguments: list[str]) -> list[str]:
    """Move --store in front of the subcommand, so that every command accepts it although it is declared only once."""
    for at, argument in enumerate(takewhile("--".__ne__, arguments)):
        if argument.partition("=")[0] == "--store":
            end = at + 1 + ("=" not in argument)
            return [*arguments[at:end], *arguments[:at], *arguments[end:]] if end <= len(arguments) else [argument]
    return arguments


@contextmanager
def _keeping_input() -> Iterator[None]:
    given = sys.__stdin__
    # Wrap only the real standard input, not a stream that a server or a test has put in its place.
    if given is None or sys.stdin is not given:
        yield
        return
    _invocation.input = ReplayableInput(given.fileno())
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_invocation.input), given.encoding, given.errors)
    try:
        yield
    finally:
        sys.stdin, _invocation.input = given, None


@contextmanager
def using_engine(engine: "Engine", variables: Mapping[str, str] | None = None) -> Iterator[None]:
    """Have this thread's commands use an engine that is open already."""
    _invocation.engine, _invocation.variables = engine, variables
    try:
        yield
    finally:
        _invocation.engine = _invocation.variables = None


def environment() -> Mapping[str, str]:
    """The environment variables. In a server, the caller's own OKM_ variables win over the server's."""
    return {**os.environ, **(_invocation.variables or {})}


def folder_of(data: Path | None) -> Path:
    """--data counts whether it stands before the command or after it."""
    return Path(data or _invocation.data or default_folder()).expanduser().absolute()


def store_of(folder: Path) -> str:
    """The server store's URL, or "" for the embedded store."""
    from okm.stores.address import store_named

    return store_named(_invocation.store, folder) or ""


def store_shown(folder: Path) -> str | None:
    """The server store's URL without its password, or None for the embedded store."""
    from okm.stores.address import address_of

    return str(address_of(url, folder)) if (url := store_of(folder)) else None


def opened(data: Path | None) -> "Engine":
    """Open the workspace.

    If a server holds it, the whole command is run again in the server, and this process exits with its status. So a
    command must print nothing before it calls this.
    """
    if _invocation.engine:
        return _invocation.engine
    folder, input = folder_of(data), _invocation.input
    if _invocation.arguments is not None:
        store = store_shown(folder)
        hand_over(folder, _invocation.arguments, input, store)
        # Loading takes a second, in which a server may have started.
        import_module("okm.engine")
        hand_over(folder, _invocation.arguments, input, store)
    if input:
        input.kept = None
    return okm.open(folder, store=store_of(folder))


def pairs(texts: list[str] | None, option: str) -> dict[str, str]:
    """KEY=VALUE options. A key that is repeated has all of its values."""
    found: dict[str, str] = {}
    for text in texts or []:
        if not (pair := key_and_value(text, compares=option in ("--only", "--without"))):
            raise typer.BadParameter(f"{text!r} is not KEY=VALUE", param_hint=option)
        key, value = pair
        found[key] = f"{found[key]}|{value}" if key in found else value
    return found

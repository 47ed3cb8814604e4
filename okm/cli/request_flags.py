"""The options of a request, declared once for every command that takes them."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, cast

import typer

from okm.cli.app import ContextOption, TimeOption, WithOption, pairs
from okm.model import Options

Command = Callable[..., None]

OnlyOption = Annotated[
    list[str] | None,
    typer.Option(metavar="FIELD=VALUE", help="Keep only contents with this value, such as genre=comedy."),
]
WithoutOption = Annotated[
    list[str] | None, typer.Option(metavar="FIELD=VALUE", help="Leave out contents with this value.")
]
QueryOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Keep only what the workspace's queries/NAME.rq returns.")
]
M3uOption = Annotated[bool, typer.Option("--m3u", help="Print an M3U playlist, in UTF-8.")]


def _declared(
    with_: WithOption = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="Rank this service's contents.")] = None,
    time: TimeOption = None,
    until: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="Also offer what becomes available by this time. Broadcasts look two hours ahead."
        ),
    ] = None,
    context: ContextOption = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this item out of this answer.")] = None,
    only: OnlyOption = None,
    without: WithoutOption = None,
    query: QueryOption = None,
    among: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Rank these ids and no others. Repeat it, or join them with |."),
    ] = None,
    fields: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="An item column to give too, such as image.")
    ] = None,
    row: Annotated[str | None, typer.Option(metavar="NAME", help="One row of the home page, such as trending.")] = None,
    similar_to: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Recommend contents like this one.")
    ] = None,
    recent: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An item that the visitor has just used. It is not stored.")
    ] = None,
    supposed: Annotated[
        list[str] | None,
        typer.Option(metavar="ID=ACTION", help="Feedback, such as m1=dislike, that counts here and is not stored."),
    ] = None,
    together: Annotated[
        str | None,
        typer.Option(
            metavar="HOW", help="How to combine tastes for --with: average, least-misery or own.  [default: average]"
        ),
    ] = None,
    mix: Annotated[
        str | None, typer.Option(metavar="FIELD", help="Vary the list over this field's values, such as genre.")
    ] = None,
    explore: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="Pick this share of the contents at random.")
    ] = None,
    reasons: Annotated[bool, typer.Option(help="Give reasons. Many answers are quicker without them.")] = True,
    limit: Annotated[
        int | None, typer.Option(min=1, help="How many results.  [default: 10, or a row's own length]")
    ] = None,
    cursor: Annotated[str | None, typer.Option(help="Get the next page. Give the `next` that --json printed.")] = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The ranking method, such as okm, comer or popular.  [default: blend]"),
    ] = None,
    contexts: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="For comer: use only this context key.")
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For comer: add this detail to each result, such as similarity."),
    ] = None,
) -> None:
    """Typer reads the options from this signature."""


def _options(given: dict[str, Any]) -> Options:
    """Options that are not given are left out, so that the engine's defaults apply."""
    options = {name: value for name, value in given.items() if value is not None}
    for name in options.keys() & {"context", "only", "without", "supposed"}:
        options[name] = pairs(options[name], f"--{name}")
    if "among" in options:
        options["among"] = [id for text in options["among"] for id in text.split("|")]
    return cast(Options, options)


def with_request_options(*but: str) -> Callable[[Command], Command]:
    """Replace a command's parameter `options` by a request's options, except those named. It gets them as one dict."""
    shared = {name: one for name, one in inspect.signature(_declared).parameters.items() if name not in but}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            command(options=_options({name: given.pop(name) for name in shared}), **given)

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for parameter in (shared.values() if name == "options" else [own])
        ]
        vars(run)["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate

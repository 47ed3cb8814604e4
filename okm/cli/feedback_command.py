"""okm feedback."""

from typing import Annotated

import typer

from okm.cli.app import ContextOption, DataOption, TimeOption, WithOption, app, opened, pairs
from okm.cli.output import say, warn


@app.command()
def feedback(
    user: Annotated[str, typer.Option(metavar="ID", help="The user.")],
    item: Annotated[str | None, typer.Option(metavar="ID", help="The content.")] = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The service.")] = None,
    action: Annotated[str, typer.Option(help="select, like, dislike, skip, finish, replay or impression.")] = "select",
    rating: Annotated[float | None, typer.Option(help="A rating from 0.5 to 5.")] = None,
    with_: WithOption = None,
    time: TimeOption = None,
    context: ContextOption = None,
    id: Annotated[
        str | None, typer.Option(help="The event's id: with one, it counts once however often it is sent.")
    ] = None,
    answer: Annotated[str | None, typer.Option(metavar="ID", help="The id of the answer that led to it.")] = None,
    played_seconds: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="How long it was played, such as 205 or 3:25.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Record what a user did. It counts in the very next answer."""
    if item is None and service is None:
        raise typer.BadParameter("name an --item or a --service", param_hint="--item")
    given = pairs(context, "--context")
    with opened(data) as engine:
        report = engine.feedback(
            user,
            item=item,
            service=service,
            action=action,
            rating=rating,
            time=time,
            context=given,
            with_=with_ or (),
            id=id,
            answer=answer,
            played_seconds=played_seconds,
        )
    say("recorded" if report.created["events"] else "already recorded")
    new = [kind.removesuffix("s") for kind in report.created if kind in ("users", "items", "services")]
    warn(f"this {kind} was not known, and has been created" for kind in new)
    warn(report.notes)

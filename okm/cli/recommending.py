"""okm recommend, situation and feedback."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import Context, Data, Json, Time, User, With, app, opened, pairs
from okm.cli.output import say, say_answer, say_json, say_table, value_text, warn
from okm.model import Ask, Options


class Step(StrEnum):
    services = "services"
    contents = "contents"


@app.command()
def recommend(
    step: Annotated[Step | None, typer.Argument(help="One step alone.  [default: both]")] = None,
    user: User = None,
    with_: With = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="Rank this service's contents.")] = None,
    time: Time = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Also offer what becomes available by then.")
    ] = None,
    context: Context = None,
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Leave this out, for this answer only.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
    cursor: Annotated[str | None, typer.Option(help="The `next` of the page before, from --json.")] = None,
    method: Annotated[str | None, typer.Option(metavar="NAME", help="How to rank.")] = None,
    requests: Annotated[Path | None, typer.Option(metavar="FILE", help="Answer each row of this table.")] = None,
    sparql: Annotated[bool, typer.Option("--sparql", help="Print the okm method's query instead.")] = False,
    json: Json = False,
    data: Data = None,
) -> None:
    """Rank services, then the contents of the first, each with its reasons."""
    if user is None and requests is None:
        raise typer.BadParameter("name a user, or give a table of --requests", param_hint="--user")
    if sparql and (step is None or requests):
        raise typer.BadParameter("it takes one user and one step: services or contents", param_hint="--sparql")
    options = Options(
        service=service,
        time=time,
        until=until,
        context=pairs(context, "--context"),
        with_=with_ or (),
        exclude=exclude or (),
        limit=limit,
        cursor=cursor,
        method=method,
    )
    name: Any = step and step.value
    with opened(data) as engine:
        if sparql:
            print(engine.sparql(name, user, **options), end="")
            return
        for answer in (
            engine.answers(name, requests, **options) if requests else [engine.answer(name, Ask(user, **options))]
        ):
            if json:
                say_json(answer.to_json())
            else:
                say(*([f"User {answer.user}"] if requests else []))
                say_answer(answer, name)


@app.command()
def situation(
    user: User = None,
    with_: With = None,
    time: Time = None,
    context: Context = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """Show what the rules infer from a context, and by which rule."""
    with opened(data) as engine:
        shown, conclusions, notes = engine.explain_situation(
            user, with_=with_ or (), time=time, context=pairs(context, "--context")
        )
    if json:
        say_json(shown)
    else:
        say("Situation")
        say_table([(key, value_text(value)) for key, value in shown.items()])
        grouped: dict[tuple[str, str], tuple[list[str], dict[str, None]]] = {}
        for found in conclusions:
            values, because = grouped.setdefault((found.name, found.rule), ([], {}))
            values.append(found.value)
            because.update({premise: None for premise in found.because if "is a okm:" not in premise})
        say("", "Inferred")
        rows = [
            (name, "|".join(sorted(values)), rule, "; ".join(because))
            for (name, rule), (values, because) in grouped.items()
        ]
        say_table([("fact", "value", "by rule", "from"), *rows])
    warn(notes)


@app.command()
def feedback(
    user: Annotated[str, typer.Option(metavar="ID", help="The user.")],
    item: Annotated[str | None, typer.Option(metavar="ID", help="The content.")] = None,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The service.")] = None,
    action: Annotated[str, typer.Option(help="select, like, dislike, skip, finish or replay.")] = "select",
    rating: Annotated[float | None, typer.Option(help="From 0.5 to 5.")] = None,
    time: Time = None,
    context: Context = None,
    id: Annotated[
        str | None, typer.Option(help="The event's id: with one, it counts once however often it is sent.")
    ] = None,
    data: Data = None,
) -> None:
    """Record what a user did. It counts in the very next answer."""
    if item is None and service is None:
        raise typer.BadParameter("name an --item or a --service", param_hint="--item")
    given = pairs(context, "--context")
    with opened(data) as engine:
        report = engine.feedback(
            user, item=item, service=service, action=action, rating=rating, time=time, context=given, id=id
        )
    say("recorded" if report.created["events"] else "already recorded")
    new = [kind.removesuffix("s") for kind in report.created if kind in ("users", "items", "services")]
    warn(f"this {kind} was not known, and has been created" for kind in new)

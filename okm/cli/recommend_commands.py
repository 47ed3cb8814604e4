"""okm recommend."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import ContextOption, DataOption, JsonOption, TimeOption, UserOption, WithOption, app, opened, pairs
from okm.cli.output import say, say_answer, say_json
from okm.model import Options, RequestParams


class StepChoice(StrEnum):
    services = "services"
    contents = "contents"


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
AmongOption = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="Rank these ids and no others. Repeat it, or join them with |.")
]
FieldsOption = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="An item column to give too, such as image.")
]
ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="N|ADDRESS", help="Share the work among N processes here, or a Dask scheduler's workers."),
]


def listed(ids: list[str] | None) -> list[str] | None:
    return [id for text in ids for id in text.split("|")] if ids else None


@app.command()
def recommend(
    step: Annotated[StepChoice | None, typer.Argument(help="Only this step.  [default: both]")] = None,
    user: UserOption = None,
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
    among: AmongOption = None,
    fields: FieldsOption = None,
    row: Annotated[str | None, typer.Option(metavar="NAME", help="One row of the home page, such as trending.")] = None,
    similar_to: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Recommend contents like this one.")
    ] = None,
    recent: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="An item that the visitor has just used. It is not stored.")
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
    reasons: Annotated[bool, typer.Option(help="Give reasons. A long --requests is quicker without them.")] = True,
    limit: Annotated[int, typer.Option(min=1, help="How many results.")] = 10,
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
    requests: Annotated[Path | None, typer.Option(metavar="FILE", help="Answer each row of this table.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of --requests.")] = None,
    cluster: ClusterOption = None,
    sparql: Annotated[
        bool, typer.Option("--sparql", help="Print the okm method's SPARQL query instead of an answer.")
    ] = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Rank services, then the contents of the first, each with its reasons."""
    if user is None and not (requests or recent or similar_to):
        raise typer.BadParameter("name a user, or give --recent, --similar-to or --requests", param_hint="--user")
    if sparql and (step is None or requests):
        raise typer.BadParameter("it takes one user and one step: services or contents", param_hint="--sparql")
    if cluster and not requests:
        raise typer.BadParameter("it shares out the rows of --requests", param_hint="--cluster")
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
        contexts=contexts,
        outputs=outputs,
        together=together,
        recent=recent or (),
        similar_to=similar_to or (),
        only=pairs(only, "--only"),
        without=pairs(without, "--without"),
        query=query,
        among=listed(among),
        fields=fields or (),
        row=row,
        mix=mix,
        explore=explore,
        reasons=reasons,
    )
    name: Any = step and step.value
    with opened(data) as engine:
        if sparql:
            print(engine.sparql(name, user, **options), end="")
            return
        for answer in (
            engine.answers(name, requests, sheet, cluster=cluster, **options)
            if requests
            else [engine.answer(name, RequestParams(user, **options))]
        ):
            if json:
                say_json(answer.to_json())
            else:
                say(*([f"User {answer.user}"] if requests else []))
                say_answer(answer, name)

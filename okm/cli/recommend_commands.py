"""okm recommend."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from okm.cli.app import DataOption, JsonOption, UserOption, app, opened
from okm.cli.output import say, say_answer, say_json, say_m3u
from okm.cli.request_flags import M3uOption, with_request_options
from okm.model import Answer, Options, RequestParams


class StepChoice(StrEnum):
    services = "services"
    contents = "contents"


ClusterOption = Annotated[
    str | None,
    typer.Option(metavar="N|ADDRESS", help="Share the work among N processes here, or a Dask scheduler's workers."),
]


@app.command()
@with_request_options()
def recommend(
    step: Annotated[StepChoice | None, typer.Argument(help="Only this step.  [default: both]")] = None,
    user: UserOption = None,
    *,
    options: Options,
    requests: Annotated[Path | None, typer.Option(metavar="FILE", help="Answer each row of this table.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of --requests.")] = None,
    all_users: Annotated[bool, typer.Option("--all-users", help="Answer for each known user.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the results to a .parquet, .csv or .jsonl file, one in each row."),
    ] = None,
    cluster: ClusterOption = None,
    sparql: Annotated[
        bool, typer.Option("--sparql", help="Print the okm method's SPARQL query instead of an answer.")
    ] = False,
    m3u: M3uOption = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Rank services, then the contents of the first, each with its reasons."""
    many = bool(requests or all_users)
    if user is None and not (many or options.keys() & {"recent", "similar_to"}):
        raise typer.BadParameter(
            "name a user, or give --recent, --similar-to, --requests or --all-users", param_hint="--user"
        )
    if all_users and (user or requests):
        raise typer.BadParameter("it takes the place of --user and --requests", param_hint="--all-users")
    if output and not many:
        raise typer.BadParameter("it writes the answers to --all-users or --requests", param_hint="--output")
    if sparql and (step is None or many):
        raise typer.BadParameter("it takes one user and one step: services or contents", param_hint="--sparql")
    if cluster and not many:
        raise typer.BadParameter("it shares out the work of --all-users or --requests", param_hint="--cluster")
    if m3u and (many or sparql or json or step == StepChoice.services):
        raise typer.BadParameter("it prints one user's contents, and nothing else", param_hint="--m3u")
    name: Any = step and step.value
    with opened(data) as engine:
        if sparql:
            return print(engine.sparql(name, user, **options), end="")
        answers: Iterable[Answer] = (
            engine.answers(name, requests, sheet, all_users=all_users, cluster=cluster, **options)
            if many
            else [engine.answer(name, RequestParams(user, **options))]
        )
        if output:
            written = engine.write_answers(name, answers, output)
            if json:
                return say_json(vars(written))
            return say(f"Wrote {written.rows:,} results of {written.answers:,} answers to {output}")
        for answer in answers:
            if m3u:
                say_m3u(engine.answer_as_m3u(answer), answer.notes)
            elif json:
                say_json(answer.to_json())
            else:
                say(*([f"User {answer.user}"] if many else []))
                say_answer(answer, name)
        return None

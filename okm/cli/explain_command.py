"""okm explain."""

import inspect
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from okm.cli.app import DataOption, JsonOption, UserOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table, situation_text, warn
from okm.cli.recommend_commands import recommend
from okm.model import Options

if TYPE_CHECKING:
    from okm.recommend.explanation import Explanation
    from okm.recommend.provenance import TracedFact

_PAIRED = ("context", "only", "without")


def _with_request_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `okm recommend`, so that any request can be explained."""
    own = [found for found in inspect.signature(command).parameters.values() if found.kind != found.VAR_KEYWORD]
    shared = [
        found for found in inspect.signature(recommend).parameters.values() if found.name in Options.__annotations__
    ]
    parameters = [*own[:2], *shared, *own[2:]]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {found.name: found.annotation for found in parameters}
    return command


@app.command()
@_with_request_options
def explain(
    user: UserOption = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The content.  [default: the --service]")] = None,
    json: JsonOption = False,
    data: DataOption = None,
    **asked: Any,
) -> None:
    """Say why a request shows a content or a service, or why it does not."""
    if item is None and asked["service"] is None:
        raise typer.BadParameter("name an --item or a --service", param_hint="--item")
    options = {name: value for name, value in asked.items() if value is not None}
    options |= {name: pairs(options[name], f"--{name}") for name in _PAIRED if name in options}
    with opened(data) as engine:
        found = engine.explain(user, item, **options)
    if json:
        say_json(found.to_json())
    else:
        _say_explanation(found)


def _say_explanation(found: "Explanation") -> None:
    name = found.id if found.title == found.id else f"{found.title} (id {found.id})"
    say(f"{name} is {found.verdict}", f"Situation: {situation_text(found.situation)}")
    for cause in found.barred:
        if cause.because:
            say("", f"It is {cause.text}")
            _say_grounds(cause.because)
    if result := found.result:
        say("", f"Score {result.score:.3f}" + (f", as {result.delivery.modality}" if result.delivery else ""))
        say_table([(f"{reason.contribution:+.3f}", reason.text) for reason in result.reasons])
    if found.boosted:
        say("", "It is boosted")
        _say_grounds(found.boosted)
    if found.outranked_by:
        say("", "Ahead of it")
        ahead = enumerate(found.outranked_by, 1)
        say_table([(f"{at}.", rival.title, f"{rival.score:.3f}", rival.reasons[0].text) for at, rival in ahead])
    warn(found.notes)


def _say_grounds(grounds: Iterable["TracedFact"], indent: str = "  ") -> None:
    for ground in grounds:
        meaning = f": {ground.meaning}" if ground.meaning else ""
        say(indent + ground.fact + (f", by rule {ground.rule}{meaning}" if ground.rule else f" ({ground.origin})"))
        _say_grounds(ground.because, indent + "  ")

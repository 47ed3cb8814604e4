"""okm explain."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import DataOption, JsonOption, UserOption, app, opened
from okm.cli.output import say, say_json, say_table, situation_text, warn
from okm.cli.request_flags import with_request_options
from okm.model import Options

if TYPE_CHECKING:
    from okm.explanation_model import Explanation, TracedFact


@app.command()
@with_request_options()
def explain(
    user: UserOption = None,
    item: Annotated[str | None, typer.Option(metavar="ID", help="The content.  [default: the --service]")] = None,
    *,
    options: Options,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Say why a request shows a content or a service, or why it does not."""
    if item is None and "service" not in options:
        raise typer.BadParameter("name an --item or a --service", param_hint="--item")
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

"""okm mmedia2u."""

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json, say_table, warn

mmedia2u = typer.Typer(no_args_is_help=True, help="Fit the weights of --method mmedia2u.")
app.add_typer(mmedia2u, name="mmedia2u")


@mmedia2u.command()
def fit(json: JsonOption = False, data: DataOption = None) -> None:
    """Fit the weights of activity, place and time to the events, by least squares."""
    with opened(data) as engine:
        found = engine.fit_mmedia2u()
    if json:
        say_json(found._asdict())
    else:
        say(f"Fitted to {found.events:,} events (R² {found.explained:.3f})")
        say_table([(name, f"{weight:g}") for name, weight in found.fitted.items()])
    warn(
        f"mmedia2u.{name}_weight is set to {used:g}, which stands; set it to `default` to use the fitted weight"
        for name, used in found.used.items()
        if used != found.fitted[name]
    )


@mmedia2u.command()
def reset(data: DataOption = None) -> None:
    """Forget the fitted weights, and go back to the paper's."""
    with opened(data) as engine:
        engine.reset_mmedia2u()
    say("the fitted weights are forgotten")

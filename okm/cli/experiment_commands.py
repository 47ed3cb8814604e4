"""okm experiment."""

from typing import Annotated, Final

import typer

from okm.cli.app import DataOption, JsonOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table, situation_text, warn
from okm.summaries import ExperimentSummary, Interval

experiments = typer.Typer(
    help="Try other settings or another method on a share of the users.", no_args_is_help=True, rich_markup_mode=None
)
app.add_typer(experiments, name="experiment")

NameArgument = Annotated[str, typer.Argument(help="The experiment's name.")]
_MEASURES: Final = ("choices_per_user", "choices_per_impression")


@experiments.command()
def start(
    name: NameArgument,
    share: Annotated[float, typer.Option(help="The share of the users who get the treatment.")] = 0.5,
    set_: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A setting, or method=NAME.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Start an experiment. Each user stays in one arm until it is stopped."""
    treatment = pairs(set_, "--set")
    with opened(data) as engine:
        engine.start_experiment(name, treatment, share=share)
    say(f"started {name}: {share:.0%} of the users get {situation_text(treatment) or 'the same as the others'}")


@experiments.command()
def stop(name: NameArgument, data: DataOption = None) -> None:
    """Stop an experiment. Everyone gets the usual settings again, and the report is kept."""
    with opened(data) as engine:
        engine.stop_experiment(name)
    say(f"stopped {name}")


@experiments.command()
def report(name: NameArgument, json: JsonOption = False, data: DataOption = None) -> None:
    """Compare the arms by their choices per user and per impression."""
    with opened(data) as engine:
        found = engine.experiment_report(name)
    if json:
        say_json(found)
        return
    say(_line(found), "")
    counts: Final = ("users", "choices", "impressions")
    table = [["", *counts, *(measure.replace("_", " ") for measure in _MEASURES)]]
    for arm, figures in found["arms"].items():
        table.append([arm, *(f"{figures[key]:,}" for key in counts), *(_span(figures[key]) for key in _MEASURES)])
    table.append(["difference", "", "", "", *(_span(found["difference"][key], "+") for key in _MEASURES)])
    say_table(table)
    say("", f"The intervals are at {found['confidence']:.0%} confidence.", found["summary"])
    warn(found["notes"])


@experiments.command("list")
def list_(json: JsonOption = False, data: DataOption = None) -> None:
    """List the experiments."""
    with opened(data) as engine:
        found = engine.experiments()
    if json:
        say_json(found)
    elif found:
        say(*map(_line, found))
    else:
        warn(["there is no experiment; `okm experiment start` starts one"])


def _line(experiment: ExperimentSummary) -> str:
    state, change = "running" if experiment["running"] else "stopped", situation_text(experiment["set"]) or "no change"
    name, share, started = experiment["name"], experiment["share"], experiment["started"][:10]
    return f"{name} ({state}): {change} for {share:.0%} of the users, from {started}"


def _span(estimate: Interval | None, sign: str = "") -> str:
    if estimate is None:
        return "-"
    return f"{estimate['value']:{sign}.3f} ({estimate['low']:{sign}.3f} to {estimate['high']:{sign}.3f})"

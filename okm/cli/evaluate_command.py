"""okm evaluate."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import printable, say, say_json, say_table, warn
from okm.cli.recommend_commands import ClusterOption, StepChoice
from okm.errors import InputError

if TYPE_CHECKING:
    from okm.evaluation.evaluation_result import Evaluation


@app.command()
def evaluate(
    step: Annotated[StepChoice | None, typer.Argument(help="Only this step.  [default: both]")] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Measure this method, besides the baselines. May be repeated.  [default: all]"
        ),
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Hold out this share of each user's latest events.  [default: 0.2]"),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Or hold out everyone's events from this time on.")
    ] = None,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Or hold out each of K random parts in turn.")] = None,
    limit: Annotated[int, typer.Option(metavar="N", help="The length of each list.")] = 10,
    sample: Annotated[int, typer.Option(metavar="N", help="Ask at most this many requests in each step.")] = 2_000,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed for the folds and the sample.")] = 0,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an HTML page with plots.")] = None,
    cluster: ClusterOption = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Measure each method on the workspace's own history. Nothing is changed."""
    if report:
        _check_report_path(report)
    name: Any = step and step.value
    with opened(data) as engine:
        found = engine.evaluate(
            name,
            methods=method or (),
            holdout=holdout,
            since=since,
            folds=folds,
            limit=limit,
            sample=sample,
            seed=seed,
            cluster=cluster,
            progress=lambda doing, share: print(printable(f"{share:4.0%} {doing}"), file=sys.stderr),
        )
    if json:
        say_json(found.to_json())
    else:
        _say_findings(found)
    if report:
        report.write_text(found.to_html(), "utf-8")
        warn([f"the report is in {report}"])


def _check_report_path(report: Path) -> None:
    """Check that the report can be written before the evaluation, which may take minutes."""
    if report.is_dir() or report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{report}: the report is a web page; name a file that ends in .html")
    if not report.parent.is_dir() or not os.access(report if report.exists() else report.parent, os.W_OK):
        raise InputError(f"{report}: the report cannot be written there; choose a folder that exists and is yours")


def _say_findings(found: "Evaluation") -> None:
    from okm.evaluation.metrics import MEASURES

    say(f"Held out {found.split}: {found.held_out:,} of {found.events:,}.")
    say(f"Lists of {found.limit}. Under each figure is its 95% confidence interval.")
    for name, step in found.steps.items():
        say("", f"{name.capitalize()}: {step.scope}")
        rows = [["method", *MEASURES.values()]]
        for method, result in step.methods.items():
            estimates = [result.measures[measure] for measure in MEASURES]
            rows.append([method, *(f"{value:.3f}" for value, _, _ in estimates)])
            rows.append(["", *(f"{low:.3f}-{high:.3f}" for _, low, high in estimates)])
        say_table(rows)
        say(step.conclusion)
    warn(found.notes)

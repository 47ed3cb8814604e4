"""Experiments. They are the admin's alone."""

from typing import Annotated

from flask import Blueprint
from msgspec import Meta

from okm.summaries import ExperimentReport, ExperimentSummary
from okm.web.access import engine
from okm.web.routes import Parameters, Routes

blueprint = Blueprint("experiments", __name__)
route = Routes(blueprint)


class Named(Parameters, kw_only=True):
    name: Annotated[str, Meta(description="The experiment's name.")]


class NewExperiment(Named, kw_only=True):
    share: Annotated[float, Meta(description="The share of the users who get the treatment.")] = 0.5
    set: Annotated[
        dict[str, str | float] | None, Meta(description="The treatment: settings by their keys, or a `method`.")
    ] = None


@route("GET /experiments")
def experiments() -> list[ExperimentSummary]:
    """The experiments, running or stopped."""
    return engine().experiments()


@route("POST /experiment/start")
def start(asked: NewExperiment) -> None:
    """Give a stable share of the users other settings or another method."""
    engine().start_experiment(asked.name, asked.set or {}, share=asked.share)


@route("POST /experiment/stop")
def stop(asked: Named) -> None:
    """Stop an experiment. Its report is kept."""
    engine().stop_experiment(asked.name)


@route("GET /experiment/report")
def report(asked: Named) -> ExperimentReport:
    """Each arm's choices per user and per impression, with intervals, and a verdict."""
    return engine().experiment_report(asked.name)

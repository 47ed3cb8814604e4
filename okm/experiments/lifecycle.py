"""Starts and stops an experiment. One runs at a time."""

import re
from collections.abc import Mapping
from datetime import UTC

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.context_facts import moment_at
from okm.knowledge.fields import Parameters
from okm.rdf.layout import CATALOGUE_STATED, digest_iri
from okm.rdf.terms import Literal, Term, decimal, integer
from okm.rdf.vocabulary import OKM, RDF, Namespace
from okm.recommend.arms import Experiment, Experiments
from okm.recommend.methods.registry import method_named
from okm.recommend.warming import warm_up
from okm.summaries import ExperimentSummary
from okm.workspace import Workspace
from okm.writing.change import Change, Description


class EXPERIMENT(Namespace, prefix="okm"):
    Experiment: str
    startedAfterEvent: str
    startedAt: str
    stoppedAfterEvent: str
    treatedShare: str
    treatment: str


def start(workspace: Workspace, name: str, share: float, treatment: Mapping[str, float | str]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .-]{0,99}", name):
        raise InputError(f"an experiment's name is up to 100 letters, digits, spaces, dots and dashes, not {name!r}")
    if not (isinstance(share, int | float) and 0 < share < 1):
        raise InputError(f"share must be above 0 and below 1, such as 0.5, not {share!r}")
    if not isinstance(treatment, Mapping):
        raise InputError(f"give the settings with their values, such as {{'method': 'popular'}}, not {treatment!r}")
    with workspace.turn(writes=True) as knowledge:
        experiments = knowledge[Experiments]
        if experiments.running:
            raise InputError(f"the experiment {experiments.running.name!r} is running; stop it first")
        if name in experiments.by_name:
            raise InputError(f"there has been an experiment {name!r}, and its report is kept; choose another name")
        facts: dict[str, tuple[Term, ...]] = {
            RDF.type: (EXPERIMENT.Experiment,),
            OKM.id: (Literal(name),),
            EXPERIMENT.treatedShare: (decimal(share),),
            EXPERIMENT.treatment: tuple(
                Literal(f"{key}={_checked(knowledge, key, treatment[key])}") for key in treatment
            ),
            EXPERIMENT.startedAt: (moment_at(None, UTC, "time").literal,),
            EXPERIMENT.startedAfterEvent: (integer(knowledge.head.last_ordinal),),
        }
        described = Description(CATALOGUE_STATED, {property: values for property, values in facts.items() if values})
        workspace.gate.write(Change("start an experiment", {digest_iri("experiment", name): described}))
        if knowledge[Experiments].treated is not knowledge:
            warm_up(knowledge, (), workspace.zone)


def stop(workspace: Workspace, name: str) -> None:
    with workspace.turn(writes=True) as knowledge:
        experiment = named(knowledge, name)
        if experiment.through is not None:
            raise InputError(f"the experiment {name!r} has been stopped already")
        described = Description(
            CATALOGUE_STATED, {EXPERIMENT.stoppedAfterEvent: (integer(knowledge.head.last_ordinal),)}
        )
        workspace.gate.write(Change("stop an experiment", {experiment.iri: described}))


def named(knowledge: Knowledge, name: str) -> Experiment:
    known = knowledge[Experiments].by_name
    if not isinstance(name, str) or name not in known:
        raise InputError(
            f"there is no experiment {name!r}; {nearest(str(name), known) if known else 'none was started'}"
        )
    return known[name]


def summary(experiment: Experiment) -> ExperimentSummary:
    return {
        "name": experiment.name,
        "share": experiment.share,
        "set": dict(sorted(experiment.treatment.items())),
        "started": experiment.started,
        "running": experiment.through is None,
    }


def _checked(knowledge: Knowledge, key: str, value: float | str) -> str:
    if key == "method":
        method_named(knowledge, str(value) or "?")
        return str(value)
    setting = knowledge[Parameters]
    if key not in setting.rows:
        raise InputError(f"there is no setting {key!r}; {nearest(str(key), ['method', *setting.rows])}")
    try:
        number = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{key} takes a number, not {value!r}") from None
    setting.check(key, number)
    return f"{number:.12g}"

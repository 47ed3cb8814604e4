"""Counts what each user was shown and chose during an experiment, for its report."""

from datetime import datetime

import numpy as np
import polars as pl

from okm.experiments.arm_comparison import compared
from okm.experiments.lifecycle import named, summary
from okm.ingest.journal import Journal
from okm.knowledge.arrays import Floats, joined
from okm.knowledge.base import Knowledge
from okm.knowledge.history import NO_EVENTS, Events, History
from okm.knowledge.people import People
from okm.recommend.arms import CONTROL, TREATMENT, Experiment
from okm.summaries import ExperimentReport
from okm.writing.change import Change


def report(knowledge: Knowledge, name: str) -> ExperimentReport:
    experiment, history = named(knowledge, name), knowledge[History]
    people = list(knowledge[People].by_iri.values())
    size = len(knowledge.users)
    events = _during(knowledge, experiment, history.everyone())
    shown = _during(knowledge, experiment, joined([NO_EVENTS, *history.impressions.values()]))
    choices, impressions = _choices(events, size), np.bincount(shown["user"], shown["count"], size).astype(float)
    notes = []
    if len(shown):
        active = {*shown["user"].tolist(), *events["user"].tolist()}
        people = [person for person in people if person.code in active]
    else:
        # Counting only those who did something would hide a treatment that drives people away.
        notes.append(
            "no impressions were recorded, so every known user counts, whether or not they were shown anything"
        )
    users: dict[str, list[int]] = {CONTROL: [], TREATMENT: []}
    for person in people:
        users[experiment.arm_of(person.id)].append(person.code)
    figures = compared({arm: choices[users[arm]] for arm in users}, {arm: impressions[users[arm]] for arm in users})
    return {**summary(experiment), **figures, "notes": notes}


def _during(knowledge: Knowledge, experiment: Experiment, events: Events) -> Events:
    """The events that were recorded while it ran, but for the older history that was imported meanwhile."""
    last = np.inf if experiment.through is None else experiment.through
    events = events.compress((events["ordinal"] > experiment.after) & (events["ordinal"] <= last))
    is_older = events["time"] < datetime.fromisoformat(experiment.started).timestamp()
    if not is_older.any():
        return events
    imports = [str(commit) for one in Journal(knowledge, Change("")).summaries.values() for commit in one["commits"]]
    imported = knowledge.view("events").filter(pl.col("commit").is_in(imports))["ordinal"].cast(pl.Int64)
    return events.compress(~(is_older & np.isin(events["ordinal"], imported.to_numpy())))


def _choices(events: Events, size: int) -> Floats:
    """By user. Each start is a choice. A finish, like or good rating is one only if no start of it was recorded."""
    table = pl.DataFrame(
        {name: events[name].copy() for name in ("user", "item", "service", "started", "count", "worth")}
    )
    starts = (pl.col("started") * pl.col("count")).sum()
    pairs = table.group_by("user", "item", "service").agg(
        choices=pl.max_horizontal(starts, (pl.col("worth") > 0).any())
    )
    return np.bincount(pairs["user"].to_numpy(), pairs["choices"].to_numpy(), size).astype(np.float64)

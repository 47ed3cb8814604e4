"""Turns held-out choices into requests whose right answers are known."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo

import numpy as np
import polars as pl

from okm.evaluation.splits import Split
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.history import History, services_of
from okm.knowledge.people import People
from okm.model import Ask, Time
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Fact
from okm.rdf.vocabulary import CONTEXT, OKM, RDF
from okm.recommend.request import Request, resolved
from okm.situation.inferred import Situations
from okm.situation.sensing import present

# The length of "2027-01-04" and of "2027-01-04T18".
_DATE, _HOUR = 10, 13


@dataclass(frozen=True)
class Question:
    """It holds ids and IRIs, and no codes, since it is put to another copy of the workspace."""

    fold: int
    user: str
    time: Time | None
    facts: tuple[Fact, ...]
    truth: frozenset[str]
    service: str | None
    """The service of what was chosen first."""
    history: int
    """How many of the user's events the methods are shown."""
    returns: bool
    """Whether those events hold something that was chosen."""

    def request(self, knowledge: Knowledge, ask: Ask, zone: tzinfo) -> Request:
        """In the situation as it was recorded: an event is lent neither the present hour nor today's company."""
        request = resolved(knowledge, replace(ask, user=self.user, time=self.time), zone)
        people = present(request.person, [], request.moment)
        return replace(request, others=(), situation=knowledge[Situations].of(self.facts, people))


def questions(
    knowledge: Knowledge, split: Split, step: str, sample: int, random: np.random.Generator
) -> tuple[list[Question], int]:
    """A sample of the step's questions, and how many there are in all."""
    events, catalogue, services = split.events, knowledge[Catalogue], knowledge[Services].ids
    service = services_of(events, catalogue.service)
    chosen = service if step == "services" else events["item"]
    names = services if step == "services" else catalogue.ids
    table = pl.DataFrame(
        {
            "event": knowledge[History].iris(events),
            "fold": split.fold,
            "choice": split.choices,
            "user": events["user"].copy(),
            "chosen": chosen.copy(),
            "service": service,
        }
    ).with_row_index("position")
    written = knowledge.view("events").select("event", "time", "situation").unique("event")
    choices = table.filter("choice", pl.col("chosen") != NONE).join(written, "event").sort("position")
    # One service is opened at a time, but one list of contents serves for all that is picked from it in that hour.
    occasion = pl.col("position") if step == "services" else pl.col("time").str.head(_HOUR)
    asked = choices.group_by("fold", "user", "situation", occasion.alias("occasion"), maintain_order=True).agg(
        "chosen", pl.col("time", "service").first()
    )
    total = len(asked)
    asked = asked[np.sort(random.permutation(total)[:sample])]

    facts = _recorded(knowledge, set(asked["situation"].drop_nulls()))
    times = events["time"][~np.isnan(events["time"])]
    latest = datetime.fromtimestamp(times.max(), UTC) if len(times) else None
    own = table.filter(pl.col("user").is_in(asked["user"].implode())).partition_by("user", as_dict=True)
    found = []
    for row in asked.iter_rows(named=True):
        given, past = tuple(facts.get(row["situation"], ())), own[row["user"],]
        shown = past["chosen"].to_numpy()[past["fold"].to_numpy() != row["fold"]]
        has_hour = any(property == CONTEXT.hour for property, _ in given)
        found.append(
            Question(
                fold=row["fold"],
                user=knowledge[People].by_iri[knowledge.users.keys[row["user"]]].id,
                time=latest if row["time"] is None else row["time"] if has_hour else row["time"][:_DATE],
                facts=given,
                truth=frozenset(names[code] for code in row["chosen"]),
                service=services.get(row["service"]),
                history=len(shown),
                returns=bool(np.isin(row["chosen"], shown).any()),
            )
        )
    return found, total


def _recorded(knowledge: Knowledge, situations: set[str]) -> dict[str, list[Fact]]:
    facts: dict[str, list[Fact]] = {}
    for situation, property, value, _ in knowledge.reader.about(situations, [PERSONAL_STATED]):
        if (property, value) != (RDF.type, OKM.Situation):
            facts.setdefault(situation, []).append((property, value))
    return facts

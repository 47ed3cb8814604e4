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
from okm.model import RequestParams, Time
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Fact
from okm.rdf.vocabulary import CONTEXT, OKM, RDF
from okm.recommend.request import Request, resolved
from okm.situation.inferred import Situations
from okm.situation.sensing import present

# The length of "2027-01-04" and of "2027-01-04T18".
_DATE, _HOUR = 10, 13


@dataclass(frozen=True)
class HeldOutRequest:
    """A request and its right answers.

    It holds ids and IRIs rather than codes, because another copy of the workspace answers it.
    """

    fold: int
    user: str
    time: Time | None
    facts: tuple[Fact, ...]
    truth: frozenset[str]
    service: str | None
    """The service of what was chosen first."""
    history: int
    """The number of this user's events in the training data."""
    is_repeat: bool
    """Whether the user already used one of the right answers in the training data."""

    def request(self, knowledge: Knowledge, params: RequestParams, zone: tzinfo) -> Request:
        """Build the request with the context that was recorded for the event, adding neither the current hour nor
        current company.
        """
        request = resolved(knowledge, replace(params, user=self.user, time=self.time), zone)
        people = present(request.person, [], request.moment)
        return replace(request, others=(), situation=knowledge[Situations].of(self.facts, people))


def questions(
    knowledge: Knowledge, split: Split, step: str, sample: int, random: np.random.Generator
) -> tuple[list[HeldOutRequest], int]:
    """Return a random sample of the step's held-out requests, and their total number."""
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
    # Each choice of a service is one request. All the contents that a user picks in one hour count as one request.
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
            HeldOutRequest(
                fold=row["fold"],
                user=knowledge[People].by_iri[knowledge.users.keys[row["user"]]].id,
                time=latest if row["time"] is None else row["time"] if has_hour else row["time"][:_DATE],
                facts=given,
                truth=frozenset(names[code] for code in row["chosen"]),
                service=services.get(row["service"]),
                history=len(shown),
                is_repeat=bool(np.isin(row["chosen"], shown).any()),
            )
        )
    return found, total


def _recorded(knowledge: Knowledge, situations: set[str]) -> dict[str, list[Fact]]:
    facts: dict[str, list[Fact]] = {}
    for situation, property, value, _ in knowledge.reader.about(situations, [PERSONAL_STATED]):
        if (property, value) != (RDF.type, OKM.Situation):
            facts.setdefault(situation, []).append((property, value))
    return facts

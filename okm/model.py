"""What callers ask, and what they get back."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Any, Literal, NamedTuple, TypedDict

from okm.errors import InputError

Step = Literal["services", "contents"]
Time = str | datetime | date | float
"""A number counts the seconds since 1970."""
Context = Mapping[str, Any]
Descriptors = Mapping[str, str | Sequence[str]]
"""Fields with their values. Text joins several with |."""

Supposed = Sequence[tuple[str, str]] | Mapping[str, str]
"""Items' ids with an action for each, such as dislike."""

Item = str | Mapping[str, Any]
"""What a playlist's source gives: the id of a content, or a row of the items table."""

Row = dict[str, Any]
"""A row of a table, by its columns."""

MISSING = ("", "NA", "NULL", "\\N")
"""The cells of a file that mean unknown, unless the import names others."""

MAX_LIMIT = 10_000
TOGETHER = ("average", "least-misery", "own")


class Options(TypedDict, total=False):
    """The keyword arguments of a request: the fields of RequestParams, but for the user."""

    service: str | None
    time: Time | None
    until: Time | None
    context: Context | None
    with_: Sequence[str]
    exclude: Sequence[str]
    limit: int
    cursor: str | None
    method: str | None
    contexts: Sequence[str] | None
    outputs: Sequence[str] | None
    together: str | None
    recent: Sequence[str]
    supposed: Supposed
    similar_to: Sequence[str]
    only: Descriptors | None
    without: Descriptors | None
    query: str | None
    mix: str | None
    explore: float | None
    reasons: bool
    among: Sequence[str] | None
    fields: Sequence[str]
    row: str | None


class PlaylistOptions(TypedDict, total=False):
    """The keyword arguments of a playlist. Those of a request mean the same here."""

    mood: str | None
    rate: float | None
    mix: str | None
    service: str | None
    only: Descriptors | None
    without: Descriptors | None
    query: str | None
    time: Time | None
    context: Context | None
    with_: Sequence[str]
    exclude: Sequence[str]


@dataclass
class RequestParams:
    """A request as the caller gives it. `recommend.request.resolved` turns it into a `Request`."""

    user: str | None = None
    service: str | None = None
    time: Time | None = None
    """Now, if not given. It sets the context and what is available; it hides no events."""
    until: Time | None = None
    """Also offer what becomes available between `time` and this. For broadcasts, by default two hours on."""
    context: Context | None = None
    with_: Sequence[str] = ()
    """Other users who are present. The list is for all of them."""
    exclude: Sequence[str] = ()
    """Ids to leave out of this answer."""
    limit: int = 10
    cursor: str | None = None
    """The `next` of the page before."""
    method: str | None = None
    contexts: Sequence[str] | None = None
    """For comer: the context keys that count."""
    outputs: Sequence[str] | None = None
    """For comer: what each result should tell beyond its score."""
    together: str | None = None
    """How the scores of `with_` count: `average` (the default), `least-misery`, or `own` for not at all."""
    recent: Sequence[str] = ()
    """Ids of items that were just used, the latest last. They count in this answer, and are not stored."""
    supposed: Supposed = ()
    """Pairs of an item's id and an action, such as dislike. They count as `recent` does, after it."""
    similar_to: Sequence[str] = ()
    """Ids of items that the results should be like."""
    only: Descriptors | None = None
    """Each result has one of the values, or one under it, in every field that is named."""
    without: Descriptors | None = None
    """No result has any of these values, or one under them."""
    query: str | None = None
    """The name of a stored query. Only what it returns is offered."""
    mix: str | None = None
    """A descriptor field, whose kinds the list mixes in the shares that the user wants."""
    explore: float | None = None
    """The share of the results that are picked at random. By default, the setting explore_share."""
    reasons: bool = True
    """False leaves them out, which is quicker."""
    among: Sequence[str] | None = None
    """Rank these ids and no others. The policies still hold."""
    fields: Sequence[str] = ()
    """Columns of the items table to give with each content, such as image."""
    row: str | None = None
    """The name of one row of the home page."""


class Reason(NamedTuple):
    signal: str
    contribution: float
    text: str


class SourceChange(NamedTuple):
    """A kind's share of a playlist's source, before and after a sharp change."""

    kind: str
    before: float
    after: float

    @property
    def text(self) -> str:
        return f"the source has changed: {self.kind} went from {self.before:.0%} to {self.after:.0%} of it"


class Delivery(NamedTuple):
    modality: str
    url: str
    format: str | None = None
    kbps: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None
    adapted: bool = False
    """It is made from a local source, at the latest when it is first fetched."""
    stepped_down: str | None = None
    """Why it is not the item's richest form."""


class Airing(NamedTuple):
    """A broadcast. It is over at `end`."""

    channel: str
    """Its id in the guide."""
    channel_name: str
    start: datetime
    end: datetime

    def to_json(self) -> dict[str, str]:
        return {**self._asdict(), "start": self.start.isoformat(), "end": self.end.isoformat()}


class Result(NamedTuple):
    """A service or a content. The contributions of its reasons add up to its score."""

    id: str
    title: str
    service: str | None
    score: float
    reasons: Sequence[Reason]
    delivery: Delivery | None = None
    outputs: Mapping[str, Any] | None = None
    """What else the method tells of it, such as its distance."""
    airing: Airing | None = None
    """For a programme: the broadcast that is on, or else the next."""
    episode_title: str | None = None
    resume_seconds: float | None = None
    """Where the user stopped, if they have played only a part of it."""
    fields: Mapping[str, Any] | None = None
    """The item's columns that the request asked for."""

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "service": self.service,
            "score": self.score,
            "reasons": [{"signal": signal, "contribution": part, "text": text} for signal, part, text in self.reasons],
            "delivery": self.delivery._asdict() if self.delivery else None,
            **({"airing": self.airing.to_json()} if self.airing else {}),
            **({"episode_title": self.episode_title} if self.episode_title else {}),
            **({"resume_seconds": self.resume_seconds} if self.resume_seconds else {}),
            **({"fields": dict(self.fields)} if self.fields else {}),
            **(self.outputs or {}),
        }


@dataclass(slots=True)
class Answer:
    user: str | None
    situation: Mapping[str, Any]
    results: Sequence[Result]
    notes: Sequence[str] = field(default_factory=list)
    next: str | None = None
    services: Sequence[Result] | None = None
    """Where both steps were taken: the services, of which the first gave the results."""
    id: str = field(default="", compare=False)
    """Send it as `answer` with the events that this answer leads to."""
    experiment: Mapping[str, str] | None = None
    """While one runs: its `name`, and the user's `arm`."""

    def to_json(self) -> dict[str, Any]:
        services = {} if self.services is None else {"services": [found.to_json() for found in self.services]}
        return {
            "id": self.id,
            "user": self.user,
            "situation": dict(self.situation),
            **services,
            "results": [result.to_json() for result in self.results],
            "notes": list(self.notes),
            "next": self.next,
            **({"experiment": dict(self.experiment)} if self.experiment else {}),
        }


class HomeRow(NamedTuple):
    """One row of a home page."""

    name: str
    title: str
    results: Sequence[Result]


@dataclass(frozen=True)
class Home:
    """A home page. No item is in two of its rows, and no row is empty."""

    id: str = field(compare=False)
    user: str | None
    situation: Mapping[str, Any]
    rows: Sequence[HomeRow]
    notes: Sequence[str]
    experiment: Mapping[str, str] | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "user": self.user,
            "situation": dict(self.situation),
            "rows": [{**row._asdict(), "results": [result.to_json() for result in row.results]} for row in self.rows],
            "notes": list(self.notes),
            **({"experiment": dict(self.experiment)} if self.experiment else {}),
        }


class StoredContext(NamedTuple):
    context: dict[str, Any]
    with_: list[str]
    time: datetime
    until: datetime

    def to_json(self) -> dict[str, Any]:
        times = {"time": self.time.isoformat(), "until": self.until.isoformat()}
        return {"context": self.context, "with": self.with_, **times}


class Page(NamedTuple):
    rows: list[Row]
    next: str | None
    """The cursor of the next page."""
    total: int


def key_and_value(text: str, *, compares: bool) -> tuple[str, str] | None:
    """Split KEY=VALUE, or return None. In a filter, which `compares`, year>=2015 is the key year with >=2015."""
    found = (compares and re.fullmatch(r"([^=<>]+)([<>].*)", text)) or re.fullmatch(r"([^=]*)=(.*)", text, re.S)
    return (found[1].strip(), found[2]) if found and found[1].strip() else None


def rating_scale_of(text: str) -> tuple[float, float]:
    try:
        lowest, highest = map(float, text.split(":"))
    except ValueError:
        raise InputError(f"{text!r} is not LOW:HIGH; give the scale as --rating-scale 1:10") from None
    return lowest, highest


def feedback_row(own: Mapping[str, object], context: Context | None, **more: object) -> Row:
    """The row of the events table for one event: its `own` columns, its context, and those of `more` that are given."""
    for key in context or {}:
        if key.lower() in own:
            raise InputError(f"{key!r} is not a context key; it is an argument of its own")
    return {**own, **(context or {}), **{name: value for name, value in more.items() if value not in (None, "")}}


# Called with what is being done, and the share of the whole import that is finished.
Progress = Callable[[str, float], None]


class Role(StrEnum):
    ADMIN = "admin"
    APPLICATION = "application"
    CATALOGUE = "catalogue"
    USER = "user"
    SPARQL = "sparql"


@dataclass(frozen=True)
class Token:
    """What is known of a token. Its secret is not."""

    id: str
    role: Role
    user: str | None = None
    name: str | None = None
    created: str | None = None

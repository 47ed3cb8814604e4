"""What callers ask, and what they get back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple, TypedDict

Time = str | datetime | date
Context = Mapping[str, Any]


class Options(TypedDict, total=False):
    """The keyword arguments of a request: the fields of Ask, but for the user."""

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


@dataclass(frozen=True)
class Ask:
    user: str | None = None
    service: str | None = None
    time: Time | None = None
    """Now, if not given. It sets the context and what is available; it hides no events."""
    until: Time | None = None
    """Also offer what becomes available between `time` and this."""
    context: Context | None = None
    with_: Sequence[str] = ()
    """Other users who are present."""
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


class Reason(NamedTuple):
    signal: str
    contribution: float
    text: str


class Delivery(NamedTuple):
    modality: str
    url: str
    format: str | None = None
    kbps: float | None = None
    width: int | None = None
    height: int | None = None
    fps: float | None = None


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

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "title": self.title,
            "service": self.service,
            "score": self.score,
            "reasons": [reason._asdict() for reason in self.reasons],
            "delivery": self.delivery._asdict() if self.delivery else None,
            **(self.outputs or {}),
        }


@dataclass(frozen=True)
class Answer:
    user: str | None
    situation: Mapping[str, Any]
    results: Sequence[Result]
    notes: Sequence[str] = field(default_factory=list)
    next: str | None = None
    services: Sequence[Result] | None = None
    """Where both steps were taken: the services, of which the first gave the results."""

    def to_json(self) -> dict[str, Any]:
        services = {} if self.services is None else {"services": [found.to_json() for found in self.services]}
        return {
            "user": self.user,
            "situation": dict(self.situation),
            **services,
            "results": [result.to_json() for result in self.results],
            "notes": list(self.notes),
            "next": self.next,
        }

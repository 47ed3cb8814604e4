"""What `explain` returns: why a content or a service is in an answer, or why it is not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from okm.model import MAX_LIMIT, Result


class TracedFact(NamedTuple):
    """A fact in words, with where it came from: an origin, or else a rule and the facts that fired it."""

    name: str
    value: str
    origin: str | None = None
    rule: str | None = None
    meaning: str | None = None
    """What the rule's author says of it."""
    because: "tuple[TracedFact, ...]" = ()

    @property
    def fact(self) -> str:
        return f"{self.name} {self.value}"

    def to_json(self) -> dict[str, Any]:
        if self.rule is None:
            return {"fact": self.fact, "origin": self.origin}
        because = [premise.to_json() for premise in self.because]
        return {"fact": self.fact, "rule": self.rule, "meaning": self.meaning, "because": because}


class Cause(NamedTuple):
    """One reason why it is left out, with the facts behind it."""

    name: str
    text: str
    because: Sequence[TracedFact] = ()

    def to_json(self) -> dict[str, Any]:
        return {"name": self.name, "text": self.text, "because": [ground.to_json() for ground in self.because]}


@dataclass(frozen=True)
class Explanation:
    user: str | None
    id: str
    title: str
    situation: Mapping[str, Any]
    among: str
    """The list that the rank is in: "services", "all contents" or "contents of TV"."""
    shown: bool = False
    rank: int | None = None
    """From 1. None if it is barred, or beyond the longest answer."""
    result: Result | None = None
    """Its score, reasons and form, if it has a rank."""
    barred: Sequence[Cause] = ()
    boosted: Sequence[TracedFact] = ()
    outranked_by: Sequence[Result] = ()
    """The first few results that rank above it."""
    notes: Sequence[str] = ()

    @property
    def verdict(self) -> str:
        if self.barred:
            return "not shown: it is " + "; ".join(cause.text for cause in self.barred)
        if self.rank is None:
            return f"not shown: nothing bars it, but it is not in the first {MAX_LIMIT:,} of {self.among}"
        place = f"at rank {self.rank:,} of {self.among}"
        return f"shown {place}" if self.shown else f"not shown: nothing bars it, but it is {place}"

    def to_json(self) -> dict[str, Any]:
        unranked: dict[str, Any] = {"id": self.id, "title": self.title, "score": None, "reasons": [], "delivery": None}
        return {
            "user": self.user,
            **(self.result.to_json() if self.result else unranked),
            "shown": self.shown,
            "verdict": self.verdict,
            "rank": self.rank,
            "among": self.among,
            "barred": [cause.to_json() for cause in self.barred],
            "boosted": [ground.to_json() for ground in self.boosted],
            "outranked_by": [result.to_json() for result in self.outranked_by],
            "situation": dict(self.situation),
            "notes": list(self.notes),
        }

"""Turns the server's JSON back into the engine's types. A key that only a later okm sends does no harm."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import fields
from datetime import datetime
from typing import Any

from okm.explanation_model import Cause, Explanation, TracedFact
from okm.importers.report import Report
from okm.model import Airing, Answer, Delivery, Home, HomeRow, Reason, Result, StoredContext

Json = Mapping[str, Any]

_EXPLANATION_KEYS = {field.name for field in fields(Explanation)} - {"id", "title"} | {"verdict"}


def _only(found: Json, names: Collection[str]) -> dict[str, Any]:
    return {name: found[name] for name in names if name in found}


def result(found: Json) -> Result:
    own = _only(found, Result._fields)
    own["outputs"] = {name: value for name, value in found.items() if name not in own} or None
    own["reasons"] = [Reason(reason["signal"], reason["contribution"], reason["text"]) for reason in found["reasons"]]
    if delivery := found["delivery"]:
        own["delivery"] = Delivery(**_only(delivery, Delivery._fields))
    if airing := found.get("airing"):
        start, end = map(datetime.fromisoformat, (airing["start"], airing["end"]))
        own["airing"] = Airing(airing["channel"], airing["channel_name"], start, end)
    return Result(**own)


def answer(found: Json) -> Answer:
    return Answer(
        **_only(found, ("id", "user", "situation", "notes", "next", "experiment")),
        results=[*map(result, found["results"])],
        services=[*map(result, found["services"])] if "services" in found else None,
    )


def home(found: Json) -> Home:
    rows = [HomeRow(row["name"], row["title"], [*map(result, row["results"])]) for row in found["rows"]]
    return Home(**_only(found, ("id", "user", "situation", "notes", "experiment")), rows=rows)


def traced_fact(found: Json) -> TracedFact:
    name, _, value = found["fact"].partition(" ")
    because = tuple(map(traced_fact, found.get("because", ())))
    return TracedFact(name, value, **_only(found, ("origin", "rule", "meaning")), because=because)


def explanation(found: Json) -> Explanation:
    ranked = {name: value for name, value in found.items() if name not in _EXPLANATION_KEYS}
    return Explanation(
        **_only(found, ("user", "id", "title", "situation", "among", "shown", "rank", "notes")),
        result=None if found["score"] is None else result(ranked),
        barred=[Cause(one["name"], one["text"], [*map(traced_fact, one["because"])]) for one in found["barred"]],
        boosted=[*map(traced_fact, found["boosted"])],
        outranked_by=[*map(result, found["outranked_by"])],
    )


def stored_context(found: Json) -> StoredContext:
    time, until = map(datetime.fromisoformat, (found["time"], found["until"]))
    return StoredContext(found["context"], found["with"], time, until)


def report(found: Json) -> Report:
    empty = vars(Report(found["kind"]))
    own: dict[str, Any] = {
        name: Counter(value) if isinstance(empty[name], Counter) else value
        for name, value in _only(found, empty).items()
    }
    own |= {name: datetime.fromisoformat(found[name]) for name in ("first", "last") if found[name]}
    return Report(**own)

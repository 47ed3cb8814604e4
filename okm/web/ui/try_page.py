"""Try it: a situation, the services and the contents, with their reasons. Nothing here writes but `feedback`."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flask import Blueprint, Response, current_app, render_template

from okm.errors import OkmError
from okm.explanation_model import Explanation, TracedFact
from okm.geography import Spot
from okm.model import Options, Result
from okm.web.access import engine
from okm.web.ui.pages import allow_sources, text, whole
from okm.web.ui.playback import origin_of
from okm.web.ui.reactions import ACTIONS, react
from okm.web.ui.result_map import Map
from okm.web.ui.try_controls import BANDWIDTHS, MAIN_KEYS, TryControls, read_controls

blueprint = Blueprint("trying", __name__)

_SERVICES, _RESULTS, _MOST_RESULTS = 200, 5, 50
_POLICIES = {"okm:with": "with", "okm:ageLimit": "age limit", "okm:blocks": "blocks", "okm:boosts": "boosts"}


class ShownFact(NamedTuple):
    name: str
    value: Any
    origin: str | None
    rule: str | None
    meaning: str | None


class MethodRanking(NamedTuple):
    method: str
    services: Sequence[Result]
    contents: Sequence[Result]
    more: bool
    notes: Sequence[str]


@blueprint.get("/")
def front() -> str:
    shown, settings = read_controls(), current_app.config["SETTINGS"]
    if settings.map_tiles:
        allow_sources(img_src=f"'self' {origin_of(settings.map_tiles)}")
    methods, titles = engine().methods(), engine().directory.titles(shown.reactions)
    found: dict[str, Any] = {"fault": None}
    try:
        found |= {} if shown.is_empty else _answered(shown, settings.map_tiles)
    except OkmError as error:
        # The controls stay, so that the cause can be put right.
        found["fault"] = str(error)
    constants = {"stops": len(BANDWIDTHS), "main_keys": MAIN_KEYS, "credit": settings.map_credit}
    return render_template("try.html", controls=shown, methods=methods, titles=titles, **constants, **found)


def _answered(shown: TryControls, tiles: str | None) -> dict[str, Any]:
    user, options = shown.user_choice.user, shown.options
    limit, choice = min(max(whole("limit") or _RESULTS, 1), _MOST_RESULTS), text("service") or "best"
    situation, grounds, _ = engine().explain_situation(user, **options)
    service = choice.removeprefix("s:") if choice.startswith("s:") else None
    rankings: list[MethodRanking] = []
    for method in filter(None, [text("method") or engine().methods()[0], text("versus")]):
        asked: Options = {**options, "method": method}
        services = engine().recommend_services(user, **asked | {"limit": _SERVICES})
        if choice == "best" and not rankings and services.results:
            service = services.results[0].id
        contents = engine().recommend_contents(user, **asked | {"service": service, "limit": limit})
        notes = list(dict.fromkeys([*services.notes, *contents.notes]))
        more = bool(contents.next) and limit < _MOST_RESULTS
        rankings.append(MethodRanking(method, services.results, contents.results, more, notes))
    missing: Options = {**options, "method": rankings[0].method, "service": service, "limit": limit}
    results = [result for ranking in rankings for result in ranking.contents]
    why = _why(user, wanted, missing) if (wanted := text("why")) else None
    explained = [why.result] if isinstance(why, Explanation) and why.result else []
    return {
        "facts": _facts(situation, grounds),
        "rankings": rankings,
        "choice": choice,
        "service": service,
        "limit": limit,
        "map": _map(user, situation, results, tiles),
        "why": why,
        "paths": engine().reason_paths(user, [*results, *explained], **options),
    }


def _facts(situation: Mapping[str, Any], grounds: Sequence[TracedFact]) -> list[ShownFact]:
    by_name: dict[str, list[TracedFact]] = {}
    for ground in grounds:
        by_name.setdefault(ground.name, []).append(ground)
    values = dict(situation) | {name: [one.value for one in by_name[name]] for name in _POLICIES if name in by_name}
    if ages := values.get("okm:ageLimit"):
        values["okm:ageLimit"] = min(ages, key=float)
    facts = []
    for name, value in values.items():
        first = by_name.get(name, [TracedFact(name, "")])[0]
        facts.append(
            ShownFact(_POLICIES.get(name, name.replace("_", " ")), value, first.origin, first.rule, first.meaning)
        )
    return facts


def _why(user: str | None, wanted: str, options: Options) -> Explanation | str:
    """`wanted` is an item's id, or words of a title or of a service's name. A whole name counts before a part."""
    directory, name = engine().directory, wanted.strip().casefold()
    hits = directory.find_items(wanted, size=_MOST_RESULTS).shown
    services = [id for id in directory.services() if all(word in id.casefold() for word in name.split())]
    for kind, matches in (
        ("item", [hit.id for hit in hits if hit.id == wanted]),
        ("service", [id for id in services if id.casefold() == name]),
        ("item", [hit.id for hit in hits if (hit.name or "").casefold() == name]),
        ("service", services),
        ("item", [hit.id for hit in hits]),
    ):
        if matches and kind == "item":
            return engine().explain(user, matches[0], **options)
        if matches:
            return engine().explain(user, **options | {"service": matches[0], "limit": _SERVICES})
    return f"No item or service has “{wanted}” in its id or title, so it is not in the catalogue."


def _map(user: str | None, situation: Mapping[str, Any], results: Sequence[Result], tiles: str | None) -> Map | None:
    """Distances are from the given coordinates, else from the place's centre, else from the last located visit."""
    directory = engine().directory
    if not (spots := directory.locations(dict.fromkeys(result.id for result in results))):
        return None
    places, visit = directory.places(), directory.last_visit(user)
    north, east, within = (situation.get(key) for key in ("latitude", "longitude", "place"))
    given = [Spot("here", north, east)] if isinstance(north, int | float) and isinstance(east, int | float) else []
    names = within.split("|") if isinstance(within, str) else within or ()
    origins = [*given, *(place for place in places if place.name in names), *([visit] if visit else [])]
    return Map(spots, origins[0] if origins else None, places, tiles)


@blueprint.post("/feedback")
def feedback() -> Response:
    """Record a like, a dislike or a skip, in the situation that the controls give."""
    shown = read_controls()
    user, time, context, present = shown.user_choice.user, shown.options["time"], shown.context, shown.present

    def record(item: str, action: str, id: str) -> None:
        event = {"item": item, "action": action, "time": time, "id": id}
        engine().record([{**context, **event, "user": user}], with_=present, for_company=False)

    return react(user, ACTIONS, [time, context, sorted(present)], record)

"""What the user has said that they like, as every signal explains it."""

from collections.abc import Iterable
from functools import partial

from okm.knowledge.arrays import NONE, Index
from okm.knowledge.fields import Fields
from okm.knowledge.people import Preference
from okm.recommend.request import Request
from okm.situation.hidden_values import name_for_caller


def stated_about(request: Request, index: Index[str]) -> dict[int, list[Preference]]:
    """The preferences that hold now, by the code of the service, item or descriptor that they are about."""
    found: dict[int, list[Preference]] = {}
    for preference in request.preferences:
        if (code := index.get(preference.about)) != NONE:
            found.setdefault(code, []).append(preference)
    return found


def total(preferences: Iterable[Preference]) -> float:
    return sum(preference.weight for preference in preferences)


def stated_text(request: Request, what: str, preference: Preference) -> str:
    fields, name = request.knowledge[Fields].by_property, partial(name_for_caller, request.knowledge)
    conditions = [
        f"{fields[property].key} is {' or '.join(sorted(map(name, wanted)))}"
        for property, wanted in sorted(preference.condition.items())
    ]
    when = " when " + " and ".join(conditions) if conditions else ""
    return f"a stated {'liking for' if preference.weight > 0 else 'dislike of'} {what} ({preference.weight:+g}){when}"

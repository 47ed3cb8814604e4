"""Hides from a user's own token what would confirm a guess about somebody else's private values.

Everyone who writes the same text, in any case, gets the same individual. So such a token must not learn whether a
value exists already, nor how it was first spelled.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Fields, Values
from okm.knowledge.people import People, Preferences
from okm.knowledge.private_values import PrivateValues
from okm.knowledge.schedules import SCHEDULE, Schedules

TOKEN_USER: ContextVar[str | None] = ContextVar("token_user", default=None)
"""The user whose own token made the current request. It is None for every other caller."""


def is_hidden(knowledge: Knowledge, value: str) -> bool:
    """Whether the caller must not see how a value is spelled. A user does see the names in their own calendars."""
    user = TOKEN_USER.get()
    if user is None or value not in knowledge[PrivateValues].terms:
        return False
    person = knowledge[People].by_id.get(user)
    entries = knowledge[Schedules].entries(person.iri).values() if person else ()
    return not any(value in entry.get(SCHEDULE.scheduledActivity, ()) for entry in entries)


def name_for_caller(knowledge: Knowledge, value: str) -> str:
    """A hidden value's name is in lower case, which is also how a value that nobody has used is shown."""
    name = knowledge[Values].name(value)
    return name.casefold() if is_hidden(knowledge, value) else name


def respellings(knowledge: Knowledge, context: Mapping[str, Any]) -> dict[tuple[str, str], str]:
    """For each key and name in a context whose spelling is hidden from the caller, the name that they are shown."""
    fields, found = knowledge[Fields].context, {}
    for key, cell in context.items():
        for name in cell if isinstance(cell, list) else [cell]:
            is_spelled = key in fields and isinstance(name, str) and name != name.casefold()
            if is_spelled and is_hidden(knowledge, knowledge[Values].iri(fields[key], name)):
                found[key, name] = name.casefold()
    return found


def context_for_caller(knowledge: Knowledge, context: Mapping[str, Any]) -> dict[str, Any]:
    """A context as an answer gives it, with its hidden values in lower case."""
    names = respellings(knowledge, context)
    return {
        key: [names.get((key, one), one) for one in cell] if isinstance(cell, list) else names.get((key, cell), cell)
        for key, cell in context.items()
    }


def is_others_preference(knowledge: Knowledge, descriptor: str, user: str | None) -> bool:
    """Whether a descriptor is known only from preferences, and none of them is this user's or their groups'."""
    if descriptor not in knowledge[PrivateValues].descriptors:
        return False
    person = knowledge[People].by_id.get(user or "")
    holders = [person.iri, *person.groups] if person else []
    return all(held.about != descriptor for holder in holders for held in knowledge[Preferences].of(holder))

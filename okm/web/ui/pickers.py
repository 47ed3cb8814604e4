"""Turns what was typed into a form into the user, item, service or descriptor that it names.

The engine creates whatever a row names. On a page, a name that is not known is far more often a typing error, so it
is refused, or created only after the reader has confirmed it.
"""

from collections.abc import Callable

from flask import Blueprint, Response, jsonify

from okm.errors import InputError, nearest
from okm.records.search import Hit, Hits, folded
from okm.web.access import engine
from okm.web.ui.pages import UnconfirmedError, text

blueprint = Blueprint("pickers", __name__)

_SUGGESTED, _ALIKE, _COMPARED = 12, 8, 200


def _finder(kind: str) -> Callable[[str, int], Hits]:
    """`kind` is "user", "item", "service" or a descriptor field."""
    directory = engine().directory
    if kind == "user":
        return lambda words, size: directory.find_users(words, size=size)
    if kind == "item":
        return lambda words, size: directory.find_items(words, size=size)
    if kind == "service":
        return lambda words, size: directory.find_services(words, size=size)
    return lambda words, size: directory.find_descriptors(kind, words, size=size)


@blueprint.get("/suggestions")
def suggestions() -> Response:
    return jsonify(_finder(text("of") or "item")(text("words") or "", _SUGGESTED).shown)


def known_or_new(kind: str, typed: str) -> str:
    """The id of the one thing of this name, or else the name. It is for fields whose page shows what is new."""
    alike = _alike(kind, typed)
    return alike[0].id if len(alike) == 1 else typed.strip()


def picked(kind: str, typed: str, *, may_create: bool = False) -> str:
    """The id of the one thing of this name. With `may_create`, the refusal of a new name offers to create it."""
    alike, name = _alike(kind, typed), typed.strip()
    if len(alike) == 1:
        return alike[0].id
    if alike:
        raise InputError(f"{name!r} could be any of {', '.join(map(_shown, alike))}; pick one from the list")
    if may_create and text("create"):
        return name
    # A typing error is seldom in the first two letters.
    similar = [hit.id for words in (name, name[:2]) for hit in _finder(kind)(words, _COMPARED).shown]
    fault = f"there is no {kind} {name!r}; " + (nearest(name, similar) if similar else "pick one from the list")
    raise UnconfirmedError(fault, f"Create the {kind} “{name}”") if may_create else InputError(fault)


def _alike(kind: str, typed: str) -> list[Hit]:
    """The thing with this id, or else those with this id, name or title, whatever the case and accents."""
    name = typed.strip()
    for id in (typed, name):
        # With pseudonyms, the search would give the stored id, and the engine takes the real one.
        if (kind == "user" and engine().user(id)) or (kind == "item" and engine().directory.has_item(id)):
            return [Hit(id, None)]
    hits, wanted = _finder(kind)(name, _ALIKE).shown, folded(name)
    exact = [hit for hit in hits if hit.id == name]
    return exact or [hit for hit in hits if wanted and wanted in (folded(hit.id), folded(hit.name or ""))]


def _shown(hit: Hit) -> str:
    return f"{hit.id!r} ({hit.name})" if hit.name else repr(hit.id)

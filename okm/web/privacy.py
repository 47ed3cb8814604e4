"""Confines a user's own token to that user's data.

Such a token is handed to the user's device, so it is not trusted. It also cannot add items, services or columns, which
everyone shares.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from werkzeug.exceptions import Forbidden, NotFound

from okm.errors import InputError, nearest
from okm.importers.report import Report
from okm.importers.tables.identifiers import names_company
from okm.model import Answer, Reason, Result, Row
from okm.web.access import Role, caller, engine
from okm.web.media_routes import linker
from okm.web.routes import Parameters
from okm.web.schemas import OfUser

_OTHERS = {"with_": "with names other users", "query": "a stored query may read other users' data"}
# Requests are answered one at a time, so an untrusted caller must not be able to make a long one.
_MOST_ROWS = 100
_ADULT_AGE = 18
_GROUP_TEXT = "the habits of the user's groups"


def is_confined() -> bool:
    """Whether the caller holds a user's own token."""
    return caller().role == Role.USER


def whose(user: object) -> Any:
    """The user that a request is about: for a user's own token, that user and no other."""
    own = caller().user
    if own is None:
        return user
    if user is not None and engine().directory.stored_id(str(user)) != own:
        raise Forbidden("this token reaches one user's data, and the request names another user")
    return user or own


def named_user(asked: OfUser) -> str:
    if not (user := whose(asked.user)):
        raise InputError("give the parameter `user`")
    return str(user)


def known_user(asked: OfUser) -> str:
    if engine().user(user := named_user(asked)) is None:
        raise NotFound(f"there is no user {user!r}")
    return user


def require_age_kept(user: str, merged_into: str | None = None) -> None:
    """Only the admin may erase a minor, or merge one into someone older, because either lifts their age limit."""
    if caller().role == Role.ADMIN or (age := engine().directory.age(user)) is None or age >= _ADULT_AGE:
        return
    if merged_into is None:
        raise Forbidden(f"only the admin can erase a user under {_ADULT_AGE}, since that lifts their age limit")
    # A user whose age is not known takes over the visitor's.
    if (engine().directory.age(merged_into) or 0) > age:
        raise Forbidden(f"only the admin can merge a user under {_ADULT_AGE} into someone older")


def permitted(asked: Parameters, *but: str) -> dict[str, Any]:
    """A request's options, without the user and those named. It refuses any that the caller may not use."""
    options = asked.given("user")
    if is_confined():
        for name, cause in _OTHERS.items():
            if options.get(name):
                raise Forbidden(f"{cause}, so it takes an application's token")
        _require_few("results", options.get("limit", 0))
        _require_few("ids to rank", len(options.get("among", ())))
        _require_few("items of a source", len(options.get("source", ())))
    return {name: value for name, value in options.items() if name not in but} if but else options


def _require_few(what: str, count: int) -> None:
    if count > _MOST_ROWS:
        raise Forbidden(f"a user's own token may have {_MOST_ROWS} {what} a request, not {count:,}; make several")


def shown_context(context: Mapping[str, Any]) -> dict[str, Any]:
    """A situation as the caller may see it."""
    return engine().directory.context_for_caller(context) if is_confined() else dict(context)


def presenter(situation: Mapping[str, Any]) -> Callable[[Result], Result]:
    """A function that makes a result ready for the caller: it links the media, and hides what is private."""
    link = linker()
    if not is_confined():
        return link
    names = engine().directory.hidden_spellings(situation)

    def text_of(reason: Reason) -> str:
        # In a small group, a count of what the others did tells what one of them did.
        text = _GROUP_TEXT if reason.signal == "group" else reason.text
        for (_, stored), name in names.items():
            text = text.replace(stored, name)
        return text

    def present(result: Result) -> Result:
        return link(result)._replace(reasons=[reason._replace(text=text_of(reason)) for reason in result.reasons])

    return present


def shown_answer(answer: Answer) -> Answer:
    if not is_confined() and not any(result.delivery for result in answer.results):
        return answer
    present = presenter(answer.situation)
    services = answer.services and [*map(present, answer.services)]
    results = [*map(present, answer.results)]
    return replace(answer, situation=shown_context(answer.situation), results=results, services=services)


def shown_report(report: Report) -> Report:
    """Whether a value was new or known already would tell a user's token whether somebody else has used it."""
    for counts in (report.created, report.updated, report.known) if is_confined() else ():
        del counts["context values"], counts["descriptors"]
    return report


def require_known_keys(place: str, keys: Iterable[str], columns: Sequence[str], family: str = "context") -> None:
    """Refuse a new column from a user's token, because it would become a term of the shared ontology."""
    if is_confined():
        known = {*columns, *engine().directory.columns(family)}
        for key in set(keys) - known:
            raise Forbidden(f"{place}: a user's own token cannot bring in {key!r}; {nearest(key, known)}")


def require_catalogued(place: str, kind: str, id: object) -> None:
    """Refuse a new item or service, because it would be recommended to everyone."""
    directory = engine().directory
    if id is not None and not (directory.has_item(str(id)) if kind == "item" else str(id) in directory.services()):
        raise Forbidden(f"{place}: a user's own token cannot bring in the new {kind} {id!r}")


def own_rows(name: str, rows: list[Row], columns: Sequence[str]) -> list[Row]:
    """Check the events or preferences that a user's token sends, and fill in their user."""
    if not is_confined():
        return rows
    _require_few(name, len(rows))
    for at, row in enumerate(rows):
        if any(map(names_company, row)):
            raise Forbidden(f"{_OTHERS['with_']}, so it takes an application's token")
        require_known_keys(place := f"{name}[{at}]", row, columns)
        row["user"] = whose(row.get("user"))
        for kind in ("item", "service"):
            require_catalogued(place, kind, row.get(kind))
    return rows

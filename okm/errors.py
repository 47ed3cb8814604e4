"""Everything that okm refuses. A message names the place, the cause and the remedy."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from okm.option_spelling import spelled

SHOWN_FAULTS = 10
_COMPARED_CHARACTERS = 200


class OkmError(Exception):
    """The base of every refusal."""

    def __str__(self) -> str:
        return spelled(super().__str__())


class InputError(OkmError):
    """A file, a row or an argument cannot be understood."""


class WorkspaceError(OkmError):
    """The workspace cannot be opened or written."""


class StoreAwayError(WorkspaceError):
    """The server store cannot be reached just now."""


class StoreRefusalError(WorkspaceError):
    """The server store takes no updates from this okm."""


class MediaServerError(OkmError):
    """A media server cannot be reached, refuses okm, or answers only in part."""


class QueryError(OkmError):
    """A SPARQL query is malformed, not allowed, or failed."""


class ReasoningError(OkmError):
    """The ontology is inconsistent, or its rules cannot be run."""


class ValidationError(OkmError):
    """A write would break the shapes. Nothing was changed."""

    def __init__(self, faults: Sequence[str]) -> None:
        self.faults = tuple(faults)
        super().__init__(listed(faults))


def listed(faults: Sequence[str]) -> str:
    """One fault a line, cut short with a count."""
    hidden = len(faults) - SHOWN_FAULTS
    return "\n".join([*faults[:SHOWN_FAULTS], *([f"... and {hidden:,} more"] if hidden > 0 else [])])


def nearest(name: str, known: Iterable[str]) -> str:
    """A hint for a mistyped name: the known names that are like it, or else the first few."""
    folded = {other.casefold(): other for other in sorted(known)}
    if close := get_close_matches(name[:_COMPARED_CHARACTERS].casefold(), folded, n=3):
        return "did you mean " + " or ".join(repr(folded[other]) for other in close) + "?"
    if not folded:
        return "none is known yet"
    shown = ", ".join(repr(other) for other in list(folded.values())[:12])
    return f"known: {shown}" + (", ..." if len(folded) > 12 else "")


class LinkError(OkmError):
    """A link was altered, or has expired."""


class NotReadyError(OkmError):
    """A form is still being made."""


class NotServedError(OkmError):
    """There is no such form, or its file is not one that may be served. The message names no path."""


class LimitError(QueryError):
    """A query was stopped at a limit. No part of its result is given."""


class BusyError(WorkspaceError):
    """No worker was able to finish the request. It may be sent again."""


class ForbiddenQueryError(QueryError):
    """A query asks for what its caller may not see."""


class ForbiddenGraphError(ForbiddenQueryError):
    """The caller may not read the graph whose IRI is the exception's argument."""

    def __str__(self) -> str:
        return f"<{self.args[0]}> is not among the graphs that this token reads: the ontology and the catalogue"


class UnavailableError(WorkspaceError):
    """The okm server cannot be reached, did not answer in time, or is too busy."""


class AccessError(OkmError):
    """The okm server does not accept the token, or the token's role may not do this."""

"""Turns a user's current context into the facts of an okm:Presence."""

from collections.abc import Iterable, Sequence
from datetime import UTC, timedelta
from difflib import get_close_matches

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import events, identifiers, table_columns
from okm.knowledge.context_facts import Moment
from okm.knowledge.people import Person
from okm.model import Context
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.terms import Fact
from okm.rdf.vocabulary import OKM, RDF
from okm.situation.presence import PRESENCE, Presences
from okm.tables import Table

MAX_MINUTES = 10 * 366 * 24 * 60
_NOT_CONTEXT = (*events.UNDERSTOOD, "with", "until", "minutes")
_LIKE_A_TYPING_ERROR = 0.8


def expiry(since: Moment, minutes: float) -> Moment:
    if not isinstance(minutes, int | float) or not 0 < minutes <= MAX_MINUTES:
        raise InputError(f"minutes must be above 0 and at most {MAX_MINUTES:,}, not {minutes!r}")
    try:
        # Add in UTC, so that the length is right on the night when the clocks change.
        elapsed = since.local.astimezone(UTC) + timedelta(minutes=minutes)
        return Moment(elapsed.astimezone(since.local.tzinfo))
    except OverflowError:
        raise InputError(f"time {since.local.isoformat()} is at the edge of the calendar; give a nearer one") from None


def add(
    batch: ImportBatch,
    context: Context,
    company: Sequence[Person],
    since: Moment,
    until: Moment,
    kept: Iterable[Fact] = (),
) -> None:
    """Replace the user's stored context. `kept` are the facts of the old one that are carried over."""
    if until.local.timestamp() <= since.local.timestamp():
        raise InputError(f"until ({until.local.isoformat()}) must be after time ({since.local.isoformat()})")
    if since.local.year == 1 or until.local.year == 9999:
        # In another zone, such a time may lie outside the calendar.
        raise InputError("time and until must lie between the years 2 and 9998; give nearer ones")
    known = batch.keys("context")
    table = Table.from_records("context", [context], known=known)
    _check_new_keys(batch, table)
    cells = table_columns.field_columns(batch, table, list(table.columns), "context", "context dimension")
    facts = {property: column[0] for property, column in cells.items()}
    for property, value in kept:
        facts[property] = (*facts.get(property, ()), value)
    if not (company or any(facts.values())):
        raise InputError("there is nothing to store; give a context, such as place=home, or someone who is present")
    (id,) = table_columns.required_ids(
        Table.from_records("context", [{"user": batch.options.user}], known=["user"]), "user"
    )
    holder = batch.individual("user", id)
    clear(batch, holder)
    facts |= {
        RDF.type: (OKM.Presence,),
        OKM.user: (holder,),
        OKM.time: (since.literal,),
        PRESENCE.expires: (until.literal,),
        PRESENCE.presentWith: tuple(other.iri for other in company),
    }
    batch.describe(digest_iri("presence", holder), PERSONAL_STATED, facts)


def _check_new_keys(batch: ImportBatch, table: Table) -> None:
    """A new key becomes a context dimension, as it does in an event, unless it looks like a mistake."""
    known = batch.keys("context")
    if not (new := [key for key in table.columns if key not in known]):
        return
    harmless = identifiers.dropped(batch, table, known).columns
    for key in new:
        header = table.headers[key]
        if key in _NOT_CONTEXT or identifiers.is_tracking(header):
            raise InputError(f"{header!r} is not a context key; it has another meaning in a request or an event")
        if key not in harmless:
            raise InputError(f"{header!r} identifies a person or a device; to store it, declare it in the ontology")
        # A mistyped `place` would be stored, and the child at home would go unnoticed.
        if alike := get_close_matches(key, known, 1, _LIKE_A_TYPING_ERROR):
            remedy = "if it is another key, name it otherwise or declare it in the ontology"
            raise InputError(f"the context key {header!r} is new; did you mean {alike[0]!r}? {remedy.capitalize()}")


def clear(batch: ImportBatch, user: str) -> None:
    batch.change.deleted.update(presence.iri for presence in batch.knowledge[Presences].by_user.get(user, ()))

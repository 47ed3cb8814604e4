"""The events table: who did what, when, and in which context."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from okm.errors import InputError
from okm.importers import Importer, similar_names
from okm.importers.batch import Batch
from okm.importers.tables import event_identity, prefixed_columns, table_columns
from okm.importers.tables.column_mapping import ITEM_ALIASES, TIME_ALIASES, USER_ALIASES
from okm.importers.tables.items import put_in_service
from okm.knowledge.context_facts import Moment, merged, moment_of
from okm.knowledge.history import ACTION, DEFAULT_SCALE
from okm.knowledge.people import People
from okm.rdf.columnar import Cohort, Column
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Fact, Term, decimal, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.tables import SUFFIXES, Table
from okm.times import WrittenTime

UNDERSTOOD = ("id", "user", "item", "service", "time", "action", "rating", "count", "played_seconds")
ALIASES = {
    **USER_ALIASES,
    **ITEM_ALIASES,
    **TIME_ALIASES,
    **dict.fromkeys(("ms_played", "milliseconds_played", "played_milliseconds"), "played_ms"),
    **dict.fromkeys(("play_count", "plays"), "count"),
    **{"event_id": "id", "event_type": "action", "seconds_played": "played_seconds", "stars": "rating"},
}
_CLOCKED = re.compile(r"(?:(\d{1,6}):)?(\d{1,9}):([0-5]\d(?:\.\d+)?)")

# A new column with this many values, hardly any of which recurs, is an identifier and no context.
_IDENTIFIER_ROWS, _IDENTIFIER_SHARE = 200, 0.9

# Completes the context of an event that is happening now, given its user, its moment and the facts so far.
Sense = Callable[[str, Moment, list[Fact]], list[Fact]]


def read(batch: Batch, path: Path) -> None:
    options = batch.options
    table = _played(_in_seconds(table_columns.open_table(batch, path, (*UNDERSTOOD, "played_ms"), ALIASES, "context")))
    if options.match:
        from okm.importers.tables import title_matching

        users = table_columns.required_ids(table, "user", options.user)
        table = title_matching.with_items(
            batch, table, _moments(batch, table_columns.times(table, "time"), users, live=False)
        )
    table = prefixed_columns.take_items(batch, _with_item(batch, table), "" if options.match else options.prefix)
    add(batch, prefixed_columns.take_users(batch, table, options.user))


def table_of(batch: Batch, name: str, records: Sequence[Mapping[str, object]]) -> Table:
    """Events that a caller gives as Python values."""
    return Table.from_records(name, records, known=[*UNDERSTOOD, *batch.keys("context")])


def add(batch: Batch, table: Table, live: Sense | None = None) -> None:
    """With `live`, the rows are reports of the present: a missing time is now, and each one is a new event."""
    options = batch.options
    if not options.service:
        table_columns.require(table, "item", "service")
    elif not live and "item" not in table.columns and table_columns.others(table, UNDERSTOOD):
        remedy = "if a column names the item, use --map, --set or --match"
        batch.report.note(f"{table.name}: it has no item column, so its rows are choices of a service; {remedy}")
    # An item that was found by its title has its whole id, and its service, already.
    prefix, default_service = ("", None) if options.match else (options.prefix, options.service)
    users = table_columns.required_ids(table, "user", options.user)
    ids = table_columns.optional_ids(table, "id")
    items, services = (
        table_columns.optional_ids(table, "item"),
        table_columns.optional_ids(table, "service", default_service),
    )
    times = table.times("time") if live else table_columns.times(table, "time")
    if live:
        times = [time or WrittenTime(datetime.now(UTC), own_offset=False) for time in times]
    moments = _moments(batch, times, users, live is not None)
    _note_span(batch, times, moments)
    context, details = _context(batch, table, items)
    own = {OKM.action: _actions(batch, table), **_numbers(batch, table), **details}
    own |= _parties(batch, table, users, items, services, prefix)
    batch.advance(f"reading {table.name}", 0.2)
    ids = [id and options.prefix + id for id in ids]
    iris = event_identity.named_anew(ids) if live else event_identity.named(own | context, moments, ids)
    facts: dict[str, Column] = {
        RDF.type: [(OKM.Event,)] * len(table),
        **own,
        OKM.id: table_columns.texts(ids),
        OKM.time: [(moment.literal,) if moment else () for moment in moments],
        OKM.situation: _situations(batch, context, moments, users, live),
    }
    events = Cohort(PERSONAL_STATED, iris, {property: cells for property, cells in facts.items() if any(cells)})
    event_identity.keep_new(batch, table, events, live=live is not None)
    if live and batch.brings_names:
        similar_names.note(batch, users=False)


def _parties(
    batch: Batch, table: Table, users: list[str], items: list[str | None], services: list[str | None], prefix: str
) -> dict[str, Column]:
    """Who it was, and the item or else the service. Each is looked up once."""

    def refuse(named: tuple[str | None, str | None], cause: str) -> InputError:
        return table.refuse(list(zip(items, services, strict=True)).index(named), cause)

    people = {user: (batch.individual("user", user),) for user in dict.fromkeys(users)}
    contents: dict[str | None, tuple[Term, ...]] = {None: ()}
    used: dict[str | None, tuple[Term, ...]] = {}
    for item, service in dict.fromkeys(zip(items, services, strict=True)):
        if item:
            contents[item] = (batch.individual("item", prefix + item),)
            if service:
                put_in_service(batch, item, service, partial(refuse, (item, service)))
        elif service:
            used[service] = (batch.individual("service", service),)
        else:
            raise refuse((item, service), "it names neither an item nor a service")
    return {
        OKM.user: [people[user] for user in users],
        OKM.content: [contents[item] for item in items],
        OKM.service: [() if item else used[service] for item, service in zip(items, services, strict=True)],
    }


def _situations(
    batch: Batch, context: dict[str, Column], moments: list[Moment | None], users: list[str], live: Sense | None
) -> Column:
    """Rows with the same context, weekday and hour share one. What is sensed is a row's own."""
    clock = (moment and (moment.local.weekday(), moment.local.hour, moment.has_hour) for moment in moments)
    found: dict[object, tuple[Term, ...]] = {}
    cells: Column = []
    for row, alike in enumerate(zip(range(len(users)) if live else clock, *context.values(), strict=True)):
        if (cell := found.get(alike)) is None:
            given = table_columns.row_facts(context, row)
            if moment := moments[row]:
                given = merged(given, moment.facts)
                given = live(users[row], moment, given) if live else given
            situation = batch.context_set(OKM.Situation, given)
            cell = found[alike] = (situation,) if situation else ()
        cells.append(cell)
    return cells


def _in_seconds(table: Table) -> Table:
    """How long it was played, from milliseconds or from a clock's 1:02:03."""

    def seconds(text: str) -> str | float:
        found = _CLOCKED.fullmatch(text)
        return int(found[1] or 0) * 3600 + int(found[2]) * 60 + float(found[3]) if found else text

    if "played_ms" not in table.columns:
        return table.respelled("played_seconds", seconds)
    cells = ["" if count is None else count / 1000 for count in table.numbers("played_ms")]
    table = table.renamed({"played_ms": "played_seconds"})
    return table.with_column("played_seconds", table.headers["played_seconds"], cells)


def _with_item(batch: Batch, table: Table) -> Table:
    """A podcast in a listening export names no track. With the service of all rows, it would count as choosing that."""
    made = {name.strip().lower() for name in batch.options.set}
    if "item" not in table.columns or not (batch.options.service or "service" in made):
        return table
    services = [None] * len(table) if "service" in made else table.ids("service")
    named = [bool(item or service) for item, service in zip(table.ids("item"), services, strict=True)]
    if all(named):
        return table
    table.note(f"{table.place(named.index(False))}: rows left out, as they name no item: {named.count(False):,}")
    return table.only([row for row, is_named in enumerate(named) if is_named])


def _played(table: Table) -> Table:
    """A library's export lists what was never played too. Such a row is an event only if it gives an opinion."""
    counts = table.numbers("count")
    if 0 not in counts:
        return table
    opinions = zip(counts, table.numbers("rating"), table.texts("action"), strict=True)
    rows = [
        row
        for row, (count, rating, action) in enumerate(opinions)
        if count != 0 or rating or (action or "").lower() in ("like", "dislike")
    ]
    if len(rows) < len(table):
        table.note(f"{table.name}: rows left out, as their count is 0: {len(table) - len(rows):,}")
    return table.with_column("count", table.headers["count"], [count or "" for count in counts]).only(rows)


def _moments(batch: Batch, times: Sequence[WrittenTime | None], users: list[str], live: bool) -> list[Moment | None]:
    people = batch.knowledge[People].by_id
    zones = {user: (people[user].zone if user in people else None) or batch.workspace_zone for user in set(users)}
    return [
        time and moment_of(time, zones[user] if live else batch.source_zone, zones[user])
        for time, user in zip(times, users, strict=True)
    ]


def _note_span(batch: Batch, times: Sequence[WrittenTime | None], moments: list[Moment | None]) -> None:
    table_columns.note_zone(batch, any(time and getattr(time.value, "tzinfo", None) is None for time in times))
    report = batch.report
    if known := [*(moment.local for moment in moments if moment), *filter(None, (report.first, report.last))]:
        report.first, report.last = min(known), max(known)


def _actions(batch: Batch, table: Table) -> Column:
    cells = table.texts("action")
    actions: dict[str | None, tuple[Term, ...]] = {None: (ACTION + "select",)}
    for text in filter(None, dict.fromkeys(cells)):
        action = batch.values.find(OKM.Action, text)
        if action is None:
            raise table_columns.one_of(table, "action", cells.index(text), text, batch.values.names_of(OKM.Action))
        actions[text] = (action,)
    return [actions[cell] for cell in cells]


def _numbers(batch: Batch, table: Table) -> dict[str, Column]:
    lowest, highest = scale = batch.options.rating_scale or DEFAULT_SCALE
    for row, rating in enumerate(table.numbers("rating")):
        if rating is not None and not lowest <= rating <= highest:
            marks = [mark for mark in table.numbers("rating") if mark is not None]
            remedy = f"give its scale, as --rating-scale {min(*marks, 1):g}:{max(*marks, 5):g}"
            remedy += ", or --missing 0,NA if 0 means not rated" if rating == 0 else ""
            remedy = remedy if batch.report.files else "convert it to that scale"
            raise table.refuse(row, f"rating {rating:g} is not from {lowest:g} to {highest:g}; {remedy}")
    ratings = table_columns.numerals(table, "rating")
    found = {OKM.rating: ratings, OKM.playedSeconds: table_columns.numerals(table, "played_seconds")}
    counts = table_columns.numerals(table, "count", whole=True)
    found[OKM.count] = [() if cell and text_of(cell[0]) == "1" else cell for cell in counts]
    if scale != DEFAULT_SCALE:
        for property, end in (
            (OKM.lowestRating, (decimal(lowest),)),
            (OKM.highestRating, (decimal(highest),)),
        ):
            found[property] = [end if rating else () for rating in ratings]
    return {property: cells for property, cells in found.items() if any(cells)}


def _context(batch: Batch, table: Table, items: list[str | None]) -> tuple[dict[str, Column], dict[str, Column]]:
    """The context dimensions, and the columns that are only kept."""
    dimensions: list[str] = []
    details: list[str] = []
    for column in table_columns.others(table, UNDERSTOOD):
        if batch.find_field("context", column):
            dimensions.append(column)
            continue
        cells = table.texts(column)
        filled, distinct = len(cells) - cells.count(None), len(set(cells) - {None})
        is_identifier = filled >= _IDENTIFIER_ROWS and distinct > _IDENTIFIER_SHARE * filled
        (details if is_identifier or batch.find_field("detail", column) else dimensions).append(column)
        named = len(set(items))
        if distinct > 1 and len(items) >= 2 * named + 10 and len(set(zip(items, cells, strict=True))) == named:
            batch.report.note(
                f"the item alone determines {table.headers[column]!r}, so it is no context: "
                f"say so with --map '{table.headers[column]}=item.{column}', or drop it with =-"
            )
    return (
        table_columns.field_columns(batch, table, dimensions, "context", "context dimension"),
        table_columns.field_columns(
            batch, table, details, "detail", "kept, but not learned from: its values hardly recur"
        ),
    )


IMPORTER = Importer(read, SUFFIXES, similar_names.note)

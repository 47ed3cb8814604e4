"""The events table: who did what, when, and in which context."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from okm.errors import InputError
from okm.importers import Importer, similar_names
from okm.importers.import_batch import ImportBatch
from okm.importers.sources import files_of
from okm.importers.tables import event_times, identifiers, prefixed_columns, table_columns, unknown_items
from okm.importers.tables.column_mapping import ITEM_ALIASES, TIME_ALIASES, USER_ALIASES, asked_for
from okm.importers.tables.event_merging import EventRows, Merger, without_one
from okm.importers.tables.items import put_in_service
from okm.importers.tables.placeholder_cells import without_placeholders
from okm.importers.tables.plain_columns import is_no_context, with_time_and_rating
from okm.importers.tables.unchosen_rows import without_unchosen_rows
from okm.knowledge.context_facts import Moment, merged
from okm.knowledge.durations import parse_duration
from okm.knowledge.history import ACTION, DEFAULT_SCALE, IMPRESSION
from okm.rdf.columnar import PropertyColumn, PropertyTable
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.terms import Fact, Term, boolean, decimal, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.tables import SUFFIXES, Table
from okm.tables.column_names import chosen_part
from okm.tables.file_trees import TableFile, file_on_disk, files_within, parts_of_one_table
from okm.tables.numerals import readings
from okm.times import WrittenTime
from okm.writing.change import NewEvents

UNDERSTOOD = ("id", "user", "item", "service", "time", "action", "rating", "count", "played_seconds")
ALIASES = {
    **USER_ALIASES,
    **ITEM_ALIASES,
    **TIME_ALIASES,
    **dict.fromkeys(table_columns.IN_MILLISECONDS[1:], "played_ms"),
    **dict.fromkeys(("play_count", "plays"), "count"),
    **{"event_id": "id", "event_type": "action", "seconds_played": "played_seconds", "stars": "rating"},
}

# A new column with this many values, hardly any of which recurs, is an identifier and no context.
_IDENTIFIER_ROWS, _IDENTIFIER_SHARE = 200, 0.9

# Completes the context of an event that is happening now, given its user, its moment and the facts so far.
Sense = Callable[[str, Moment, list[Fact]], list[Fact]]


# A long table is read and stored in parts of this many rows, which bounds the memory that its events take.
PART_ROWS = 50_000


class _Roles(NamedTuple):
    """A table's other columns."""

    dimensions: list[str]
    details: list[str]
    """These are kept on the event, and not learned from."""


def read(batch: ImportBatch, path: Path) -> None:
    """A file, a folder tree or a zip archive. If it holds a known export, its other files are passed over."""
    from okm.importers.exports.export_reading import contents_of, read_exports

    sheet, is_folder = batch.options.sheet, path.is_dir()
    with files_within(path) as inner:
        files = [file_on_disk(path)] if inner is None else inner
        if inner is not None and sheet and not is_folder:
            chosen = chosen_part(path.name, "file", [file.path for file in inner], sheet, ())
            files = [file for file in inner if file.path == chosen]
        contents = contents_of(batch, files, alone=inner is None)
        if contents.exports:
            read_exports(batch, path.absolute().name, contents)
        parts = contents.plain if contents.exports else [] if is_folder else parts_of_one_table(files)
        for file in parts:
            _read_table(batch, file)
        if contents.exports or parts:
            return
    if is_folder:
        tables = files_of(path, SUFFIXES, recursive=True)
        batch.report.files[-1:] = map(str, tables)
        for table in tables:
            _read_table(batch, file_on_disk(table, table.relative_to(path).as_posix()))
    else:
        _read_table(batch, file_on_disk(path))


def _read_table(batch: ImportBatch, file: TableFile) -> None:
    options, understood, asked = batch.options, (*UNDERSTOOD, "played_ms"), asked_for(batch.options)
    table = table_columns.open_table(batch, file, understood, ALIASES, "context")
    table = without_placeholders(with_time_and_rating(batch, table, understood, asked), options.rating_scale)
    table = without_unplayed_rows(in_seconds(without_unchosen_rows(batch, table, asked)))
    table = identifiers.dropped(batch, table, (*UNDERSTOOD, "title"))
    if options.match:
        from okm.importers.tables import title_matching

        table = title_matching.with_items(batch, table, moments_of(batch, table))
    table = prefixed_columns.take_items(
        batch, _without_itemless_rows(batch, table), "" if options.match else options.prefix
    )
    add(batch, prefixed_columns.take_users(batch, table, options.user))


def add(batch: ImportBatch, table: Table, live: Sense | None = None, *, exported: bool = False) -> None:
    """With `live`, the rows are reports of the present: a missing time is now, and no known event is corrected.

    `exported` rows come from a known export, which may give a known event's time only to the minute.
    """
    if not batch.options.service:
        table_columns.require(table, "item", "service")
    elif not live and "item" not in table.columns and table_columns.others(table, UNDERSTOOD):
        remedy = "if a column names the item, use --map, --set or --match"
        batch.report.note(f"{table.name}: it has no item column, so its rows are choices of a service; {remedy}")
    if len(table) > PART_ROWS:
        _check(batch, table)
    waiting = len(batch.change.descriptions) + sum(len(new.table) for new in batch.change.events)
    if waiting and waiting + len(table) > PART_ROWS and len(table):
        table_columns.store_part(batch, table, 0)
    roles, merger, done = _roles(batch, table), Merger(batch, len(table), live=live is not None, by_minute=exported), 0
    for part in table.parts(PART_ROWS):
        if done:
            table_columns.store_part(batch, table, done)
        rows = _rows(batch, part, roles, live is not None)
        _add_new(batch, rows, merger.new_rows(rows), live)
        done += len(part)
    merger.finish(table)
    if batch.report.files and not exported:
        _note_missing_times(table)
    if live and batch.brings_names:
        similar_names.note(batch, users=False)


def _check(batch: ImportBatch, table: Table) -> None:
    """Find the usual faults of a long table in seconds, before minutes are spent on storing its first parts."""
    batch.advance(f"checking {table.name}", 0.09)
    for part in table.parts(PART_ROWS):
        table_columns.required_ids(part, "user", batch.options.user)
        table_columns.times(part, "time")
        _actions(batch, part)
        _numbers(batch, part)


def _rows(batch: ImportBatch, table: Table, roles: _Roles, live: bool) -> EventRows:
    options = batch.options
    # An item that was found by its title has its whole id, and its service, already.
    prefix, default_service = ("", None) if options.match else (options.prefix, options.service)
    users = table_columns.required_ids(table, "user", options.user)
    ids = [id and options.prefix + id for id in table_columns.optional_ids(table, "id")]
    items, services = (
        table_columns.optional_ids(table, "item"),
        table_columns.optional_ids(table, "service", default_service),
    )
    written = times = table.times("time") if live else table_columns.times(table, "time")
    if live:
        times = [time or WrittenTime(datetime.now(UTC), own_offset=False) for time in written]
    moments = event_times.moments(batch, times, users, live)
    _note_span(batch, times, moments)
    context = table_columns.field_columns(batch, table, roles.dimensions, "context", "context dimension")
    role = "kept, but not learned from"
    own = {
        **table_columns.field_columns(batch, table, roles.details, "detail", role),
        OKM.action: _actions(batch, table),
        **_numbers(batch, table),
        **_parties(batch, table, users, items, services, prefix),
        OKM.id: table_columns.texts(ids),
    }
    named = {prefix + item: service for item, service in zip(items, services, strict=True) if item}
    unknown_items.mark_unlisted(batch, named, live=live)
    filled = {property: cells for property, cells in own.items() if any(cells)}
    return EventRows(table, users, written, moments, PropertyTable(PERSONAL_STATED, [""] * len(table), filled), context)


def _add_new(batch: ImportBatch, rows: EventRows, new: Sequence[int], live: Sense | None) -> None:
    """Add the rows at the positions `new` to the change."""
    if not new:
        return
    own = rows.own if len(new) == len(rows.own) else rows.own.only(new)
    moments, users = [rows.moments[at] for at in new], [rows.users[at] for at in new]
    context = {property: [cells[at] for at in new] for property, cells in rows.context.items()}
    assumed: tuple[Term, ...] = (boolean(True),)
    facts: dict[str, PropertyColumn] = {
        RDF.type: [(OKM.Event,)] * len(new),
        **own.columns,
        OKM.count: list(map(without_one, own.columns.get(OKM.count, ()))),
        OKM.time: [(moment.literal,) if moment else () for moment in moments],
        OKM.hourAssumed: [
            assumed if moment and event_times.is_hour_assumed(batch, rows.times[at], user) else ()
            for at, moment, user in zip(new, moments, users, strict=True)
        ],
        OKM.situation: _situations(batch, context, moments, users, live),
    }
    filled = {property: cells for property, cells in facts.items() if any(cells)}
    table = PropertyTable(PERSONAL_STATED, list(_iris(batch, rows, new, live is not None)), filled)
    batch.change.events.append(NewEvents(table, rows.table.place, new))
    batch.report.created["events"] += len(new)


def _iris(batch: ImportBatch, rows: EventRows, new: Sequence[int], live: bool) -> Iterator[str]:
    """IRIs that no stored event has, since each includes the number of events so far.

    Two calls that report the same event at once give it the same IRI, which is how their common commit finds them out.
    """
    so_far = batch.latest.head.last_ordinal + sum(len(added.table) for added in batch.change.events)
    own, occurrences = rows.own, Counter[str]()
    ids, users, actions, items, services = map(own.column, (OKM.id, OKM.user, OKM.action, OKM.content, OKM.service))
    for at in new:
        moment = rows.moments[at]
        if ids[at]:
            yield digest_iri("event", text_of(ids[at][0]))
        elif live and not rows.times[at]:
            yield digest_iri("event", secrets.token_hex())
        else:
            deed = f"{users[at][0]} {actions[at][0]} {(items[at] or services[at])[0]}"
            identity = f"{deed} {moment and moment.local.timestamp() // 1}"
            occurrences[identity] += 1
            yield digest_iri("event", identity, so_far, occurrences[identity])


def _note_missing_times(table: Table) -> None:
    if "time" in table.columns and any(table.texts("time")):
        return
    if "count" in table.columns:
        table.note(f"{table.name}: it has no times, so each count is a total, which replaces an earlier import's")
    elif "id" not in table.columns and len(table):
        table.note(
            f"{table.name}: it has no times, so a row that is like a stored event is taken to be that event; "
            "to tell repeated uses apart, give each row a time or an id"
        )


def _parties(
    batch: ImportBatch, table: Table, users: list[str], items: list[str | None], services: list[str | None], prefix: str
) -> dict[str, PropertyColumn]:
    """The columns of the user, and of the item or else the service. Each id is looked up once."""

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
    batch: ImportBatch,
    context: dict[str, PropertyColumn],
    moments: list[Moment | None],
    users: list[str],
    live: Sense | None,
) -> PropertyColumn:
    """Each row's situation. Rows of a file with the same context, weekday and hour are worked out once."""
    clock = (moment and (moment.local.weekday(), moment.local.hour, moment.has_hour) for moment in moments)
    found: dict[object, tuple[Term, ...]] = {}
    cells: PropertyColumn = []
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


def length_in_seconds(text: str) -> str | float:
    """A length such as 3:25 or PT3M25S in seconds. A plain number is left to be read with the rest of its column."""
    found = None if text.isdecimal() or readings(text) else parse_duration(text)
    return text if found is None else found


def in_seconds(table: Table) -> Table:
    """Convert the time played to seconds, from milliseconds or from the form 1:02:03."""
    if "played_ms" not in table.columns:
        return table.respelled("played_seconds", length_in_seconds)
    seconds = table.respelled("played_seconds", length_in_seconds).numbers("played_seconds")
    given = [own if ms is None else ms / 1000 for own, ms in zip(seconds, table.numbers("played_ms"), strict=True)]
    cells = ["" if length is None else length for length in given]
    table = table.renamed({"played_ms": "-" if "played_seconds" in table.columns else "played_seconds"})
    return table.with_column("played_seconds", table.headers["played_seconds"], cells)


def _without_itemless_rows(batch: ImportBatch, table: Table) -> Table:
    """Leave out rows with no item, such as podcasts in a music export. They would count as choices of --service."""
    made = {name.strip().lower() for name in batch.options.set}
    if "item" not in table.columns or not (batch.options.service or "service" in made):
        return table
    services = [None] * len(table) if "service" in made else table.ids("service")
    named = [bool(item or service) for item, service in zip(table.ids("item"), services, strict=True)]
    if all(named):
        return table
    table.note(f"{table.place(named.index(False))}: rows left out, as they name no item: {named.count(False):,}")
    return table.only([row for row, is_named in enumerate(named) if is_named])


def without_unplayed_rows(table: Table) -> Table:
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


def moments_of(batch: ImportBatch, table: Table) -> Iterator[Moment | None]:
    for part in table.parts(PART_ROWS):
        users = table_columns.required_ids(part, "user", batch.options.user)
        yield from event_times.moments(batch, table_columns.times(part, "time"), users, live=False)


def _note_span(batch: ImportBatch, times: Sequence[WrittenTime | None], moments: list[Moment | None]) -> None:
    table_columns.note_zone(batch, any(time and getattr(time.value, "tzinfo", None) is None for time in times))
    report = batch.report
    if known := [*(moment.local for moment in moments if moment), *filter(None, (report.first, report.last))]:
        report.first, report.last = min(known), max(known)


def _actions(batch: ImportBatch, table: Table) -> PropertyColumn:
    cells = table.texts("action")
    actions: dict[str | None, tuple[Term, ...]] = {None: (ACTION + "select",)}
    for text in filter(None, dict.fromkeys(cells)):
        action = batch.values.find(OKM.Action, text) or batch.values.find(OKM.Action, text.replace("_", " "))
        if action is None:
            raise table_columns.one_of(table, "action", cells.index(text), text, batch.values.names_of(OKM.Action))
        actions[text] = (action,)
    if (IMPRESSION,) in actions.values():
        for row, rating in enumerate(table.numbers("rating")):
            if rating is not None and actions[cells[row]] == (IMPRESSION,):
                raise table.refuse(row, "an impression has no rating; send the rating as an event of its own")
    return [actions[cell] for cell in cells]


def _numbers(batch: ImportBatch, table: Table) -> dict[str, PropertyColumn]:
    lowest, highest = scale = batch.options.rating_scale or DEFAULT_SCALE
    for row, rating in enumerate(table.numbers("rating")):
        if rating is not None and not lowest <= rating <= highest:
            marks = [mark for mark in table.numbers("rating") if mark is not None]
            remedy = f"give its scale, as --rating-scale {min(*marks, 1):g}:{max(*marks, 5):g}"
            remedy = remedy if batch.report.files else "convert it to that scale"
            raise table.refuse(row, f"rating {rating:g} is not from {lowest:g} to {highest:g}; {remedy}")
    ratings = table_columns.numerals(table, "rating")
    found = {OKM.rating: ratings, OKM.playedSeconds: table_columns.numerals(table, "played_seconds")}
    found[OKM.count] = table_columns.numerals(table, "count", whole=True)
    if scale != DEFAULT_SCALE:
        for property, end in (
            (OKM.lowestRating, (decimal(lowest),)),
            (OKM.highestRating, (decimal(highest),)),
        ):
            found[property] = [end if rating else () for rating in ratings]
    return {property: cells for property, cells in found.items() if any(cells)}


def _roles(batch: ImportBatch, table: Table) -> _Roles:
    roles = _Roles([], [])
    for column in table_columns.others(table, UNDERSTOOD):
        field = batch.find_field("context", column)
        if identifiers.is_tracking(table.headers[column]) and not (
            field and batch.knowledge.ontology.about(field.property)
        ):
            roles.details.append(column)
            continue
        if field:
            roles.dimensions.append(column)
            continue
        if batch.report.files and column not in asked_for(batch.options) and is_no_context(table, column):
            roles.details.append(column)
            continue
        cells, items = table.texts(column), table.ids("item")
        filled, distinct = len(cells) - cells.count(None), len(set(cells) - {None})
        is_identifier = filled >= _IDENTIFIER_ROWS and distinct > _IDENTIFIER_SHARE * filled
        (roles.details if is_identifier or batch.find_field("detail", column) else roles.dimensions).append(column)
        of_item = dict(zip(items, cells, strict=True))
        recurring = distinct > 1 and len(items) >= 2 * len(of_item) + 10
        if recurring and all(of_item[item] == cell for item, cell in zip(items, cells, strict=True)):
            batch.report.note(
                f"the item alone determines {table.headers[column]!r}, so it is no context: "
                f"say so with --map '{table.headers[column]}=item.{column}', or drop it with =-"
            )
    return roles


IMPORTER = Importer(read, SUFFIXES, similar_names.note, takes_folders=True)

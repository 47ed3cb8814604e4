"""Reads the known exports in a file, a folder tree or a zip archive."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import polars as pl

from okm.errors import InputError
from okm.importers.exports.declared_columns import declared_columns
from okm.importers.exports.export_items import ExportItems
from okm.importers.exports.layouts import Layout, layouts, telling_columns, unreadable_form
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import events, prefixed_columns, table_columns
from okm.importers.tables.column_mapping import asked_for, named_in
from okm.importers.tables.placeholder_cells import without_placeholders
from okm.importers.tables.title_matching import most_common, nothing_matched
from okm.knowledge.accounts import Accounts
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import IMPRESSION
from okm.knowledge.people import People
from okm.tables import Table
from okm.tables.cells import Wanted
from okm.tables.column_names import column_name, recognised
from okm.tables.file_trees import TableFile, glimpse
from okm.tables.files import read_grid
from okm.tables.table import DROPPED
from okm.tables.table_limits import check_export_size

_OWN_COLUMNS = frozenset(["user", "item"])
_NAMES_SHOWN = 5


class Contents(NamedTuple):
    exports: list[tuple[Layout, TableFile]]
    plain: list[TableFile]
    """Tables with okm's own columns, which are read beside an export."""
    others: list[TableFile]


class _Seen:
    """What an import's earlier tables have had."""

    def __init__(self, _: Knowledge) -> None:
        self.profiles: set[str] = set()
        self.own_profile: str | None = None
        """The profile that --user stands for."""
        self.ratings: dict[tuple[str, str], tuple[str, float | None]] = {}
        """For each user and item with an event, the time and value of the latest rating."""


def contents_of(batch: ImportBatch, files: Sequence[TableFile], *, alone: bool) -> Contents:
    """Tell by its first lines what each file is. A file that is `alone` may have any name."""
    options, found = batch.options, Contents([], [], [])
    is_guided = bool(options.match or options.map or options.set)
    for file in files:
        if options.columns or not (alone or file.is_table):
            found.others.append(file)
            continue
        seen = glimpse(file, telling_columns() | _OWN_COLUMNS)
        fitting = (layout for layout in layouts() if layout.fits(file.path, seen))
        own = _OWN_COLUMNS - {"user"} if alone else _OWN_COLUMNS
        if recognised(seen.names, own) == len(own) and not seen.is_json:
            found.plain.append(file)
        elif layout := next((one for one in fitting if not (one.has_no_others and is_guided)), None):
            found.exports.append((layout, file))
        else:
            found.others.append(file)
    if not found.exports and not found.plain:
        for file in files:
            if remedy := unreadable_form(file.path):
                raise InputError(f"{file.name}: {remedy}")
    found.exports.sort(key=lambda pair: layouts().index(pair[0]))
    return found


def read_exports(batch: ImportBatch, name: str, contents: Contents) -> None:
    check_export_size(name, sum(file.size for _, file in contents.exports))
    report, options, unread = batch.report, batch.options, list(contents.others)
    had_no_catalogue = not len(batch.knowledge[Catalogue].codes)
    before, has_summary = Counter(report.left_out), any(layout.summary for layout, _ in contents.exports)
    for layout, file in contents.exports:
        if layout.refusal and "action" not in asked_for(options):
            if len(contents.exports) == 1:
                raise InputError(f"{file.name}: {layout.refusal}")
            unread.append(file)
            continue
        if layout.title not in report.exports:
            report.exports.append(layout.title)
        scale = options.rating_scale or (
            (layout.rating_scale[0], layout.rating_scale[1]) if layout.rating_scale else None
        )
        table, given = _in_our_columns(batch, layout, _source_table(batch, layout, file))
        table = _with_users(batch, _cleaned(batch, layout, table, scale), given)
        if len(table):
            table = ExportItems(batch, layout, given).with_items(table, events.moments_of(batch, table))
            table = prefixed_columns.take_users(batch, prefixed_columns.take_items(batch, table, ""), options.user)
            if has_summary:
                table = _without_known_rows(batch, table, is_summary=layout.summary)
        if len(table):
            # The items have their whole ids and their services by now.
            batch.options = replace(options, prefix="", service=None, match=None, rating_scale=scale)
            ids = table.respelled("id", lambda id: id and options.prefix + id)
            roles = dict(report.roles)
            events.add(batch, ids, exported=True)
            batch.options, report.roles = options, roles | report.roles
    if options.match and not report.matched and (missed := report.unmatched + Counter(list(report.ambiguous))):
        raise nothing_matched(batch, f"{name}: no one item has any of its titles, such as {most_common(missed)}")
    if left_out := report.left_out - before:
        report.note(f"{name}: rows left out: {', '.join(f'{count:,} as {why}' for why, count in left_out.items())}")
    if had_no_catalogue and report.created["events"]:
        report.note("the catalogue holds only what was played; for okm to recommend anything new, import items too")
    if unread:
        names = ", ".join(file.path.rpartition("/")[2] for file in unread[:_NAMES_SHOWN])
        more = f" and {len(unread) - _NAMES_SHOWN:,} more" if unread[_NAMES_SHOWN:] else ""
        report.note(f"{name}: not read, as they are no known history: {names}{more}")


def _source_table(batch: ImportBatch, layout: Layout, file: TableFile) -> Table:
    options = batch.options
    batch.advance(f"reading {file.name}", 0.02)
    known = layout.columns | {"user", *batch.keys("context")}
    known |= {column_name(name, known) for name in named_in(options)}
    wanted = Wanted(known, columns=layout.has if layout.starts_with else (), only_known=True, within=layout.within)
    name, grid = read_grid(file.name, file.content(), wanted, archived=True)
    table = Table(name, grid, known=known, missing=options.missing, day_first=options.day_first)
    batch.report.rows += len(table)
    return table_columns.reported(batch, table)


def _in_our_columns(batch: ImportBatch, layout: Layout, source: Table) -> tuple[Table, list[str]]:
    """The table as its layout declares it, with the columns that the user's options make in the place of those."""
    options, roles = batch.options, batch.report.roles
    own = table_columns.mapped(source, options, (*events.UNDERSTOOD, "played_ms", "title"), {})
    known = frozenset(own.columns)
    asked = {column_name(name, known) for name in asked_for(options)}
    asked |= {"played_ms"} if "played_seconds" in asked else set()
    given = [column for column in own.columns if column in asked or _is_added(batch, layout, column)]
    dropped = [source.column(theirs) for theirs, ours in options.map.items() if ours == DROPPED]
    declared = declared_columns(source, layout, dropped)
    batch.report.left_out += declared.left_out
    table = own.renamed({column: DROPPED for column in own.columns if column not in given})
    for header in source.headers.values():
        roles.setdefault(header, "dropped")
    for rule in layout.rules:
        for column in rule.when.keys() & source.headers.keys():
            if roles[source.headers[column]] == "dropped":
                roles[source.headers[column]] = "tells which rows count" if rule.leave_out else "tells what a row is"
    replaced = {*given, *(["played_ms", "played_seconds"] if {"played_ms", "played_seconds"} & {*given} else [])}
    for name, cells in reversed(declared.cells.items()):
        if name not in replaced:
            headers = [source.headers[column] for column in declared.sources[name]]
            table = table.with_column(name, " or ".join(headers) or name, cells)
            if name not in ("item", "other_id") or not headers[1:]:
                roles.update(dict.fromkeys(headers, _role(name)))
    roles.update({own.headers[column]: _role(column) for column in given})
    return (table if len(declared.rows) == len(table) else table.only(declared.rows)), given


def _is_added(batch: ImportBatch, layout: Layout, column: str) -> bool:
    """Whether the user has added the column to the export: `user`, or a context of the ontology such as `place`."""
    field = None if column in layout.columns else batch.find_field("context", column)
    return column == "user" or bool(field and batch.knowledge.ontology.about(field.property))


def _role(column: str) -> str:
    if column in ("other_id", "other_title", "reference"):
        return "helps to find the item"
    if column in ("profile", "played_ms"):
        return "user" if column == "profile" else "played_seconds"
    return column if column in events.UNDERSTOOD else f"the item's {column.removeprefix('item.').replace('_', ' ')}"


def _cleaned(batch: ImportBatch, layout: Layout, table: Table, scale: tuple[float, float] | None) -> Table:
    table = events.without_unplayed_rows(events.in_seconds(without_placeholders(table, scale)))
    if layout.utc and batch.options.timezone:
        table.note(f"the times of {layout.title} are in UTC; leave out --timezone, unless you have converted them")
    elif layout.utc and "time" in table.columns:
        cells = [
            f"{time.value.isoformat()}Z"
            if time and isinstance(time.value, datetime) and not time.value.tzinfo
            else cell
            for time, cell in zip(table.times("time"), table.cells("time"), strict=True)
        ]
        table = table.with_column("time", table.headers["time"], cells)
    if layout.repeats_rows:
        plays = zip(*(table.joined(column) for column in ("time", "item", "played_seconds")), strict=True)
        firsts: dict[object, int] = {}
        rows = [row for row, play in enumerate(plays) if not play[0] or firsts.setdefault(play, row) == row]
        if len(rows) < len(table):
            batch.report.left_out["listed twice"] += len(table) - len(rows)
            return table.only(rows)
    return table


def _with_users(batch: ImportBatch, table: Table, given: list[str]) -> Table:
    """--user stands for the profile of that name, or else for the only one. Otherwise each profile is a user."""
    if "profile" not in table.columns or "user" in given:
        if not batch.options.user and "user" not in table.columns:
            raise InputError(f"{table.name}: this export does not say whose it is; give --user ID")
        return table.renamed({"profile": DROPPED}) if "profile" in table.columns else table
    # A media server that has been synced has told whose id is whose.
    accounts = batch.knowledge[Accounts]
    table = table.respelled("profile", lambda name: accounts.user_id(name) or name)
    user, seen, profiles = batch.options.user, batch.kept(_Seen), table.joined("profile")
    seen.profiles.update(filter(None, profiles))
    if user and (named := [profile for profile in sorted(seen.profiles) if profile.casefold() == user.casefold()]):
        seen.own_profile = user if user in named else named[0]
        rows = [row for row, profile in enumerate(profiles) if profile in (seen.own_profile, "")]
        batch.report.left_out += Counter({"of other profiles": len(table) - len(rows)})
        return table.renamed({"profile": DROPPED}).only(rows)
    if user and len(seen.profiles) == 1:
        (seen.own_profile,) = seen.profiles
    elif user and seen.profiles:
        names = ", ".join(map(repr, sorted(seen.profiles - {seen.own_profile})[: 2 * _NAMES_SHOWN]))
        batch.report.note(
            f"no profile is named {user!r}, so each is a user of its own: {names}; "
            "to import just one, give its name as --user"
        )
    return table.renamed({"profile": "user"}).respelled("user", lambda name: "" if name == seen.own_profile else name)


def _without_known_rows(batch: ImportBatch, table: Table, *, is_summary: bool) -> Table:
    """Note who has had which item. Of a summary, keep only the rows that tell something new."""
    ratings, users = batch.kept(_Seen).ratings, table_columns.required_ids(table, "user", batch.options.user)
    if is_summary:
        for user in set(users):
            for item, time, rating in _stored_events(batch.knowledge, user):
                _note_rating(ratings, (user, item), time, rating)
    rows = []
    columns = zip(users, table.joined("item"), table.times("time"), table.numbers("rating"), strict=True)
    for row, (user, item, written, rating) in enumerate(columns):
        if is_summary and (user, item) in ratings and rating in (None, ratings[user, item][1]):
            batch.report.known["events"] += 1
        else:
            rows.append(row)
            _note_rating(ratings, (user, item), written.value.isoformat() if written else "", rating)
    return table.only(rows)


def _note_rating(
    ratings: dict[tuple[str, str], tuple[str, float | None]], key: tuple[str, str], time: str, rating: float | None
) -> None:
    if rating is None:
        ratings.setdefault(key, ("", None))
    elif time >= ratings.get(key, ("",))[0]:
        ratings[key] = time, rating


def _stored_events(knowledge: Knowledge, user: str) -> list[tuple[str, str, float | None]]:
    """The item, time and rating of each of a user's events."""
    if (person := knowledge[People].by_id.get(user)) is None:
        return []
    found = knowledge.view("events").filter(pl.col("user") == person.iri, pl.col("item").is_not_null())
    ids = knowledge[Catalogue].ids
    return [
        (ids[knowledge.items.get(item)], time or "", rating and float(rating))
        for item, time, rating, action in found.select("item", "time", "rating", "action").iter_rows()
        if action != IMPRESSION
    ]

"""Maps a table's columns to okm's: --set makes columns, --map renames them, and usual names are recognised."""

import re
from collections.abc import Collection, Mapping, Sequence

from okm.errors import InputError
from okm.importers.report import ImportOptions
from okm.tables import Table
from okm.tables.column_names import column_name
from okm.tables.table import DROPPED

# Other usual names of a column. One counts only where the table lacks the column itself, and the first one wins.
USER_ALIASES = dict.fromkeys(
    (
        *("user_id", "user.id", "uid", "username", "user_name", "profile_id", "profile_name"),
        *("account_id", "customer_id", "member_id", "viewer_id", "listener_id"),
    ),
    "user",
)
ITEM_ALIASES = {
    f"{thing}{mark}id": "item"
    for thing in (
        *("item", "content", "media", "movie", "film", "track", "song", "episode", "programme", "program"),
        *("video", "book", "article", "product"),
    )
    for mark in "_."
}
TIME_ALIASES = dict.fromkeys(
    (
        *("timestamp", "datetime", "ts", "event_time", "played_at", "watched_at", "viewed_at", "listened_at"),
        *("rated_at", "start_time", "end_time", "created_at", "date"),
    ),
    "time",
)

_SLOT = re.compile(r"\{([^{}]*)\}")
_CLOCK = re.compile(r"\d\d?:\d\d(?::\d\d)?(?:\.\d+)?(?: ?[ap]\.?m\.?)?", re.I)


def named_in(options: ImportOptions) -> set[str]:
    """The columns of the file that --map and --set name."""
    slots = (slot for template in options.set.values() for slot in _SLOT.findall(template))
    return {name.strip().lower() for name in (*options.map, *slots)}


def asked_for(options: ImportOptions) -> set[str]:
    """The columns that --map and --set make."""
    return {name.strip().lower() for names in (*options.map.values(), *options.set) for name in names.split("|")}


def mapped_table(
    table: Table, options: ImportOptions, understood: Collection[str], aliases: Mapping[str, str], *, events: bool
) -> Table:
    """Apply the options and the aliases. In `events`, a column used in an item's id describes that item."""
    targets = {table.column(theirs): ours.split("|") for theirs, ours in options.map.items()}
    if not all(name.strip().removeprefix("item.").removeprefix("user.") for ours in targets.values() for name in ours):
        raise InputError(f"--map needs a name after the =, or {DROPPED} to drop the column")
    templates = {column_name(name, frozenset(understood)): template for name, template in options.set.items()}
    if "" in templates or any({"{", "}"} & set(_SLOT.sub("", template)) for template in templates.values()):
        raise InputError("--set needs a name, and braces around each column, as in 'item={artist} - {track}'")
    if "time" in understood and not {"time", "date"} & {*templates} and (parts := _date_and_clock(table, targets)):
        templates["time"] = " ".join(f"{{{table.headers[column]}}}" for column in parts)
        targets = {column: ours for column, ours in targets.items() if column not in parts}
    mapped = {name.strip().lower(): column for column, ours in targets.items() for name in ours}
    made: dict[str, Sequence[str]] = {}
    for name, template in templates.items():
        slots = [_source(table, slot, mapped) for slot in _SLOT.findall(template)]
        made[name] = _filled(table, template, slots)
        for column in slots:
            if column not in understood and name in (("item", "user", "id", "time", "title") if events else ("time",)):
                targets.setdefault(column, [f"item.{column}" if name == "item" else DROPPED])
    source, table = table, table.renamed({column: ours[0] for column, ours in targets.items()})
    for column, ours in targets.items():
        for name in ours[1:]:
            table = table.with_column(
                column_name(name, frozenset(understood)), f"{source.headers[column]} as {name}", source.cells(column)
            )
    for name, cells in made.items():
        table = table.with_column(name, f"{name}={templates[name]}", cells)
    return with_usual_names(table, aliases, kept=mapped)


def with_usual_names(table: Table, aliases: Mapping[str, str], kept: Collection[str] = ()) -> Table:
    # In the items table, item.genre is genre.
    own = ("context.", *(f"{theirs}." for theirs, ours in aliases.items() if ours == "id" and "_" not in theirs))
    nested = {column: column.partition(".")[2] for column in table.columns if column.startswith(own)}
    for theirs, ours in (*nested.items(), *aliases.items()):
        if theirs in table.columns and (theirs in nested or theirs not in kept) and ours and ours not in table.columns:
            table = table.renamed({theirs: ours})
            if ours == "item" and theirs.endswith(".id"):
                # Beside track.id, track.name is of the item too.
                beside = [column for column in table.columns if column.startswith(theirs.removesuffix("id"))]
                table = table.renamed({column: "item." + column.partition(".")[2] for column in beside})
    return table


def _source(table: Table, slot: str, mapped: Mapping[str, str]) -> str:
    """A template may name a column as the file does, or as --map does."""
    try:
        return table.column(slot)
    except InputError:
        if (column := mapped.get(slot.strip().lower())) is None:
            raise
        return column


def _filled(table: Table, template: str, slots: list[str]) -> list[str]:
    if not slots:
        return [template] * len(table)
    texts = _SLOT.split(template)[::2]
    columns = [table.joined(column) for column in slots]
    cells = []
    for row, parts in enumerate(zip(*columns, strict=True)):
        filled = "".join(text + part for text, part in zip(texts, (*parts, ""), strict=True))
        cells.append(filled.strip() if any(parts) else "")
        if any(parts) and not all(parts) and not any(template in note for note in table.notes):
            table.note(f"{table.place(row)}: a part of {template!r} is empty, which gives {cells[-1]!r}")
    return cells


def _date_and_clock(table: Table, targets: Mapping[str, list[str]]) -> list[str]:
    """The column of dates and the column of times of day, if the file or --map names two such `date` and `time`."""

    def holds_clocks(column: str) -> bool:
        clocks = set(filter(None, table.texts(column)))
        return bool(clocks) and all(map(_CLOCK.fullmatch, clocks))

    names = {column: "|".join(targets.get(column, [column])).strip().lower() for column in table.columns}
    parts = [column for column, name in names.items() if name in ("date", "time")]
    clocks = list(filter(holds_clocks, parts)) if len(parts) == 2 else []
    return sorted(parts, key=clocks.__contains__) if len(clocks) == 1 else []

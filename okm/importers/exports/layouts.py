"""The declarations of the known exports, and which of them a file fits.

A declaration has a `name` and a list of `tables`, whose keys are the fields of Layout. A table says what its rows
mean in `columns`, which gives each of okm's columns a template such as "{artist} - {track}". A template with an empty
part gives nothing, and in a list of templates the first that gives something counts.

`rows` lists the exceptions. Each has a `when`, with a regular expression for some of the export's columns, and either
the reason to `leave_out` such rows or other `columns` for them. A named group can be used in templates. The earlier
exception wins. The declaration's own `rows` and `columns` hold for all its tables, after the tables' own.

Besides the columns of an events table, a declaration may give these:

    profile         whose row it is, in the export's own words
    item, service   the id and the service of the item, should it have to be made
    kind, title, artist, author, album, year, series, season, episode, and outside ids such as imdb_id
                    what finds the item in the catalogue, or else describes it
    other_title, other_id, reference
                    a second title or id to look for; the key by which the export's other tables name the item
    item.NAME       anything else that describes a new item
"""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from okm.tables.column_names import column_name
from okm.tables.file_trees import Glimpse

SLOT = re.compile(r"\{([^{}]*)\}")


@dataclass(frozen=True)
class RowRule:
    when: Mapping[str, re.Pattern[str]]
    columns: Mapping[str, Sequence[str]]
    leave_out: str


@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of table in an export."""

    source: str
    name: str
    rules: Sequence[RowRule]
    has: Sequence[str]
    """The columns by which it is known."""
    has_no_others: bool = False
    """Its columns are so common that it is known only if it has just those, and no option says how to read them."""
    file: str = ""
    """A pattern that its path must contain, where the columns do not tell."""
    starts_with: str = ""
    """For a table without a header, a pattern of its first lines. `has` then names all its columns, in order."""
    within: Sequence[str] = ()
    """The keys under which JSON holds the rows."""
    utc: bool = False
    """Its times are in UTC, and do not say so."""
    rating_scale: Sequence[float] = ()
    lists: Sequence[str] = ()
    """The columns, of okm's, in which commas separate several values."""
    repeats_rows: bool = False
    """It may list one play twice."""
    summary: bool = False
    """It has a row for each item. A row counts only if the user has no event of that item, or had another rating."""
    refusal: str = ""
    """Why it cannot be read, unless the options give the action."""

    @property
    def title(self) -> str:
        return f"{self.source} {self.name}"

    @cached_property
    def columns(self) -> frozenset[str]:
        """The export's columns that the declaration reads."""
        templates = (template for rule in self.rules for given in rule.columns.values() for template in given)
        slots = (slot for template in templates for slot in SLOT.findall(template))
        return frozenset(map(str.lower, [*self.has, *slots, *(column for rule in self.rules for column in rule.when)]))

    def fits(self, path: str, seen: Glimpse) -> bool:
        if self.starts_with:
            return bool(re.match(self.starts_with, seen.start))
        needed = frozenset(part.lower() for name in self.has for part in (name.split(".") if seen.is_json else [name]))
        names = {column_name(name, needed) for name in seen.names}
        return (needed == names if self.has_no_others else needed <= names) and bool(re.search(self.file, path, re.I))


@cache
def layouts() -> list[Layout]:
    """In the order in which an export's tables are read. A file is of the first layout that it fits."""
    found = []
    for declared in _declarations():
        for table in declared["tables"]:
            rules = [*table.get("rows", ()), *declared.get("rows", ())]
            rules += [{"columns": part["columns"]} for part in (table, declared) if "columns" in part]
            fields = {key: value for key, value in table.items() if key not in ("rows", "columns")}
            found.append(Layout(source=declared["name"], rules=list(map(_rule, rules)), **fields))
    return found


@cache
def telling_columns() -> frozenset[str]:
    return frozenset(name.lower() for layout in layouts() for name in layout.has)


def unreadable_form(path: str) -> str | None:
    """What to do, if a file is an export in a form that okm cannot read."""
    forms = (form for declared in _declarations() for form in declared.get("unreadable", ()))
    return next((form["remedy"] for form in forms if re.search(form["file"], path, re.I)), None)


@cache
def _declarations() -> list[dict[str, Any]]:
    return [tomllib.loads(path.read_text("utf-8")) for path in sorted(Path(__file__).parent.glob("*.toml"))]


def _rule(declared: Mapping[str, Any]) -> RowRule:
    return RowRule(
        {column.lower(): re.compile(pattern, re.I | re.S) for column, pattern in declared.get("when", {}).items()},
        {name: [given] if isinstance(given, str) else given for name, given in declared.get("columns", {}).items()},
        declared.get("leave_out", ""),
    )

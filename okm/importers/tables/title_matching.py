"""--match title: ties each row of an events table to the catalogue's item, and never guesses between two."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import Report
from okm.importers.tables import table_columns
from okm.importers.tables.item_matching import COLUMNS, SERIES_ID, ItemFinder, Mention
from okm.importers.tables.written_titles import normalised
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.classification import Genres
from okm.knowledge.context_facts import Moment
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import DATE_TIME, Literal
from okm.rdf.vocabulary import OKM
from okm.tables import Table
from okm.tables.column_names import column_name
from okm.tables.table import DROPPED

NEVER = Literal("1970-01-01T00:00:00Z", DATE_TIME)
"""The end of availability of an item that is not to be offered."""
_SHOWN, _DAY = 5, 86_400
_TITLE_COLUMNS = ("title", "item.title", "item", "name", "track", "track_name", "song", "movie", "film")
_OTHER_NAMES = {
    "artist": ("artist_name", "artists", "creator", "performer"),
    "album": ("album_name",),
    "series": ("show", "show_title", "show_name", "series_title", "series_name"),
}


def with_items(batch: ImportBatch, table: Table, moments: Iterable[Moment | None]) -> Table:
    """The rows that match, each with the id of its item."""
    names = {column_name(column, frozenset(_TITLE_COLUMNS)): column for column in table.columns}
    column = next((names[name] for name in _TITLE_COLUMNS if name in names), "title")
    table_columns.require(table, column)
    report, matcher = batch.report, TitleMatcher(batch)
    evidence = _evidence_columns(batch, table)
    titles, found = table.joined(column), dict[int, str]()
    for row, (mention, moment) in enumerate(zip(_mentions(batch, table, titles, evidence), moments, strict=True)):
        enter(report, found, row, titles[row], matcher.items(mention, moment))
    report.roles[table.headers[column]] = "item, by its title"
    report.roles.update({table.headers[name]: "helps to find the item" for name in evidence.values()})
    causes = unmatched_rows(batch, table, titles, found)
    if len(table) and not found:
        raise nothing_matched(batch, "; ".join(causes))
    report.notes += causes
    header = table.headers[column]
    used = (column, "item", "service", *(name for name in evidence.values() if not name.startswith("item.")))
    table = table.renamed({name: DROPPED for name in used if name in table.columns})
    return table.only(list(found)).with_column("item", header, list(found.values()))


def enter(report: Report, found: dict[int, str], row: int, title: str, ids: list[str]) -> None:
    """Put a row's item in `found`, or else say in the report why it has none."""
    if len(ids) == 1:
        found[row] = ids[0]
        report.matched += 1
    elif ids:
        report.ambiguous[title] = ids
    else:
        report.unmatched[title] += 1


def unmatched_rows(batch: ImportBatch, table: Table, titles: list[str], found: dict[int, str]) -> list[str]:
    """Notes on the rows that have no item in `found`, or only a series."""
    report = batch.report
    unsure = Counter(title for row, title in enumerate(titles) if row not in found and title in report.ambiguous)
    unknown = Counter(title for row, title in enumerate(titles) if row not in found and title not in unsure)
    series = Counter(id.removeprefix(SERIES_ID) for id in found.values() if id.startswith(SERIES_ID))
    return [
        f"{table.name}: {counts.total():,} of its rows {cause}: {most_common(counts)}"
        for counts, cause in (
            (unknown, "left out, as no item has the title"),
            (unsure, "left out as ambiguous, since several items have the title"),
            (series, "counted for a series, as no one episode is known"),
        )
        if counts
    ]


def nothing_matched(batch: ImportBatch, cause: str) -> InputError:
    within = f" of service {batch.options.service!r}" if batch.options.service else ""
    return InputError(f"{cause}; import the items{within} first, or leave out --match")


def most_common(counts: Counter[str]) -> str:
    more = f" and {len(counts) - _SHOWN:,} more" if len(counts) > _SHOWN else ""
    return ", ".join(repr(title) for title, _ in counts.most_common(_SHOWN)) + more


def _evidence_columns(batch: ImportBatch, table: Table) -> dict[str, str]:
    """The table's column for each part of a Mention, and for each kind of outside id."""
    parts = {name: part for part, names in COLUMNS.items() for name in (*names, *_OTHER_NAMES.get(part, ()))}
    parts |= {column: column for column in batch.knowledge[ItemFinder].schemes}
    known, found = frozenset(parts), dict[str, str]()
    for column in table.columns:
        # A nested object gives columns such as movie.year and movie.ids.imdb. show.year is not the episode's.
        owner, _, last = column.rpartition(".")
        part = parts.get(column_name(last, known))
        if part == "season" and not all(map(str.isdecimal, filter(None, table.texts(column)))):
            continue  # It is the season of the year.
        if part and not owner.startswith(("user", "context", "show", "series")):
            found.setdefault(part, column)
    return found


def _mentions(batch: ImportBatch, table: Table, titles: list[str], evidence: dict[str, str]) -> Iterator[Mention]:
    services = table_columns.optional_ids(table, "service", batch.options.service)
    columns = [table.texts(column) for column in evidence.values()]
    mentions: dict[tuple[str | None, ...], Mention] = {}
    for row in zip(titles, services, *columns, strict=True):
        if row not in mentions:
            said = {part: text.replace("|", ", ") for part, text in zip(evidence, row[2:], strict=True) if text}
            ids = {column: said.pop(column) for column in list(said) if column not in COLUMNS}
            mentions[row] = Mention(row[0], service=row[1], ids=ids)._replace(**said)
        yield mentions[row]


class TitleMatcher:
    """Adds to the ItemFinder's search what was on air, and an item that stands in for a series."""

    def __init__(self, batch: ImportBatch) -> None:
        knowledge = batch.knowledge
        self._batch, self._catalogue, self._broadcasts = batch, knowledge[Catalogue], knowledge[Broadcasts]
        self._finder = knowledge[ItemFinder]
        self._found: dict[tuple[object, ...], tuple[list[int], bool, bool]] = {}
        self._stand_ins: dict[tuple[int, ...], str | None] = {}

    def items(self, mention: Mention, moment: Moment | None) -> list[str]:
        """The ids that a row may mean."""
        if (key := (*mention[:-1], *mention.ids.items())) not in self._found:
            self._found[key] = self._candidates(mention)
        codes, named, is_sure = self._found[key]
        if is_sure:
            return [self._catalogue.ids[codes[0]]]
        if codes and named and moment:
            start = moment.local.timestamp()
            on_air = self._broadcasts.between(start, start + (0 if moment.has_hour else _DAY)).items
            if len(airing := set(codes).intersection(on_air.tolist())) == 1:
                return [self._catalogue.ids[airing.pop()]]
        if codes and (stand_in := self.stand_in(codes)):
            return [stand_in]
        return sorted(self._catalogue.ids[code] for code in codes)

    def _candidates(self, mention: Mention) -> tuple[list[int], bool, bool]:
        """The items, whether the title is theirs or their series' own, and whether they are surely one item."""
        finder = self._finder
        codes, episodes = finder.codes(mention), finder.episodes(mention)
        names_series = bool(episodes) and normalised(mention.title) in map(
            normalised, finder.listed(episodes[0]).series
        )
        named = bool(codes) or names_series
        codes = codes or episodes
        return codes, named, named and len(codes) == 1 and not (names_series and self._shares_its_title(codes[0]))

    def _shares_its_title(self, code: int) -> bool:
        """Whether other episodes probably have the same title, even if the catalogue holds only this one."""
        item = self._finder.listed(code)
        topical = not self._topical.isdisjoint(value for _, value in self._finder.facts(code))
        return topical or normalised(item.title) not in map(normalised, item.series) or bool(item.episode_title)

    @cached_property
    def _topical(self) -> set[str]:
        return Genres(self._batch.knowledge).topical

    def stand_in(self, codes: list[int]) -> str | None:
        """If these items are episodes of one series, the id of a placeholder item with the facts that they share."""
        if (key := tuple(codes)) in self._stand_ins:
            return self._stand_ins[key]
        batch, listed = self._batch, [self._finder.listed(code) for code in codes]
        names = sorted(set(listed[0].series).intersection(*(item.series for item in listed)))
        id = self._stand_ins[key] = SERIES_ID + names[0] if names else None
        if id:
            iri = batch.individual("item", id)
            facts = {OKM.title: [Literal(names[0])], OKM.availableUntil: [NEVER]}
            batch.describe(iri, CATALOGUE_STATED, facts, replaces=list(facts))
            for field, value in sorted(set.intersection(*(set(self._finder.facts(code)) for code in codes))):
                batch.describe(iri, CATALOGUE_STATED, {field: [value]})
            service, *others = {item.service for item in listed}
            if service and not others and id not in self._catalogue.by_id and iri not in batch.item_services:
                batch.item_services[iri] = service
                batch.describe(iri, CATALOGUE_STATED, {OKM.service: [batch.individual("service", service)]})
        return id

"""--match title: finds the catalogue's item that an event's title means, and never guesses between two."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import table_columns
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.classification import Genres
from okm.knowledge.context_facts import Moment
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import DATE_TIME, Literal
from okm.rdf.vocabulary import OKM
from okm.tables import Table
from okm.tables.table import DROPPED

SERIES_ID = "series:"
"""Starts the id of the item that stands for a series' unknown episodes. It is never offered."""
_NEVER = Literal("1970-01-01T00:00:00Z", DATE_TIME)
_SHOWN, _DAY = 5, 86_400

_YEAR = re.compile(r"\s*\((\d{4})\)$")
_ARTICLE_LAST = re.compile(r"(.*), (the|an?|les?|la|der|die|das|el|il)$", re.I)
_SEASON = re.compile(r"(?:: | - )(?:(?:season|series|staffel|saison|temporada|part|volume) \d+|limited series)\b", re.I)
_PARTS = re.compile(r": | - ")


def with_items(batch: ImportBatch, table: Table, moments: Iterable[Moment | None]) -> Table:
    """The rows that match, each with the id of its item."""
    column = next((name for name in ("title", "item.title", "item") if name in table.columns), "title")
    table_columns.require(table, column)
    titles, report, index = table.joined(column), batch.report, _Titles(batch)
    services = table_columns.optional_ids(table, "service", batch.options.service)
    found: dict[int, str] = {}
    for row, (title, service, moment) in enumerate(zip(titles, services, moments, strict=True)):
        ids = index.items(title, service, moment)
        if len(ids) == 1:
            found[row] = ids[0]
        elif ids:
            report.ambiguous[title] = ids
        else:
            report.unmatched[title] += 1
    report.matched += len(found)
    report.roles[table.headers[column]] = "item, by its title"
    unsure = Counter(title for row, title in enumerate(titles) if row not in found and title in report.ambiguous)
    unknown = Counter(title for row, title in enumerate(titles) if row not in found and title not in unsure)
    series = Counter(id.removeprefix(SERIES_ID) for id in found.values() if id.startswith(SERIES_ID))
    causes = [
        f"{table.name}: {counts.total():,} of its rows {cause}: {_some(counts)}"
        for counts, cause in (
            (unknown, "left out, as no item has the title"),
            (unsure, "left out as ambiguous, since several items have the title"),
            (series, "counted for a series, as no one episode is known"),
        )
        if counts
    ]
    if len(table) and not found:
        within = f" of service {batch.options.service!r}" if batch.options.service else ""
        raise InputError(f"{'; '.join(causes)}; import the items{within} first, or leave out --match")
    report.notes += causes
    header = table.headers[column]
    table = table.renamed({name: DROPPED for name in (column, "item", "service") if name in table.columns})
    return table.only(list(found)).with_column("item", header, list(found.values()))


def _some(counts: Counter[str]) -> str:
    more = f" and {len(counts) - _SHOWN:,} more" if len(counts) > _SHOWN else ""
    return ", ".join(repr(title) for title, _ in counts.most_common(_SHOWN)) + more


def _normalised(title: str) -> str:
    """Without case, accents, punctuation or season, and with "Matrix, The" in its spoken order."""
    year = _YEAR.search(title)
    spoken = _ARTICLE_LAST.sub(r"\2 \1", _SEASON.sub("", _YEAR.sub("", title))).replace("&", " and ")
    letters = unicodedata.normalize("NFKD", spoken.casefold())
    # Only Latin accents go: in other scripts a mark tells two words apart.
    kept = "".join(
        sign for sign in letters if unicodedata.category(sign)[0] in "LNM" and not "\u0300" <= sign < "\u0370"
    )
    return (kept or title) + (f" {year[1]}" if year else "")


class _Titles:
    def __init__(self, batch: ImportBatch) -> None:
        knowledge = batch.knowledge
        self._batch, self._catalogue, self._broadcasts = batch, knowledge[Catalogue], knowledge[Broadcasts]
        self._services = knowledge[Services]
        self._facts: dict[int, set[tuple[str, str]]] = {}
        for item, field, value in knowledge.view("descriptors").select("item", "field", "descriptor").iter_rows():
            self._facts.setdefault(knowledge.items.get(item), set()).add((field, value))
        self._fields = {
            key: field.property for key in ("series", "year") if (field := batch.find_field("descriptor", key))
        }
        # From the surest way of naming an item to the least.
        self._tiers: tuple[dict[str, list[int]], ...] = ({}, {}, {}, {})
        self._episodes: dict[str, list[int]] = {}
        self._found: dict[tuple[str, str | None], tuple[list[int], bool]] = {}
        self._stand_ins: dict[tuple[int, ...], str | None] = {}
        for code in self._catalogue.codes.tolist():
            if not self._catalogue.ids[code].startswith(SERIES_ID):
                for tier, key in set(self._keys(code)):
                    self._tiers[tier].setdefault(key, []).append(code)
                for series in self._names(code, "series"):
                    self._episodes.setdefault(_normalised(series), []).append(code)

    def items(self, title: str, service: str | None, moment: Moment | None) -> list[str]:
        """The ids that a row may mean."""
        if (title, service) not in self._found:
            self._found[title, service] = self._candidates(title, service)
        codes, named = self._found[title, service]
        of_series = not named or _normalised(title) in self._episodes
        if named and len(codes) == 1 and not (of_series and self._shares_its_title(codes[0])):
            return [self._catalogue.ids[codes[0]]]
        if codes and named and moment:
            start = moment.local.timestamp()
            on_air = self._broadcasts.between(start, start + (0 if moment.has_hour else _DAY)).items
            if len(airing := set(codes).intersection(on_air.tolist())) == 1:
                return [self._catalogue.ids[airing.pop()]]
        if codes and (stand_in := self._stand_in(codes)):
            return [stand_in]
        return sorted(self._catalogue.ids[code] for code in codes)

    def _keys(self, code: int) -> Iterator[tuple[int, str]]:
        for series in self._names(code, "series"):
            yield 3, _normalised(series)
        if not (title := self._catalogue.titles[code]):
            return
        yield from ((0, title), (1, _normalised(title)), (2, _normalised(_YEAR.sub("", title))))
        yield from ((1, _normalised(f"{title} ({year})")) for year in self._names(code, "year"))
        yield from ((1, _normalised(f"{series} {title}")) for series in self._names(code, "series"))
        if episode := self._broadcasts.episode_title(code):
            yield from ((1, _normalised(f"{title} {episode}")), (3, _normalised(episode)))

    def _candidates(self, title: str, service: str | None) -> tuple[list[int], bool]:
        """The items that have a title; or else, with False, those of the series that it starts with."""
        plain, yearless = _normalised(title), _normalised(_YEAR.sub("", title))

        def offered(codes: Sequence[int]) -> list[int]:
            services = [self._services.ids.get(int(self._catalogue.service[code])) for code in codes]
            return [code for code, own in zip(codes, services, strict=True) if not service or own in (service, None)]

        undated = [code for code in self._tiers[1].get(yearless, ()) if not self._names(code, "year")]
        for codes in (*map(dict.get, self._tiers, (title, plain, plain, plain)), undated):
            if found := offered(codes or ()):
                return found, True
        starts = [title[: mark.start()] for mark in _PARTS.finditer(title)]
        episodes = (offered(self._episodes.get(_normalised(start), ())) for start in reversed(starts))
        return next(filter(None, episodes), []), False

    def _names(self, code: int, key: str) -> list[str]:
        facts = self._facts.get(code, ())
        return [self._batch.values.name(value) for field, value in facts if field == self._fields.get(key)]

    def _shares_its_title(self, code: int) -> bool:
        """Whether other episodes probably have the same title, even if the catalogue holds only this one."""
        topical = not self._topical.isdisjoint(value for _, value in self._facts.get(code, ()))
        title = self._catalogue.titles[code] or ""
        renamed = _normalised(title) not in map(_normalised, self._names(code, "series"))
        return topical or renamed or bool(self._broadcasts.episode_title(code))

    @cached_property
    def _topical(self) -> set[str]:
        return Genres(self._batch.knowledge).topical

    def _stand_in(self, codes: list[int]) -> str | None:
        """If these items are episodes of one series, the id of a placeholder item with the facts that they share."""
        if (key := tuple(codes)) in self._stand_ins:
            return self._stand_ins[key]
        batch = self._batch
        common = set.intersection(*(self._facts.get(code, set()) for code in codes))
        names = sorted(batch.values.name(value) for field, value in common if field == self._fields.get("series"))
        id = self._stand_ins[key] = SERIES_ID + names[0] if names else None
        if id:
            iri = batch.individual("item", id)
            facts = {OKM.title: [Literal(names[0])], OKM.availableUntil: [_NEVER]}
            batch.describe(iri, CATALOGUE_STATED, facts, replaces=list(facts))
            for field, value in sorted(common):
                batch.describe(iri, CATALOGUE_STATED, {field: [value]})
            service, *others = {self._services.ids.get(int(self._catalogue.service[code])) for code in codes}
            if service and not others and id not in self._catalogue.by_id and iri not in batch.item_services:
                batch.item_services[iri] = service
                batch.describe(iri, CATALOGUE_STATED, {OKM.service: [batch.individual("service", service)]})
        return id

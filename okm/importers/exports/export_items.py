"""Gives each row of an export its item: the catalogue's if there is one, and else a new one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import repeat

from okm.importers.exports.layouts import Layout
from okm.importers.import_batch import ImportBatch
from okm.importers.tables import items, title_matching
from okm.importers.tables.item_matching import GLOBAL_ID, SERIES_ID, ItemFinder, Mention
from okm.importers.tables.written_titles import episode_in, normalised, without_episode_number, without_release
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.context_facts import Moment
from okm.tables import Table
from okm.tables.cells import CellValue
from okm.tables.table import DROPPED
from okm.tables.table_limits import MAX_ID_CHARACTERS

_FACTS = ("title", "artist", "author", "album", "year", "series", "season", "episode")
_HINTS = ("item", "service", "kind", "other_title", "other_id", "reference")
# A new item joins a service that the workspace has under one of these names.
_OTHER_NAMES = {"Movies": ("films", "film", "cinema"), "TV": ("television", "series", "shows"), "Music": ("songs",)}

_LEAST_EPISODES = 3

_Row = dict[str, str]
"""The filled cells of a row that are about its item."""


class _Memory:
    """What the import's earlier tables have found and made. The catalogue does not show that until it ends."""

    def __init__(self, _: Knowledge) -> None:
        self.described: set[str] = set()
        self.series: dict[str, str] = {}
        self.ids: dict[tuple[str, ...], str] = {}


class ExportItems:
    def __init__(self, batch: ImportBatch, layout: Layout, given: Iterable[str]) -> None:
        """`given` are the columns that the user's options make."""
        knowledge = batch.knowledge
        self._batch, self._layout, self._given = batch, layout, set(given)
        self._finder, self._catalogue = knowledge[ItemFinder], knowledge[Catalogue]
        self._matcher, self._memory = title_matching.TitleMatcher(batch), batch.kept(_Memory)
        self._services = {id.casefold(): id for id in knowledge[Services].by_id}
        self._undescribed: dict[str, tuple[int, _Row]] = {}
        self._ambiguous: Counter[str] = Counter()

    def with_items(self, table: Table, moments: Iterable[Moment | None]) -> Table:
        """The rows that have an item, with its whole id in the place of the columns that were about it."""
        columns = [column for column in table.columns if self._is_about_item(column)]
        distinct: dict[tuple[str, ...], int] = {}
        cells = zip(*map(table.joined, columns), strict=True) if columns else repeat((), len(table))
        firsts = [distinct.setdefault(said, row) for row, said in enumerate(cells)]
        rows = {
            row: {name: cell for name, cell in zip(columns, said, strict=True) if cell}
            for said, row in distinct.items()
        }
        mentions = {row: self._mention(said) for row, said in rows.items()}
        if self._batch.options.match:
            ids = self._matched(table, [mentions[first] for first in firsts], moments)
        else:
            ids = self._matched_or_made(table, rows, mentions, firsts)
        table = table.renamed(dict.fromkeys(columns, DROPPED)).with_column("item", "item", ids)
        return table if all(ids) else table.only([row for row, id in enumerate(ids) if id])

    def _is_about_item(self, column: str) -> bool:
        is_declared = column.startswith("item.") and column not in self._given
        return is_declared or column in _FACTS or column in _HINTS or column in self._finder.schemes

    def _mention(self, said: _Row) -> Mention:
        title, artist, author, album, year, series, season, episode = (said.get(name, "") for name in _FACTS)
        service = (said.get("service") if "service" in self._given else None) or self._batch.options.service
        ids = {column: id for column, id in said.items() if column in self._finder.schemes}
        return Mention(
            title, artist or author, album, year, series, season, episode, said.get("kind", ""), service, ids
        )

    def _matched(self, table: Table, mentions: Sequence[Mention], moments: Iterable[Moment | None]) -> list[str]:
        """With --match title, no item is made."""
        report, found = self._batch.report, dict[int, str]()
        for row, (mention, moment) in enumerate(zip(mentions, moments, strict=True)):
            title_matching.enter(report, found, row, mention.title, self._matcher.items(mention, moment))
        report.notes += title_matching.unmatched_rows(self._batch, table, [one.title for one in mentions], found)
        return [found.get(row, "") for row in range(len(table))]

    def _matched_or_made(
        self, table: Table, rows: dict[int, _Row], mentions: dict[int, Mention], firsts: list[int]
    ) -> list[str]:
        report = self._batch.report
        for mention in mentions.values():
            if mention.kind != "video" and (series := mention.with_episode().series):
                self._memory.series.setdefault(normalised(series), series)
        # A series with one season is written "Series: Episode". A film and its sequel may be written so too.
        unsure = (one.title for one in mentions.values() if one.kind == "film or series" and not episode_in(one.title))
        for start, count in Counter(title.partition(": ")[0] for title in unsure if ": " in title).items():
            if count >= _LEAST_EPISODES:
                self._memory.series.setdefault(normalised(start), start)
        found = {row: self._item(row, rows[row], mention) for row, mention in mentions.items()}
        self._describe(table)
        ids = [found[first] for first in firsts]
        report.matched += sum(id in self._catalogue.by_id for id in ids)
        if unnamed := ids.count(""):
            report.left_out["naming no known item"] += unnamed
        if self._ambiguous:
            titles = title_matching.most_common(self._ambiguous)
            report.note(f"{table.name}: made as new items, since several items have the title: {titles}")
        return ids

    def _item(self, row: int, said: _Row, mention: Mention) -> str:
        """The id, or nothing if the row names no item."""
        keys: list[tuple[str, ...]] = [(name, said[name]) for name in (*mention.ids, "reference") if name in said]
        if "item" in said:
            whole = (self._layout.source, *said, *said.values())
            id = self._memory.ids.get(whole) or self._named_item(row, said, mention)
            keys.append(whole)
            self._memory.ids.update(dict.fromkeys(keys, id))
            return id
        known = [self._memory.ids[key] for key in keys if key in self._memory.ids] or self._finder.find(mention)
        return known[0] if len(set(known)) == 1 else ""

    def _named_item(self, row: int, said: _Row, mention: Mention) -> str:
        prefix, by_id = self._batch.options.prefix, self._catalogue.by_id
        if "item" in self._given:
            return self._made(prefix + said["item"], row, said, mention)
        # The item that an earlier import made comes first, so that importing again adds nothing.
        own = without_episode_number(said["item"])[: MAX_ID_CHARACTERS // 2]
        ids = [prefix + own, f"{prefix}{normalised(self._layout.source)}:{own}"]
        for id in ids:
            if id in by_id and self._may_be(mention, by_id[id], own):
                return self._made(id, row, said, mention)
        if found := self._in_catalogue(said, mention):
            return found
        if mention.kind == "series" or (mention.kind == "film or series" and self._series_named(mention.title)):
            name = self._series_named(mention.title) or mention.title
            said = said | {"series": name, "service": "TV", "item.available_until": title_matching.NEVER.text}
            return self._made(SERIES_ID + name, row, said, mention._replace(series=name))
        id = ids[1] if ids[0] in by_id else ids[0]
        if mention.kind == "song":
            # Players differ in how they spell one song.
            spelling = "song", normalised(mention.artist), normalised(without_release(mention.title))
            id = self._memory.ids.setdefault(spelling, id)
        return self._made(id, row, said, mention)

    def _may_be(self, mention: Mention, code: int, id: str) -> bool:
        """Whether an item that has the export's id is the same thing. Other sources number their items too."""
        if GLOBAL_ID.fullmatch(id):
            return True
        title = self._finder.listed(code).title
        if (
            id.isdecimal()
            and title
            and not normalised(mention.title).startswith(normalised(without_release(title))[:8])
        ):
            return False
        anywhere = mention._replace(service=None, kind="" if mention.service else mention.kind)
        return not self._finder.contradicts(anywhere, code)

    def _in_catalogue(self, said: _Row, mention: Mention) -> str | None:
        by_id = self._catalogue.by_id
        if other := next((id for id in said.get("other_id", "").split() if id in by_id), None):
            return other
        if mention.kind == "video":
            return None  # Too many videos share a title.
        ids = self._finder.find(mention)
        if not ids and said.get("other_title", mention.title) != mention.title:
            ids = self._finder.find(mention._replace(title=said["other_title"]))
        if mention.kind == "series" or (mention.kind == "film or series" and len(ids) != 1):
            episodes = self._finder.episodes(mention._replace(series=mention.title))
            if episodes and not ids:
                name = SERIES_ID + self._finder.listed(episodes[0]).series[0]
                return name if name in by_id else self._matcher.stand_in(episodes)
        if len(ids) > 1:
            self._batch.report.ambiguous[mention.title] = ids
            self._ambiguous[mention.title] += 1
        return ids[0] if len(ids) == 1 else None

    def _series_named(self, name: str) -> str | None:
        return self._memory.series.get(normalised(name))

    def _made(self, id: str, row: int, said: _Row, mention: Mention) -> str:
        """Have the item described by what the row says and the catalogue lacks."""
        if id in self._memory.described:
            return id
        self._memory.described.add(id)
        if mention.kind in ("film", "film or series", "episode") and not id.startswith(SERIES_ID):
            said = said | self._as_episode(mention)
        if (code := self._catalogue.by_id.get(id)) is not None:
            listed = self._finder.listed(code)
            has = {**listed._asdict(), "artist": listed.artists, "author": listed.artists}
            if listed.title or id.startswith(SERIES_ID):
                said = {name: text for name, text in said.items() if name in ("album", "episode") and not has[name]}
            elif listed.service:
                said = {name: text for name, text in said.items() if name != "service"}
        if mention.service:
            said = said | {"service": mention.service}
        elif "service" in said:
            said = said | {"service": self._service_called(said["service"])}
        self._undescribed[id] = row, said
        return id

    def _as_episode(self, mention: Mention) -> _Row:
        """The facts of an episode, with the name and the service that the catalogue gives its series."""
        parsed = mention.with_episode()
        start, _, rest = mention.title.partition(": ")
        if not parsed.series and rest and (mention.kind == "episode" or not mention.year):
            is_series = self._series_named(start) or self._finder.episodes(mention._replace(series=start))
            parsed = parsed._replace(series=start, title=rest) if is_series or mention.kind == "episode" else parsed
        if not parsed.series:
            return {}
        facts = {"series": parsed.series, "season": parsed.season, "episode": parsed.episode, "service": "TV"}
        if episodes := self._finder.episodes(parsed):
            listed = self._finder.listed(episodes[0])
            facts |= {"series": listed.series[0], "service": listed.service or "TV"}
        return {name: text for name, text in (facts | {"title": parsed.title}).items() if text}

    def _service_called(self, name: str) -> str:
        if name in self._services.values():
            return name
        others = (name.casefold(), *_OTHER_NAMES.get(name, ()))
        return next((self._services[other] for other in others if other in self._services), name)

    def _describe(self, table: Table) -> None:
        """Items that have the same columns are described together, since an empty cell would remove a value."""
        batch, options, roles = self._batch, self._batch.options, dict(self._batch.report.roles)
        groups: dict[tuple[str, ...], list[str]] = {}
        for id, (_, said) in self._undescribed.items():
            kept = (
                name for name in said if name not in _HINTS and f"item.{name.removeprefix('item.')}" not in self._given
            )
            groups.setdefault(tuple(sorted(kept)), []).append(id)
        bare = table.renamed(dict.fromkeys(table.columns, DROPPED))
        for names, ids in groups.items():
            part = bare.only([self._undescribed[id][0] for id in ids])
            for name in names:
                column = name.removeprefix("item.")
                part = part.with_column(
                    column, column, [self._cell(name, self._undescribed[id][1][name]) for id in ids]
                )
            items.describe(batch, part, [batch.individual("item", id) for id in ids])
        # The ids are whole already.
        batch.options = replace(options, prefix="")
        for id, (row, said) in self._undescribed.items():
            if "service" in said:
                items.put_in_service(batch, id, said["service"], partial(table.refuse, row))
        batch.options, batch.report.roles = options, roles

    def _cell(self, name: str, text: str) -> CellValue:
        """A name is one value, whatever marks it holds."""
        if name.removeprefix("item.") in items.UNDERSTOOD:
            return text
        return tuple(text.split(",")) if name in self._layout.lists else (text,)

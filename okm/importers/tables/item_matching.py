"""Finds the catalogue's item that another source means, from all that the source says about it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from okm.importers.tables.written_titles import (
    episode_in,
    normalised,
    other_titles,
    same_credit,
    without_release,
    without_year,
)
from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Descriptions, ItemChange, Services
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.fields import Values
from okm.knowledge.unlisted import Unlisted
from okm.rdf.layout import local_name, property_iri
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM

SERIES_ID = "series:"
"""Starts the id of the item that stands for a series' unknown episodes. It is never offered."""

# The columns of an items table that give each part of a Mention.
COLUMNS = {
    "artist": ("artist", "author", "authors", "album_artist", "albumartist"),
    "album": ("album",),
    "year": ("year", "release_year"),
    "series": ("series",),
    "season": ("season", "season_number"),
    "episode": ("episode", "episode_number"),
}
_PARTS = {property_iri("descriptor", key): part for part, keys in COLUMNS.items() for key in keys}
# Kinds of one medium may match each other. A film never matches a song of the same name.
_MEDIA = {"film": "screen", "episode": "screen", "series": "screen", "film or series": "screen"}
_SERVICE_MEDIA = {
    **dict.fromkeys(("movies", "films", "film", "cinema", "tv", "television", "series", "shows"), "screen"),
    **{"music": "song", "songs": "song", "books": "book", "podcasts": "podcast", "podcast": "podcast"},
}
_COLUMN_MEDIA = {
    property_iri("descriptor", key): medium
    for medium, keys in {"song": ("album",), "book": ("isbn", "isbn13"), "screen": ("director", "actor")}.items()
    for key in keys
}
# A work has one id in these schemes, so another id means another work. A book or a song has many.
_ONE_ID_EACH = ("imdb", "tmdb")
# These ids are unique everywhere, so a catalogue may use them as its own.
GLOBAL_ID = re.compile(r"tt\d{7,}|[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}|97[89]\d{10}")
_BETWEEN_PARTS = re.compile(r": | - ")
_MOST_PARTS = 6

_Key = tuple[str, ...]


class Mention(NamedTuple):
    """What a source says about an item. Whatever it does not say is empty."""

    title: str = ""
    artist: str = ""
    """Or the author."""
    album: str = ""
    year: str = ""
    series: str = ""
    season: str = ""
    episode: str = ""
    kind: str = ""
    """song, film, episode, series, book or podcast."""
    service: str | None = None
    """If it is given, no other service is searched."""
    ids: Mapping[str, str] = MappingProxyType({})
    """Outside ids, by the name of their column, such as imdb_id."""

    def with_episode(self) -> "Mention":
        """With a title such as "Deep Sky: Season 1: Moons" taken apart."""
        found = None if self.series or self.kind in ("song", "book", "series") else episode_in(self.title)
        if not found:
            return self
        season, number = self.season or found.season, self.episode or found.number
        return self._replace(title=found.title, series=found.series, season=season, episode=number)


class Listed(NamedTuple):
    """What the catalogue says about an item."""

    title: str
    """Without a year at its end."""
    episode_title: str
    artists: tuple[str, ...]
    album: str
    year: str
    series: tuple[str, ...]
    season: str
    episode: str
    medium: str
    service: str | None
    ids: tuple[_Key, ...]


class ItemFinder:
    """An index of the catalogue. Items that change are indexed again at the next search."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self._descriptions = knowledge.follow(Descriptions, self._on_descriptors)
        self._broadcasts, self._values = knowledge.follow(Broadcasts), knowledge.follow(Values)
        self._services, self._descriptors = knowledge[Services], knowledge.descriptors
        self._items, self._unlisted = knowledge.items, knowledge.follow(Unlisted)
        ontology = knowledge.ontology
        self.schemes = {
            text_of(column): local_name(scheme)
            for scheme in ontology.of_type(OKM.iri + "IdScheme")
            for column in ontology.objects(scheme, OKM.iri + "idColumn")
        }
        """The scheme of each column that holds outside ids."""
        self._id_fields = {field: local_name(scheme) for field, scheme in knowledge.view("id-properties").iter_rows()}
        self._listed: dict[int, Listed] = {}
        self._index: dict[_Key, list[int]] = {}
        self._changed = set(self._catalogue.codes.tolist())

    def find(self, mention: Mention) -> list[str]:
        """The ids that a mention may mean: none, one, or several if it is ambiguous."""
        return [self._catalogue.ids[code] for code in self.codes(mention)]

    def codes(self, mention: Mention) -> list[int]:
        """The items of the surest search that finds any, in the order of their ids. Of copies, only the first."""
        self._catch_up()
        for found in self._searches(mention):
            if found:
                found = sorted(set(found), key=self._catalogue.ids.__getitem__)
                return found[:1] if self._are_one_work(found) else found
        return []

    def episodes(self, mention: Mention) -> list[int]:
        """The episodes of the series that a mention names, or that its title starts with."""
        self._catch_up()
        title, parsed = mention.title, mention.with_episode()
        starts = [title[: mark.start()] for mark in _BETWEEN_PARTS.finditer(title)][:_MOST_PARTS]
        for name in [parsed.series] if mention.series else [title, parsed.series, *reversed(starts)]:
            if found := self._fitting(mention._replace(ids={}, artist=""), "series", _plain(name)):
                return found
        return []

    def listed(self, code: int) -> Listed:
        self._catch_up()
        return self._listed[code]

    def contradicts(self, mention: Mention, code: int) -> bool:
        """Whether an item is of another medium, artist or outside id than the mention, or outside its service."""
        item, medium = self.listed(code), _MEDIA.get(mention.kind, mention.kind)
        if mention.service and item.service not in (mention.service, None):
            return True
        if medium and item.medium and medium != item.medium and not mention.service:
            return True
        if mention.artist and item.artists:
            if not any(same_credit(mention.artist, own) for own in item.artists):
                return True
        elif mention.artist and item.medium == "screen":
            return True
        # Episodes often carry the id of their series.
        return not (item.series or mention.series) and self._ids_differ(mention, item)

    def _searches(self, mention: Mention) -> Iterator[list[int]]:
        parsed = mention.with_episode()
        yield self._by_ids(parsed)
        if mention.kind == "series":
            return
        if mention.series and mention.kind != "book":
            yield from self._episode_searches(mention)
            yield self._titled(mention, f"{mention.series} {mention.title}")
            loose = self._titled(mention, mention.title) if mention.kind in ("", "podcast") else []
            yield [code for code in loose if not self._listed[code].series]
            return
        if parsed.series and not mention.series:
            yield from self._episode_searches(parsed)
            yield self._titled(mention, f"{parsed.series} {parsed.title}", self._in_season(parsed))
            yield self._titled(mention, mention.title, self._in_season(parsed))
            return
        yield self._titled(mention, mention.title)
        if mention.artist or mention.kind in ("song", "book"):
            yield self._titled(mention, without_release(mention.title))
            yield self._titled(mention, f"{mention.artist} {mention.title}")
            if mention.kind == "book" and mention.artist:
                yield self._titled(mention, mention.title.partition(": ")[0], lambda item: bool(item.artists))
        else:
            artist, dash, title = mention.title.partition(" - ")
            if dash and not mention.kind:
                yield self._titled(mention._replace(artist=artist), title, lambda item: bool(item.artists))
            if not mention.kind:
                yield self._fitting(mention, "episode title", normalised(mention.title))

    def _by_ids(self, mention: Mention) -> list[int]:
        found = []
        for key in self._id_keys(mention):
            for code in self._fitting(mention._replace(ids={}, artist=""), *key):
                item = self._listed[code]
                # TMDB and TheTVDB number films, series and episodes apart, so one number may be any of them.
                if mention.series and mention.kind != "book":
                    named = _plain(mention.series) in map(_plain, item.series)
                    fits = (named or key[1] == "imdb") and not _differ(mention.episode, item.episode)
                    fits = fits and not _differ(mention.season, item.season)
                else:
                    fits = key[1] not in ("tmdb", "tvdb") or not (item.episode or mention.kind == "series")
                    fits = fits and not (mention.kind == "series" and item.series)
                found += [code] if fits else []
        by_id = self._catalogue.by_id
        own = [by_id[id] for id in mention.ids.values() if id in by_id and GLOBAL_ID.fullmatch(id)]
        return _narrowed(found, lambda code: _plain(mention.title) == normalised(self._listed[code].title)) or own

    def _episode_searches(self, mention: Mention) -> Iterator[list[int]]:
        """An episode's title is surer than its number, which services count differently, unless many share it."""
        series, listed = _plain(mention.series), self._listed
        titled = self._fitting(mention, "episode", series, normalised(mention.title)) if mention.title else []
        in_season = [code for code in titled if not _differ(mention.season, listed[code].season)]
        yield [code for code in in_season if not _differ(mention.episode, listed[code].episode)]
        if not any(map(str.isdigit, mention.title)):
            yield in_season or (titled if len(titled) == 1 and " " in mention.title else [])
        if mention.episode:
            numbered = self._fitting(mention, "number", series, _whole(mention.episode))
            if mention.season:
                yield [code for code in numbered if (listed[code].season or "1") == _whole(mention.season)]
            elif ": " not in mention.title:
                # Otherwise the title may start with the name of a season that is not known.
                yield numbered

    def _in_season(self, mention: Mention) -> Callable[[Listed], bool]:
        return lambda item: not (_differ(mention.season, item.season) or _differ(mention.episode, item.episode))

    def _titled(self, mention: Mention, written: str, fits: Callable[[Listed], bool] = lambda _: True) -> list[int]:
        """The items with a title, narrowed by the year, the artist, the album and the exact spelling."""
        title, year = without_year(written)
        year, listed = _whole(mention.year) or year, self._listed
        found = [code for code in self._fitting(mention, "title", normalised(title)) if fits(listed[code])]
        if mention.kind.startswith("film"):
            # The film "Fog" is not the episode "Fog" of some series.
            found = [
                code for code in found if not listed[code].episode or normalised(listed[code].title) != _plain(title)
            ] or [code for code in found if year and listed[code].year == year]
        if year.isdecimal() and not mention.artist:
            # A festival's year and a cinema's may be one apart.
            near = [[year], [str(int(year) - 1), str(int(year) + 1)], [""]]
            found = next(filter(None, ([code for code in found if listed[code].year in years] for years in near)), [])
        if mention.artist:
            found = _narrowed(found, lambda code: bool(listed[code].artists))
        found = _narrowed(found, lambda code: self._catalogue.titles[code] == written)
        if mention.artist or len({listed[code].year for code in found}) == 1:
            # A closer spelling does not tell a film from its remake.
            found = _narrowed(found, lambda code: normalised(listed[code].title) == normalised(title))
        if mention.album:
            found = _narrowed(found, lambda code: normalised(listed[code].album) == normalised(mention.album))
        return found

    def _fitting(self, mention: Mention, *key: str) -> list[int]:
        """An item that is withdrawn, or that only events name, gives way to one that the catalogue has."""
        found = [code for code in self._index.get(key, ()) if not self.contradicts(mention, code)]
        return _narrowed(found, lambda code: self._items.keys[code] not in self._unlisted.iris)

    def _are_one_work(self, codes: Sequence[int]) -> bool:
        """As a song is on two albums, or a film is there in HD and in 4K."""
        first, *others = (self._listed[code] for code in codes)
        if any(
            (item.series, item.season, item.episode) != (first.series, first.season, first.episode) for item in others
        ):
            return False
        if first.series and not first.episode:
            return False
        same_id = bool(set(first.ids).intersection(*(item.ids for item in others)))
        return same_id or (bool(first.artists) and all(set(item.artists) & set(first.artists) for item in others))

    def _id_keys(self, mention: Mention) -> list[_Key]:
        keys = (_id_key(self.schemes.get(column, column), id) for column, id in mention.ids.items())
        return [key for key in keys if key]

    def _ids_differ(self, mention: Mention, item: Listed) -> bool:
        theirs = [key for key in self._id_keys(mention) if key[1] in _ONE_ID_EACH] if item.ids else []
        schemes = {key[1] for key in item.ids}
        return any(key[1] in schemes for key in theirs) and not any(key in item.ids for key in theirs)

    def _on_items(self, change: ItemChange) -> Outcome:
        return self._on_descriptors(change.items)

    def _on_descriptors(self, items: Codes) -> Outcome:
        self._changed.update(items.tolist())
        return UNCHANGED

    def _catch_up(self) -> None:
        while self._changed:
            code = self._changed.pop()
            if former := self._listed.pop(code, None):
                for key in _keys(former):
                    self._index[key].remove(code)
            if id := self._catalogue.ids[code]:
                item = self._listed[code] = self._read(code, is_stand_in=id.startswith(SERIES_ID))
                for key in _keys(item):
                    self._index.setdefault(key, []).append(code)

    def facts(self, code: int) -> list[tuple[str, str]]:
        """An item's descriptors, each with its field."""
        direct, fields, values = self._descriptions.direct, self._descriptions.fields, self._descriptors.keys
        at = direct.rows.of(code)
        entries = zip(direct.field[at].tolist(), direct.descriptor[at].tolist(), strict=True)
        return [(fields[field], values[value]) for field, value in entries]

    def _read(self, code: int, *, is_stand_in: bool) -> Listed:
        service = self._services.ids.get(int(self._catalogue.service[code]))
        parts: dict[str, list[str]] = {}
        ids, medium = [], _SERVICE_MEDIA.get((service or "").casefold(), "")
        for field, value in () if is_stand_in else self.facts(code):
            medium = medium or _COLUMN_MEDIA.get(field, "")
            if field in _PARTS:
                parts.setdefault(_PARTS[field], []).append(self._values.name(value))
            elif field in self._id_fields and (key := _id_key(self._id_fields[field], self._values.name(value))):
                ids.append(key)
        title, year = without_year("" if is_stand_in else self._catalogue.titles[code] or "")
        one = {part: values[0] for part, values in parts.items()}
        return Listed(
            title=title,
            episode_title=self._broadcasts.episode_title(code) or "",
            artists=tuple(parts.get("artist", ())),
            album=one.get("album", ""),
            year=_whole(one.get("year", "")) or year,
            series=tuple(parts.get("series", ())),
            season=_whole(one.get("season", "")),
            episode=_whole(one.get("episode", "")),
            medium=medium,
            service=service,
            ids=tuple(ids),
        )


def _keys(item: Listed) -> set[_Key]:
    """All that an item is indexed by."""
    keys, title = set(item.ids), normalised(item.title)
    if title:
        keys.add(("title", title))
        if item.artists:
            keys.add(("title", normalised(without_release(item.title))))
        elif item.year and not item.series:
            keys.update(("title", normalised(other)) for other in other_titles(item.title))
    for series in map(_plain, item.series):
        keys.add(("series", series))
        if item.episode:
            keys.add(("number", series, item.episode))
        if title:
            keys.update([("episode", series, title), ("title", series + title)])
    if item.episode_title:
        episode = normalised(item.episode_title)
        keys.update([("episode title", episode), ("title", title + episode)])
        keys.update(("episode", _plain(series), episode) for series in item.series)
    return keys


def _id_key(scheme: str, id: str) -> _Key | None:
    """tt0012, 12 and 12.0 are one id, and so is an ISBN with and without its hyphens. 0 and -1 are placeholders."""
    plain = re.sub(r"\.0$|[ -]", "", id.lower().rstrip("/").rpartition("/")[2])
    if scheme == "isbn" and len(plain) in (10, 13):
        # The ISBN-13 of a book is its ISBN-10 after 978, with another check digit.
        plain = plain[:-1].removeprefix("978") if len(plain) == 13 else plain[:-1]
    plain = plain.removeprefix("tt").lstrip("0")
    return ("id", scheme, plain) if re.search("[1-9]", plain) and not id.startswith("-") else None


def _plain(title: str) -> str:
    return normalised(without_year(title)[0])


def _whole(number: str) -> str:
    """02 and 2.0 are 2."""
    digits = number.removesuffix(".0")
    return (digits.lstrip("0") or "0") if digits.isascii() and digits.isdecimal() and len(digits) < 10 else ""


def _differ(said: str, listed: str) -> bool:
    return bool(_whole(said) and listed) and _whole(said) != listed


def _narrowed(codes: list[int], is_better: Callable[[int], bool]) -> list[int]:
    return list(filter(is_better, codes)) or codes if len(codes) > 1 else codes

"""Finds the items that are copies of one work, such as the HD and the 4K file of a film.

Items are copies if they have the same id in a scheme of ontology/identity.ttl, if owl:sameAs links them to each other
or to the same thing, or if they have the same title and the same media file. A title alone never makes a copy.
"""

import numpy as np
import polars as pl

from okm.knowledge.arrays import NO_CODES, NONE, Codes, positions
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.history import Events
from okm.knowledge.views import PATH_VIEW, RowChange
from okm.rdf.vocabulary import PREFIXES

# An id or a file that more items share than this is a placeholder, or belongs to a collection.
MAX_COPIES = 12
_FACTS, _ITEMS = PATH_VIEW + "properties", PREFIXES["item"]
_PLACE_IN_SERIES = {name: PREFIXES["descriptor"] + name for name in ("series", "season", "episode")}
# Podcast hosts add tracking parameters to the address of a file, and change them.
_FILE_WITH_PARAMETERS = r"(?i)(\.(mp[34]|m4[abv]|aac|og[ga]|opus|flac|wav|mov|mkv|webm))\?.*$"


class Copies:
    """The original of a work is its copy with the first id. Rankings read the history of every copy as that one's."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._catalogue = knowledge, knowledge.follow(Catalogue, self._on_items)
        self._schemes = dict(knowledge.view("id-properties").cast(pl.String).rows())
        """The scheme of each property that holds outside ids."""
        groups = [*self._same_individuals(), *self._same_files(knowledge.follow_view("variants", self._on_files))]
        if self._schemes:
            groups += _sharing(self._id_keys(knowledge.follow_view(_FACTS, self._on_facts)))
        self.works = self._group(groups)
        """For each item that has a copy, all the copies of its work."""
        self._copies: Codes = np.array(sorted(self.works), np.int64) if self.works else NO_CODES
        self._originals = np.array([self.works[copy][0] for copy in self._copies.tolist()], np.int64)
        self.any = bool(self.works)

    def of(self, item: int) -> tuple[int, ...]:
        """All the copies of an item's work, in the order of their ids. It is empty for an item that has no copy."""
        return self.works.get(item, ())

    def among(self, items: Codes) -> Codes:
        """The positions of those items that have a copy."""
        return np.flatnonzero(positions(self._copies, items)[1])

    def originals(self, items: Codes) -> Codes:
        at, has_copy = positions(self._copies, items)
        return np.where(has_copy, self._originals[at], items) if self.any else items

    def shared(self, events: Events) -> Events:
        """The events with each copy replaced by its original. If none changes, it is the same array."""
        if not self.any or np.array_equal(originals := self.originals(events["item"]), events["item"]):
            return events
        events = events.copy()
        events["item"] = originals
        return events

    def _same_individuals(self) -> list[list[str]]:
        """The sets of IRIs that owl:sameAs joins, in any number of steps."""
        views = (self._knowledge.view(name).cast(pl.String) for name in ("items-same-as", "terms-same-as"))
        links = pl.concat([rows.rename({rows.columns[0]: "one"}) for rows in views])
        ends = pl.concat([links["one"], links["other"]])
        self._has_links, self._linked_items = len(ends) > 0, set(ends.filter(ends.str.starts_with(_ITEMS)))
        # Most links only give one item its IRI in another graph, and join it to nothing else.
        in_chain = ends.is_duplicated().to_numpy().reshape(2, -1).any(axis=0)
        joined: dict[str, list[str]] = {}
        for one, other in links.filter(in_chain | (self._knowledge.items.get_all(links["other"]) != NONE)).rows():
            smaller, larger = sorted((joined.setdefault(one, [one]), joined.setdefault(other, [other])), key=len)
            if smaller is not larger:
                larger += smaller
                joined.update(dict.fromkeys(smaller, larger))
        return [group for iri, group in joined.items() if iri == group[0]]

    def _id_keys(self, facts: pl.DataFrame) -> pl.DataFrame:
        facts = facts.filter(pl.col("property").is_in([*self._schemes, *_PLACE_IN_SERIES.values()])).cast(pl.String)
        ids = facts.filter(pl.col("property").is_in(list(self._schemes)))
        for name, property in _PLACE_IN_SERIES.items():
            values = (
                facts.filter(pl.col("property") == property).group_by("item").agg(pl.col("value").min().alias(name))
            )
            ids = ids.join(values, on="item", how="left")
        # tt0012, 0012 and 12.0 are one id, and so is an ISBN with and without its hyphens.
        id = _last_part("value").str.replace_all(r"\.0$|%20|[ -]", "").str.replace(r"^(tt)?0*", "")
        season, episode = (_last_part(name).str.replace(r"^0*", "").fill_null("") for name in ("season", "episode"))
        # Placeholders, such as 0, -1 or "unknown", have no digit other than 0, or are negative.
        is_real = id.str.contains("[1-9]") & ~_last_part("value").str.starts_with("-")
        # Episodes often carry the id of their series, so they are copies only if they have the same real number.
        is_own = (episode != "") | pl.all_horizontal(pl.col(*_PLACE_IN_SERIES).is_null())
        key = pl.concat_str(pl.col("property").replace(self._schemes), id, season, episode, separator=" ")
        return ids.filter(is_real & is_own).select("item", key=key)

    def _same_files(self, variants: pl.DataFrame) -> list[list[str]]:
        groups: list[list[str]] = []
        for items in _sharing(_file_keys(variants)):
            by_title: dict[str, list[str]] = {}
            for item in items:
                code = self._knowledge.items.get(item)
                if code != NONE and (title := self._catalogue.titles[code]):
                    by_title.setdefault(title.casefold(), []).append(item)
            groups += by_title.values()
        return groups

    def _group(self, groups: list[list[str]]) -> dict[int, tuple[int, ...]]:
        """Join the groups that overlap."""
        catalogue, works = self._catalogue, dict[int, tuple[int, ...]]()
        for group in groups:
            codes = {code for code in map(self._knowledge.items.get, group) if code != NONE and catalogue.ids[code]}
            codes.update(*(works.get(code, ()) for code in list(codes)))
            if len(codes) > 1:
                works.update(dict.fromkeys(codes, tuple(sorted(codes, key=catalogue.ids.__getitem__))))
        return works

    def _on_items(self, change: ItemChange) -> Outcome:
        """A new id can change the original, and a new title can make or unmake a copy."""
        edited = change.items[change.items < change.former_size]
        if len(self.among(edited)):
            return REBUILD
        if self._has_links:
            # A link may have named the item before it existed.
            named = map(self._knowledge.items.keys.__getitem__, change.items.tolist())
            if any(iri in self._linked_items or not iri.startswith(_ITEMS) for iri in named):
                return REBUILD
        if not len(edited) or (variants := self._knowledge.view("variants")).is_empty():
            return UNCHANGED
        iris = [self._knowledge.items.keys[code] for code in edited.tolist()]
        return _outcome(_file_keys(variants.filter(pl.col("item").is_in(iris))), _file_keys(variants))

    def _on_facts(self, change: RowChange) -> Outcome:
        changed = pl.concat([self._id_keys(change.old), self._id_keys(change.new)])
        return _outcome(changed, self._id_keys(self._knowledge.view(_FACTS))) if len(changed) else UNCHANGED

    def _on_files(self, change: RowChange) -> Outcome:
        if not change.size:
            return UNCHANGED
        changed = pl.concat([change.old, change.new], how="vertical_relaxed")
        return _outcome(_file_keys(changed), _file_keys(self._knowledge.view("variants")))


def _outcome(changed: pl.DataFrame, everything: pl.DataFrame) -> Outcome:
    """Only a key that two items have, or had, can change the copies."""
    rows = pl.concat([changed, everything.filter(pl.col("key").is_in(changed["key"].implode()))]).unique()
    return REBUILD if rows["key"].is_duplicated().any() else UNCHANGED


def _sharing(keys: pl.DataFrame) -> list[list[str]]:
    """The groups of items that have the same key."""
    groups = keys.unique().filter(pl.col("key").is_duplicated()).group_by("key").agg("item")
    found: list[list[str]] = groups.filter(pl.col("item").list.len() <= MAX_COPIES)["item"].to_list()
    return found


def _last_part(column: str) -> pl.Expr:
    """The text of a literal, or of the cell that a value's IRI was made from."""
    return pl.col(column).str.replace(r"^https?://.*/([^/]+)/?$", "$1").str.to_lowercase()


def _file_keys(variants: pl.DataFrame) -> pl.DataFrame:
    address = pl.col("url").cast(pl.String).str.replace(_FILE_WITH_PARAMETERS, "$1").str.replace("^https:", "http:")
    return variants.select(pl.col("item").cast(pl.String), key=address)

"""Every item's weighted attributes and numbers, as arrays. An edit costs work in proportion to the items edited."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.attributes.closure import DIRECT
from okm.attributes.embeddings import SOURCES
from okm.attributes.expansion import ITEM, NUMBER, WORD, attribute_rows
from okm.attributes.field_weights import FieldWeights
from okm.attributes.item_facts import ItemFacts
from okm.attributes.literals import is_address, is_time, with_numbers
from okm.attributes.measures import Measure, levels_of
from okm.attributes.postings import Postings, entry_positions, priorities
from okm.attributes.properties import describes_taste, key_of
from okm.knowledge.arrays import NONE, Codes, Floats, Index, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import Arrays, digest
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.growth import extended, padded
from okm.knowledge.views import RowChange
from okm.rdf.vocabulary import OKM, OWL, RDF

ENTRY = np.dtype([("attribute", np.int32), ("path", np.uint16), ("weight", np.uint16)])
"""One attribute of one item."""
FULL_WEIGHT = 65_535
"""Weights are whole numbers, so that their totals do not depend on the order of the writes."""

_MOST_ATTRIBUTES, _MOST_MEASURES = 160, 8
# A property holds numbers if this share of its values are.
_NUMERIC = 0.9
_ITEMS_AT_ONCE, _ITEMS_SAMPLED = 50_000, 2_000
# A value that this share of the items have is half way to being broad.
_BROAD_SHARE = 0.03
# A smaller index is built in less time than it takes to check a saved one. Raise the edition when entries change.
_FEWEST_SAVED, _EDITION = 2_000, 2


class Path(NamedTuple):
    property: str
    step: str
    """How it goes on from the property's value: as in `Reached.step`, or WORD, or NUMBER."""


@dataclass(frozen=True)
class Attributes:
    """A snapshot, which later writes do not reach. An item that came later, and says nothing, lies beyond its arrays.

    Codes differ from run to run, but the order of an item's entries does not.
    """

    entries: NDArray[Any]
    spans: NDArray[np.int64]
    """By item: where its facts begin in `entries`, where its words begin, and where they end."""
    shares: NDArray[np.float32]
    """By attribute: its mean weight over all items. 0 if only one item has it, since it then links nothing."""
    paths: list[Path]
    path_uses: Codes
    """By path: its number of entries. 0 for one that is out of use, or whose values count as numbers instead."""
    index: Index[str]
    """Each attribute's name: its scope, a space, and its value. It may go on to later attributes."""
    postings: Postings
    measures: list[Measure]
    scales: dict[str, float]
    """See FieldWeights."""
    checksums: Codes
    """By item: a hash of its IRI and its entries, or 0 if nothing is known of it."""

    @property
    def digest(self) -> str:
        return digest(str(self.checksums.sum()), str(sorted(self.scales.items())))

    @property
    def names(self) -> list[str]:
        return self.index.keys

    @cached_property
    def is_described(self) -> Mask:
        return self.checksums.astype(np.bool_)

    @cached_property
    def described(self) -> int:
        return int(np.count_nonzero(self.is_described))

    @cached_property
    def levels(self) -> NDArray[np.uint8]:
        """By item and measure."""
        return levels_of(self.measures, len(self.spans))

    @cached_property
    def path_breadths(self) -> Floats:
        """By path, from 0 to 1: how far its values are broad kinds, as genres are, and not rare names."""
        items = np.flatnonzero(self.is_described & (self.checksums % (self.described // _ITEMS_SAMPLED + 1) == 0))
        entries = self.entries[entry_positions(self.spans[items, 0], self.spans[items, 1])]
        shares, size = self.shares[entries["attribute"]], len(self.paths)
        sums = np.bincount(entries["path"], shares / (shares + _BROAD_SHARE), size)
        return (sums / np.maximum(np.bincount(entries["path"], shares > 0, size), 1)).round(1)

    def value(self, attribute: int) -> str:
        return self.names[attribute].partition(" ")[2]


def current_attributes(knowledge: Knowledge) -> Attributes:
    return knowledge[AttributeIndex].snapshot()


def weighted_keys(knowledge: Knowledge) -> list[str]:
    """What a setting `weight.KEY` may name."""
    properties = {path.property for path in knowledge[current_attributes].paths} - {ITEM}
    return sorted({*map(key_of, {*properties, OKM.title, OKM.description}), *SOURCES})


class AttributeIndex:
    """A write only notes which items it touched. `snapshot` catches up with them."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._catalogue = knowledge, knowledge.follow(Catalogue)
        self._facts, self._weights = knowledge.follow(ItemFacts, self._on_items), knowledge[FieldWeights]
        knowledge.follow_view("summaries", self._on_summaries)
        self._attributes, self._paths = Index[str](), Index[Path]()
        self._entries, self._spans = np.zeros(0, ENTRY), np.zeros(0, np.int64)
        self._totals = self._holders = self._path_uses = self._priority = self._checksums = np.zeros(0, np.int64)
        self._measures: dict[str, Measure] = {}
        self._linked: set[str] = set()
        """The items that some item has pointed to."""
        self._postings = Postings.empty()
        self._pending = {knowledge.items.keys[code] for code in self._catalogue.codes.tolist()}
        if len(self._pending) >= _FEWEST_SAVED:
            with knowledge.untracked():
                self._start_from_saved()

    def snapshot(self) -> Attributes:
        self._catch_up()
        path_uses, measures = self._path_uses.copy(), []
        for measure in self._measures.values():
            if self._holds_numbers(measure):
                path_uses[self._paths.get(Path(measure.iri, NUMBER))] = 0
                measures += [] if measure.is_timestamp else [measure]
        measures.sort(key=lambda measure: (-len(measure.items), measure.iri))
        described = max(int(np.count_nonzero(self._checksums)), 1)
        return Attributes(
            self._entries,
            self._spans.reshape(-1, 3),
            (self._totals * (self._holders > 1) / (FULL_WEIGHT * described)).astype(np.float32),
            self._paths.keys[:],
            path_uses,
            self._attributes,
            self._postings,
            measures[:_MOST_MEASURES],
            self._weights.scales,
            self._checksums.copy(),
        )

    def _start_from_saved(self) -> None:
        """Take the entries that an earlier process saved, for each item whose facts and texts are still the same."""
        knowledge, (shared, facts) = self._knowledge, self._facts.digests()
        iris = [knowledge.items.keys[code] for code in range(self._catalogue.size)]
        hashes = pl.Series([title or "" for title in self._catalogue.titles]).hash().to_numpy().copy()
        summaries = knowledge.view("summaries")
        for items, more in ((facts["item"], facts["hash"]), (summaries["item"], summaries.hash_rows())):
            codes = knowledge.items.get_all(items)
            known = (codes != NONE) & (codes < len(iris))
            np.add.at(hashes, codes[known], more.to_numpy()[known])
        # It is saved anew when the catalogue has grown by a twentieth.
        size = round(20 * np.log(len(iris) + int(facts["count"].sum()) + len(summaries)))
        off = sorted(key for key, scale in self._weights.scales.items() if not scale)
        ontology = sorted(f"{subject} {property}" for subject, property, _ in knowledge.ontology.triples)
        key = digest(f"{_EDITION} {pl.__version__} {size} {off}", shared, *ontology)
        saved = knowledge.cache.arrays("attributes", key, lambda: self._as_arrays(iris, hashes))
        if self._pending:
            self._take(saved, hashes)

    def _as_arrays(self, iris: list[str], hashes: NDArray[np.uint64]) -> Arrays:
        self._catch_up()
        names = [iris, self._attributes.keys, self._paths.keys, sorted(self._linked), [*self._measures]]
        numbers = np.array([measure.padded(len(iris)) for measure in self._measures.values()])
        return {
            "names": np.frombuffer(json.dumps(names).encode(), np.uint8),
            "hashes": hashes,
            "entries": self._entries,
            "spans": self._spans.reshape(-1, 3),
            "priority": self._priority,
            "checksums": self._checksums.copy(),
            "numbers": numbers,
        }

    def _take(self, saved: Arrays, hashes: NDArray[np.uint64]) -> None:
        iris, attributes, paths, linked, properties = json.loads(saved["names"].tobytes())
        codes, size = self._knowledge.items.get_all(iris), len(hashes)
        rows = np.flatnonzero((codes != NONE) & (codes < size))
        rows = rows[hashes[codes[rows]] == saved["hashes"][rows]]
        codes, spans = codes[rows], np.zeros((size, 3), np.int64)
        self._attributes.add_all(attributes)
        self._paths.add_all(Path(*path) for path in paths)
        self._linked, self._entries = set(linked), saved["entries"]
        self._priority, self._checksums = np.zeros(size, np.int64), np.zeros(size, np.int64)
        spans[codes], self._spans = saved["spans"][rows], spans.ravel()
        self._priority[codes], self._checksums[codes] = saved["priority"][rows], saved["checksums"][rows]
        self._count(self._entries[entry_positions(spans[:, 0], spans[:, 2])], 1)
        for property, numbers in zip(properties, saved["numbers"], strict=True):
            has = ~np.isnan(numbers[rows])
            self._measures[property] = Measure.empty(property).updated(
                codes, codes[has], numbers[rows][has], self._priority
            )
        self._postings = self._postings.updated(codes, self._entries["attribute"], spans[:, ::2], self._priority)
        self._pending.difference_update(iris[row] for row in rows.tolist())

    def _on_items(self, items: set[str]) -> Outcome | None:
        """A new item that says nothing, and to which nothing points, changes nothing."""
        scopes = {path.property for path in self._paths.keys}
        awaited = [item for item in items if any(self._attributes.get(f"{scope} {item}") != NONE for scope in scopes)]
        items = self._facts.described_among(items) | set(filter(self._has_entries, items))
        items |= self._facts.pointing_at(awaited) if awaited else set()
        self._pending |= items
        return None if items else UNCHANGED

    def _on_summaries(self, change: RowChange) -> None:
        self._pending.update(change.old["item"], change.new["item"])

    def _has_entries(self, item: str) -> bool:
        return 0 <= (code := self._knowledge.items.get(item)) < len(self._checksums) and bool(self._checksums[code])

    def _holds_numbers(self, measure: Measure) -> bool:
        """A series may be called 24, so what the ontology declares to be individuals never counts."""
        numbers, others = (self._paths.get(Path(measure.iri, step)) for step in (NUMBER, DIRECT))
        uses = np.append(self._path_uses, 0)
        is_declared = OWL.ObjectProperty in self._knowledge.ontology.objects(measure.iri, RDF.type)
        return (
            bool(len(measure.items)) and not is_declared and uses[numbers] >= _NUMERIC * uses[[numbers, others]].sum()
        )

    def _catch_up(self) -> None:
        changed = []
        while self._pending:
            codes = self._knowledge.items.get_all(self._pending)
            codes = np.sort(codes[(codes != NONE) & (codes < self._catalogue.size)])
            linked = set(self._linked)
            for start in range(0, len(codes), _ITEMS_AT_ONCE):
                self._replace(codes[start : start + _ITEMS_AT_ONCE])
            changed.append(codes)
            self._pending = self._linked - linked
        if changed:
            spans = self._spans.reshape(-1, 3)[:, ::2]
            self._postings = self._postings.updated(
                np.concatenate(changed), self._entries["attribute"], spans, self._priority
            )

    def _replace(self, codes: Codes) -> None:
        """Work out these items' entries and numbers. Former entries stay in the array, unused."""
        items = [self._knowledge.items.keys[code] for code in codes.tolist()]
        facts = self._usable(self._facts.of([item for item in items if self._facts.is_item(item)]))
        rows = attribute_rows(self._facts, facts, self._texts(codes, items))
        self._linked.update(rows.filter(pl.col("scope") == ITEM)["value"].unique())
        rows = _weighted(rows, [item for item in items if item in self._linked])
        owners, added = self._knowledge.items.get_all(rows["item"]), np.empty(len(rows), ENTRY)
        added["attribute"] = self._attributes.add_all(rows["name"])
        added["path"], added["weight"] = self._path_codes(rows), rows["weight"].to_numpy()

        size = self._catalogue.size
        spans = padded(self._spans, 3 * size).reshape(-1, 3).copy()
        self._count(self._entries[entry_positions(spans[codes, 0], spans[codes, 2])], -1)
        self._count(added, 1)
        place = pl.Series(codes).search_sorted(pl.Series(owners)).to_numpy()
        is_word, counts = (rows["step"] == WORD).to_numpy(), np.bincount(place, minlength=len(codes))
        order = place.argsort(kind="stable")
        ends = len(self._entries) + counts.cumsum()
        spans[codes] = np.column_stack([ends - counts, ends - np.bincount(place[is_word], minlength=len(codes)), ends])
        self._entries, self._spans = extended(self._entries, added[order]), spans.ravel()

        is_own = (rows["property"] != ITEM).to_numpy()
        self._priority, self._checksums = padded(self._priority, size).copy(), padded(self._checksums, size)
        self._priority[codes] = priorities(items, np.bincount(place[is_own & ~is_word], minlength=len(codes)))
        self._checksums[codes] = 0
        hashes = rows.select("item", "name", "property", "weight").hash_rows().to_numpy().view(np.int64)
        np.add.at(self._checksums, owners[is_own], hashes[is_own])
        self._replace_numbers(codes, facts)

    def _usable(self, facts: pl.DataFrame) -> pl.DataFrame:
        """Without ids, addresses, times, and the fields that are switched off."""
        wanted = [
            each for each in facts["property"].unique() if self._is_on(each) and describes_taste(self._knowledge, each)
        ]
        return with_numbers(facts.filter(pl.col("property").is_in(wanted) & ~is_time() & ~is_address()))

    def _is_on(self, property: str) -> bool:
        return self._weights.scale(key_of(property)) > 0

    def _texts(self, codes: Codes, items: list[str]) -> pl.DataFrame:
        titles = [self._catalogue.titles[code] for code in codes.tolist()]
        texts = {
            OKM.title: pl.DataFrame({"item": items, "value": titles}, {"item": pl.String, "value": pl.String}),
            OKM.description: self._knowledge.rows_of("summaries", items).rename({"text": "value"}),
        }
        return pl.concat(
            (rows if self._is_on(property) else rows.clear()).drop_nulls().with_columns(property=pl.lit(property))
            for property, rows in texts.items()
        )

    def _path_codes(self, rows: pl.DataFrame) -> Codes:
        paths = rows.select("property", "step").unique()
        codes = pl.Series([self._paths.add(Path(*path)) for path in paths.iter_rows()], dtype=pl.Int64)
        coded = rows.select("property", "step").join(
            paths.with_columns(code=codes), on=["property", "step"], maintain_order="left"
        )
        return coded["code"].to_numpy()

    def _count(self, entries: NDArray[Any], sign: int) -> None:
        self._totals, self._holders = (padded(each, len(self._attributes)) for each in (self._totals, self._holders))
        self._path_uses = padded(self._path_uses, len(self._paths))
        np.add.at(self._totals, entries["attribute"], sign * entries["weight"].astype(np.int64))
        np.add.at(self._holders, entries["attribute"], sign)
        np.add.at(self._path_uses, entries["path"], sign)

    def _replace_numbers(self, codes: Codes, facts: pl.DataFrame) -> None:
        numbers = facts.drop_nulls("number").group_by("property", "item").agg(pl.col("number").min())
        for property in {*self._measures, *numbers["property"].unique()}:
            own = numbers.filter(pl.col("property") == property)
            measure = self._measures.get(property) or Measure.empty(property)
            items = self._knowledge.items.get_all(own["item"])
            self._measures[property] = measure.updated(codes, items, own["number"].to_numpy(), self._priority)


def _weighted(rows: pl.DataFrame, linked: list[str]) -> pl.DataFrame:
    """Each item's attributes once, by their shortest way, with `name` and `weight`. Facts come first, then titles.

    The more values a path gives an item, the less each one weighs.
    """
    rows = rows.with_columns(name=pl.concat_str("scope", "value", separator=" "), is_word=pl.col("step") == WORD)
    rows = rows.with_columns(order=pl.col("name").hash(), way=pl.col("property").hash() ^ pl.col("step").hash())
    rows = rows.sort("is_word", pl.col("property") != OKM.title, -pl.col("discount"), "order", "way").unique(
        ["item", "order"], keep="first", maintain_order=True
    )
    rows = rows.filter(pl.int_range(pl.len()).over("item", "is_word") < _MOST_ATTRIBUTES)
    weight = pl.col("discount") * FULL_WEIGHT / pl.len().over("item", "way").sqrt()
    rows = rows.select("item", "name", "property", "step", weight=weight.cast(pl.Int64))
    # An item that others point to has itself as an attribute, so that the link leads both ways.
    itself = [(item, f"{ITEM} {item}", ITEM, DIRECT, FULL_WEIGHT) for item in linked]
    return pl.concat([pl.DataFrame(itself, rows.schema, orient="row"), rows])

"""The facts about items, from the queries in queries/paths/. Facts about people are left out here."""

from collections.abc import Collection, Iterable
from functools import partial
from itertools import chain, filterfalse

import polars as pl

from okm.attributes.closure import Closure
from okm.attributes.own_paths import own_paths
from okm.attributes.properties import PATH, SAME_AS, SKOS_RELATED, describes_taste, draws_on_people, is_built_in
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.views import PATH_VIEW, RowChange
from okm.rdf.vocabulary import BASE, OKM, RDF

COLUMNS = ("item", "property", "value", "kind")
"""`kind` is null for an IRI, and for a literal the end of its datatype, such as #integer."""

_FIRST, _SECOND = PATH_VIEW + "properties", PATH_VIEW + "second-step"
# Past this many items, a rebuild is no slower than an update.
_MOST_ITEMS_FOLLOWED = 5_000
_IRI = r"^[A-Za-z][\w+.-]*:[^\s]+$"


class ItemFacts:
    """It holds no facts itself, but reads the views. Followers are told the IRIs of the items whose facts changed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._catalogue = knowledge.follow(Catalogue, self._on_items)
        self.closure = knowledge.follow(Closure, self._on_things)
        knowledge.follow_view(_SECOND, self._on_second_steps)
        rows = knowledge.follow_view(_FIRST, self._on_rows)
        self._own_paths = own_paths(knowledge)
        for name in self._own_paths:
            knowledge.follow_view(PATH_VIEW + name, self._on_path_rows)
        self._twins: dict[str, set[str]] = {}
        """The owl:sameAs links that are stated of items, in both directions."""
        self._join_twins(rows)

    def of(self, items: Collection[str] | None = None, properties: Collection[str] | None = None) -> pl.DataFrame:
        """The COLUMNS for some items, or for all. What is known of an item's twins counts as its own."""
        own = self._first_steps(items)
        twins = self._twin_pairs(filter(self.is_item, {*self._twins, *self.closure.linked}) if items is None else items)
        parts = [own, *map(partial(self._path_rows, items), self._own_paths)]
        if twins:
            names = {twin for _, twin in twins}
            theirs = pl.concat([self._first_steps(names), self._known_of(names).rename({"term": "item"})])
            pairs = pl.DataFrame(twins, ["own", "item"], orient="row")
            parts.append(pairs.join(theirs, on="item").drop("item").rename({"own": "item"}))
        rows = pl.concat([part.select(COLUMNS) for part in parts])
        rows = rows.filter(
            pl.col("property") != SAME_AS if properties is None else pl.col("property").is_in(list(properties))
        )
        hidden = self.never_shown(rows.filter(pl.col("kind").is_null())["value"].unique().to_list())
        return rows.filter(~pl.col("value").is_in(hidden)) if hidden else rows

    def properties(self) -> set[str]:
        """Those that items, or the things that they point to, may have."""
        self.of(set(filter(self.is_item, {*self._twins, *self.closure.linked})))
        views = (self._knowledge.view(name)["property"].drop_nulls().unique() for name in (_FIRST, _SECOND))
        return {*chain(*views), *(PATH + name for name in self._own_paths)}

    def second_steps(self, values: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
        """For each of these things, under each of its IRIs: its properties that lead to other things, with those."""
        rows = self._known_of({name for value in values for name in self.closure.same(value)})
        rows = rows.filter(pl.col("kind").is_null())
        usable = {each for each in rows["property"].unique() if describes_taste(self._knowledge, each)}
        rows = rows.filter(pl.col("property").is_in(list(usable - {SKOS_RELATED})))
        hidden = set(self.never_shown(rows["value"].unique().to_list()))
        found: dict[str, list[tuple[str, str]]] = {}
        for term, property, value in rows.select("term", "property", "value").iter_rows():
            if value not in hidden:
                found.setdefault(term, []).append((property, value))
        return found

    def digests(self) -> tuple[str, pl.DataFrame]:
        """A digest of what lies beyond the items' own facts, and a `hash` and `count` of each `item`'s facts."""
        facts, items = self.of(), self._knowledge.view("items")["item"]
        things = facts.filter(pl.col("kind").is_null())["value"].unique().to_list()
        steps = self.second_steps(things)
        onward = [(term, *step) for term, found in steps.items() for step in found]
        further = pl.DataFrame(onward, dict.fromkeys(COLUMNS[:3], pl.String), orient="row")
        links = self._knowledge.view(PATH_VIEW + "closure")
        hidden = sorted(self.never_shown({*links["term"], *links["value"]}))

        def hashes(rows: pl.DataFrame) -> pl.Series:
            return rows.with_columns(is_item=pl.col("value").is_in(items.implode())).hash_rows()

        own = facts.select("item", hash=hashes(facts)).group_by("item").agg(pl.col("hash").sum(), count=pl.len())
        return digest(str(hashes(further).sum()), str(hashes(links).sum()), *hidden), own

    def never_shown(self, things: Collection[str]) -> list[str]:
        """Those that are people, or classes of RDF's or okm's own."""
        return [*self._people(things), *(thing for thing in things if is_built_in(self._knowledge, thing))]

    def described_among(self, items: set[str]) -> set[str]:
        """Those of which more is known than their id and their service."""
        if len(items) > _MOST_ITEMS_FOLLOWED:
            return items
        titled = {
            item for item in items if self.is_item(item) and self._catalogue.titles[self._knowledge.items.get(item)]
        }
        twinned = {item for item, _ in self._twin_pairs(items)}
        rows = self._knowledge.rows_of(_FIRST, items).select("item", "property").rows()
        described = {item for item, property in rows if property != OKM.service}
        return items if self._own_paths else titled | twinned | described

    def is_item(self, iri: str) -> bool:
        code = self._knowledge.items.get(iri)
        return 0 <= code < self._catalogue.size and bool(self._catalogue.ids[code])

    def _first_steps(self, items: Collection[str] | None) -> pl.DataFrame:
        rows = self._knowledge.view(_FIRST) if items is None else self._knowledge.rows_of(_FIRST, items)
        return self._impersonal(rows).select(COLUMNS)

    def _path_rows(self, items: Collection[str] | None, name: str) -> pl.DataFrame:
        rows = self._knowledge.view(PATH_VIEW + name).select("item", "value").drop_nulls()
        rows = rows if items is None else rows.filter(pl.col("item").is_in(list(items)))
        kind = pl.when(~pl.col("value").str.contains(_IRI)).then(pl.lit("#string"))
        return rows.with_columns(property=pl.lit(PATH + name), kind=kind)

    def _known_of(self, things: Collection[str]) -> pl.DataFrame:
        rows = self._knowledge.rows_of(_SECOND, [*filterfalse(self.is_item, things)]).drop_nulls("property")
        people = self._people(rows["term"].unique().to_list())
        return self._impersonal(rows.filter(~pl.col("term").is_in(people))).select("term", *COLUMNS[1:])

    def _people(self, things: Collection[str]) -> list[str]:
        """Those that are a user, an event or the like, or are the same as one."""
        # Descriptors and services are most of all values, and are never people.
        things = [thing for thing in things if not thing.startswith((BASE + "value/", BASE + "data/service/"))]
        if not things:
            return []
        names = {name: thing for thing in things for name in self.closure.same(thing)}
        rows = self._knowledge.rows_of(_SECOND, names).filter(pl.col("personal").is_in(["true", "1"]))
        return [name for term in rows["term"] for name in self.closure.same(term)]

    def _impersonal(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Without what rules have inferred from facts about people."""
        rows = rows.drop_nulls("value").with_columns(pl.col("kind", "unsure").replace("", None))
        if not rows["unsure"].count():
            return rows
        key = pl.when(pl.col("property") == RDF.type).then("value").otherwise("property")
        unsure = rows.drop_nulls("unsure").select(key.unique()).to_series()
        personal = [each for each in unsure if draws_on_people(self._knowledge, each)]
        return rows.filter(pl.col("unsure").is_null() | ~key.is_in(personal))

    def _join_twins(self, rows: pl.DataFrame) -> None:
        for item, twin in rows.filter(pl.col("property") == SAME_AS).select("item", "value").iter_rows():
            self._twins.setdefault(item, set()).add(twin)
            self._twins.setdefault(twin, set()).add(item)

    def _with_twins(self, things: Iterable[str]) -> set[str]:
        found = set(things)
        pending = list(found)
        while pending:
            thing = pending.pop()
            fresh = {*self._twins.get(thing, ()), *self.closure.same(thing)} - found
            found |= fresh
            pending += fresh
        return found

    def _twin_pairs(self, items: Iterable[str]) -> list[tuple[str, str]]:
        linked = (item for item in items if item in self._twins or self.closure.has_links(item))
        return [(item, twin) for item in linked for twin in self._with_twins([item]) if twin != item]

    def _on_items(self, change: ItemChange) -> set[str]:
        return {self._knowledge.items.keys[code] for code in change.items.tolist()}

    def _on_rows(self, change: RowChange) -> set[str] | Outcome:
        old, new = (
            set(rows.filter(pl.col("property") == SAME_AS).select("item", "value").rows())
            for rows in (change.old, change.new)
        )
        if old - new:
            return REBUILD  # the link may be stated of the other twin too
        self._join_twins(change.new)
        return self._with_twins([*change.old["item"], *change.new["item"]])

    def _on_path_rows(self, change: RowChange) -> set[str]:
        rows = pl.concat([change.old.select("item", "value").unique(), change.new.select("item", "value").unique()])
        return set(rows.filter(rows.is_unique())["item"].drop_nulls())

    def _on_second_steps(self, change: RowChange) -> set[str] | Outcome:
        return self._on_things({*change.old["term"], *change.new["term"]})

    def _on_things(self, things: set[str]) -> set[str] | Outcome:
        """Find the items whose paths pass through these things. It reads every fact, but such edits are rare."""
        near = self.closure.leading_to(things)
        pointing = self._knowledge.view(_SECOND).filter(pl.col("value").is_in(list(near)))["term"]
        # One step further back lie the things with such a value, and two steps back the twins of items.
        near = self.closure.under({*near, *pointing})
        twins = self._knowledge.view(_SECOND).filter(pl.col("value").is_in(list(near)))["term"]
        items = {item for item in self._with_twins({*near, *twins}) if self.is_item(item)} | self.pointing_at(near)
        return REBUILD if len(items) > _MOST_ITEMS_FOLLOWED else items or UNCHANGED

    def pointing_at(self, things: Collection[str]) -> set[str]:
        """The items that have one of these as a value."""
        views = [_FIRST, *(PATH_VIEW + name for name in self._own_paths)]
        found = (self._knowledge.view(view).filter(pl.col("value").is_in(list(things)))["item"] for view in views)
        return self._with_twins(item for items in found for item in items.drop_nulls())

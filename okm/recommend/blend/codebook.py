"""Translates between the knowledge's codes, which differ from run to run, and the blend's numbers, which do not."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import NONE, Codes, Ragged, joined, numbered, ranks
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest, fingerprint
from okm.knowledge.catalogue import Catalogue, Descriptions, ItemChange, Services
from okm.knowledge.dependencies import REBUILD, Outcome
from okm.knowledge.history import Events, History
from okm.rdf.layout import local_name
from okm.rdf.vocabulary import OKM
from okm.recommend.blend.circumstances import Circumstances
from okm.recommend.blend.tallies import Array, Lists, distinct
from okm.recommend.blend.world import SERIES, Log, Names, Step, Stock, World


class _Built(NamedTuple):
    through: int
    world: World
    codes: dict[Step, Codes]
    strays: bool
    """Whether some of its events name what the catalogue lacks."""


class _Last:
    """The world in use. What it has worked out from the events outlives a change to the catalogue."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.circumstances, self.history = knowledge[Circumstances], knowledge.follow(History)
        self.built: _Built | None = None


class Codebook:
    """`codes[step]` gives each number's code, and `numbers[step]` each code's number, or NONE."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._last = knowledge, knowledge[_Last]
        self.circumstances = self._last.circumstances
        catalogue = knowledge.follow(Catalogue, self._on_items)
        services, descriptions = knowledge[Services], knowledge[Descriptions]
        items = np.full(catalogue.size, NONE)
        items[catalogue.rank[catalogue.codes]] = catalogue.codes
        items = items[items != NONE]
        self.codes: dict[Step, Codes] = {"services": services.codes, "contents": items}
        self.numbers: dict[Step, Codes] = {
            "services": _inverse(services.codes, len(knowledge.services)),
            "contents": _inverse(items, len(knowledge.items)),
        }
        service, described = self.numbers["services"][catalogue.service[items]], descriptions.direct
        iris, count = knowledge.descriptors.keys, len(services.codes)
        by_iri = ranks(iris)
        keys, term = numbered(described.field * len(iris) + by_iri[described.descriptor])
        field, rank = np.divmod(keys, max(len(iris), 1))
        self.descriptor: Codes = np.concatenate([np.full(count, NONE), _inverse(by_iri, len(iris))[rank]])
        """Each term's descriptor code."""
        ids, titles, descriptor = catalogue.ids, catalogue.titles, self.descriptor
        self.stock = Stock(
            services=count,
            service=service,
            # Services are the first terms. With only one, no item has it: it would tell nothing.
            terms=_led_by(np.where(count > 1, service, NONE), Lists(described.rows, count + term), items),
            field=np.concatenate([np.zeros(count, np.int64), field + 1]),
            fields=[OKM.service, *descriptions.fields],
            latitude=catalogue.latitude[items],
            longitude=catalogue.longitude[items],
            names=Names(
                id=lambda item: ids[items[item]],
                title=lambda item: titles[items[item]] or "",
                term=lambda term: local_name(iris[descriptor[term]]),
            ),
        )
        self._serving, self._strays = np.append(service, NONE), False
        self._narrower: dict[str, list[str]] = {}
        for narrow, broad in knowledge.view("broader").select("narrow", "broad").sort("narrow").iter_rows():
            self._narrower.setdefault(broad, []).append(narrow)
        self._found_terms: dict[str, Array] = {}

    def _on_items(self, change: ItemChange) -> Outcome | None:
        # Titles bear only on the order of episodes.
        return REBUILD if change.reshaped or SERIES in self.stock.fields else None

    def number(self, step: Step, iri: str) -> int:
        """NONE unless the IRI is a service's, or an item's."""
        index = self._knowledge.services if step == "services" else self._knowledge.items
        return int(self.numbers[step][min(index.get(iri), len(self.numbers[step]) - 1)])

    def terms(self, iri: str) -> Array:
        """The terms of a descriptor, in order: in any field, and with those under it."""
        if iri not in self._found_terms:
            codes = np.array([*map(self._knowledge.descriptors.get, (iri, *self._narrower.get(iri, ())))])
            codes = codes[(codes != NONE) & (codes < len(self._terms.rows.starts) - 1)]
            self._found_terms[iri] = distinct(self._terms.gather(codes)[1])
        return self._found_terms[iri]

    def log(self, events: Events) -> Log:
        """One user's events. A rating that has since been replaced is left out."""
        events = events[~events["replaced"]] if np.count_nonzero(events["replaced"]) else events
        return self._log(events, events["reward"])

    def world(self, through: int, *, kept: bool = True) -> World:
        """Of the events up to an ordinal. Unless it is `kept`, it is a snapshot for another thread to work on."""
        world = self._inherited(through) or self._assembled(through)
        if kept:
            self.keep(through, world)
        return world

    def keep(self, through: int, world: World) -> None:
        """Take up a world of this codebook's, with all that has been built on it."""
        if world.stock is self.stock:
            self._last.built = _Built(through, world, self.codes, self._strays)

    def basis(self, world: World) -> Callable[[], str]:
        """A digest of all that a fit reads, to be worked out in any thread."""
        log, stock, marks = world.log, world.stock, self.circumstances.marks()

        def digested() -> str:
            events = (np.diff(log.user) != 0, log.item, log.service, log.time, log.slot, log.reward, log.count)
            catalogue = (stock.service, stock.terms.rows.starts, stock.terms.values, stock.latitude, stock.longitude)
            return digest(fingerprint(*events, marks[log.context], *catalogue), *stock.fields, *world.dimensions)

        return cache(digested)

    def repeats(self, by_code: Array) -> Array:
        """A value for each service's code, and last for NONE, by number."""
        found: Array = by_code[self._service_codes]
        return found

    @cached_property
    def _terms(self) -> Lists:
        return Lists.grouped(self.descriptor, np.arange(len(self.descriptor)), self.descriptor.max(initial=0) + 1)

    @cached_property
    def _service_codes(self) -> Codes:
        return np.append(self.codes["services"], NONE)

    def _inherited(self, through: int) -> World | None:
        last = self._last.built
        if last is None or last.through != through:
            return None
        if last.world.stock is self.stock:
            return last.world
        if last.strays or not np.array_equal(last.codes["services"], self.codes["services"]):
            return None
        return last.world.restocked(self.stock, _looked_up(self.numbers["contents"], last.codes["contents"]))

    def _assembled(self, through: int) -> World:
        keys, history = self._knowledge.users.keys, self._last.history
        events = joined([history.of(NONE), *map(history.of, sorted(history.by_user, key=keys.__getitem__))])
        if (later := events["ordinal"] > through).any():
            events = events.compress(~later)
        log = self._log(events, events["worth"])
        self._strays |= bool(((log.item == NONE) & (events["item"] != NONE)).any())
        return World(self.stock, log, self.circumstances.dimensions, self._knowledge.cache)

    def _log(self, events: Events, reward: Array) -> Log:
        item, situation = _looked_up(self.numbers["contents"], events["item"]), events["situation"]
        named = _looked_up(self.numbers["services"], events["service"])
        service = np.where(item == NONE, named, self._serving.take(item))
        slots, contexts = self.circumstances.slots, self.circumstances.contexts
        situation = np.minimum(situation, len(slots) - 1)
        count = np.where(events["rated"], 1, np.maximum(events["count"], 1)).astype(np.float32)
        reward = reward * ((1 + np.log(count)) / count)
        columns = events["time"].copy(), slots.take(situation), reward, count, contexts.take(situation, 0)
        return Log(events["user"].astype(np.int32), item, service, *columns)


def _led_by(first: Codes, lists: Lists, keys: Codes) -> Lists:
    """The lists of these keys, each after its `first` value unless that is NONE."""
    owners, values = lists.gather(keys)
    led = first != NONE
    places = Ragged(owners, len(keys)).starts[:-1][led]
    owners, values = np.insert(owners, places, np.flatnonzero(led)), np.insert(values, places, first[led])
    return Lists(Ragged(owners, len(keys)), values.astype(np.int32))


def _inverse(codes: Codes, size: int) -> Codes:
    numbers = np.full(size + 1, NONE)
    numbers[codes] = np.arange(len(codes))
    return numbers


def _looked_up(numbers: Codes, codes: Codes) -> Codes:
    found: Codes = numbers.take(np.minimum(codes, len(numbers) - 1))
    return found

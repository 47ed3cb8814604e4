"""After random writes, every cache equals one that is built from nothing.

The caches are found in the source, so a new one is tested without being listed here. Two caches are equal if their
public attributes are. A cache whose layout depends on the order of the writes, or that shows its contents only through
methods, needs an entry in READINGS.
"""

import random
import re
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import okm
from okm.knowledge import per_user, view_rows
from okm.knowledge.arrays import NONE, Index
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import Cache
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.dependencies import UNCHANGED
from okm.knowledge.history import History
from okm.knowledge.per_user import PerUser, PerUserRows
from okm.learning.learned_graphs import relearned
from okm.rdf.layout import LEARNED, STATED
from okm.rdf.vocabulary import OKM, PREFIXES, RDF
from okm.recommend.methods.concept_map.lexicon import Lexicon
from tests.attributes.readings import read_attributes
from tests.recommend import households

NUMBERINGS = ("users", "items", "services", "descriptors", "situations")
METHODS = ("blend", "okm", "popular", "comer", "mmedia2u", "concept-map")


def known_times(times):
    return {item: time for item, time in enumerate(times.tolist()) if not np.isnan(time)}


def caches_in_the_source():
    """Whatever some module gets by `knowledge[...]` or `knowledge.follow(...)`."""
    root, found = Path(okm.__file__).parent, {}
    for path in sorted(root.rglob("*.py")):
        if names := re.findall(r"knowledge(?:\[|\.follow\()(\w+)[],)]", path.read_text("utf-8")):
            module = import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            found.update((vars(module)[name], None) for name in names if name in vars(module))
    return [build for build in found if not getattr(build, "_is_protocol", False)]


def plain(value, caches, parents=()):
    """A value's public contents as plain data. Another cache within it is left out, since it is compared by itself."""
    if isinstance(value, float | np.floating):
        return str(round(float(value), 9) + 0.0)
    if value is None or isinstance(value, str | bytes | int | np.generic):
        return value
    if (parents and id(value) in caches) or id(value) in parents or callable(value) or isinstance(value, Knowledge):
        return None
    parents = (*parents, id(value))
    if isinstance(value, np.ndarray):
        return plain(value.tolist(), caches, parents)
    if isinstance(value, pl.DataFrame):
        return sorted(value.rows(), key=str)
    if isinstance(value, set | frozenset):
        return sorted(map(repr, value))
    if isinstance(value, dict):
        return {key: plain(part, caches, parents) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part, caches, parents) for part in value]
    public = {
        name: part
        for name, part in getattr(value, "__dict__", {}).items()
        if not name.startswith("_") and not isinstance(getattr(type(value), name, None), cached_property)
    }
    return plain(public, caches, parents)


def users(knowledge):
    return range(len(knowledge.users))


def services(knowledge):
    return [*knowledge[Services].codes.tolist(), NONE]


def columns(records, *, without):
    return {name: records[name] for name in records.dtype.names if name != without}


def read_catalogue(catalogue, knowledge):
    in_order = sorted(catalogue.codes.tolist(), key=catalogue.rank.__getitem__)
    by_service = [set(catalogue.of_service(service).tolist()) for service in services(knowledge)]
    return {**vars(catalogue), "codes": in_order, "_by_service": by_service}


def read_past_situations(past, knowledge):
    owners, cells = past.cells_of(np.arange(len(knowledge.situations)))
    dimensions = [past.dimensions.keys[code] for code in past.dimension_of[cells]]
    first_with_setting = [past.setting.tolist().index(setting) for setting in past.setting]
    return set(zip(owners, map(past.cells.keys.__getitem__, cells), dimensions, strict=True)), first_with_setting


def read_usage(tables, knowledge):
    cells = tables.situations.cells.keys
    return [
        (
            usage.services,
            usage.overall,
            usage.weights,
            {cells[cell]: usage.rewards[at] for cell, at in usage.rows.items()},
        )
        for usage in map(tables.of, users(knowledge))
    ]


def read_choices(choices, knowledge):
    cells = choices.situations.cells.keys
    return [
        (found.items, found.counts, found.dimensions, [{cells[cell] for cell in each} for each in found.cells])
        for found in map(choices.of, users(knowledge))
    ]


def outdated_facts(remembered, knowledge):
    stored = {}
    for subject, property, value, graph in knowledge.reader.about({*remembered.types, *remembered.situations}, STATED):
        stored.setdefault(subject, {})[property, value] = graph
    types = {
        iri: {value for property, value in stored.get(iri, ()) if property == RDF.type} for iri in remembered.types
    }
    return [iri for iri, kinds in remembered.types.items() if set(kinds) != types[iri]] + [
        iri for iri, facts in remembered.situations.items() if facts != stored.get(iri)
    ]


def outdated_learning(remembered, knowledge):
    quads = set(remembered.repeats or ()).union(*remembered.weights.values())
    return quads.difference(knowledge.reader.about({quad[0] for quad in quads}, LEARNED))


def all_edges(concept_map, knowledge):
    return concept_map.leaving(np.arange(knowledge[Lexicon].size))


# By the name of the cache. None marks one that only remembers what it was asked, and is checked through the answers.
READINGS = {
    "ReleaseTimes": lambda times, _: (known_times(times.time), times.newest(-1)),
    "creation_times": lambda times, _: known_times(times),
    "Ages": lambda ages, _: (known_times(ages.created), ages.rates),
    **dict.fromkeys(["Circumstances"]),
    **dict.fromkeys(["AttributeIndex", "EmbeddingIndex", "PendingTexts"]),
    "current_attributes": lambda attributes, _: read_attributes(attributes),
    "RecentlyRead": outdated_facts,
    "StoredLearning": outdated_learning,
    "Catalogue": read_catalogue,
    "PastSituations": read_past_situations,
    "History": lambda history, _: {
        user: (history.iris(events), columns(events, without="row")) for user, events in history.by_user.items()
    },
    "UsageTotals": lambda totals, knowledge: (
        [totals.of(user) for user in users(knowledge)],
        totals.liking_of(np.arange(len(knowledge.items))),
    ),
    "Population": lambda population, _: (population.popularity, population.service_rewards, population.repeats),
    "UsageTables": read_usage,
    "Tastes": lambda tastes, knowledge: [
        (taste.descriptors, taste.likings, taste.uses) for taste in map(tastes.of, users(knowledge))
    ],
    "Kinds": lambda kinds, knowledge: (
        [kinds.of(item) for item in range(knowledge[Catalogue].size)],
        [kinds.marks(kind, True) for kind in knowledge.descriptors.keys],
    ),
    "ChosenContents": read_choices,
    "CatalogueMap": all_edges,
    "GenericMap": all_edges,
    "CaptureContexts": lambda made, _: (
        made.times,
        made.clock,
        made.any,
        [made.activity_sets.keys[at] for at in made.activities],
    ),
    "ItemUsers": lambda audiences, knowledge: [audiences.cosines(item) for item in range(knowledge[Catalogue].size)],
    "PopularOrder": lambda order, knowledge: [
        order.first(service, 2, lambda codes: codes == codes, []) for service in services(knowledge)
    ],
}


def contents(knowledge, builders):
    built = {build: knowledge[build] for build in builders}
    caches, found = {id(knowledge[build]) for build in knowledge.builders()}, {}
    for build, cache in built.items():
        name = build.__name__
        if name in READINGS:
            cache = READINGS[name] and READINGS[name](cache, knowledge)
        elif isinstance(cache, PerUser):
            cache = [cache.of(user) for user in users(knowledge)]
        elif isinstance(cache, PerUserRows):
            cache = [cache.of(user) for user in knowledge.users.keys]
        found[f"{build.__module__}.{name}"] = plain(cache, caches)
    return found


def rebuilt(knowledge):
    """New caches over the same store. They number the individuals alike, so that their arrays can be compared."""
    fresh = Knowledge(knowledge.reader.store, knowledge.assets, Cache(None), knowledge.pseudonym)
    fresh.cache._remembered, fresh._ontology = knowledge.cache._remembered, knowledge.ontology
    for name in NUMBERINGS:
        setattr(fresh, name, Index())
        getattr(fresh, name).add_all(getattr(knowledge, name).keys)
    return fresh


def answers(engine, knowledge, question):
    user, options = question
    engine.workspace._live, live = knowledge, engine.workspace._live
    try:
        found = [engine.recommend_contents(user, **{**options, "method": method}) for method in METHODS]
    finally:
        engine.workspace._live = live
    return [[(result.id, round(result.score, 6)) for result in answer.results] for answer in found]


def put_items(engine, chance):
    made = {"latitude": 50 + chance.random(), "longitude": 8.0, "title": chance.choice(["A", "On science"])}
    made |= chance.choice([{}, {"created": "2025-06-01T10:00:00Z"}, {"description": "Nature and comedy"}])
    numbers = chance.sample(range(30), chance.randint(1, 3))
    engine.put("items", [{**households.item(chance, number), **made, "service": None} for number in numbers])


def move_item(engine, chance):
    item = f"<{PREFIXES['item']}i{chance.randrange(16)}>"
    service = f"<{PREFIXES['service']}{chance.choice(['TV', 'Music'])}>"
    engine.update(
        f"PREFIX okm: <{OKM.iri}> DELETE {{ {item} okm:service ?old }} INSERT {{ {item} okm:service {service} }}"
        f"WHERE {{ {item} a okm:Content OPTIONAL {{ {item} okm:service ?old }} }}"
    )


def delete_item(engine, chance):
    with suppress(okm.OkmError):  # it has events, or does not exist
        engine.delete_item(f"i{chance.randrange(12, 20)}")


def name_new_things(engine, chance):
    context = {"place": f"p{chance.randrange(9)}"}
    engine.feedback(f"new{chance.randrange(3)}", item=f"i{chance.randrange(40)}", context=context)


def use_a_service(engine, chance):
    engine.feedback("ann", service=f"S{chance.randrange(4)}")


def record_events(engine, chance):
    engine.record([households.event(chance) for _ in range(chance.randint(1, 3))])


def rate_again(engine, chance):
    """With known users, items and situations, and times out of order."""
    verdict = chance.choice([{}, {"action": "like"}, {"action": "dislike"}, {"rating": 1}, {"rating": 5}])
    time = f"2026-03-02T08:{chance.randrange(60):02}:00Z"
    engine.record([{"user": chance.choice(["ann", "bo"]), "item": f"i{chance.randrange(3)}", "time": time, **verdict}])


def put_preference(engine, chance):
    households.put(engine, households.preferences, [households.preference(chance)])


def put_user(engine, chance):
    user = {"id": chance.choice(households.USERS), "birth_year": chance.randint(1980, 2020)}
    engine.put("users", [{**user, "group": chance.choice(["g", "h", None])}])


def store_context(engine, chance):
    engine.set_context(chance.choice(households.USERS), {"place": chance.choice(["home", "work"])})


WRITES = [put_items, move_item, delete_item, name_new_things, use_a_service, put_preference, put_user, store_context]
WRITES += [record_events, rate_again, rate_again, put_items]


def write_something(engine, chance):
    chance.choice(WRITES)(engine, chance)


@pytest.fixture
def filled(engine, monkeypatch):
    monkeypatch.setattr(per_user, "_LONG_HISTORY", 3)
    monkeypatch.setattr(view_rows, "_SHORT_PATCH", 12)
    households.fill(engine, random.Random(0), events=10)
    return engine


def first_difference(kept, expected):
    if isinstance(kept, list) and isinstance(expected, list):
        kept, expected = dict(enumerate(kept)), dict(enumerate(expected))
    if isinstance(kept, dict) and isinstance(expected, dict):
        key = next(key for key in [*kept, *expected] if kept.get(key, "absent") != expected.get(key, "absent"))
        return f"[{key!r}]" + first_difference(kept.get(key, "absent"), expected.get(key, "absent"))
    return f" is {kept!r:.100}, and a rebuild has {expected!r:.100}"


def differences(engine, chance, writes):
    """A line for each cache that differs from a rebuild, after the first write at which any does."""
    live, question = engine.workspace.knowledge, next(households.questions(chance, 1))
    answers(engine, live, question)
    builders = list(dict.fromkeys([*caches_in_the_source(), *live.builders()]))
    contents(live, builders)
    for write in writes:
        write(engine, chance)
        fresh, question = rebuilt(live), next(households.questions(chance, 1))
        kept, expected = contents(live, builders), contents(fresh, builders)
        if differing := [name for name in kept if kept[name] != expected[name]]:
            return [
                f"after {write.__name__}, {name}{first_difference(kept[name], expected[name])}" for name in differing
            ]
        assert answers(engine, live, question) == answers(engine, fresh, question), write.__name__
    return []


def test_every_cache_equals_a_rebuild_after_random_writes(filled):
    chance, knowledge = random.Random(0), filled.workspace.knowledge
    found = differences(filled, chance, chance.sample(WRITES * 2, 2 * len(WRITES)))
    assert not found, "\n".join(found)
    for view in knowledge.views.values():
        assert sorted(view.frame.rows(), key=str) == sorted(view.fetch().rows(), key=str), view.name


def test_the_learned_graphs_equal_what_is_learned_afresh(filled):
    chance, knowledge = random.Random(1), filled.workspace.knowledge
    for write in [*WRITES, *[rate_again] * 30]:
        write(filled, chance)
        assert not any(relearned(rebuilt(knowledge), None)), write.__name__


def test_an_event_takes_one_transaction_and_leaves_no_trace_if_that_fails(filled, monkeypatch):
    event = {"user": "ann", "item": "i1", "time": "2026-03-01T08:00:00Z", "action": "like"}
    filled.record([event])
    knowledge, sizes = filled.workspace.knowledge, []
    store, commit = knowledge.reader.store, knowledge.reader.store.commit
    monkeypatch.setattr(store, "commit", lambda remove, add: sizes.append(len(add)) or commit(remove, add))
    filled.record([{**event, "time": "2026-03-01T08:01:00Z"}])
    assert len(sizes) == 1

    def fail(*_):
        raise okm.WorkspaceError("the disk has failed")

    events = knowledge[History].size
    monkeypatch.setattr(store, "commit", fail)
    with pytest.raises(okm.WorkspaceError):
        filled.record([{**event, "action": "dislike"}])
    assert knowledge[History].size == events
    assert not any(relearned(knowledge, None))


def test_a_cache_that_misses_a_change_is_noticed(filled):
    class Forgetful:
        def __init__(self, knowledge):
            self.events = knowledge.follow(History, lambda _: UNCHANGED).size

    filled.workspace.knowledge[Forgetful]
    [found] = differences(filled, random.Random(0), [record_events])
    assert "Forgetful['events'] is 10" in found


def test_small_writes_rebuild_nothing_that_grows_with_the_catalogue_or_the_history(filled):
    chance, knowledge = random.Random(0), filled.workspace.knowledge
    large = [build for build in caches_in_the_source() if build.__name__ in ("Catalogue", "History", "UsageTotals")]
    before = [knowledge[build] for build in large]
    for write in WRITES:
        write(filled, chance)
    assert len(before) == 3
    assert [knowledge[build] for build in large] == before

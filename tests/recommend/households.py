"""Seeded, made-up workspaces that use every part of the okm method."""

from okm.importers.report import ImportOptions
from okm.importers.tables import items, preferences, users, variants
from okm.ingest import imports
from okm.tables import Table

USERS = ["ann", "bo", "kid"]
GENRES = ["comedy", "sitcom", "horror", "nature", "science", "noir"]


def put(engine, importer, records):
    table = Table.from_records("made-up", records, known=())
    imports.run(engine.workspace, "made-up", ImportOptions(), lambda batch: importer.add(batch, table))


def context(chance):
    given = {
        "place": chance.choice(["home", "work", "train"]),
        "companion": chance.choice(["alone", "family", "friends|family"]),
        "bandwidth_kbps": chance.choice([3, 20, 500]),
    }
    return {key: value for key, value in given.items() if chance.random() < 0.7}


def time(chance):
    return f"2026-03-{chance.randint(1, 9):02}T{chance.choice([8, 13, 20]):02}:00:00Z"


def item(chance, number):
    return {
        "id": f"i{number}",
        "service": ["TV", "Music", "News", None][number % 4],
        "genre": chance.sample(GENRES, chance.randint(0, 2)),
        "channel": chance.choice(["one", "two", None]),
        "min_age": chance.choice([None, 0, 16]),
        "available_until": chance.choice([None, None, None, "2026-03-05"]),
    }


def event(chance):
    target = {"service": "News"} if chance.random() < 0.15 else {"item": f"i{chance.randrange(12)}"}
    verdict = chance.choice([{}, {}, {"action": "like"}, {"action": "dislike"}, {"rating": chance.randint(1, 5)}])
    return {"user": chance.choice(USERS), "time": time(chance), **target, **verdict, **context(chance)}


def preference(chance):
    field, value = chance.choice([("genre", "comedy"), ("genre", "science"), ("service", "TV"), ("item", "i1")])
    condition = chance.choice([{}, {"place": "home|work"}, {"daypart": "evening", "place": "home"}])
    return {
        "user": chance.choice(USERS),
        "field": field,
        "value": value,
        "weight": chance.randint(-9, 9) / 10,
        **condition,
    }


def fill(engine, chance, events=40):
    put(engine, users, [{"id": "kid", "birth_year": 2018, "group": "g"}, {"id": "new", "group": "g"}])
    put(engine, preferences, [{**preference(chance), "user": None, "group": "g"}])
    put(engine, items, [item(chance, number) for number in range(16)])
    put(engine, variants, [{"item": f"i{n}", "modality": "video", "url": "v", "kbps": 300 * n} for n in (1, 2)])
    engine.record([event(chance) for _ in range(events)])
    for _ in range(6):
        put(engine, preferences, [preference(chance)])


def questions(chance, count):
    for _ in range(count):
        yield (
            chance.choice([*USERS, "new", "stranger"]),
            {"time": time(chance), "context": context(chance), "method": "okm"},
        )

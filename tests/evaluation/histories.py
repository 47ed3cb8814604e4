"""Made-up histories whose right answers are known."""

import random
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 1, 9, tzinfo=UTC)
PLACES = {"home": "TV", "work": "News", "gym": "Music"}
ITEMS = [
    {"id": f"{service}-{number}", "service": service, "genre": f"kind {number % 4}"}
    for service in PLACES.values()
    for number in range(12)
]


def habits(users=12, days=30, seed=1):
    """One event a user and day. The place settles the service, and each user has three favourites in each."""
    chance = random.Random(seed)
    return [
        {
            "user": f"u{user}",
            "item": f"{PLACES[place]}-{(user + chance.randrange(3)) % 12}",
            "time": (START + timedelta(days=day)).isoformat(),
            "place": place,
        }
        for day in range(days)
        for user in range(users)
        for place in [chance.choice(list(PLACES))]
    ]


def table(rows):
    columns = list(dict.fromkeys(column for row in rows for column in row))
    return "\n".join(
        ",".join(map(str, line)) for line in [columns, *([row.get(c, "") for c in columns] for row in rows)]
    )


def dropping(column, rows):
    return [{key: value for key, value in row.items() if key != column} for row in rows]


def fill(engine, folder, events, items=ITEMS):
    for kind, rows in (("items", items), ("events", events)):
        (folder / f"{kind}.csv").write_text(table(rows), "utf-8")
        engine.import_files(kind, folder / f"{kind}.csv")

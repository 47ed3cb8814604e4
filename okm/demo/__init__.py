"""The demo's household. The people, the programmes and the history are all made up."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from okm.engine import Engine
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables import events, items, preferences, users, variants
from okm.ingest import imports
from okm.media.probe import has_pyav
from okm.tables import Table

WEEKS = 6
# The day after the history ends.
MONDAY = "2027-01-04"

Row = Mapping[str, object]


class _Series(NamedTuple):
    title: str
    service: str
    genre: str
    min_age: int
    episodes: int


_SERIES = [
    _Series("Harbour Patrol", "TV", "crime", 12, 40),
    _Series("The Outer Moons", "TV", "science fiction", 12, 40),
    _Series("Wild Rivers", "TV", "nature", 0, 20),
    _Series("Otter and Owl", "TV", "comedy", 0, 45),
    _Series("One Pan Suppers", "TV", "cooking", 0, 20),
    _Series("The Cellar Door", "TV", "horror", 16, 8),
    _Series("Morning Briefing", "News", "news", 0, 45),
    _Series("Ridge Walks", "Podcasts", "hiking", 0, 40),
    _Series("Late Quartet", "Music", "jazz", 0, 5),
    _Series("Paper Kites Club", "Music", "pop", 0, 5),
]


class _Habit(NamedTuple):
    user: str
    weekend: bool
    hour: int
    place: str
    companion: str
    series: Sequence[str]
    chance: float


_HABITS = [
    _Habit("ada", False, 7, "home", "family", ["Morning Briefing"], 0.9),
    _Habit("ada", False, 8, "train", "alone", ["Ridge Walks", "Late Quartet"], 0.8),
    _Habit("ada", False, 14, "office", "alone", ["Late Quartet"], 0.6),
    _Habit("ada", False, 18, "home", "alone", ["The Outer Moons", "The Outer Moons", "Harbour Patrol"], 0.9),
    _Habit("ada", True, 17, "home", "family", ["Wild Rivers", "Wild Rivers", "Otter and Owl"], 0.8),
    _Habit("ben", False, 6, "park", "alone", ["Paper Kites Club"], 0.7),
    _Habit("ben", False, 12, "home", "alone", ["Morning Briefing"], 0.6),
    _Habit("ben", False, 21, "home", "alone", ["Harbour Patrol", "One Pan Suppers"], 0.8),
    _Habit("ben", True, 10, "park", "family", ["Ridge Walks"], 0.8),
    _Habit("cleo", False, 16, "home", "alone", ["Otter and Owl", "Paper Kites Club"], 0.9),
    _Habit("cleo", True, 17, "home", "family", ["Wild Rivers"], 0.8),
]
_USERS: list[Row] = [
    {"id": "ada", "name": "Ada", "birth_year": 1988, "group": "household"},
    {"id": "ben", "name": "Ben", "birth_year": 1986, "group": "household"},
    {"id": "cleo", "name": "Cleo", "birth_year": 2018, "group": "household"},
]
_PREFERENCES: list[Row] = [
    {"user": "ada", "field": "genre", "value": "horror", "weight": -1},
    {
        "user": "ada",
        "field": "service",
        "value": "News",
        "weight": 0.3,
        "daypart": "morning",
        "weekpart": "weekday",
    },
    {"user": "ben", "field": "genre", "value": "sports", "weight": 0.5},
]
_FORMS = [
    ("video", "video/mp4", 800, "mp4"),
    ("image", "image/jpeg", 10, "jpg"),
    ("text", "text/plain", 1, "txt"),
]
# Title, service, modality, file suffix, and the hue of a picture or the pitch of a tone.
_GENERATED = [
    ("Colour Bars", "Films", "video", "mp4", 0),
    ("Colour Bars Return", "Films", "video", "mp4", 150),
    ("Concert Pitch", "Tones", "audio", "wav", 440),
    ("Middle C", "Tones", "audio", "wav", 262),
    ("Fell Top", "Photos", "image", "jpg", 120),
    ("Tarn at Dusk", "Photos", "image", "jpg", 230),
]


def add_household(engine: Engine, *, linked: bool = True) -> int:
    """Import the household into an empty workspace, and return the number of events.

    With `linked`, the news items get variants at made-up URLs.
    """
    history = list(_history())
    tables: list[tuple[Callable[[ImportBatch, Table], None], list[Row]]] = [
        (users.add, _USERS),
        (items.add, list(catalogue())),
        *([(variants.add, list(_variants()))] if linked else []),
        (preferences.add, _PREFERENCES),
        (events.add, history),
    ]

    def read(batch: ImportBatch) -> None:
        for add, rows in tables:
            add(batch, Table.from_records("demo", rows, known=()))

    imports.run(engine.workspace, "demo", ImportOptions(timezone="UTC"), read)
    return len(history)


def add_media(engine: Engine) -> bool:
    """Generate clips, tones and pictures in the workspace's folder, and import them.

    Return False if there is no folder or the `media` extra is missing.
    """
    if not (engine.workspace.folder and has_pyav()):
        return False
    from okm.demo import generated_media

    folder = engine.workspace.folder / "demo-media"
    folder.mkdir(parents=True)
    contents: list[Row] = []
    forms: list[Row] = []
    for title, service, modality, suffix, look in _GENERATED:
        file = folder / f"{title.lower().replace(' ', '-')}.{suffix}"
        if modality == "video":
            generated_media.clip(file, 6, size="480x270", hue=look)
        elif modality == "audio":
            generated_media.tone(file, 6, look)
        else:
            generated_media.photo(file, title, f"hsl({look}, 60%, 40%)")
        described = {"description": f"A generated {modality}, to show how forms are delivered.", "min_age": 0}
        contents.append({"id": file.stem, "title": title, "service": service, **described})
        forms.append({"item": file.stem, "modality": modality, "url": file.name})

    def read(batch: ImportBatch) -> None:
        items.add(batch, Table.from_records("demo", contents, known=()))
        variants.add(batch, Table.from_records("demo", forms, known=()), folder)

    imports.run(engine.workspace, "demo", ImportOptions(), read)
    return True


def _id(series: _Series, episode: int) -> str:
    return f"{series.title.lower().replace(' ', '-')}-{episode:02}"


def catalogue() -> Iterator[Row]:
    for series in _SERIES:
        for episode in range(1, series.episodes + 1):
            yield {
                "id": _id(series, episode),
                "title": f"{series.title} {episode}",
                "service": series.service,
                "series": series.title,
                "genre": series.genre,
                "min_age": series.min_age,
            }


def _variants() -> Iterator[Row]:
    for series in (series for series in _SERIES if series.service == "News"):
        for item in (_id(series, episode) for episode in range(1, series.episodes + 1)):
            for modality, format, kbps, suffix in _FORMS:
                url = f"https://media.example/{item}.{suffix}"
                yield {"item": item, "modality": modality, "format": format, "kbps": kbps, "url": url}


def _history() -> Iterator[Row]:
    chance, by_title = random.Random(1), {series.title: series for series in _SERIES}
    watched: dict[tuple[str, str], int] = {}
    for ago in range(7 * WEEKS, 0, -1):
        day = date.fromisoformat(MONDAY) - timedelta(ago)
        for habit in _HABITS:
            if habit.weekend == (day.weekday() >= 5) and chance.random() < habit.chance:
                series = by_title[chance.choice(habit.series)]
                count = watched[habit.user, series.title] = watched.get((habit.user, series.title), 0) + 1
                yield {
                    "user": habit.user,
                    "item": _id(series, (count - 1) % series.episodes + 1),
                    "time": f"{day}T{habit.hour:02}:{chance.randrange(60):02}",
                    "place": habit.place,
                    "companion": habit.companion,
                }

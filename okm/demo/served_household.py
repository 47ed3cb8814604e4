"""The household as `okm demo --serve` shows it: with films, posters, devices, moods, a map, and media that play.

All of it is made up, the town and its coordinates too.
"""

import random
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from okm.demo import MONDAY, WEEKS, Row, add_household, catalogue, film_library, sample_media
from okm.demo.film_library import slug
from okm.demo.poster_art import poster_address
from okm.engine import Engine
from okm.importers import rdf
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.importers.tables import events, items, preferences, variants
from okm.ingest import imports
from okm.knowledge.fields import Fields
from okm.media.probe import has_pyav
from okm.rdf.layout import CATALOGUE_STATED, PERSONAL_STATED
from okm.rdf.terms import Literal, Triple, decimal
from okm.rdf.vocabulary import OKM, RDFS
from okm.records.devices import Device, put_device
from okm.tables import Table

_EXAMPLE = "https://films.example/"
_PLACES = {"home": (48.1402, 11.5605), "office": (48.1516, 11.5822), "park": (48.1338, 11.5771)}
_OUTINGS = [
    ("Heron Pond", "nature", 48.1321, 11.5838),
    ("Beech Wood Trail", "hiking", 48.1268, 11.5652),
    ("Old Observatory", "science", 48.1471, 11.5514),
    ("Lantern Market", "cooking", 48.1394, 11.5742),
    ("Cellar Jazz Club", "jazz", 48.1489, 11.5713),
    ("Puppet Theatre", "comedy", 48.1343, 11.5503),
    ("Mill Museum", "history", 48.1553, 11.5629),
    ("Signal Hill", "hiking", 48.1437, 11.5911),
]
_FIRST_WORDS = ("Amber", "Northern", "Quiet", "Paper", "Salt", "Midnight", "Copper", "Open", "Slow", "Winter")
_SECOND_WORDS = {
    "jazz": ("Standard", "Stroll"),
    "pop": ("Radio", "Summer"),
    "classical": ("Nocturne", "Prelude"),
    "folk": ("Ballad", "Road"),
    "electronic": ("Circuit", "Pulse"),
}
_MOODS = {
    "calm": {"classical": 0.5, "jazz": 0.3, "folk": 0.2},
    "cheerful": {"pop": 0.6, "electronic": 0.4},
    "romantic": {"jazz": 0.7, "classical": 0.3},
    "sad": {"folk": 0.7, "classical": 0.3},
}
_DEVICES = [
    (("ada", "ben"), Device("phone", ["video", "audio", "image", "text"], width=540, height=960)),
    (("ada", "ben", "cleo"), Device("television", ["video", "audio", "image", "text"], width=1920, height=1080)),
    (("ada", "cleo"), Device("speaker", ["audio"])),
    (("ada",), Device("e-reader", ["image", "text"], width=300, height=400)),
]
# The generated files last only seconds, and stand in for items of these lengths.
_SECONDS_BY_SERVICE = {"TV": 2_700, "News": 900, "Podcasts": 1_800, "Music": 210}
_MEDIA_BY_SERVICE = {
    "TV": ("video", "mp4", sample_media.film),
    "Films": ("video", "mp4", sample_media.film),
    "News": ("video", "mp4", sample_media.film),
    "Podcasts": ("audio", "wav", sample_media.tune),
    "Music": ("audio", "wav", sample_media.tune),
    "Outings": ("image", "jpg", sample_media.picture),
}


def add_served_household(engine: Engine) -> None:
    """Import the household into an empty workspace.

    Media files are generated only if the `media` extra is installed.
    """
    folder = engine.workspace.folder and engine.workspace.folder / "demo-media"
    add_household(engine, linked=not (folder and has_pyav()))
    added = [*_songs(), *_outings(), *film_library.films()]
    history = [*_history(), *film_library.viewings()]
    moods = [
        {"user": user, "field": "genre", "value": genre, "weight": weight, "mood": mood}
        for user in ("ada", "ben", "cleo")
        for mood, mix in _MOODS.items()
        for genre, weight in mix.items()
    ]

    def read(batch: ImportBatch) -> None:
        for add, rows in ((items.add, added), (preferences.add, moods), (events.add, history)):
            add(batch, Table.from_records("demo", rows, known=()))
        items.add(batch, Table.from_records("demo", list(_posters_and_lengths([*catalogue(), *added])), known=()))
        _add_schools(batch)
        for name, (north, east) in _PLACES.items():
            place = batch.value(batch.knowledge[Fields].context["place"], name)
            centre = {OKM.iri + "centreLatitude": [decimal(north)], OKM.iri + "centreLongitude": [decimal(east)]}
            batch.describe(place, PERSONAL_STATED, centre)
        if folder and has_pyav():
            variants.add(
                batch, Table.from_records("demo", list(_media(folder, [*catalogue(), *added])), known=()), folder
            )

    imports.run(engine.workspace, "demo", ImportOptions(timezone="UTC"), read)
    for users, device in _DEVICES:
        for user in users:
            put_device(engine.workspace, user, device)


def _add_schools(batch: ImportBatch) -> None:
    """Facts about the directors themselves, which a table of items cannot hold."""
    director = batch.field("descriptor", "director", "director")
    triples: list[Triple] = []
    for name, school in film_library.SCHOOLS.items():
        triples.append((batch.value(director, name), _EXAMPLE + "school", _EXAMPLE + slug(school)))
        triples.append((_EXAMPLE + slug(school), RDFS.label, Literal(school)))
    rdf.add(batch, "demo", triples, dict.fromkeys(triples, CATALOGUE_STATED))


def _posters_and_lengths(rows: list[Row]) -> Iterator[Row]:
    """The episodes of a series share its poster, but each song has its own."""
    for row in rows:
        title = row["title"] if row["service"] == "Music" else row.get("series", row["title"])
        seconds = row.get("duration_seconds", _SECONDS_BY_SERVICE.get(str(row["service"])))
        yield {"id": row["id"], "image": poster_address(str(title), str(row["genre"])), "duration_seconds": seconds}


def _songs() -> Iterator[Row]:
    for genre, seconds in _SECOND_WORDS.items():
        for title in (f"{first} {second}" for first in _FIRST_WORDS for second in seconds):
            yield {"id": slug(title), "title": title, "service": "Music", "genre": genre, "min_age": 0}


def _outings() -> Iterator[Row]:
    for title, genre, north, east in _OUTINGS:
        where = {"latitude": north, "longitude": east, "min_age": 18 if genre == "jazz" else 0}
        yield {"id": slug(title), "title": title, "service": "Outings", "genre": genre, **where}


def _history() -> Iterator[Row]:
    """Weekend outings with music before them, and a cookery programme on some evenings."""
    chance, songs = random.Random(2), list(_songs())
    suppers = (row["id"] for row in catalogue() if row["genre"] == "cooking")
    for ago in range(7 * WEEKS, 0, -1):
        if (day := date.fromisoformat(MONDAY) - timedelta(ago)).weekday() >= 5:
            outing = slug(chance.choices(_OUTINGS, (6, 4, 2, 2, 0, 1, 0, 0))[0][0])
            for user in ("ada", "cleo"):
                together = {"user": user, "place": "park", "companion": "family"}
                yield {**together, "item": outing, "time": f"{day}T11:{chance.randrange(60):02}"}
            yield {"user": "ada", "item": chance.choice(songs)["id"], "time": f"{day}T09:30", "place": "home"}
        elif day.weekday() == 0:
            yield {"user": "ada", "item": next(suppers), "time": f"{day}T18:00", "place": "home", "companion": "alone"}


def _media(folder: Path, rows: list[Row]) -> Iterator[Row]:
    """A series' episodes share one file, and so do a genre's songs, and all the films."""
    folder.mkdir(parents=True)
    for row in rows:
        modality, suffix, make = _MEDIA_BY_SERVICE[str(row["service"])]
        name = str(row.get("series") or row[{"audio": "genre", "video": "service"}.get(modality, "title")])
        if not (file := folder / f"{slug(name)}.{suffix}").exists():
            make(file, name)
        yield {"item": row["id"], "modality": modality, "url": file.name}

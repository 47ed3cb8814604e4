"""The served demo's films, with the facts that link them. The films, their makers and their schools are made up."""

from collections.abc import Iterator
from typing import NamedTuple

from okm.demo import Row

# The school that each director belongs to. Through it, films by different directors are two steps apart.
SCHOOLS = {
    "Ines Valcourt": "Coastal Realism",
    "Tomas Brandvik": "Coastal Realism",
    "Mirela Okonde": "New Orbit Cinema",
    "Joss Hallorane": "New Orbit Cinema",
    "Petra Lindqvane": "Lantern Noir",
    "Anselm Dacourt": "Lantern Noir",
    "Yuna Marrowby": "Paper Animation",
}


class _Film(NamedTuple):
    title: str
    genre: str
    director: str
    lead: str
    year: int
    minutes: int
    min_age: int


_FILMS = [
    _Film("The Salt Road", "drama", "Ines Valcourt", "Noor Ashgrove", 2019, 112, 6),
    _Film("Low Tide Letters", "drama", "Ines Valcourt", "Emil Sarrowen", 2022, 104, 6),
    _Film("A Winter Ferry", "adventure", "Ines Valcourt", "Lio Fennimark", 2026, 98, 6),
    _Film("Herring Season", "comedy", "Tomas Brandvik", "Noor Ashgrove", 2021, 94, 0),
    _Film("North of Skerry", "adventure", "Tomas Brandvik", "Dara Quillfeld", 2024, 121, 6),
    _Film("Lighthouse Keepers", "history", "Tomas Brandvik", "Emil Sarrowen", 2026, 109, 6),
    _Film("Signal from Vesta", "science fiction", "Mirela Okonde", "Dara Quillfeld", 2020, 128, 12),
    _Film("Perihelion", "science fiction", "Mirela Okonde", "Sunniva Tarrow", 2023, 134, 12),
    _Film("Glass Harvest", "drama", "Mirela Okonde", "Lio Fennimark", 2024, 117, 12),
    _Film("Ninety Days Dark", "thriller", "Mirela Okonde", "Kasim Verdelle", 2025, 106, 12),
    _Film("Cold Relay", "science fiction", "Joss Hallorane", "Kasim Verdelle", 2021, 101, 12),
    _Film("Dust Gardeners", "nature", "Joss Hallorane", "Sunniva Tarrow", 2024, 96, 6),
    _Film("Second Sunrise", "science fiction", "Joss Hallorane", "Noor Ashgrove", 2026, 123, 12),
    _Film("Rain on Fifth Quay", "crime", "Petra Lindqvane", "Kasim Verdelle", 2018, 108, 16),
    _Film("The Quiet Ledger", "crime", "Petra Lindqvane", "Emil Sarrowen", 2022, 115, 12),
    _Film("Last Tram Home", "thriller", "Petra Lindqvane", "Sunniva Tarrow", 2026, 99, 12),
    _Film("Nobody Saw Marlo", "crime", "Anselm Dacourt", "Lio Fennimark", 2023, 103, 12),
    _Film("Attic Stairs", "horror", "Anselm Dacourt", "Dara Quillfeld", 2024, 92, 16),
    _Film("Fox in a Teacup", "comedy", "Yuna Marrowby", "Pim Orlavey", 2020, 78, 0),
    _Film("The Kite Thief", "adventure", "Yuna Marrowby", "Pim Orlavey", 2023, 84, 0),
    _Film("Moth and Moon", "nature", "Yuna Marrowby", "Sunniva Tarrow", 2026, 81, 0),
]
# Who, which film, when, and either a reaction or how many minutes they played.
_VIEWINGS: list[tuple[str, str, str, str | int]] = [
    ("ada", "The Salt Road", "2026-12-05T21:00", "like"),
    ("ada", "Cold Relay", "2026-12-26T21:00", 38),
    ("ada", "Low Tide Letters", "2026-12-27T21:00", 71),
    ("ada", "Signal from Vesta", "2027-01-03T21:00", "like"),
    ("ben", "Rain on Fifth Quay", "2026-12-12T22:00", "like"),
    ("ben", "Herring Season", "2026-12-20T21:00", "finish"),
    ("ben", "Nobody Saw Marlo", "2026-12-27T22:00", 55),
    ("cleo", "Fox in a Teacup", "2026-12-13T15:00", "like"),
    ("cleo", "The Kite Thief", "2026-12-27T15:00", 24),
]


def slug(title: object) -> str:
    return str(title).lower().replace(" ", "-")


def films() -> Iterator[Row]:
    for film in _FILMS:
        yield {
            "id": slug(film.title),
            "title": film.title,
            "service": "Films",
            "genre": film.genre,
            "director": film.director,
            "actor": film.lead,
            "year": film.year,
            "duration_seconds": 60 * film.minutes,
            "min_age": film.min_age,
        }


def viewings() -> Iterator[Row]:
    for user, title, time, what in _VIEWINGS:
        how = {"action": what} if isinstance(what, str) else {"played_seconds": 60 * what}
        yield {"user": user, "item": slug(title), "time": time, "place": "home", "companion": "alone", **how}

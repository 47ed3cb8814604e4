"""Made-up tables of any size, skewed as real usage is."""

from pathlib import Path

import numpy as np
import polars as pl

_START = 1_700_000_000
_HEAVIEST = 0.05
_VOCABULARY = 30_000
_PLACES = np.array(["home", "work", "train", "gym"])
_ACTIVITIES = np.array(["resting", "walking", "working", "eating", "hiking"])


def write_tables(
    folder: Path, items: int, users: int, events: int, seed: int = 1, *, described: bool = False
) -> tuple[Path, Path]:
    """Write items.csv and events.csv. Users are u0, u1, ... and items i0, i1, ...

    A twentieth of the events are those of u0, and half of a user's events return to favourites of their own.
    `described` items are like films instead: each has ten facts, two numbers and a text of 40 words, nobody returns to
    one, and half of a user's choices are of their favourite genre.
    """
    random = np.random.default_rng(seed)

    def skewed(size: int, count: int) -> np.ndarray:
        weights = 1 / (np.arange(size) + 10)
        return random.choice(size, count, p=weights / weights.sum())

    def named(prefix: str, codes: np.ndarray) -> pl.Series:
        return prefix + pl.Series(codes).cast(pl.String)

    def several(prefix: str, size: int) -> pl.Series:
        return named(prefix, skewed(size, items)) + "|" + named(prefix, skewed(size, items))

    catalogue = {
        "id": named("i", np.arange(items)),
        "title": named("Title ", np.arange(items)),
        "service": named("Service ", skewed(10, items)),
        "genre": several("genre ", 30),
        "actor": several("actor ", max(items // 20, 10)),
        "latitude": (48 + random.normal(0, 0.5, items)).round(5),
        "longitude": (11 + random.normal(0, 0.5, items)).round(5),
        "created": _START - random.integers(0, 3 * 10**7, items),
        "activity": random.choice(_ACTIVITIES, items),
    }
    user = 1 + skewed(users - 1, events)
    user[random.choice(events, round(_HEAVIEST * events), replace=False)] = 0
    favourite = (user * 7919 + skewed(60, events) * 31) % items
    history = {
        "user": named("u", user),
        "item": named("i", np.where(random.random(events) < 0.5, favourite, skewed(items, events))),
        "time": _START + np.sort(random.integers(0, 10**7, events)),
        "place": _PLACES[(user + skewed(4, events)) % 4],
    }
    if described:
        letters = random.choice(list("abcdefghijklmnopqrstuvwxyz"), (_VOCABULARY, 9))
        words = pl.Series(["".join(row[: 3 + at % 7]) for at, row in enumerate(letters)])

        def text(length: int) -> pl.Series:
            drawn = (words.gather(skewed(_VOCABULARY, items)) for _ in range(length))
            return pl.select(pl.concat_str(*drawn, separator=" ")).to_series()

        catalogue |= {
            "title": text(3),
            "description": text(40),
            "keyword": several("keyword ", items // 10) + "|" + several("keyword ", items // 10),
            "director": named("director ", skewed(items // 5, items)),
            "country": named("country ", skewed(100, items)),
            "year": 2025 - skewed(90, items),
            "votes": random.lognormal(6, 2, items).astype(int),
        }
        history["item"] = named("i", _by_taste(catalogue["genre"], user, random))
    pl.DataFrame(catalogue).write_csv(folder / "items.csv")
    pl.DataFrame(history).write_csv(folder / "events.csv")
    return folder / "items.csv", folder / "events.csv"


def _by_taste(genres: pl.Series, users: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """An item for each event, with none twice for one user. Items of low numbers are the popular ones."""
    first = genres.str.split("|").list.first().rank("dense").to_numpy()
    popularity, chosen = 1 / (np.arange(len(genres)) + 10), np.empty(len(users), np.int64)
    favourites = random.choice(first, users.max() + 1)
    for genre in np.unique(favourites):
        own = popularity * (first == genre)
        odds = (popularity / popularity.sum() + own / own.sum()).cumsum()
        events = np.flatnonzero(favourites[users] == genre)
        while len(events):
            chosen[events] = odds.searchsorted(random.random(len(events)) * odds[-1])
            fans = np.flatnonzero(favourites[users] == genre)
            events = np.delete(fans, np.unique(users[fans] * len(genres) + chosen[fans], return_index=True)[1])
    return chosen

"""Folders in the form that the scorer reads: items.csv, events.csv, requests.csv and truth.csv."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import SHARED

FOLDS = 5
# On a scale of 1 to 5, what counts as a right recommendation.
_GOOD_RATING = 4


def read(folder: Path, name: str) -> pl.DataFrame:
    return pl.read_csv(folder / f"{name}.csv", infer_schema=False)


def events_of(folder: Path) -> pl.DataFrame:
    """With each item's service."""
    services = read(folder, "items").select("service", item="id")
    return read(folder, "events").join(services, "item", maintain_order="left")


def validation(split: Path, folder: Path) -> Path:
    """The same task, cut from the split's past alone, for the peers to choose their settings on."""
    items, events = read(split, "items"), events_of(split)
    if "time" not in events.columns:
        return rating_fold(items, events.drop("service"), 0, folder)
    from_end = pl.int_range(pl.len()).reverse().over("user")
    events = events.sort(pl.col("time").str.to_datetime("%+"), maintain_order=True)
    if "rating" in events.columns:
        held = from_end < 5
        future = events.filter(held).group_by("user", maintain_order=True)
        future = future.agg(pl.col("time", "service").first(), pl.col("item").str.join("|"))
    else:
        held = from_end < pl.len().over("user") // 5
        future = events.filter(held)
    return _write(folder, items, events.filter(~held).drop("service"), future)


def content_validation(split: Path, catalogue: Path, folder: Path) -> Path:
    """The same for households, by each member's last ten events, and for new items, by a fifth of the others."""
    items, events = read(catalogue, "items"), read(split, "events").sort("time", maintain_order=True)
    if "household" in events.columns:
        held = (pl.int_range(pl.len()).reverse().over("user") < 10) & (pl.len().over("user") >= 15)
        future, service = events.filter(held), "Movies"
    else:
        items, service = items.filter(service="Movies"), "Premieres"
        is_new = np.random.default_rng(0).random(len(items)) < 1 / FOLDS
        items = items.with_columns(service=pl.Series(np.where(is_new, service, "Movies")))
        held = pl.col("item").is_in(items.filter(is_new)["id"].to_list())
        future = events.filter(held & (pl.col("rating").cast(pl.Float64) >= _GOOD_RATING))
    future = future.group_by("user", maintain_order=True).agg(pl.col("item").str.join("|"), service=pl.lit(service))
    _write(folder, items, events.filter(~held), future)
    if "household" not in events.columns:
        future.select("user", "service").write_csv(folder / "requests.csv")
    shutil.copyfile(catalogue / "facts.ttl", folder / "facts.ttl")
    return folder


def with_column(split: Path, kind: str, folder: Path) -> Path:
    """The split with a context column that tells nothing: of 8 random values, or with a new value on every row."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for name in ("items", "truth"):
        shutil.copyfile(split / f"{name}.csv", folder / f"{name}.csv")
    for name in ("events", "requests"):
        table = read(split, name)
        numbers = random.integers(0, 8, len(table)) if kind == "random" else random.permutation(len(table))
        prefix = "v" if kind == "random" else name[0]
        table.with_columns(noise=prefix + pl.Series(numbers).cast(pl.String)).write_csv(folder / f"{name}.csv")
    return folder


def rating_fold(items: pl.DataFrame, ratings: pl.DataFrame, fold: int, folder: Path) -> Path:
    """Hold out a fifth of the user-item pairs, each with all of its ratings.

    People rated the same item in several contexts, so a split by rows would reward remembering the pair. A request
    is a user in a context, and its truth is the held-out items that they rated well there.
    """
    pairs = ratings.select("user", "item").unique().sort("user", "item")
    pairs = pairs.filter(np.random.default_rng(0).permutation(len(pairs)) % FOLDS == fold)
    past, held = (ratings.join(pairs, ["user", "item"], how=how, maintain_order="left") for how in ("anti", "semi"))
    asking = [column for column in ratings.columns if column not in ("item", "rating")]
    future = held.filter(pl.col("rating").cast(pl.Float64) >= _GOOD_RATING).group_by(asking, maintain_order=True)
    truth = pl.col("item").unique(maintain_order=True).str.join("|")
    return _write(folder, items, past, future.agg(truth, service=pl.lit(items["service"][0])))


def depaulmovie() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Items and ratings of Zheng, Mobasher and Burke 2015. Its Time is weekday or weekend."""
    ratings = pl.read_csv(SHARED / "data/depaulmovie/ratings.txt", infer_schema=False, null_values="NA")
    ratings.columns = ["user", "item", "rating", "days", "location", "company"]
    return ratings.select(id=pl.col("item").unique().sort(), service=pl.lit("Movies")), ratings


def incarmusic() -> tuple[pl.DataFrame, pl.DataFrame]:
    """Items and ratings of Baltrunas et al. 2011."""
    from openpyxl import load_workbook

    book = load_workbook(SHARED / "data/incarmusic/Data_InCarMusic.xlsx")

    def sheet(name: str) -> pl.DataFrame:
        header, *rows = book[name].iter_rows(values_only=True)
        cells = [[None if cell in (None, "NA") else str(cell).strip() for cell in row] for row in rows]
        return pl.DataFrame(cells, {column.strip().lower(): pl.String for column in header}, orient="row")

    genres = {str(id): name for id, name in book["Music Category"].iter_rows(values_only=True)}
    items = sheet("Music Track").select(
        "id", "title", "artist", genre=pl.col("category_id").replace_strict(genres), service=pl.lit("Music")
    )
    ratings = sheet("ContextualRating").rename({"userid": "user", "itemid": "item"})
    # A few ratings are 0, which is not on the scale of 1 to 5.
    return items, ratings.filter(pl.col("rating") != "0")


def _write(folder: Path, items: pl.DataFrame, past: pl.DataFrame, future: pl.DataFrame) -> Path:
    folder.mkdir()
    requests, truth = future.drop("item", "service"), future.select("service", "item")
    for name, table in (("items", items), ("events", past), ("requests", requests), ("truth", truth)):
        table.write_csv(folder / f"{name}.csv")
    return folder

"""Recommenders that read the items themselves, for okm to be compared with where there is no crowd.

Each yields its answers under each setting of a small grid, or under the one that is named. Nothing here uses okm.
"""

import re
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import polars as pl
from scipy import linalg, sparse

from benchmarks.peers import LIMIT, Lists

_NUMBERS = ("year", "score", "votes")


class Films:
    """The cosines between all films, by their genres, words and facts, and the ranks of their numbers."""

    def __init__(self, folder: Path) -> None:
        self.items = items = pl.read_csv(folder / "items.csv", infer_schema=False)
        items = items.with_columns(pl.col("genre", "description").fill_null(""))
        self.codes = {id: code for code, id in enumerate(items["id"])}
        facts: list[list[str]] = [[] for _ in self.codes]
        for id, fact in re.findall(r"^item:(\S+) (\S+ \S+)", (folder / "facts.ttl").read_text("utf-8"), re.MULTILINE):
            if id in self.codes:
                facts[self.codes[id]].append(fact)
        texts = (items["title"] + " " + items["description"]).str.to_lowercase().str.extract_all(r"\p{L}{3,}")
        terms = {"genres": items["genre"].str.split("|").to_list(), "words": texts.to_list(), "facts": facts}
        self.vectors = {name: _tf_idf(lists) for name, lists in terms.items()}
        self.numbers = {name: items[name].cast(pl.Float64).fill_null(strategy="mean").to_numpy() for name in _NUMBERS}
        self.numbers["votes"] = np.log1p(self.numbers["votes"])
        self.numbers = {
            name: ((each - each.mean()) / each.std()).astype(np.float32) for name, each in self.numbers.items()
        }

    def ratings(self, events: pl.DataFrame, requests: pl.DataFrame) -> np.ndarray:
        """Requests by films: the rating that the request's user gave, or 0."""
        rows = requests.select("user").with_row_index().join(events, "user")
        found = np.zeros((len(requests), len(self.codes)), np.float32)
        found[rows["index"], rows["item"].replace_strict(self.codes)] = rows["rating"].cast(pl.Float32)
        return found

    def lists(self, scores: np.ndarray, ratings: np.ndarray, requests: pl.DataFrame) -> Lists:
        allowed = ratings == 0
        if "service" in requests.columns:
            allowed &= (self.items["service"] == requests["service"][0]).to_numpy()
        best = np.argsort(np.where(allowed, -scores, np.inf), axis=1)[:, :LIMIT]
        return np.array(self.items["id"])[best].tolist()

    def nearness(self, name: str, width: float) -> np.ndarray:
        return np.exp(-np.abs(self.numbers[name][:, None] - self.numbers[name]) / np.float32(width))


def _tf_idf(terms: list[list[str]]) -> sparse.csr_array:
    codes: dict[str, int] = {}
    cells = np.array(
        [(row, codes.setdefault(term, len(codes))) for row, own in enumerate(terms) for term in sorted({*own})]
    )
    weights = np.log(len(terms) / np.bincount(cells[:, 1]))[cells[:, 1]]
    weights /= np.sqrt(np.bincount(cells[:, 0], weights**2))[cells[:, 0]]
    return sparse.csr_array((weights.astype(np.float32), tuple(cells.T)), (len(terms), len(codes)))


def profiles(films: Films, events: pl.DataFrame, requests: pl.DataFrame, only: str | None) -> Iterator:
    """The sum of cosines to the user's films, by genres, words, facts and year, with the films' score and votes."""
    ratings = films.ratings(events, requests)
    liked = sparse.csr_array(np.maximum(ratings - 2, 0))
    parts = {name: ((liked @ each) @ each.T).toarray() for name, each in films.vectors.items()}
    parts["year"] = liked @ films.nearness("year", 0.3)
    parts = {name: each / (each.std(1, keepdims=True) + 1e-9) for name, each in parts.items()}
    for facts, year, votes, score in product((0.5, 1), (1, 2), (1, 2), (0.25, 0.75)):
        if only in (None, setting := f"facts {facts}, year {year}, votes {votes}, score {score}"):
            scores = 0.5 * parts["genres"] + 0.25 * parts["words"] + facts * parts["facts"] + year * parts["year"]
            scores += votes * films.numbers["votes"] + score * films.numbers["score"]
            yield setting, films.lists(scores, ratings, requests)


def kernel_ridge(films: Films, events: pl.DataFrame, requests: pl.DataFrame, only: str | None) -> Iterator:
    """From all that is known of a film to who liked it. Its cost grows with the cube of the catalogue."""
    ratings = films.ratings(events, requests)
    known = np.unique(events["item"].replace_strict(films.codes))
    cosines = sum((each[known] @ each.T).toarray() for each in films.vectors.values())
    numbers = (films.nearness("year", 1) * films.nearness("votes", 1.5) * films.nearness("score", 4))[known]
    liked = np.maximum(ratings[:, known] - 2.5, 0).T
    for share, penalty in product((0.3, 1), (3, 10)):
        if only in (None, setting := f"cosines {share}, penalty {penalty}"):
            kernel = numbers * (1 + share * cosines)
            solved = linalg.solve(
                kernel[:, known] + penalty * np.eye(len(known), dtype=np.float32), liked, assume_a="pos"
            )
            yield setting, films.lists(solved.T @ kernel, ratings, requests)

"""Do concept maps predict? MovieLens users with 1, 3 and 5 known likes, against popularity.

The data is ml-latest-small (Harper and Konstan 2015). A like is a rating of 4 or more. Users with ten likes or more
are dealt into two folds. One fold at a time is new: of each of its users only the first likes are known, and all
their later likes are to be found. Everyone else's ratings are known in full. Films are described by their genres
alone. Each map is measured by itself, and no setting is tuned.

python -m benchmarks.concepts
"""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl

import okm
from benchmarks.timing import SHARED, machine, show
from okm.engine import Engine

DATA = SHARED / "data" / "ml-latest-small"
KNOWN, FOLDS, LIKE, TOP = (1, 3, 5), 2, 4.0, 10
# Genres that the known likes lack are ranked, and this many are checked.
TOP_GENRES = 3

Figures = dict[tuple[str, int, str], list[float]]


def ndcg(ranking: list[str], relevant: set[str], size: int) -> float:
    discounts = 1 / np.log2(np.arange(size) + 2)
    found = sum(discount for discount, id in zip(discounts, ranking, strict=False) if id in relevant)
    return float(found / discounts[: len(relevant)].sum())


def run_fold(engine: Engine, likes: dict[str, list[str]], genres: dict[str, list[str]], figures: Figures) -> None:
    def films(name: str, method: str) -> None:
        for liked in likes.values():
            for known in KNOWN:
                # The likes go in the request, so that no new user's answer rests on another's.
                answer = engine.recommend_contents(None, recent=liked[:known], method=method, limit=TOP)
                ranking = [result.id for result in answer.results]
                figures["films", known, name].append(ndcg(ranking, set(liked[known:]), TOP))

    def further_genres(name: str, common: list[str] | None = None) -> None:
        for liked in likes.values():
            for known in KNOWN:
                ratings = _counts(liked[:known], genres)
                later = [genre for genre in _counts(liked[known:], genres) if genre not in ratings]
                if ratings and later:
                    ranking = common or [one.name for one in engine.predict_concepts(ratings=ratings)]
                    ranking = [genre for genre in ranking if genre not in ratings and genre in everyones]
                    figures["genres", known, name].append(ndcg(ranking, set(later[:TOP_GENRES]), TOP_GENRES))

    liked_by_all = engine.query(f"SELECT ?id {{ [] okm:rating ?r ; okm:content/okm:id ?id FILTER (?r >= {LIKE}) }}")
    everyones = _counts([id.text for (id,) in liked_by_all.rows], genres)
    films("popularity", "popular")
    further_genres("popularity", list(everyones))
    films("catalogue map", "concept-map")
    further_genres("catalogue map")
    engine.build_concept_map("histories")
    engine.set("concepts.catalogue_weight", 0)
    films("histories map", "concept-map")
    further_genres("histories map")


def _counts(films: list[str], genres: dict[str, list[str]]) -> dict[str, float]:
    """How many of the films have each genre, the commonest first."""
    names, counts = np.unique([genre for film in films for genre in genres[film]], return_counts=True)
    return {str(names[at]): float(counts[at]) for at in np.argsort(-counts, kind="stable")}


def main(folder: Path) -> None:
    show("machine", machine())
    movies = pl.read_csv(DATA / "movies.csv", infer_schema=False).select(
        id="movieId", genre=pl.col("genres").replace("(no genres listed)", None)
    )
    movies.write_csv(folder / "items.csv")
    ratings = pl.read_csv(DATA / "ratings.csv").sort("userId", "timestamp", "movieId")
    liked = ratings.filter(pl.col("rating") >= LIKE).group_by("userId", maintain_order=True).agg("movieId")
    likes = {user: list(map(str, films)) for user, films in liked.iter_rows() if len(films) >= 2 * max(KNOWN)}
    figures: Figures = defaultdict(list)
    for fold in range(FOLDS):
        new = list(likes)[fold::FOLDS]
        past = ratings.filter(~pl.col("userId").is_in(new)).select("rating", user="userId", item="movieId")
        past.write_csv(folder / "events.csv")
        with okm.open(None) as engine:
            engine.import_files("items", folder / "items.csv")
            engine.import_files("events", folder / "events.csv")
            cells = {id: text.split("|") if text else [] for id, text in movies.iter_rows()}
            names = {cell: _concept_name(engine, cell) for cell in set().union(*cells.values())}
            genres = {id: [names[cell] for cell in found] for id, found in cells.items()}
            run_fold(engine, {str(user): likes[user] for user in new}, genres, figures)
    for (task, known, name), values in sorted(figures.items(), key=lambda entry: entry[0][:2]):
        gain = np.subtract(values, figures[task, known, "popularity"])
        against = f", {gain.mean():+.3f} ± {1.96 * gain.std(ddof=1) / np.sqrt(len(gain)):.3f} on popularity"
        metric = f"NDCG@{TOP if task == 'films' else TOP_GENRES} {np.mean(values):.3f} (n = {len(values)})"
        show(f"{task}, {known} known: {name}", metric + (against if name != "popularity" else ""))


def _concept_name(engine: Engine, label: str) -> str:
    return engine.resolve_concepts(label)[0].senses[0].name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

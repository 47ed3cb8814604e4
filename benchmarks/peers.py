"""Other recommenders, for okm to be compared with. Each takes a table of events and one of requests.

Events have `user`, `item` and `service`, and may have `time`, `rating` and context columns. Nothing here uses okm.
"""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import polars as pl
from scipy import linalg, sparse

LIMIT = 10
Lists = list[list[str]]
# A peer yields its answers under each setting of its grid, or under the one setting that is named.
Peer = Callable[[pl.DataFrame, pl.DataFrame, str, str | None], Iterator[tuple[str, Lists]]]

_NOT_CONTEXT = ("item", "service", "time", "rating")


class Usage:
    """Users by items, or by services. As in okm, a rating of 2 or less is no liking."""

    def __init__(self, events: pl.DataFrame, column: str) -> None:
        users, self.user = np.unique(events["user"].to_numpy().astype(str), return_inverse=True)
        self.ids, self.chosen = np.unique(events[column].to_numpy().astype(str), return_inverse=True)
        self.rows = {user: row for row, user in enumerate(users)}
        # The last row is empty: it is that of users who are not known.
        shape = len(users) + 1, len(self.ids)
        self.counts = sparse.csr_matrix((np.ones(len(events), np.float32), (self.user, self.chosen)), shape)
        self.liked = self.counts
        if "rating" in events.columns:
            liked = (events["rating"].cast(pl.Float64) > 2).to_numpy().astype(np.float32)
            self.liked = sparse.csr_matrix((liked, (self.user, self.chosen)), shape)
            self.liked.eliminate_zeros()
        self.repeats = column == "service" or "rating" not in events.columns
        self.popularity = np.asarray((self.liked > 0).sum(axis=0) + self.liked.sum(axis=0) / 1e6).ravel()

    def variants(self) -> dict[str, sparse.csr_matrix]:
        """Whether low ratings count as use is for the grid to settle."""
        return {"all events": self.counts} | ({} if self.liked is self.counts else {"liked only": self.liked})

    def rows_of(self, requests: pl.DataFrame) -> list[int]:
        return [self.rows.get(user, len(self.rows)) for user in requests["user"]]

    def lists(self, requests: pl.DataFrame, scores_of: Callable[[int], np.ndarray]) -> Lists:
        """What a user has rated is not offered again, and popularity settles ties."""
        best = {}
        for row in set(rows := self.rows_of(requests)):
            order = np.lexsort((-self.popularity, -scores_of(row)))
            order = order if self.repeats else order[~np.isin(order, self.counts[row].indices)]
            best[row] = self.ids[order[:LIMIT]].tolist()
        return [best[row] for row in rows]


def most_popular(events: pl.DataFrame, requests: pl.DataFrame, column: str, only: str | None) -> Iterator:
    usage = Usage(events, column)
    for name, matrix in usage.variants().items():
        totals = np.asarray(matrix.sum(axis=0)).ravel()
        for setting, scores in ((f"by events, {name}", totals), (f"by users, {name}", matrix.getnnz(axis=0))):
            if only in (None, setting):
                yield setting, usage.lists(requests, lambda _, scores=scores: scores)


def own_most_used(events: pl.DataFrame, requests: pl.DataFrame, column: str, only: str | None) -> Iterator:
    usage = Usage(events, column)
    yield "", usage.lists(requests, lambda row: usage.liked[row].toarray().ravel())


def als(events: pl.DataFrame, requests: pl.DataFrame, column: str, only: str | None) -> Iterator:
    """Hu, Koren and Volinsky 2008, as the implicit library has it."""
    from implicit.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    usage = Usage(events, column)
    grid = product(usage.variants().items(), (16, 64, 128), ((1, 1), (1, 10), (10, 10), (10, 100)))
    for (name, matrix), factors, (alpha, penalty) in grid:
        if only in (None, setting := f"{factors} factors, alpha {alpha}, penalty {penalty}, {name}"):
            with threadpool_limits(1, "blas"):
                model = AlternatingLeastSquares(factors, penalty, alpha, use_gpu=False, random_state=0)
                model.fit(matrix, show_progress=False)
            yield setting, usage.lists(requests, lambda row, model=model: model.item_factors @ model.user_factors[row])


def ease(events: pl.DataFrame, requests: pl.DataFrame, column: str, only: str | None) -> Iterator:
    """Steck 2019: B = I − P / diag(P), with P the inverse of X'X + λI.

    There are far fewer users than items, so P comes from Woodbury's identity: λP = I − X'(XX' + λI)⁻¹X.
    """
    usage = Usage(events, column)
    for (name, matrix), penalty in product(usage.variants().items(), (1, 10, 50, 200, 500, 2000)):
        if only in (None, setting := f"penalty {penalty}, {name}"):
            used = (matrix > 0).toarray().astype(np.float64)
            gram = used @ used.T
            solved = linalg.solve(gram + penalty * np.eye(len(gram)), used, assume_a="pos")
            scores = used - (used - gram @ solved) / (1 - (used * solved).sum(axis=0))
            yield setting, usage.lists(requests, scores.__getitem__)


def lightgbm(events: pl.DataFrame, requests: pl.DataFrame, column: str, only: str | None) -> Iterator:
    """A classifier over services, from the user, their shares of each service, the clock and the context."""
    import lightgbm as lgb

    usage = Usage(events, column)
    both = pl.concat([events, requests], how="diagonal")
    if "time" in both.columns:
        local = pl.col("time").str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S")
        both = both.with_columns(hour=local.dt.hour(), weekday=local.dt.weekday())
    plain = both.drop(_NOT_CONTEXT, strict=False)
    categories = [at for at, kind in enumerate(plain.dtypes) if kind == pl.String]
    counts = usage.counts.toarray()
    coded = plain.with_columns(pl.col(pl.String).rank("dense")).to_numpy().astype(np.float64)
    habits = np.vstack([counts[usage.user], counts[usage.rows_of(requests)]])
    shares = habits / np.maximum(habits.sum(axis=1, keepdims=True), 1)
    features = np.hstack([coded, shares])
    for leaves in (7, 15, 31):
        rounds = [count for count in (50, 100, 150) if only in (None, f"{leaves} leaves, {count} rounds")]
        if not rounds:
            continue
        parameters = {"objective": "multiclass", "num_class": len(usage.ids), "learning_rate": 0.1, "seed": 0}
        parameters |= {"num_leaves": leaves, "verbose": -1, "deterministic": True, "force_row_wise": True}
        data = lgb.Dataset(features[: len(events)], usage.chosen, categorical_feature=categories)
        model = lgb.train(parameters, data, max(rounds))
        for count in rounds:
            order = np.argsort(-model.predict(features[len(events) :], num_iteration=count), kind="stable")
            yield f"{leaves} leaves, {count} rounds", usage.ids[order[:, :LIMIT]].tolist()


PEERS: dict[str, dict[str, Peer]] = {
    "services": {"most popular": most_popular, "own most used": own_most_used, "LightGBM": lightgbm},
    "contents": {"most popular": most_popular, "own most used": own_most_used, "ALS": als, "EASE": ease},
}

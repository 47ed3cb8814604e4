"""A LightGBM ranker of contents, the strongest peer where there is a crowd. Nothing here uses okm.

It ranks some 300 candidates by features of habit, clock, neighbours, popularity, genre, year and distance. It learns
from earlier stretches of each history, each predicted from what came before it.
"""

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import svds

from benchmarks.peers import LIMIT, Lists

_STRETCHES, _REQUESTS_A_STRETCH, _TREES = 4, 2500, 400
_HALF_LIVES = (0.7, 3, 15)
_DAY = 86_400


def ranked(items: pl.DataFrame, events: pl.DataFrame, requests: pl.DataFrame) -> Lists:
    import lightgbm as lgb

    codes = {id: code for code, id in enumerate(items["id"])}
    events = _timed(events).with_columns(pl.col("item").replace_strict(codes)).sort("seconds", maintain_order=True)
    features, labels, past = [], [], events
    for _ in range(_STRETCHES):
        past, future = _cut(past)
        model = _Features(items, past)
        for request in future.sample(min(len(future), _REQUESTS_A_STRETCH), seed=0).sort("user").iter_rows(named=True):
            candidates, values = model.of(request)
            if (right := np.isin(candidates, request["item"])).any():
                features.append(values)
                labels.append(right)
    data = lgb.Dataset(np.concatenate(features), np.concatenate(labels), group=[*map(len, labels)])
    settings = {"objective": "lambdarank", "learning_rate": 0.03, "num_leaves": 15, "min_data_in_leaf": 100}
    settings |= {"feature_fraction": 0.7, "max_bin": 63, "seed": 0, "verbose": -1, "force_col_wise": True}
    ranker, model, lists = lgb.train(settings, data, _TREES), _Features(items, events), {}
    for request in _timed(requests).with_row_index().sort("user").iter_rows(named=True):
        candidates, values = model.of(request)
        lists[request["index"]] = items["id"].gather(candidates[np.argsort(-ranker.predict(values))[:LIMIT]]).to_list()
    return [lists[row] for row in range(len(requests))]


def _timed(table: pl.DataFrame) -> pl.DataFrame:
    local = pl.col("time").str.head(19).str.to_datetime("%Y-%m-%dT%H:%M:%S")
    return table.with_columns(seconds=local.dt.epoch("s"), hour=local.dt.hour(), weekday=local.dt.weekday())


def _cut(events: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each user's last five ratings as one request, or each of the last tenth of their visits as one."""
    from_end, size = pl.int_range(pl.len()).reverse().over("user"), pl.len().over("user")
    if "rating" not in events.columns:
        return events.filter(from_end >= size // 10), events.filter(from_end < size // 10)
    held = (from_end < 5) & (size > 7)
    future = events.filter(held).group_by("user", maintain_order=True)
    return events.filter(~held), future.agg("item", pl.col("seconds", "hour", "weekday").first())


class _Features:
    def __init__(self, items: pl.DataFrame, events: pl.DataFrame) -> None:
        size, events = len(items), events.sort("user", maintain_order=True)
        self._repeats = "rating" not in events.columns
        self._histories = {user: rows for (user,), rows in events.partition_by("user", as_dict=True).items()}
        self._kept: tuple[str, tuple] | None = None
        item, user = events["item"].to_numpy(), events["user"].rle_id().to_numpy()
        used = sparse.csr_array((np.ones(len(item)), (item, user)), (size, user.max() + 1)).minimum(1)
        self._users = used.sum(1)
        self._popular = np.argsort(-self._users)[:50]
        ratings = np.zeros(len(item)) if self._repeats else events["rating"].cast(pl.Float64).to_numpy() - 3.5
        self._merit = np.bincount(item, ratings, size) / (self._users + 5)
        self._uses = np.sort(item * 2**32 + events["seconds"].to_numpy())
        self._near = [self._together(item, user, size, reach) for reach in (2, 30)]
        factors, power, _ = svds(used / np.sqrt(used.sum(0) + 1) / (self._users[:, None] + 1) ** 0.25, 32, rng=0)
        factors *= np.sqrt(power)
        self._factors = factors / (np.linalg.norm(factors, axis=1, keepdims=True) + 1e-9)
        kinds = (
            items["genre"].fill_null("").str.split("|") if "genre" in items.columns else items["service"].str.split("|")
        )
        owners, names = np.arange(size).repeat(kinds.list.len()), kinds.explode().rank("dense").to_numpy()
        self._kinds = sparse.csr_array((1 / np.sqrt(np.bincount(owners))[owners], (owners, names))).toarray()
        numbers = [name for name in ("year", "latitude", "longitude") if name in items.columns]
        self._numbers = items.select(pl.col(numbers).cast(pl.Float64).fill_null(strategy="mean")).to_numpy()

    @staticmethod
    def _together(item: np.ndarray, user: np.ndarray, size: int, reach: int) -> sparse.csr_array:
        """How often one item followed another within some events, and half as much for coming before it."""
        total = sparse.csr_array((size, size))
        for step in range(1, reach + 1):
            same = user[step:] == user[:-step]
            total += sparse.csr_array((same / np.sqrt(step), (item[:-step], item[step:])), (size, size))
        return (total + total.T / 2).tocsr()

    def of(self, request: dict) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, and a row of features for each."""
        if not self._kept or self._kept[0] != request["user"]:
            self._kept = request["user"], self._of_user(self._histories[request["user"]])
        candidates, steady, has, seconds, hour, weekday, own_kinds = self._kept[1]
        now, hours = request["seconds"], np.abs((hour - request["hour"] + 12) % 24 - 12)
        columns = [np.full(len(candidates), abs(now - seconds[-1]))]
        for days in (3, 30, 365):
            bounds = (self._uses.searchsorted(candidates * 2**32 + end) for end in (now - days * _DAY, now))
            columns.append(np.diff([*bounds], axis=0)[0])
        if self._repeats:
            weekpart, fading = (weekday > 5) == (request["weekday"] > 5), 0.5 ** (np.arange(len(hour))[::-1] / 100)
            for alike in (hours == 0, np.exp(-hours / 1.5), weekday == request["weekday"], weekpart * np.exp(-hours)):
                weights = alike * fading / ((alike * fading).sum() + 1)
                columns += [has @ weights, self._kinds[candidates] @ (weights @ own_kinds)]
        return candidates, np.column_stack([steady, *columns]).astype(np.float32)

    def _of_user(self, history: pl.DataFrame) -> tuple:
        own, back = history["item"].to_numpy(), np.arange(len(history))[::-1]
        spans = [0.5 ** (back / life) / (0.5 ** (back / life)).sum() for life in (*_HALF_LIVES, 150)]
        near = [weights[-60:] @ links[own[-60:]] for links in self._near for weights in spans[:3]]
        near += [each / np.sqrt(self._users + 3) for each in near[3:]]
        habit = np.bincount(own, spans[-1], len(self._users))
        allowed = np.ones(len(habit)) if self._repeats else habit == 0
        sources = [(habit, 150 * self._repeats), (near[-2], 100), (near[5], 60 if self._repeats else 200)]
        candidates = np.unique(
            [*self._popular, *(at for each, most in sources for at in np.argsort(-each * allowed)[:most])]
        )
        candidates = candidates[allowed[candidates] > 0]
        has = sparse.csr_array(candidates[:, None] == own).astype(np.float64)
        distances = np.linalg.norm(self._numbers[candidates, None] - self._numbers[own], axis=2)
        columns = [each[candidates] for each in (*near, self._users, self._merit, *self._numbers.T)]
        columns += [has.sum(1), has.multiply(1 / (back + 1)).max(1).toarray(), np.full(len(candidates), len(own))]
        for weights in spans:
            columns += [has @ weights, np.log(distances + 1e-3) @ weights]
            columns += [vectors[candidates] @ (weights @ vectors[own]) for vectors in (self._factors, self._kinds)]
        clock = (history[name].to_numpy().astype(np.int64) for name in ("seconds", "hour", "weekday"))
        return candidates, np.column_stack(columns), has, *clock, self._kinds[own]

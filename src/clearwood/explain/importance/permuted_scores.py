"""Scores after shuffling each group of columns in turn."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import check_scoring
from sklearn.utils import _safe_indexing, check_consistent_length
from sklearn.utils.parallel import Parallel, delayed

from clearwood.data.containers import column_names
from clearwood.data.features import Features, copy_rows
from clearwood.data.schema import Schema
from clearwood.data.targets import checked_weights
from clearwood.estimators.base import model_of
from clearwood.explain.importance.kernel import Mixture, Shifts, tally_detours
from clearwood.explain.scorer import Scorer
from clearwood.model.model import Model
from clearwood.model.prediction.predict import WALKS_PER_THREAD, predict_values
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import run_tasks, thread_count

# Predictions are held for as many groups at once as make this many numbers.
MAX_HELD = 1 << 25
# A block's rows, their donors and their predictions should stay in the cache together.
BLOCK_NUMBERS = 1 << 18
MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 64, 2048


def group_of_each(groups: Sequence[list[int]], width: int) -> Array:
    """Number each column's group. Columns in none get the number after the last."""
    numbers = np.full(width, len(groups))
    for number, columns in enumerate(groups):
        numbers[columns] = number
    return numbers


def prediction_shifts(
    model: Model,
    features: Features,
    rows: Array,
    donors: Array,
    groups: Sequence[list[int]],
    n_jobs: int | None,
) -> Array:
    """Find how the trees' sum changes, by row, group, donor and slot."""
    (n_rows, n_donors), width, value_width = (
        donors.shape,
        features.shape[1],
        model.outputs.value_width,
    )
    numbers, n_variants = group_of_each(groups, width), len(groups) * n_donors
    shifts = np.zeros((n_rows, len(groups), n_donors, value_width))
    threads = min(thread_count(n_jobs), 1 + donors.size * len(model.trees) // WALKS_PER_THREAD)
    size = BLOCK_NUMBERS // ((1 + n_donors) * width + n_variants * value_width)
    size = min(max(size, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
    n_blocks = min(threads * -(-n_rows // (threads * size)), n_rows)

    def shift_block(number: int, worker: int) -> None:
        part = slice(n_rows * number // n_blocks, n_rows * (number + 1) // n_blocks)
        wanted = np.column_stack([rows[part], donors[part]])
        cells = copy_rows(features, wanted.ravel(), np.empty((wanted.size, width))).ravel()
        places = np.arange(wanted.size).reshape(wanted.shape)
        mixture = Mixture(cells, places[:, 0].copy(), places[:, 1:].copy(), numbers, len(groups))
        tally_detours(
            model.routes, mixture, Shifts(shifts[part].reshape(-1, value_width), n_variants)
        )

    run_tasks(shift_block, n_blocks, threads)
    return shifts


def scores_by_detours(
    model: Model,
    features: Features,
    rows: Array,
    donors: Array,
    groups: Sequence[list[int]],
    score: Callable[[Array, Array], Any],
    n_jobs: int | None,
) -> Iterator[list[Any]]:
    """Yield each group's scores on `rows`, one for each column of `donors`."""
    plain = predict_values(model, features.take(rows), n_jobs)
    step = max(1, MAX_HELD // (donors.size * model.outputs.value_width))
    for first in range(0, len(groups), step):
        shifts = prediction_shifts(
            model, features, rows, donors, groups[first : first + step], n_jobs
        )
        for group in shifts.transpose(1, 2, 0, 3):
            yield [score(plain + shift / len(model.trees), rows) for shift in group]
        del shifts, group


class DetourTrial:
    """Shuffles the columns of a table for one of our own models, and a scorer of predictions."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, scoring: Any, weights: Any, n_jobs: int | None
    ) -> None:
        self.model, self.features = model_of(estimator), estimator._features(X)
        self.schema, self.n_rows = self.model.schema, self.features.shape[0]
        self.n_jobs = estimator.n_jobs if n_jobs is None else n_jobs
        self.score = Scorer(estimator, scoring, y, self.n_rows, weights)
        self.weights = self.score.weights
        self.baseline = self.score(predict_values(self.model, self.features, self.n_jobs))

    def scores(self, rows: Array, donors: Array, groups: list[list[int]]) -> Iterator[list[Any]]:
        model, features = self.model, self.features
        return scores_by_detours(model, features, rows, donors, groups, self.score, self.n_jobs)


def mixed_table(table: Any, rows: Array, donors: Array, columns: list[int]) -> Any:
    """Copy some rows of a pandas frame, a polars frame or an array, with the donors' columns."""
    if hasattr(table, "iloc"):
        mixed = table.take(rows)
        for column in columns:
            mixed.isetitem(column, table.iloc[donors, column].set_axis(mixed.index))
        return mixed
    if hasattr(table, "with_columns"):
        return table[rows].with_columns(table[donors, columns])
    mixed = table[rows]
    mixed[:, columns] = table[donors[:, None], columns]
    return mixed


class CopyingTrial:
    """Does the same for a model or a scorer that must see the shuffled table itself."""

    def __init__(
        self, estimator: Any, X: Any, y: Any, scoring: Any, weights: Any, n_jobs: int | None
    ) -> None:
        if issparse(X):
            raise TypeError("With this model or scorer X cannot be sparse. Pass X.toarray().")
        if not hasattr(X, "iloc") and not hasattr(X, "with_columns"):
            X = X.to_pandas() if hasattr(X, "to_pandas") else np.asarray(X)
        check_consistent_length(X, y)
        self.estimator, self.table, self.y, self.n_jobs = estimator, X, y, n_jobs
        self.n_rows, self.scorer = len(X), check_scoring(estimator, scoring)
        self.weights = checked_weights(weights, self.n_rows)
        self.baseline = self.score(X, np.arange(self.n_rows))
        names = column_names(list(getattr(X, "columns", ())))
        self.schema = Schema(np.zeros(X.shape[1], np.uint8), names)

    def score(self, table: Any, rows: Array) -> Any:
        y = None if self.y is None else _safe_indexing(self.y, rows)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return self.scorer(self.estimator, table, y, **weights)

    def scores_of_group(self, rows: Array, donors: Array, columns: list[int]) -> list[Any]:
        return [self.score(mixed_table(self.table, rows, each, columns), rows) for each in donors.T]

    def scores(self, rows: Array, donors: Array, groups: list[list[int]]) -> Iterator[list[Any]]:
        jobs = (delayed(self.scores_of_group)(rows, donors, columns) for columns in groups)
        return iter(Parallel(self.n_jobs, return_as="generator")(jobs))

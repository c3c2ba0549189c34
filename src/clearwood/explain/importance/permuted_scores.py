"""Scores after permuting each group of features in turn."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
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
from clearwood.explain.importance.kernel import (
    PermutedBlock,
    PredictionDeltas,
    accumulate_permutations,
)
from clearwood.explain.scorer import Scorer
from clearwood.model.model import Model
from clearwood.model.prediction.predict import TRAVERSALS_PER_THREAD, predict_values
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import run_tasks, thread_count

# Predictions are held for as many groups at once as make this many numbers.
MAX_BATCH_VALUES = 1 << 25
# A block's samples, their sources and their predictions should stay in the cache together.
BLOCK_NUMBERS = 1 << 18
MIN_BLOCK_ROWS, MAX_BLOCK_ROWS = 64, 2048


def group_indices(groups: Sequence[list[int]], width: int) -> Array:
    """Return each feature's group index, or ``len(groups)`` for a feature in no group."""
    numbers = np.full(width, len(groups))
    for number, columns in enumerate(groups):
        numbers[columns] = number
    return numbers


def prediction_deltas(
    model: Model,
    features: Features,
    rows: Array,
    sources: Array,
    groups: Sequence[list[int]],
    n_jobs: int | None,
) -> Array:
    """Compute the change in the trees' sum, as (n_samples, n_groups, n_repeats, value_width)."""
    n_rows, n_repeats = sources.shape
    width, value_width = features.shape[1], model.outputs.value_width
    numbers, n_variants = group_indices(groups, width), len(groups) * n_repeats
    deltas = np.zeros((n_rows, len(groups), n_repeats, value_width))
    threads = min(
        thread_count(n_jobs), 1 + sources.size * len(model.trees) // TRAVERSALS_PER_THREAD
    )
    size = BLOCK_NUMBERS // ((1 + n_repeats) * width + n_variants * value_width)
    size = min(max(size, MIN_BLOCK_ROWS), MAX_BLOCK_ROWS)
    n_blocks = min(threads * -(-n_rows // (threads * size)), n_rows)

    def permute_block(number: int, worker: int) -> None:
        part = slice(n_rows * number // n_blocks, n_rows * (number + 1) // n_blocks)
        wanted = np.column_stack([rows[part], sources[part]])
        cells = copy_rows(features, wanted.ravel(), np.empty((wanted.size, width))).ravel()
        index = np.arange(wanted.size).reshape(wanted.shape)
        block = PermutedBlock(cells, index[:, 0].copy(), index[:, 1:].copy(), numbers, len(groups))
        sums = PredictionDeltas(deltas[part].reshape(-1, value_width), n_variants)
        accumulate_permutations(model.routes, block, sums)

    run_tasks(permute_block, n_blocks, threads)
    return deltas


def permuted_scores(
    model: Model,
    features: Features,
    rows: Array,
    sources: Array,
    groups: Sequence[list[int]],
    score: Callable[[Array, Array], Any],
    n_jobs: int | None,
) -> Iterator[list[Any]]:
    """Yield each group's scores on `rows`, one for each repeat (a column of `sources`)."""
    baseline = predict_values(model, features.take(rows), n_jobs)
    step = max(1, MAX_BATCH_VALUES // (sources.size * model.outputs.value_width))
    for first in range(0, len(groups), step):
        batch = groups[first : first + step]
        deltas = prediction_deltas(model, features, rows, sources, batch, n_jobs)
        for group in deltas.transpose(1, 2, 0, 3):
            yield [score(baseline + delta / len(model.trees), rows) for delta in group]
        del deltas, group


class TreePermuter:
    """Permutes features for one of our own models, and a scorer that needs only predictions."""

    def __init__(self, model: Model, features: Features, score: Scorer, n_jobs: int | None) -> None:
        self.schema, self.n_rows, self.weights = model.schema, features.shape[0], score.weights
        self.baseline = score(predict_values(model, features, n_jobs))
        self.scores = partial(permuted_scores, model, features, score=score, n_jobs=n_jobs)


def permuted_table(table: Any, rows: Array, sources: Array, columns: list[int]) -> Any:
    """Copy some rows of a dataframe or an array, taking `columns` from the rows `sources`."""
    if hasattr(table, "iloc"):
        permuted = table.take(rows)
        for column in columns:
            permuted.isetitem(column, table.iloc[sources, column].set_axis(permuted.index))
        return permuted
    if hasattr(table, "with_columns"):
        return table[rows].with_columns(table[sources, columns])
    permuted = table[rows]
    permuted[:, columns] = table[sources[:, None], columns]
    return permuted


class TablePermuter:
    """Permutes features for a model or a scorer that must see the permuted table itself."""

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

    def scores_of_group(self, rows: Array, sources: Array, columns: list[int]) -> list[Any]:
        tables = (permuted_table(self.table, rows, each, columns) for each in sources.T)
        return [self.score(table, rows) for table in tables]

    def scores(self, rows: Array, sources: Array, groups: list[list[int]]) -> Iterator[list[Any]]:
        jobs = (delayed(self.scores_of_group)(rows, sources, columns) for columns in groups)
        return iter(Parallel(self.n_jobs, return_as="generator")(jobs))

"""Weighted metrics, without scikit-learn's input checks, which cost more than predicting does.

Class labels are indices into the sorted classes. `weights` is (n_resamples, n_samples), and
gives a score for each resample. Where it is optional it may also be (n_samples,), and then the
targets may be (n_samples, n_outputs).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from clearwood.runtime.arrays import Array


class Predictions(NamedTuple):
    values: Array
    """(n_samples,) predicted numbers, or (n_samples, n_classes) probabilities."""
    y_pred: Array
    """(n_samples,) the same numbers, or the index of each predicted class."""


def weighted_mean(values: Array, weights: Array | None = None) -> Any:
    if weights is None or weights.ndim == 1:
        return np.average(values, 0, weights)
    return weights @ values / weights.sum(axis=1)


def _weighted_bincount(bins: Array, values: Array, n_bins: int, weights: Array) -> Array:
    """Sum the weighted values in each bin, for each resample."""
    rows = np.flatnonzero(values)
    return weights @ csr_array((values[rows] * 1.0, (rows, bins[rows])), (len(bins), n_bins))


def brier_losses(y_true: Array, proba: Array) -> Array:
    """Give each sample's squared error, summed over all classes."""
    of_true_class = np.take_along_axis(proba, y_true[:, None], 1)[:, 0]
    return np.einsum("sc,sc->s", proba, proba) - 2 * of_true_class + 1


def squared_losses(y_true: Array, values: Array) -> Array:
    """Give each sample's squared error; for probabilities, its Brier loss."""
    return brier_losses(y_true, values) if values.ndim > y_true.ndim else (values - y_true) ** 2


def accuracy(y_true: Array, y_pred: Array, weights: Array | None = None) -> Any:
    """A sample with several outputs is correct only if all of them are."""
    is_correct = y_pred == y_true
    return weighted_mean(is_correct.all(axis=1) if y_true.ndim > 1 else is_correct, weights)


def balanced_accuracy(y_true: Array, y_pred: Array, weights: Array) -> Array:
    """A class that a resample lacks keeps its recall: dropping a hard one would bias the score."""
    is_correct = y_pred == y_true
    _, labels, sizes = np.unique(y_true, return_inverse=True, return_counts=True)
    correct = _weighted_bincount(labels, is_correct, len(sizes), weights)
    drawn = _weighted_bincount(labels, np.ones(len(labels)), len(sizes), weights)
    recalls = np.tile(np.bincount(labels, is_correct) / sizes, (len(weights), 1))
    return np.divide(correct, drawn, out=recalls, where=drawn > 0).mean(axis=1)


def recall(is_positive: Array, is_flagged: Array, weights: Array) -> Array:
    return weights @ (is_positive & is_flagged) / (weights @ is_positive)


def counts_by_score(is_positive: Array, y_score: Array, weights: Array) -> tuple[Array, Array]:
    """Weigh the positives and the negatives at each distinct score, highest first."""
    distinct, ranks = np.unique(-y_score, return_inverse=True)
    positives = _weighted_bincount(ranks, is_positive, len(distinct), weights)
    return positives, _weighted_bincount(ranks, ~is_positive, len(distinct), weights)


def roc_auc(is_positive: Array, y_score: Array, weights: Array) -> Array:
    positives, negatives = counts_by_score(is_positive, y_score, weights)
    ahead = positives.cumsum(axis=1) - positives / 2
    return (ahead * negatives).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))


def average_precision(is_positive: Array, y_score: Array, weights: Array) -> Array:
    positives, negatives = counts_by_score(is_positive, y_score, weights)
    precisions = positives.cumsum(axis=1) / np.maximum((positives + negatives).cumsum(axis=1), 1)
    return (precisions * positives).sum(axis=1) / positives.sum(axis=1)


def mean_absolute_error(y_true: Array, y_pred: Array, weights: Array | None = None) -> Any:
    return weighted_mean(np.abs(y_pred - y_true), weights)


def mean_squared_error(y_true: Array, values: Array, weights: Array | None = None) -> Any:
    """Give one for each output; for probabilities, the Brier score over all classes."""
    return weighted_mean(squared_losses(y_true, values), weights)


def r2(y_true: Array, y_pred: Array, weights: Array | None = None) -> Array:
    """Give one for each output or resample; NaN where the target is constant."""
    is_resampled = weights is not None and weights.ndim > 1
    centred = y_true - weighted_mean(y_true, None if is_resampled else weights)
    variance = squares = weighted_mean(centred**2, weights)
    if is_resampled:
        variance = squares - weighted_mean(centred, weights) ** 2
    variance = np.where(variance > 1e-12 * squares, variance, np.nan)
    return 1 - mean_squared_error(y_true, y_pred, weights) / variance


def r2_score(y_true: Array, y_pred: Array, weights: Array | None = None) -> float:
    """Average R² over outputs, with scikit-learn's conventions where it is undefined.

    One sample scores NaN. A constant target scores 1 if it is predicted exactly, and else 0.
    """
    if len(y_true) < 2:
        return np.nan
    scores = r2(y_true, y_pred, weights)
    if np.isnan(scores).any():
        is_exact = mean_squared_error(y_true, y_pred, weights) == 0
        scores = np.where(np.isnan(scores), is_exact, scores)
    return float(scores.mean())


LOSS = "loss"
OF_PREDICTIONS: dict[str, Callable[[Array, Array, Array], Array]] = {
    "accuracy": accuracy,
    "balanced accuracy": balanced_accuracy,
    "R²": r2,
    "mean absolute error": mean_absolute_error,
}
OF_RANKING = {"AUC": roc_auc, "average precision": average_precision}


def score_by_name(
    metric: str, y_true: Array, predictions: Predictions, positive: int | None, weights: Array
) -> Array:
    """Score each resample by a metric, as reports name it. `positive` is a class's index."""
    if metric == LOSS:
        return mean_squared_error(y_true, predictions.values, weights)
    if metric == "recall":
        return recall(y_true == positive, predictions.y_pred == positive, weights)
    if metric in OF_RANKING:
        return OF_RANKING[metric](y_true == positive, predictions.values[:, positive], weights)
    return OF_PREDICTIONS[metric](y_true, predictions.y_pred, weights)

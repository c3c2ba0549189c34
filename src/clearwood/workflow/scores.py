"""Measures of held-out predictions, and how far luck could move them.

A measure takes a matrix of row weights, and gives a score for each line of it. The first
line weighs all rows alike; each other is a bootstrap sample of whole units.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from clearwood.runtime.arrays import Array
from clearwood.workflow.problem import Problem

RESAMPLES = 400
# Many rows make a score so nearly normal that fewer resamples show its spread.
RESAMPLES_OF_MANY_ROWS, MANY_ROWS = 100, 10_000
WEIGHTS_AT_ONCE = 2_000_000
CONFIDENCE = 0.95

# The share of the smaller of two classes below which accuracy misleads, and below which AUC does.
UNEVEN_SHARE, RARE_SHARE = 0.35, 0.10
# Among many classes, one is rare if it has under this part of an even share.
RARE_PART = 0.25


class Predictions(NamedTuple):
    values: Array
    """Numbers, or a probability for each of the problem's classes."""
    verdicts: Array
    """The same numbers, or positions in the problem's classes."""


def mean(weights: Array, values: Array) -> Array:
    return weights @ values / weights.sum(axis=1)


def losses(problem: Problem, predicted: Predictions) -> Array:
    """Give each row's squared error; for probabilities, its Brier score."""
    if problem.classes is None:
        return (predicted.values - problem.y) ** 2
    of_truth = predicted.values[np.arange(len(problem.y)), problem.truth]
    return (predicted.values**2).sum(axis=1) - 2 * of_truth + 1


def summed_by(weights: Array, bins: Array, values: Array, count: int) -> Array:
    """Add up the weighted values in each bin, for each line of weights."""
    rows = np.flatnonzero(values)
    return weights @ csr_array((values[rows] * 1.0, (rows, bins[rows])), (len(bins), count))


def accuracy(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    return mean(weights, predicted.verdicts == problem.truth)


def balanced_accuracy(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    """A class that a resample lacks keeps its recall: dropping a hard one would flatter."""
    is_right = predicted.verdicts == problem.truth
    _, members, sizes = np.unique(problem.truth, return_inverse=True, return_counts=True)
    right, drawn = (
        summed_by(weights, members, one, len(sizes)) for one in (is_right, np.ones(len(members)))
    )
    recalls = np.tile(np.bincount(members, is_right) / sizes, (len(weights), 1))
    return np.divide(right, drawn, out=recalls, where=drawn > 0).mean(axis=1)


def by_rank(problem: Problem, predicted: Predictions, weights: Array) -> tuple[Array, Array]:
    """Weigh the positives and the negatives at each predicted probability, highest first."""
    slot = problem.positive_index
    distinct, ranks = np.unique(-predicted.values[:, slot], return_inverse=True)
    positive = problem.truth == slot
    hits, misses = (summed_by(weights, ranks, one, len(distinct)) for one in (positive, ~positive))
    return hits, misses


def auc(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    hits, misses = by_rank(problem, predicted, weights)
    ahead = hits.cumsum(axis=1) - hits / 2
    return (ahead * misses).sum(axis=1) / (hits.sum(axis=1) * misses.sum(axis=1))


def average_precision(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    hits, misses = by_rank(problem, predicted, weights)
    precisions = hits.cumsum(axis=1) / np.maximum((hits + misses).cumsum(axis=1), 1)
    return (precisions * hits).sum(axis=1) / hits.sum(axis=1)


def recall(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    positive = problem.truth == problem.positive_index
    return weights @ (positive & (predicted.verdicts == problem.truth)) / (weights @ positive)


def r2(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    centred = problem.y - problem.y.mean()
    squares = mean(weights, centred**2)
    variance = squares - mean(weights, centred) ** 2
    spread = np.where(variance > 1e-12 * squares, variance, np.nan)
    return 1 - mean(weights, losses(problem, predicted)) / spread


def mean_absolute_error(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    return mean(weights, np.abs(predicted.values - problem.y))


def mean_loss(problem: Problem, predicted: Predictions, weights: Array) -> Array:
    return mean(weights, losses(problem, predicted))


LOSS = "loss"
MEASURES: dict[str, Callable[[Problem, Predictions, Array], Array]] = {
    "accuracy": accuracy,
    "balanced accuracy": balanced_accuracy,
    "AUC": auc,
    "average precision": average_precision,
    "recall": recall,
    "R²": r2,
    "mean absolute error": mean_absolute_error,
    LOSS: mean_loss,
}


def measures_for(problem: Problem) -> list[str]:
    """Name the measures that suit a problem, the most telling first."""
    if problem.classes is None:
        return ["R²", "mean absolute error"]
    shares = np.bincount(problem.truth, minlength=len(problem.classes)) / len(problem.y)
    if len(shares) > 2:
        rare = shares.min() < RARE_PART / len(shares)
        return ["balanced accuracy", "accuracy"] if rare else ["accuracy", "balanced accuracy"]
    if shares[problem.positive_index] < RARE_SHARE:
        return ["average precision", "AUC", "recall"]
    return ["AUC", "accuracy", "recall"] if shares.min() < UNEVEN_SHARE else ["accuracy", "AUC"]


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval. None where the held-out rows do not define one."""

    value: float | None
    low: float | None = None
    high: float | None = None


def wilson(share: float, count: float) -> tuple[float, float]:
    """Give the 95% interval of a share of independent cases."""
    z2 = ndtri((1 + CONFIDENCE) / 2) ** 2 / count
    reach = np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    low, high = ((share + z2 / 2 + side * reach) / (1 + z2) for side in (-1, 1))
    return float(low) if share > 0 else 0.0, float(high) if share < 1 else 1.0


def effective_rows(units: Array, outcomes: Array) -> float:
    """Tell how many independent rows these are worth, given that units move together."""
    _, members = np.unique(units, return_inverse=True)
    count, deviations = int(members.max()) + 1, outcomes - outcomes.mean()
    between = (np.bincount(members, deviations) ** 2).sum() * count / max(count - 1, 1)
    if between < 1e-12:
        return float(count)
    return float(np.clip(len(units) * (deviations**2).sum() / between, count, len(units)))


class Resampled:
    """Several models' scores on the same rows, and on the same bootstrap samples of them."""

    def __init__(
        self, tested: Problem, predictions: Mapping[str, Predictions], measures: Sequence[str]
    ) -> None:
        units, random = tested.units, np.random.default_rng(tested.seed)
        self.n_rows, self.n_units = len(units), int(units.max()) + 1
        self.n_records = len(np.unique(tested.records))
        count = 1 + (RESAMPLES if self.n_rows < MANY_ROWS else RESAMPLES_OF_MANY_ROWS)
        self.draws = {(name, one): np.empty(count) for name in predictions for one in measures}
        step = max(WEIGHTS_AT_ONCE // self.n_rows, 1)
        for first in range(0, count, step):
            drawn = random.integers(self.n_units, size=(min(step, count - first), self.n_units))
            counts = np.array([np.bincount(one, minlength=self.n_units) for one in drawn], float)
            if first == 0:
                counts[0] = 1
            weights = counts[:, units]
            with np.errstate(divide="ignore", invalid="ignore"):
                for (name, measure), draws in self.draws.items():
                    scores = MEASURES[measure](tested, predictions[name], weights)
                    draws[first : first + step] = scores

    def interval(self, draws: Array, confidence: float) -> Estimate:
        """Take percentiles, further out where there are few units (Hesterberg 2015)."""
        value, others = float(draws[0]), draws[1:][np.isfinite(draws[1:])]
        if not np.isfinite(value):
            return Estimate(None)
        if self.n_units < 2 or len(others) < len(draws) / 2:
            return Estimate(value)
        tail, freedom = (1 + CONFIDENCE) / 2, self.n_units - 1
        widening = stdtrit(freedom, (1 + confidence) / 2) / ndtri(tail)
        widening *= np.sqrt(self.n_units / freedom)
        low, high = value + widening * (np.quantile(others, [1 - tail, tail]) - value)
        return Estimate(value, min(float(low), value), max(float(high), value))

    def score(self, name: str, measure: str) -> Estimate:
        found = self.interval(self.draws[name, measure], CONFIDENCE)
        if found.value is None or found.low is None or found.high is None:
            return found
        low, high = found.low, found.high
        if measure == "accuracy":
            # Resampling rows that are all right would promise that no row is ever wrong.
            least, most = wilson(found.value, self.n_records)
            low, high = min(low, least), max(high, most)
        if measure not in ("mean absolute error", LOSS):
            high = min(high, 1.0)
        low = low if measure == "R²" else max(low, 0.0)
        return (
            Estimate(found.value)
            if high - low <= 1e-12 * high
            else Estimate(found.value, low, high)
        )

    def exceeds(self, name: str, other: str, measure: str, confidence: float = CONFIDENCE) -> bool:
        """Tell whether one model's score is above another's by more than luck."""
        low = self.interval(self.draws[name, measure] - self.draws[other, measure], confidence).low
        return low is not None and low > 0

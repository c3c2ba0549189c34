"""Confidence intervals of held-out scores.

A *unit* is a set of samples that are not independent of each other: a group, or the duplicates
of a record. Intervals count and resample whole units, as a cluster bootstrap does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from clearwood.evaluation.metrics import LOSS, Predictions, score_by_name
from clearwood.runtime.arrays import Array

N_RESAMPLES = 400
# Many samples make a score so nearly normal that fewer resamples show its spread.
N_RESAMPLES_IF_LARGE, LARGE_N_SAMPLES = 100, 10_000
WEIGHTS_PER_BATCH = 2_000_000
CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A score and its 95% interval. None where the held-out samples do not define one."""

    value: float | None
    low: float | None = None
    high: float | None = None


def wilson_interval(proportion: float, n: float) -> tuple[float, float]:
    """Give the 95% interval of a proportion. Unlike SciPy's, it takes an `n` that is not whole."""
    z2 = ndtri((1 + CONFIDENCE) / 2) ** 2 / n
    margin = np.sqrt(z2 * proportion * (1 - proportion) + z2**2 / 4)
    low, high = ((proportion + z2 / 2 + side * margin) / (1 + z2) for side in (-1, 1))
    return float(low) if proportion > 0 else 0.0, float(high) if proportion < 1 else 1.0


def _variance_of_sum(units: Array, values: Array) -> float:
    """Give the cluster-robust variance of the values' sum. Units are numbered from 0."""
    totals = np.bincount(units, values - values.mean())
    return float((totals**2).sum() * len(totals) / max(len(totals) - 1, 1))


def margin_of_mean(units: Array, values: Array) -> float:
    """Give half the width of the mean's 95% t interval. Units are numbered from 0."""
    standard_error = np.sqrt(_variance_of_sum(units, values)) / len(units)
    return float(stdtrit(max(units.max(), 1), (1 + CONFIDENCE) / 2) * standard_error)


def effective_sample_size(units: Array, outcomes: Array) -> float:
    """Give the number of independent samples whose mean would vary as much as these do."""
    distinct, units = np.unique(units, return_inverse=True)
    if (variance := _variance_of_sum(units, outcomes)) < 1e-12:
        return float(len(distinct))
    squares = ((outcomes - outcomes.mean()) ** 2).sum()
    return float(np.clip(len(units) * squares / variance, len(distinct), len(units)))


class BootstrapScores:
    """Several models' scores on the same samples, and on the same bootstrap resamples of them.

    ``draws[model, metric]`` holds the score itself, and then one for each resample. `units` are
    numbered from 0, and `n_records` counts the samples that are not duplicates.
    """

    def __init__(
        self,
        y_true: Array,
        predictions: Mapping[str, Predictions],
        metrics: Sequence[str],
        *,
        positive: int | None,
        units: Array,
        n_records: int,
        seed: int,
    ) -> None:
        self.n_units, self.n_records = int(units.max()) + 1, n_records
        count = 1 + (N_RESAMPLES if len(units) < LARGE_N_SAMPLES else N_RESAMPLES_IF_LARGE)
        self.draws = {(name, one): np.empty(count) for name in predictions for one in metrics}
        step, random = max(WEIGHTS_PER_BATCH // len(units), 1), np.random.default_rng(seed)
        for first in range(0, count, step):
            drawn = random.integers(self.n_units, size=(min(step, count - first), self.n_units))
            counts = np.array([np.bincount(one, minlength=self.n_units) for one in drawn], float)
            if first == 0:
                counts[0] = 1
            weights = counts[:, units]
            with np.errstate(divide="ignore", invalid="ignore"):
                for (name, metric), draws in self.draws.items():
                    scores = score_by_name(metric, y_true, predictions[name], positive, weights)
                    draws[first : first + step] = scores

    def value(self, name: str, metric: str) -> float:
        return float(self.draws[name, metric][0])

    def _interval(self, draws: Array, confidence: float) -> Estimate:
        """Take the expanded percentile interval, wider for few units (Hesterberg 2015)."""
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

    def estimate(self, name: str, metric: str) -> Estimate:
        found = self._interval(self.draws[name, metric], CONFIDENCE)
        value, low, high = found.value, found.low, found.high
        if value is None or low is None or high is None:
            return found
        if metric == "accuracy":
            # Resampling predictions that are all correct would give an interval of no width.
            least, most = wilson_interval(value, self.n_records)
            low, high = min(low, least), max(high, most)
        if metric not in ("mean absolute error", LOSS):
            high = min(high, 1.0)
        low = low if metric == "R²" else max(low, 0.0)
        return Estimate(value) if high - low <= 1e-12 * high else Estimate(value, low, high)

    def exceeds(self, name: str, other: str, metric: str, confidence: float = CONFIDENCE) -> bool:
        """Tell whether one model's score is significantly above another's, on paired resamples."""
        low = self._interval(self.draws[name, metric] - self.draws[other, metric], confidence).low
        return low is not None and low > 0

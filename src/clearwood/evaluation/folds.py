"""Cross-validation folds that respect classes, groups, duplicates and time.

No splitter of scikit-learn's keeps equal times together, combines time with groups, or drops
the duplicates of test samples from training. Its stratified splitters also refuse a target
whose classes are all smaller than the number of folds, which a small table must survive.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array


class Fold(NamedTuple):
    """The training and the test samples, as indices or as masks."""

    train: Array
    test: Array


def non_empty(folds: Iterable[Fold]) -> list[Fold]:
    """Drop the folds of indices that have no training or no test sample."""
    return [fold for fold in folds if len(fold.train) and len(fold.test)]


def assign_folds(order: Array, strata: Array, n_folds: int) -> Array:
    """Assign items to folds round-robin: stratum by stratum, and within each as in `order`."""
    folds = np.empty(len(order), np.intp)
    folds[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(order)) % n_folds
    return folds


def subsample_indices(n_samples: int, size: int, seed: int) -> Array:
    """Give all indices, or `size` of them at random, ascending."""
    if n_samples <= size:
        return np.arange(n_samples)
    return np.sort(np.random.default_rng(seed).choice(n_samples, size, replace=False))


def _start_of_latest(times: Array, fraction: float) -> int:
    """Find the time from which about this fraction of the samples is left."""
    ranks, counts = np.unique(times, return_counts=True)
    from_here = counts[::-1].cumsum()[::-1]
    return int(ranks[1:][np.abs(from_here[1:] - fraction * len(times)).argmin()])


@dataclass(frozen=True, eq=False)
class FoldMaker:
    """Makes folds of indices in which no test sample has its group or a duplicate in training."""

    units: Array
    """(n_samples,) numbers from 0: of the groups if `is_grouped`, and else of the records."""
    is_grouped: bool
    records: Array
    """(n_samples,) equal for duplicates."""
    labels: Array | None
    """(n_samples,) class indices to stratify by."""
    times: Array | None
    """(n_samples,) ranks in time. Samples of equal rank stay together."""
    seed: int

    def _assign(self, n_folds: int) -> Array:
        """Give each sample a fold. Units are stratified by class, and groups by size as well."""
        _, firsts, sizes = np.unique(self.units, return_index=True, return_counts=True)
        order = np.random.default_rng(self.seed).permutation(len(sizes))
        strata = np.zeros(len(sizes)) if self.labels is None else self.labels[firsts]
        if self.is_grouped:
            order = order[np.argsort(-sizes[order], kind="stable")]
            if self.labels is not None:
                is_mixed = np.bincount(self.units, self.labels != strata[self.units]) > 0
                strata = np.where(is_mixed, -1, strata)
        return assign_folds(order, strata, n_folds)[self.units]

    def _fold(self, allowed: Array, test: Array) -> Fold:
        """Train on the allowed samples that share neither group nor record with a test sample."""
        related = np.isin(self.units, self.units[test])
        related |= np.isin(self.records, self.records[test])
        return Fold(np.flatnonzero(allowed & ~related), np.flatnonzero(test))

    def _after(self, starts: Iterable[int], n_group_folds: int) -> list[Fold]:
        """Test each period on the earlier samples, and a fold of the groups at a time."""
        assert self.times is not None
        period = np.searchsorted(list(starts), self.times, side="right")
        fold = self._assign(n_group_folds) if self.is_grouped else np.zeros(len(period))
        return non_empty(
            self._fold(period < later, (period == later) & (fold == k))
            for later in range(1, period.max() + 1)
            for k in np.unique(fold)
        )

    def k_fold(self, n_folds: int) -> list[Fold]:
        """With times, each fold tests a period of the later half on what came before it."""
        times = self.times
        if times is None or times.min() == times.max():
            fold = self._assign(n_folds)
            return non_empty(self._fold(fold != k, fold == k) for k in range(n_folds))
        starts = sorted({_start_of_latest(times, (k + 1) / (2 * n_folds)) for k in range(n_folds)})
        period = np.searchsorted(starts, times, side="right")
        # Were every group tested at once, no group would be left to train on.
        fold = self._assign(len(starts) + 1) if self.is_grouped else period - 1
        return non_empty(
            self._fold(period <= k, (period == k + 1) & (fold == k))
            for k in reversed(range(len(starts)))
        )

    def latest(self, fraction: float, n_group_folds: int) -> list[Fold]:
        """Test about this fraction of the samples, the latest, each of them once."""
        assert self.times is not None
        return self._after([_start_of_latest(self.times, fraction)], n_group_folds)

    def forward_chaining(self, n_periods: int, n_group_folds: int) -> list[Fold]:
        """Cut the samples into periods of equal size, and test all but the first."""
        assert self.times is not None
        cuts = np.arange(1, n_periods) * len(self.times) // n_periods
        return self._after(np.unique(np.sort(self.times)[cuts]), n_group_folds)

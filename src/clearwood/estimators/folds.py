"""The `cv` parameter of a self-pruning tree, as masks of samples."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from clearwood.data.targets import Targets
from clearwood.evaluation.folds import Fold, assign_folds
from clearwood.runtime.arrays import Array


def _fold_numbers(
    targets: Targets, counted: Array, groups: Array | None, n_folds: int, seed: Any
) -> Array:
    """Give each counted sample a fold, stratified by class, or for groups by their size."""
    if groups is None:
        units = np.arange(len(counted))
        strata = targets.values[counted, 0] if targets.outputs.classes else np.zeros(len(counted))
    else:
        _, units, strata = np.unique(groups[counted], return_inverse=True, return_counts=True)
    order = check_random_state(0 if seed is None else seed).permutation(len(strata))
    return assign_folds(order, strata, n_folds)[units]


def _index_pairs(
    cv: Any, targets: Targets, counted: Array, groups: Array | None, seed: Any
) -> list[Any]:
    """List train and test indices, from a number of folds, a splitter or such a list."""
    if isinstance(cv, Integral):
        folds = _fold_numbers(targets, counted, groups, int(cv), seed)
        return [(counted[folds != k], counted[folds == k]) for k in range(folds.max() + 1)]
    if hasattr(cv, "split"):
        y = targets.values[:, 0] if targets.outputs.count == 1 else targets.values
        return list(cv.split(np.empty((len(y), 1)), y, groups))
    return list(cv)


def folds_of(
    cv: Any, targets: Targets, weights: Array, groups: Array | None, seed: Any
) -> list[Fold]:
    """Make masks. Leave out the samples of zero weight, and then any fold with an empty side."""
    n_samples, counted = len(weights), np.flatnonzero(weights)
    splits = _index_pairs(cv, targets, counted, groups, seed)
    if not splits:
        raise ValueError("cv gave no splits. A generator is used up by one fit: pass list(cv).")
    masks = np.zeros((len(splits), 2, n_samples), np.bool_)
    try:
        for number, (train, test) in enumerate(splits):
            masks[number, 0, train] = masks[number, 1, test] = True
    except (IndexError, TypeError, ValueError):
        raise ValueError(f"cv must give pairs of lists of row numbers below {n_samples}.") from None
    folds = [Fold(*sides) for sides in masks & (weights > 0) if sides.any(axis=1).all()]
    if not folds:
        raise ValueError(
            f"No fold has rows both to fit and to test (n_samples={len(counted)}). "
            "Cross-validation needs at least two rows, or two groups."
        )
    return folds

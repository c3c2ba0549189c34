"""The folds that a tree prunes itself by: `cv`, as masks of rows."""

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from clearwood.data.targets import Targets
from clearwood.runtime.arrays import Array


class Fold(NamedTuple):
    """Masks of the rows to grow a tree on, and of those to test it on."""

    train: Array
    test: Array


def dealt_folds(
    targets: Targets, counted: Array, groups: Array | None, count: int, seed: Any
) -> Array:
    """Give each row that counts a fold: rows are dealt out class by class, groups by size."""
    if groups is None:
        units = np.arange(len(counted))
        strata = targets.values[counted, 0] if targets.outputs.classes else np.zeros(len(counted))
    else:
        _, units, strata = np.unique(groups[counted], return_inverse=True, return_counts=True)
    order = check_random_state(0 if seed is None else seed).permutation(len(strata))
    folds = np.empty(len(strata), np.intp)
    folds[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(strata)) % count
    return folds[units]


def splits_of(
    cv: Any, targets: Targets, counted: Array, groups: Array | None, seed: Any
) -> list[Any]:
    """List pairs of row numbers, from a count of folds, a splitter or such a list."""
    if isinstance(cv, Integral):
        folds = dealt_folds(targets, counted, groups, int(cv), seed)
        return [(counted[folds != k], counted[folds == k]) for k in range(folds.max() + 1)]
    if hasattr(cv, "split"):
        y = targets.values[:, 0] if targets.outputs.count == 1 else targets.values
        return list(cv.split(np.empty((len(y), 1)), y, groups))
    return list(cv)


def folds_of(
    cv: Any, targets: Targets, weights: Array, groups: Array | None, seed: Any
) -> list[Fold]:
    """Leave out the rows without weight, and then any fold with an empty side."""
    n_rows, counted = len(weights), np.flatnonzero(weights)
    splits = splits_of(cv, targets, counted, groups, seed)
    if not splits:
        raise ValueError("cv gave no splits. A generator is used up by one fit: pass list(cv).")
    masks = np.zeros((len(splits), 2, n_rows), np.bool_)
    try:
        for number, (train, test) in enumerate(splits):
            masks[number, 0, train] = masks[number, 1, test] = True
    except (IndexError, TypeError, ValueError):
        raise ValueError(f"cv must give pairs of lists of row numbers below {n_rows}.") from None
    folds = [Fold(*sides) for sides in masks & (weights > 0) if sides.any(axis=1).all()]
    if not folds:
        raise ValueError(
            f"No fold has rows both to fit and to test (n_samples={len(counted)}). "
            "Cross-validation needs at least two rows, or two groups."
        )
    return folds

"""Rows that repeat another, in X and in y alike."""

import numpy as np

from clearwood.data.features import Features
from clearwood.data.fingerprint import row_digests
from clearwood.runtime.arrays import Array

# A target may well be this many times as common among rows with one X as in the whole table.
# On generated tables of few values, 2 made intervals too wide and 5 too narrow.
MAX_CONCENTRATION = 2.5


def numbered(values: Array) -> tuple[Array, Array]:
    """Number equal values alike. Give each one's number, and how many have it."""
    _, numbers, counts = np.unique(values, return_inverse=True, return_counts=True)
    return numbers, counts[numbers]


def find_copies(features: Features, y: Array, weights: Array | None, threads: int) -> Array | None:
    """Give copies of a row one number, in the order of their first rows; None if there are none.

    Where X and y both have few values, separate observations are often equal too, and a new
    row is as likely to meet its like. So rows are copies only if there are more of them than
    the other rows with their X, and the frequency of their y elsewhere, would explain.
    """
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    digests = row_digests(features, threads)[rows]
    x_numbers, same_x = numbered(digests)
    shared = np.flatnonzero((same_x > 1) & (same_x < len(rows)))
    ascending = np.sort(y[rows])
    n_rows, rows, same_x = len(rows), rows[shared], same_x[shared]
    y_numbers = np.searchsorted(ascending, y[rows])
    same_y = np.searchsorted(ascending, y[rows], "right") - y_numbers
    numbers, same = numbered(x_numbers[shared] * n_rows + y_numbers)
    by_chance = (same_x - same) * (same_y - same) / (n_rows - same_x)
    is_copy = same - 1 > MAX_CONCENTRATION * by_chance
    if not is_copy.any():
        return None
    firsts = np.arange(len(y))
    firsts[rows[is_copy]] = rows[np.unique(numbers, return_index=True)[1]][numbers[is_copy]]
    return np.asarray(np.cumsum(firsts == np.arange(len(y)))[firsts] - 1)


def counts_at_first_rows(copies: Array) -> Array:
    """Give the first of some copies their number, and the others 0."""
    counts = np.zeros(len(copies))
    counts[np.diff(np.maximum.accumulate(copies), prepend=-1) > 0] = np.bincount(copies)
    return counts

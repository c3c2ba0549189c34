"""Rows that repeat another, in X and in y alike."""

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.schema.features import Features
from clearwood.schema.fingerprint import row_digests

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
    if np.diff(np.sort(digests)).all():
        return None
    (x_numbers, same_x), (y_numbers, same_y) = numbered(digests), numbered(y[rows])
    numbers, same = numbered(x_numbers * len(rows) + y_numbers)
    by_chance = (same_x - same) * (same_y - same) / np.maximum(len(rows) - same_x, 1)
    is_copy = (same - 1 > MAX_CONCENTRATION * by_chance) & (same_x < len(rows))
    if not is_copy.any():
        return None
    firsts = np.arange(len(y))
    firsts[rows[is_copy]] = rows[np.unique(numbers, return_index=True)[1]][numbers[is_copy]]
    return numbered(firsts)[0]

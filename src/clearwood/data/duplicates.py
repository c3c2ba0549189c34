"""Duplicate samples: equal in X and in y, and not by chance.

Where X and y both have few values, independent samples are often equal too, and a new sample
is as likely to equal them. No test tells those from copies for certain. The rules here were
set on generated tables of both kinds, by the coverage and the width of intervals.
"""

from typing import NamedTuple

import numpy as np

from clearwood.data.features import Features, copy_rows
from clearwood.data.fingerprint import row_digests
from clearwood.runtime.arrays import Array

# A target may well be this many times as common among samples with one X as in the whole table.
MAX_CONCENTRATION = 2.5
# Joins and oversampling seldom repeat a sample more often than this.
MAX_DISCRETE_COPIES = 12
# A feature is continuous if it has this many fractional values among that many samples.
MIN_CONTINUOUS_VALUES, MAX_INSPECTED_ROWS = 25, 100


class Records(NamedTuple):
    """The distinct pairs of X and y, sorted by X and then by y."""

    rows: Array  # (n_records,) the first row of each
    counts: Array  # (n_records,)
    x_numbers: Array  # (n_records,) equal for equal X
    y_ranks: Array  # (n_records,)


def has_continuous_feature(features: Features, rows: Array) -> bool:
    rows = rows[:: -(-len(rows) // MAX_INSPECTED_ROWS)]
    values = np.sort(copy_rows(features, rows, np.empty((len(rows), features.shape[1]))), axis=0)
    is_new_fraction = (values[1:] > values[:-1]) & (values[1:] % 1 > 0)
    return bool(is_new_fraction.sum(axis=0).max() >= MIN_CONTINUOUS_VALUES)


def fills_its_grid(features: Features, rows: Array) -> bool:
    """Tell whether distinct samples hold over half the combinations of their features' values."""
    distinct, combinations = features.take(rows), 1
    for feature in range(features.shape[1]):
        combinations *= len(np.unique(distinct.columns(feature, feature + 1)))
        if combinations >= 2 * len(rows):
            return False
    return True


def are_equal_by_chance(records: Records, features: Features) -> Array:
    """Mark the records whose repeats are independent samples."""
    rows, counts, x_numbers, y_ranks = records

    def are_most(marked: Array) -> bool:
        return bool(2 * counts[marked].sum() > counts.sum())

    # Samples with one X that often have neighbouring targets will as often have equal ones.
    is_next = (np.diff(x_numbers) == 0) & (np.diff(y_ranks) == 1)
    if are_most(np.append(is_next, False) | np.append(False, is_next)):
        return np.ones(len(rows), np.bool_)
    same_x, same_y = (np.bincount(numbers, counts)[numbers] for numbers in (x_numbers, y_ranks))
    expected = (same_x - counts) * (same_y - counts) / np.maximum(counts.sum() - same_x, 1)
    by_chance = counts - 1 <= MAX_CONCENTRATION * expected
    # The whole table may have been repeated.
    repeats = np.gcd.reduce(counts)
    is_common = counts > MAX_DISCRETE_COPIES * (repeats if repeats <= MAX_DISCRETE_COPIES else 1)
    is_fixed = (counts == same_x) & (counts > 2)
    cases = rows[np.diff(x_numbers, prepend=-1) > 0]
    if not (is_common.any() or are_most(is_fixed)) or has_continuous_feature(features, cases):
        return np.asarray(by_chance)
    # As in a price list, there are few possible cases, and each recurs by its own frequency.
    is_list = are_most(is_fixed) and np.ptp(counts) > 0 and fills_its_grid(features, cases)
    return np.asarray(by_chance | is_common | (is_list or are_most(is_common)))


def find_copies(features: Features, y: Array, weights: Array | None, threads: int) -> Array | None:
    """Give copies of a sample one number, in order of first occurrence; None if there are none."""
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    x_numbers = np.unique(row_digests(features, threads)[rows], return_inverse=True)[1]
    if x_numbers.max() + 1 == len(rows):
        return None
    y_ranks = np.unique(y[rows], return_inverse=True)[1]
    keys = x_numbers * len(rows) + y_ranks
    _, firsts, numbers, counts = np.unique(keys, True, True, True)
    records = Records(rows[firsts], counts, x_numbers[firsts], y_ranks[firsts])
    is_copy = ~are_equal_by_chance(records, features)[numbers]
    if not is_copy.any():
        return None
    first_rows = np.arange(len(y))
    first_rows[rows[is_copy]] = records.rows[numbers[is_copy]]
    return np.asarray(np.cumsum(first_rows == np.arange(len(y)))[first_rows] - 1)


def counts_at_first_rows(copies: Array) -> Array:
    """Give the first of some copies their number, and the others 0."""
    counts = np.zeros(len(copies))
    counts[np.diff(np.maximum.accumulate(copies), prepend=-1) > 0] = np.bincount(copies)
    return counts

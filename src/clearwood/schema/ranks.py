"""Dense ranks of one column: equal values share a rank, and the ranks have no holes."""

from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry

# Hashing beats sorting while the table of distinct values stays in the cache.
MOST_HASHED = 1 << 14
# A column whose first rows are nearly all different is not worth hashing further.
TRIAL_ROWS = 1024
HASH_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Ranked(NamedTuple):
    """Each row's rank, and each rank's value. Missing values, if any, have rank 0 and NaN."""

    ranks: Array
    values: Array


@entry
def number_values(values: Array, numbers: Array, distinct: Array, slots: Array, bits: int) -> int:
    """Number the distinct values as they appear. Return how many, or -1 if too many."""
    count = 0
    for row in range(len(values)):
        # Adding zero turns -0.0 into 0.0, and all NaNs become the same one.
        value = values[row] + 0.0 if values[row] == values[row] else np.nan
        word = np.float64(value).view(np.uint64)
        slot = ((word ^ (word >> np.uint64(32))) * HASH_MIXER) >> np.uint64(64 - bits)
        while slots[slot] and distinct[at(slots[slot] - 1)] != word:
            slot = at((np.int64(slot) + 1) & (len(slots) - 1))
        if not slots[slot]:
            if count == len(distinct) or (count == TRIAL_ROWS and row < TRIAL_ROWS * 1.02):
                return -1
            distinct[count] = word
            count += 1
            slots[slot] = count
        numbers[row] = slots[slot] - 1
    return count


@entry
def rank_in_order(values: Array, order: Array, first: int, ranks: Array, distinct: Array) -> int:
    """Give ranks from `first` to the rows in `order`, which ascend. Return the next rank."""
    count = first
    previous = np.nan
    for row in order:
        value = values[at(row)] + 0.0
        count += value != previous
        distinct[at(count - 1)] = previous = value
        ranks[at(row)] = count - 1
    return count


def rank_by_sorting(values: Array) -> Ranked:
    present = values == values
    complete = bool(present.all())
    order = np.argsort(values) if complete else np.flatnonzero(present)[np.argsort(values[present])]
    ranks = np.zeros(len(values), np.uint32)
    distinct = np.empty(len(values) + 1)
    distinct[0] = np.nan
    return Ranked(ranks, distinct[: rank_in_order(values, order, 1 - complete, ranks, distinct)])


def rank(values: Array) -> Ranked:
    """Rank a contiguous float64 column."""
    if len(values) <= TRIAL_ROWS:
        return rank_by_sorting(values)
    numbers = np.empty(len(values), np.uint16)
    distinct = np.empty(min(len(values) // 2, MOST_HASHED), np.uint64)
    bits = len(distinct).bit_length() + 1
    count = number_values(values, numbers, distinct, np.zeros(1 << bits, np.uint16), bits)
    if count < 0:
        return rank_by_sorting(values)
    ranked = rank_by_sorting(distinct[:count].view(np.float64))
    return Ranked(narrowed(ranked.ranks, count).take(numbers), ranked.values)


def narrowed(ranks: Array, count: int) -> Array:
    """Store ranks below `count` in the narrowest unsigned type."""
    return ranks.astype(np.min_scalar_type(max(count - 1, 0)), copy=False)


def bins_of_ranks(counts: Array, max_bins: int) -> Array:
    """Group neighbouring values, which occur `counts` times, into bins of like size."""
    if len(counts) <= max_bins:
        return np.arange(len(counts))
    # A very common value fills one bin, and must not use up the share of many.
    sizes = np.minimum(counts, max(counts.sum() // max_bins, 1))
    below = np.cumsum(sizes) - sizes
    bins = below * max_bins // (below[-1] + sizes[-1])
    return np.cumsum(np.diff(bins, prepend=0) > 0)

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
def pack_for_sorting(values: Array, packed: Array, row_bits: int) -> int:
    """Make of each value present an integer that sorts nearly as it does and ends in its row."""
    count = 0
    for row in range(len(values)):
        word = np.float64(values[row] + 0.0).view(np.int64)
        ordered = word ^ ((word >> 63) & ((1 << 63) - 1))
        packed[at(count)] = (ordered >> row_bits << row_bits) | row
        count += values[row] == values[row]
    return count


@entry
def rank_in_order(values: Array, order: Array, mask: int, ranks: Array, distinct: Array) -> int:
    """Rank the rows in the low bits of `order`. Count the ranks, or say -1 if they do not ascend.

    If some rows are not in `order`, they are missing, and rank 0 is kept for them.
    """
    count = int(len(order) < len(values))
    distinct[0] = previous = np.nan
    for word in order:
        value = values[at(word & mask)] + 0.0
        if value < previous:
            return -1
        count += value != previous
        distinct[at(count - 1)] = previous = value
        ranks[at(word & mask)] = count - 1
    return count


def rank_by_sorting(values: Array) -> Ranked:
    """Sorting integers in place is about three times as quick as an argsort."""
    row_bits = len(values).bit_length()
    mask = (1 << row_bits) - 1
    order = np.empty(len(values), np.int64)
    order = order[: pack_for_sorting(values, order, row_bits)]
    order.sort()
    ranks, distinct = np.zeros(len(values), np.uint32), np.empty(len(values))
    count = rank_in_order(values, order, mask, ranks, distinct)
    if count < 0:
        # Some values differ only in the bits given to the row. A merge sort exploits the rest.
        order = order[np.argsort(values[order & mask], kind="stable")]
        count = rank_in_order(values, order, mask, ranks, distinct)
    return Ranked(ranks, distinct[:count])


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

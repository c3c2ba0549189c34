"""Dense ranks within columns: equal values share a rank, and the ranks have no holes."""

from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel

# Hashing beats sorting while the table of distinct values stays in the cache.
MAX_HASHED = 1 << 14
# A column whose first rows are nearly all different is not worth hashing further.
TRIAL_ROWS = 1024
HASH_MIXER = np.uint64(0x9E3779B97F4A7C15)

LOWEST_WORD = -(1 << 63)


class Ranked(NamedTuple):
    """Some columns. Missing values, where a column has any, have rank 0 and the value NaN."""

    ranks: Array
    """By column and row."""
    counts: Array
    """How many ranks each column has."""
    values: Array
    """Each column's distinct values in turn, ascending."""


@entry
def factorize(values: Array, numbers: Array, distinct: Array, table: Array, bits: int) -> int:
    """Number the distinct values as they appear. Return how many, or -1 if too many."""
    count = 0
    for row in range(len(values)):
        # Adding zero turns -0.0 into 0.0, and all NaNs become the same one.
        value = values[row] + 0.0 if values[row] == values[row] else np.nan
        word = np.float64(value).view(np.uint64)
        bucket = ((word ^ (word >> np.uint64(32))) * HASH_MIXER) >> np.uint64(64 - bits)
        while table[bucket] and distinct[at(table[bucket] - 1)] != word:
            bucket = at((np.int64(bucket) + 1) & (len(table) - 1))
        if not table[bucket]:
            if count == len(distinct) or (count == TRIAL_ROWS and row < TRIAL_ROWS * 1.02):
                return -1
            distinct[count] = word
            count += 1
            table[bucket] = count
        numbers[row] = table[bucket] - 1
    return count


@entry
def renumber(numbers: Array, ranks: Array) -> None:
    for row in range(len(numbers)):
        numbers[row] = ranks[numbers[row]]


@entry
def pack_for_sorting(cells: Array, packed: Array, row_bits: int) -> None:
    """Map each value to an integer in nearly the same order, with its row in the low bits."""
    for column in range(len(cells)):
        for row in range(cells.shape[1]):
            value = np.float64(cells[column, row] + 0.0)
            word = value.view(np.int64)
            ordered = word ^ ((word >> 63) & ~LOWEST_WORD) if value == value else LOWEST_WORD
            packed[column, row] = (ordered >> row_bits << row_bits) | row


@kernel
def rank_column(values: Array, order: Array, mask: int, ranks: Array, distinct: Array) -> int:
    """Rank the rows in the low bits of `order`. Count the ranks, or return -1 if any descend."""
    previous = distinct[0] = values[at(order[0] & mask)] + 0.0
    rank = 0
    for i in range(len(order)):
        value = values[at(order[i] & mask)] + 0.0
        if value < previous:
            return -1
        rank += (value != previous) & (value == value)
        distinct[at(rank)] = previous = value
        ranks[at(order[i] & mask)] = rank
    return rank + 1


@entry
def rank_in_order(cells: Array, order: Array, mask: int, ranked: Ranked) -> int:
    """Return how many ranks there are in all, or -1 if the order is wrong."""
    total = 0
    for column in range(len(cells)):
        ranks, distinct = ranked.ranks[column], ranked.values[total:]
        count = rank_column(cells[column], order[column], mask, ranks, distinct)
        if count < 0:
            return -1
        ranked.counts[column], total = count, total + count
    return total


def rank_by_sorting(cells: Array) -> Ranked:
    """Sorting integers in place is about three times as quick as an argsort."""
    row_bits = cells.shape[1].bit_length()
    mask = (1 << row_bits) - 1
    order = np.empty(cells.shape, np.int64)
    pack_for_sorting(cells, order, row_bits)
    order.sort()
    counts = np.empty(len(cells), np.int64)
    ranked = Ranked(np.empty(cells.shape, np.uint32), counts, np.empty(cells.size))
    total = rank_in_order(cells, order, mask, ranked)
    if total < 0:
        # Some values differ only in the bits given to the row. A merge sort exploits the rest.
        nearly_sorted = np.fmax(np.take_along_axis(cells, order & mask, 1), -np.inf)
        order = np.take_along_axis(order, np.argsort(nearly_sorted, kind="stable"), 1)
        total = rank_in_order(cells, order, mask, ranked)
    return ranked._replace(values=ranked.values[:total])


def rank(cells: Array) -> Ranked:
    """Rank each row of a C-ordered float64 array, which holds a table's columns."""
    if len(cells) > 1 or cells.shape[1] <= TRIAL_ROWS:
        return rank_by_sorting(cells)
    numbers = np.empty(cells.shape, np.uint32)
    distinct = np.empty(min(cells.size // 2, MAX_HASHED), np.uint64)
    bits = len(distinct).bit_length() + 1
    count = factorize(cells[0], numbers[0], distinct, np.zeros(1 << bits, np.uint16), bits)
    if count < 0:
        return rank_by_sorting(cells)
    ranked = rank_by_sorting(distinct[None, :count].view(np.float64))
    renumber(numbers[0], ranked.ranks[0])
    return ranked._replace(ranks=numbers)


def bins_of_ranks(counts: Array, max_bins: int) -> Array:
    """Group neighbouring values, which occur `counts` times, into bins of similar size."""
    # A very common value fills one bin, and must not use up the quota of many.
    sizes = np.minimum(counts, max(counts.sum() // max_bins, 1))
    below = np.cumsum(sizes) - sizes
    bins = below * max_bins // (below[-1] + sizes[-1])
    return np.cumsum(np.diff(bins, prepend=0) > 0)


def coarsen(ranks: Array, values: Array, max_bins: int) -> tuple[Array, Array]:
    """Merge a column's ranks, in place, into bins. Return each bin's bottom and top value."""
    has_missing = int(np.isnan(values[0]))
    if len(values) - has_missing <= max_bins:
        return values, values
    bins = np.zeros(len(values), np.uint32)
    bins[has_missing:] = bins_of_ranks(np.bincount(ranks)[has_missing:], max_bins) + has_missing
    firsts = np.flatnonzero(np.diff(bins, prepend=-1))
    renumber(ranks, bins)
    return values[firsts], values[np.append(firsts[1:], len(bins)) - 1]

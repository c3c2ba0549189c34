"""Sorting a node's samples by their codes.

The result is a list of *items*: 64-bit words with a key above and an index below.
"""

from typing import NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import leading_zeros, smaller
from clearwood.runtime.simd import BLOCK, broadcast_four_blocks, load_four_blocks, store, where

# Rank sort is quadratic but branch-free. Up to this size it beats a radix sort.
RANK_SORT_BITS = 7
MAX_RANK_SORT_SIZE = 1 << RANK_SORT_BITS
MAX_RANK_SORT_SPAN = 1 << (31 - RANK_SORT_BITS)
"""A key and its index must share one int32."""

# One digit's counts and the ends of its runs fit the L1 cache.
WIDEST_DIGIT = 11

INDEX_BITS = 31


class Sorter(NamedTuple):
    packed: Array
    ranks: Array
    counts: Array
    spare: Array


def make_sorter(capacity: int) -> Sorter:
    return Sorter(
        np.zeros(MAX_RANK_SORT_SIZE, np.int32),
        np.zeros(MAX_RANK_SORT_SIZE, np.uint32),
        np.zeros(1 << WIDEST_DIGIT, np.uint32),
        np.empty(capacity, np.int64),
    )


@kernel
def item_of(key: int, index: int) -> int:
    return (signed(key) << 32) | signed(index)


@kernel
def key_of(item: int) -> int:
    return item >> 32


@kernel
def index_of(item: int) -> int:
    return item & ((1 << INDEX_BITS) - 1)


@kernel
def bit_length(number: int) -> int:
    return 64 - leading_zeros(number)


@kernel
def rank_sort(keys: Array, count: int, lowest: int, sorter: Sorter, items: Array) -> None:
    """Rank sort: a key's place is the number of smaller keys, made unique by its index."""
    for index in range(count):
        sorter.packed[index] = ((keys[index] - lowest) << RANK_SORT_BITS) | index
    for start in range(0, count, 4 * BLOCK):
        own, ranks = load_four_blocks(sorter.packed, start), broadcast_four_blocks(0)
        for index in range(count):
            ranks += where(sorter.packed[index] < own, broadcast_four_blocks(1), 0)
        store(sorter.ranks, start, ranks)
    for index in range(count):
        items[sorter.ranks[index]] = item_of(keys[index], index)


@kernel
def distribute(
    source: Array, count: int, lowest: int, shift: int, digit: int, counts: Array, target: Array
) -> None:
    """Sort items by one digit of their keys, keeping the order of equals."""
    mask = (1 << digit) - 1
    for value in range(mask + 1):
        counts[value] = 0
    for index in range(count):
        counts[at(((key_of(source[index]) - lowest) >> shift) & mask)] += 1
    start = 0
    for value in range(mask + 1):
        counts[value], start = start, start + counts[value]
    for index in range(count):
        value = at(((key_of(source[index]) - lowest) >> shift) & mask)
        target[counts[value]] = source[index]
        counts[value] += 1


@kernel
def sort_by_radix(
    keys: Array, count: int, lowest: int, highest: int, sorter: Sorter, items: Array
) -> None:
    """Sort from the lowest digit up, with no more values to a digit than there are keys."""
    bits = bit_length(highest - lowest) or 1
    passes = -(-bits // smaller(bit_length(count), WIDEST_DIGIT))
    digit = -(-bits // passes)
    source, target = (sorter.spare, items) if passes % 2 else (items, sorter.spare)
    for index in range(count):
        source[index] = item_of(keys[index], index)
    for done in range(passes):
        distribute(source, count, lowest, done * digit, digit, sorter.counts, target)
        source, target = target, source


@kernel
def argsort_keys(
    keys: Array, count: int, lowest: int, highest: int, sorter: Sorter, items: Array
) -> None:
    """List the first `count` keys in ascending order as items, each with its index."""
    if count <= MAX_RANK_SORT_SIZE and highest - lowest < MAX_RANK_SORT_SPAN:
        rank_sort(keys, count, lowest, sorter, items)
    else:
        sort_by_radix(keys, count, lowest, highest, sorter, items)

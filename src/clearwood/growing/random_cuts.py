"""Extremely randomised splits: one random cut for each column (Geurts et al. 2006)."""

from typing import Any

import numpy as np

from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.keys import keys_around, lowest_present
from clearwood.growing.search import Search, Split, Workspace
from clearwood.growing.sweep import Cut, split_by_keys
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import choose, larger, smaller
from clearwood.runtime.randomness import random_below, random_fraction, scramble
from clearwood.schema.codes import MISSING

# A search waits for memory at each step, so it looks at several values in each.
PROBES = 7
# For no more keys than this, it is quicker to look at every one.
MOST_KEYS_LOOKED_AT = 32
# With this many codes for each key, few keys lie between a guess and the true cut.
SPARSE_KEYS = 16


@kernel
def random_cut(values: Array, work: Workspace, count: int, lowest: int, highest: int) -> int:
    """Draw a threshold evenly between two codes' values, and find a code that cuts there.

    `values` are the column's own. Only the first `count` keys need be cut rightly.
    """
    share = random_fraction(work.random)
    threshold = (1 - share) * values[at(lowest)] + share * values[at(highest)]
    if highest - lowest > SPARSE_KEYS * count:
        # Values rise about evenly with their codes, so the keys around a guess often settle it.
        below, above = keys_around(work.keys, count, lowest + int(share * (highest - lowest)))
        below = larger(below, lowest)
        if values[at(below)] <= threshold < values[at(smaller(above, highest))]:
            return below
    cut, remaining, last = lowest, highest - lowest, larger(highest - 1, lowest)
    if count <= MOST_KEYS_LOOKED_AT and remaining > 1:
        for position in range(count):
            key = work.keys[position]
            cut = larger(cut, choose(values[key] <= threshold, key, lowest))
        return smaller(cut, last)
    while remaining > 1:
        step, passed = (remaining + PROBES) // (PROBES + 1), 0
        for probe in range(1, PROBES + 1):
            passed += values[at(smaller(cut + probe * step, highest))] <= threshold
        cut, remaining = cut + passed * step, step
    return smaller(cut, last)


@kernel
def random_threshold(
    criterion: Criterion,
    work: Workspace,
    values: Array,
    column: Any,
    lowest: int,
    highest: int,
    search: Search,
) -> Split:
    """Cut at random. Missing values take a random side, or stand alone if nothing else varies."""
    rows = search.node.rows
    first, missing_left = lowest, False
    if column.has_missing and lowest == MISSING:
        lowest = lowest_present(work.keys, rows, highest)
        missing_left = lowest < highest and random_below(work.random, 2) == 1
        first = MISSING if missing_left else lowest
    cut = random_cut(values[column.first_value :], work, rows, lowest, highest)
    return split_by_keys(criterion, work, first, Cut(cut, missing_left), search)


@kernel
def random_levels(criterion: Criterion, work: Workspace, search: Search) -> Split:
    """Send each level to a random side, drawing again if one side stays empty."""
    rows, first = search.node.rows, work.side_starts[search.column]
    right = 0
    while right == 0 or right == rows:
        salt, right = random_below(work.random, 1 << 30) << 32, 0
        for position in range(rows):
            key = work.keys[position]
            side = work.sides[at(first + key)] = scramble(np.uint64(salt | key)) >> np.uint64(63)
            right += signed(side)
    for position in range(rows):
        work.keys[position] = work.sides[at(first + work.keys[position])]
    return split_by_keys(criterion, work, 0, Cut(0, False), search)

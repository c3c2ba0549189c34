"""Extremely randomised splits: one random cut for each column (Geurts et al. 2006)."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import MISSING
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.keys import keys_around, lowest_present
from clearwood.growing.split.sweep import Cut
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, select, smaller
from clearwood.runtime.randomness import mix64, random_below, random_fraction

# A search waits for memory at each step, so it looks at several values in each.
PROBES = 7
# For no more keys than this, it is quicker to look at every one.
MAX_KEYS_LOOKED_AT = 16
# With one signpost for this many values, the signposts stay in the cache.
STRETCH = 64


class Values(NamedTuple):
    """The value of each code of each column, which only a random cut needs."""

    by_code: Array
    signposts: Array


def make_values(by_code: Array) -> Values:
    return Values(by_code, by_code[::STRETCH].copy())


@kernel
def last_within(values: Array, first: int, end: int, threshold: float) -> int:
    """Among the places after `first` and before `end`, find the last not above the threshold."""
    place, remaining = first, end - first
    while remaining > 1:
        step, passed = (remaining + PROBES) // (PROBES + 1), 0
        for probe in range(1, PROBES + 1):
            passed += values[at(smaller(place + probe * step, end - 1))] <= threshold
        place, remaining = place + passed * step, step
    return smaller(place, larger(end - 1, first))


@kernel
def random_cut(
    values: Values, origin: int, work: Workspace, count: int, lowest: int, highest: int
) -> int:
    """Draw a threshold evenly between two codes' values, and find a code that cuts there.

    The column's values start at `origin`. Only the first `count` keys need be cut rightly.
    """
    own, share = values.by_code[at(origin) :], random_fraction(work.random)
    threshold = (1 - share) * own[at(lowest)] + share * own[at(highest)]
    if highest - lowest > PROBES and count <= MAX_KEYS_LOOKED_AT:
        cut = lowest
        for position in range(count):
            key = work.keys[position]
            cut = larger(cut, select(own[key] <= threshold, key, lowest))
        return smaller(cut, highest - 1)
    if highest - lowest > STRETCH:
        first, last = (origin + lowest) // STRETCH, (origin + highest - 1) // STRETCH
        start = STRETCH * last_within(values.signposts, first, last + 1, threshold) - origin
        lowest, highest = larger(lowest, start), smaller(highest, start + STRETCH)
        if count <= STRETCH and keys_around(work.keys, count, lowest)[1] >= highest:
            return lowest
    return last_within(own, lowest, highest, threshold)


@kernel
def deal_levels(work: Workspace, search: Search) -> None:
    """Replace the keys by random sides, one for each level, drawing again if one stays empty."""
    rows, first = search.node.rows, work.side_starts[search.column]
    right = 0
    while right == 0 or right == rows:
        salt, right = random_below(work.random, 1 << 30) << 32, 0
        for position in range(rows):
            key = work.keys[position]
            side = work.sides[at(first + key)] = mix64(np.uint64(salt | key)) >> np.uint64(63)
            right += signed(side)
    for position in range(rows):
        work.keys[position] = work.sides[at(first + work.keys[position])]


@kernel
def random_side(
    values: Values, column: Any, work: Workspace, lowest: int, highest: int, search: Search
) -> tuple[int, Cut]:
    """Draw the range of keys that goes left: its first key, and the cut.

    Missing values take a random side, or stand alone if nothing else varies.
    """
    if column.is_category:
        deal_levels(work, search)
        return 0, Cut(0, False)
    rows, first, missing_left = search.node.rows, lowest, False
    if column.has_missing and lowest == MISSING:
        lowest = lowest_present(work.keys, rows, highest)
        missing_left = lowest < highest and random_below(work.random, 2) == 1
        first = MISSING if missing_left else lowest
    cut = random_cut(values, column.first_value, work, rows, lowest, highest)
    return first, Cut(cut, missing_left)

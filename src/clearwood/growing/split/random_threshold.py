"""Extremely randomised splits: one random threshold per feature (Geurts et al. 2006)."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import MISSING
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.node_codes import keys_around, lowest_present
from clearwood.growing.split.sweep import Cut
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, select, smaller
from clearwood.runtime.randomness import mix64, random_below, random_fraction

# The search is bound by memory latency, so each step probes several values.
PROBES = 7
# For no more keys than this, it is quicker to look at every one.
MAX_KEYS_LOOKED_AT = 16
# The coarse index holds every this-many-th value, and so stays in the cache.
COARSE_INDEX_STEP = 64


class CodeValues(NamedTuple):
    """The value of each code of each feature, which only a random threshold needs."""

    by_code: Array
    coarse_index: Array


def make_values(by_code: Array) -> CodeValues:
    return CodeValues(by_code, by_code[::COARSE_INDEX_STEP].copy())


@kernel
def last_within(values: Array, first: int, end: int, threshold: float) -> int:
    """Return the last index between `first` and `end` whose value is at most the threshold."""
    place, remaining = first, end - first
    while remaining > 1:
        step, passed = (remaining + PROBES) // (PROBES + 1), 0
        for probe in range(1, PROBES + 1):
            passed += values[at(smaller(place + probe * step, end - 1))] <= threshold
        place, remaining = place + passed * step, step
    return smaller(place, larger(end - 1, first))


@kernel
def random_cut(
    values: CodeValues, origin: int, work: Workspace, count: int, lowest: int, highest: int
) -> int:
    """Draw a threshold uniformly between two codes' values, and return a code that splits there.

    The feature's values start at `origin`. Only the first `count` keys need be split correctly.
    """
    own, share = values.by_code[at(origin) :], random_fraction(work.random)
    threshold = (1 - share) * own[at(lowest)] + share * own[at(highest)]
    if highest - lowest > PROBES and count <= MAX_KEYS_LOOKED_AT:
        cut = lowest
        for position in range(count):
            key = work.keys[position]
            cut = larger(cut, select(own[key] <= threshold, key, lowest))
        return smaller(cut, highest - 1)
    if highest - lowest > COARSE_INDEX_STEP:
        first, last = (
            (origin + lowest) // COARSE_INDEX_STEP,
            (origin + highest - 1) // COARSE_INDEX_STEP,
        )
        start = (
            COARSE_INDEX_STEP * last_within(values.coarse_index, first, last + 1, threshold)
            - origin
        )
        lowest, highest = larger(lowest, start), smaller(highest, start + COARSE_INDEX_STEP)
        if count <= COARSE_INDEX_STEP and keys_around(work.keys, count, lowest)[1] >= highest:
            return lowest
    return last_within(own, lowest, highest, threshold)


@kernel
def assign_random_sides(work: Workspace, search: Search) -> None:
    """Replace the keys by random sides, one for each level, drawing again if one stays empty."""
    rows, first = search.node.rows, work.side_starts[search.feature]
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
def draw_random_split(
    values: CodeValues, feature: Any, work: Workspace, lowest: int, highest: int, search: Search
) -> tuple[int, Cut]:
    """Draw the range of keys that goes left: its first key, and the cut.

    Missing values take a random side, or stand alone if nothing else varies.
    """
    if feature.is_category:
        assign_random_sides(work, search)
        return 0, Cut(0, False)
    rows, first, missing_left = search.node.rows, lowest, False
    if feature.has_missing and lowest == MISSING:
        lowest = lowest_present(work.keys, rows, highest)
        missing_left = lowest < highest and random_below(work.random, 2) == 1
        first = MISSING if missing_left else lowest
    cut = random_cut(values, feature.first_value, work, rows, lowest, highest)
    return first, Cut(cut, missing_left)

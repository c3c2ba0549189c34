"""Extremely randomised splits: one random cut for each column (Geurts et al. 2006)."""

from typing import Any

import numpy as np

from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.keys import lowest_present, pick_keys
from clearwood.growing.search import Search, Split, Workspace
from clearwood.growing.sweep import split_picked
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import choose
from clearwood.runtime.randomness import random_below, random_fraction, scramble
from clearwood.schema.codes import MISSING


@kernel
def random_cut(values: Array, column: Any, lowest: int, highest: int, random: Array) -> int:
    """Draw a threshold evenly between two codes' values; find the last code not above it."""
    share = random_fraction(random)
    first = column.first_value + lowest
    threshold = (1 - share) * values[first] + share * values[first + highest - lowest]
    cut, remaining = first, highest - lowest
    while remaining > 1:
        half = remaining >> 1
        cut = choose(values[at(cut + half)] <= threshold, cut + half, cut)
        remaining -= half
    return cut - column.first_value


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
    cut = random_cut(values, column, lowest, highest, work.random)
    return split_picked(
        criterion, work, pick_keys(work, rows, first, cut), cut, missing_left, search
    )


@kernel
def random_levels(criterion: Criterion, work: Workspace, search: Search) -> Split:
    """Send each level to a random side, drawing again if one side stays empty."""
    rows = search.node.rows
    first = work.side_starts[search.column]
    count = 0
    while count in (0, rows):
        salt = random_below(work.random, 1 << 30) << 32
        count = 0
        for position in range(rows):
            key = work.keys[position]
            side = np.int64(scramble(np.uint64(salt | key)) >> np.uint64(63))
            work.sides[at(first + key)] = side
            work.picked[at(count)] = position
            count += 1 - side  # type: ignore[assignment]
    return split_picked(criterion, work, count, 0, False, search)

"""CART's threshold scan: move sorted items left one by one, and evaluate each boundary."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Criterion, LeftStats
from clearwood.growing.split.context import NO_SPLIT, Search, Split, Workspace, mirrored
from clearwood.growing.split.sorting import index_of, key_of
from clearwood.runtime.arrays import at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller, trailing_zeros
from clearwood.runtime.simd import BLOCK, load_four_blocks, movemask

# No threshold separates equal keys. A lookup avoids an unpredictable branch.
EQUAL_KEYS_PENALTY = np.array([0.0, -np.inf])


class Cut(NamedTuple):
    """Keys up to this one go left."""

    key: int
    missing_left: bool


@kernel
def add_stats(left: LeftStats, stats: Any, sign: float) -> LeftStats:
    return LeftStats(
        left.weight + sign * stats.weight,
        left.rows + sign * stats.rows,
        left.deviation + sign * stats.deviation,
    )


@kernel
def is_restricted(search: Search) -> bool:
    return (search.min_rows > 1) | (search.min_weight > 0) | (search.direction != 0)


@kernel
def meets_leaf_limits(rows: float, weight: float, search: Search) -> bool:
    """Check both children's sample counts and weights, given the left one's."""
    node = search.node
    enough_rows = smaller(rows, node.rows - rows) >= search.min_rows
    return enough_rows & (smaller(weight, node.weight - weight) >= search.min_weight)


@kernel
def is_allowed(
    criterion: Criterion, state: Any, left: LeftStats, search: Search, boundary: Any
) -> bool:
    """Check the limits on leaf size and any monotonic constraint."""
    if not meets_leaf_limits(left.rows, left.weight, search):
        return False
    if not search.direction:
        return True
    low, high = criterion.predictions(state, left, search.node)
    boundary.mid_value = (low + high) / 2
    within = search.lower <= smaller(low, high) and larger(low, high) <= search.upper
    return within and (high - low) * search.direction >= 0


@kernel
def sweep(criterion: Criterion, work: Workspace, count: int, search: Search, coarse: bool) -> float:
    """Store the gain of the split after each item but the last, and return the greatest."""
    restricted = is_restricted(search)
    state = criterion.begin(search.node)
    left = LeftStats(0.0, 0.0, 0.0)
    top = -np.inf
    for place in range(count - 1):
        item = work.items[place]
        left = add_stats(left, work.row_stats[index_of(item)], 1.0)
        if index_of(item) >= work.first_bin:
            state = criterion.move_bin(state, index_of(item) - work.first_bin, 1.0, search.node)
        else:
            state = criterion.move_row(state, index_of(item), search.node)
        gain = criterion.gain_of(state, left, search.node)
        boundary = work.boundaries[place]
        if coarse:
            boundary.displacement = criterion.displacement(gain, left, search.node)
        gain += EQUAL_KEYS_PENALTY[at(key_of(item) == key_of(work.items[at(place + 1)]))]
        if restricted and not is_allowed(criterion, state, left, search, boundary):
            gain = -np.inf
        boundary.gain, boundary.weight = gain, left.weight
        top = larger(top, gain)
    return top


@kernel
def best_boundary(work: Workspace, top: float, count: int, search: Search, last: bool) -> int:
    """Among the boundaries that tie for the `top` gain, find the widest, then the first or last."""
    best, widest = 0, -1
    for place in range(count - 1):
        if work.boundaries[place].gain >= top - search.tie:
            rank_gap = rank_gap_after(work, place, search)
            if rank_gap > widest or (last and rank_gap == widest):
                best, widest = place, rank_gap
    return best


@kernel
def rank_gap_after(work: Workspace, place: int, search: Search) -> int:
    """Return the gap in rank at a boundary, where that breaks ties, and otherwise 0."""
    return (key_of(work.items[place + 1]) - key_of(work.items[place])) * search.widest_gap


@kernel
def split_at(work: Workspace, place: int, cut: int, missing_left: bool, search: Search) -> Split:
    found = work.boundaries[place]
    rank_gap = rank_gap_after(work, place, search)
    return Split(
        found.gain,
        found.gain,
        search.feature,
        cut,
        rank_gap,
        missing_left,
        found.weight,
        found.mid_value,
    )


@kernel
def evaluate_split(
    criterion: Criterion, state: Any, left: LeftStats, work: Workspace, cut: Cut, search: Search
) -> Split:
    """Return the split between the samples moved so far and the others, if it is allowed."""
    gain, found = criterion.gain_of(state, left, search.node), work.boundaries[0]
    allowed = not is_restricted(search) or is_allowed(criterion, state, left, search, found)
    if not (allowed and gain > -np.inf):
        return NO_SPLIT
    rank_gap = int(search.widest_gap)
    return Split(
        gain,
        gain,
        search.feature,
        cut.key,
        rank_gap,
        cut.missing_left,
        left.weight,
        found.mid_value,
    )


@kernel
def split_by_keys(
    criterion: Criterion, work: Workspace, first: int, cut: Cut, search: Search
) -> Split:
    """Evaluate the split that sends the keys from `first` to the cut left.

    Either child gives the gain, and the one without the first sample is likely the smaller.
    """
    node, flipped = search.node, first <= work.keys[0] <= cut.key
    state, left = criterion.begin(node), LeftStats(0.0, 0.0, 0.0)
    for start in range(0, node.rows, 4 * BLOCK):
        keys = load_four_blocks(work.keys, start)
        moving = movemask((first <= keys) & (keys <= cut.key)) ^ -int(flipped)
        moving &= (1 << smaller(node.rows - start, 4 * BLOCK)) - 1
        while moving:
            position = index_of(start + trailing_zeros(moving))
            left = add_stats(left, work.row_stats[position], 1.0)
            state = criterion.move_row(state, position, node)
            moving &= moving - 1
    return evaluate_split(criterion, state, left, work, cut, mirrored(search, flipped))


@kernel
def best_swept_split(
    work: Workspace, top: float, count: int, search: Search, min_gain: float
) -> Split:
    """Return the split at the best boundary of a sweep, if its gain, `top`, beats `min_gain`."""
    if top <= min_gain:
        return NO_SPLIT
    place = best_boundary(work, top, count, search, False)
    return split_at(work, place, key_of(work.items[place]), False, search)

"""What one search for a split works with, and what it finds."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import TALLY, Totals
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.sorting import Sorter, make_sorter
from clearwood.runtime.arrays import Array, aligned_zeros, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.simd import BLOCK

TIE = 1e-10
"""Gains closer than this share of the node's impurity are equal: sums differ in their last bits."""

# A histogram of this many bins fills the fastest cache.
MAX_BINS = 1024
# With a cell for each class in each bin, this many fill the next.
MAX_CELLS = 1 << 15

BOUNDARY = np.dtype(
    [
        ("gain", np.float64),  # minus infinity where no split is allowed
        ("weight", np.float64),  # on the left
        ("displacement", np.float64),  # only between coarse bins
        ("middle", np.float64),  # of the two sides' predictions; only under a constraint
    ],
    align=True,
)


class SplitParams(NamedTuple):
    """The parameters of growth, the same for every tree of a forest."""

    max_depth: int
    min_rows_to_split: int
    min_rows: int
    min_weight_share: float
    min_gain_per_weight: float
    max_features: int
    shuffles: bool
    """Whether columns are tried in random order, the first winning a tie."""
    gain_ratio: bool
    most_subset_levels: int
    """Up to this many levels, every subset is tried where no ordering is exact."""
    level_penalty: float
    """What each level costs a column that has many, in mean impurities."""
    least_impurity: float
    """A node with no more total impurity than this is a leaf."""
    directions: Array
    """For each column: 1 or -1 if predictions must rise or fall with it, else 0."""


class Search(NamedTuple):
    """One column in one node."""

    node: Totals
    column: int
    direction: int
    lower: float
    upper: float
    """The bounds that constraints further up put on predictions."""
    min_rows: int
    min_weight: float
    tie: float
    widest_gap: bool
    """Whether ties go to the widest gap, then to the first column."""


@kernel
def search_of(
    column: int, totals: Totals, node: Node, split_params: SplitParams, sample: Sample
) -> Search:
    return Search(
        totals,
        column,
        signed(split_params.directions[column]),
        node.lower,
        node.upper,
        split_params.min_rows,
        split_params.min_weight_share * sample.total_weight,
        TIE * totals.impurity,
        not split_params.shuffles,
    )


class Split(NamedTuple):
    merit: float
    """The gain, less any penalty for a category's levels."""
    gain: float
    column: int
    cut: int
    """Codes up to this one go left. A category's sides are in `Workspace.sides`."""
    gap: int
    missing_left: bool
    left_weight: float
    middle: float


NO_SPLIT = Split(-np.inf, -np.inf, -1, 0, 0, False, 0.0, 0.0)


@kernel
def with_missing(split: Split, goes_left: bool) -> Split:
    merit, gain, column, cut, gap, _, left_weight, middle = split
    return Split(merit, gain, column, cut, gap, goes_left, left_weight, middle)


@kernel
def mirrored(search: Search, flag: bool) -> Search:
    """If `flag` is set, the rows that move to the left are really the right child."""
    node, column, direction, lower, upper, min_rows, min_weight, tie, widest_gap = search
    direction = -direction if flag else direction
    return Search(node, column, direction, lower, upper, min_rows, min_weight, tie, widest_gap)


@kernel
def bar_to_beat(best: Split, search: Search) -> float:
    """Find the least merit with which a split could replace the best so far."""
    return best.merit - search.tie if search.widest_gap else best.merit + search.tie


@kernel
def better_of(best: Split, rival: Split, search: Search) -> Split:
    if rival.merit > best.merit + search.tie:
        return rival
    tied = search.widest_gap and rival.merit >= best.merit - search.tie and rival.column >= 0
    wider = rival.gap > best.gap or (rival.gap == best.gap and rival.column < best.column)
    return rival if tied and wider else best


class Workspace(NamedTuple):
    """One thread's arrays. A *position* is a row's place in the node being split."""

    tallies: Array
    """One for each position, and from `first_bin` on one for each bin."""
    first_bin: int
    keys: Array
    """By position: the row's code in the column being searched."""
    items: Array
    """Rows or bins in the order of a sweep."""
    boundaries: Array
    """What the sweep found after each item."""
    gains: Array
    """By position, in a small node: the gain of cutting at the row's key."""
    picked: Array
    picked_keys: Array
    """Some of the positions, and their keys."""
    bins: Array
    """The end of `tallies`. All zero between searches, as is `marks`."""
    marks: Array
    occupied: Array
    sides: Array
    """By `side_starts` and code: 1 if the column's best split sends the level right."""
    side_starts: Array
    sorter: Sorter
    random: Array


def bin_count(columns: Array) -> int:
    """A category takes a bin for each of its levels."""
    return int(columns["codes"].max(where=columns["is_category"], initial=MAX_BINS))


def make_workspace(capacity: int, columns: Array) -> Workspace:
    """Allocate for nodes of up to `capacity` rows. Only what gets used takes memory."""
    bins = bin_count(columns)
    levels = columns["codes"] * columns["is_category"]
    # Vector instructions read whole blocks, and a sparse column adds an item for its zeros.
    capacity += 4 * BLOCK
    tallies = aligned_zeros(capacity + bins, TALLY)
    return Workspace(
        tallies=tallies,
        first_bin=capacity,
        keys=np.empty(capacity, np.uint32),
        items=np.empty(capacity, np.int64),
        boundaries=np.empty(capacity, BOUNDARY),
        gains=np.empty(capacity),
        picked=np.empty(capacity, np.uint32),
        picked_keys=np.empty(capacity, np.uint32),
        bins=tallies[capacity:],
        marks=np.zeros(bins, np.uint8),
        occupied=np.empty(bins + 1, np.uint32),
        sides=np.empty(levels.sum(), np.uint8),
        side_starts=np.cumsum(levels) - levels,
        sorter=make_sorter(capacity),
        random=np.empty(1, np.uint64),
    )

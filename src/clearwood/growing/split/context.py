"""The inputs, working arrays and result of a split search, and the rule that breaks ties."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import BIN_STATS, NodeStats
from clearwood.growing.split.sorting import Sorter, make_sorter
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.arrays import Array, aligned_zeros, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.simd import BLOCK

TIE = 1e-10
"""Gains closer than this fraction of the node's impurity tie: sums differ in their last bits."""

# A histogram of this many bins fills the L1 cache.
MAX_BINS = 1024
# A histogram of this many per-class sums fills the L2 cache.
MAX_CELLS = 1 << 15

BOUNDARY = np.dtype(
    [
        ("gain", np.float64),  # minus infinity where no split is allowed
        ("weight", np.float64),  # on the left
        ("displacement", np.float64),  # only between coarse bins
        ("mid_value", np.float64),  # between the children's values, under a monotonic constraint
    ],
    align=True,
)


class SplitParams(NamedTuple):
    """The parameters that split search reads, the same for every tree of a forest."""

    max_depth: int
    min_samples_split: int
    min_rows: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float
    max_features: int
    shuffles: bool
    """Whether features are tried in random order, the first winning a tie."""
    gain_ratio: bool
    max_exhaustive_levels: int
    """Up to this many levels, every subset is tried where no ordering is exact."""
    level_penalty: float
    """The penalty per level of a feature that has many, in units of the node's mean impurity."""
    min_total_impurity: float
    """A node with no more total impurity than this is a leaf."""
    directions: Array
    """For each feature: 1 or -1 if predictions must rise or fall with it, else 0."""


class Search(NamedTuple):
    """What a search of one feature in one node needs to know."""

    node: NodeStats
    feature: int
    direction: int
    lower: float
    upper: float
    """The bounds that monotonic splits above put on the children's values."""
    min_rows: int
    min_weight: float
    tie: float
    widest_gap: bool
    """Whether ties go to the widest gap in rank, then to the first feature."""


@kernel
def search_of(
    feature: int,
    node_stats: NodeStats,
    node: Node,
    split_params: SplitParams,
    tree_state: TreeState,
) -> Search:
    return Search(
        node_stats,
        feature,
        signed(split_params.directions[feature]),
        node.lower,
        node.upper,
        split_params.min_rows,
        split_params.min_weight_fraction_leaf * tree_state.total_weight,
        TIE * node_stats.impurity,
        not split_params.shuffles,
    )


class Split(NamedTuple):
    penalized_gain: float
    """The gain, less any penalty for a categorical feature's levels."""
    gain: float
    feature: int
    cut: int
    """Codes up to this one go left. For a categorical feature, see `Workspace.sides`."""
    rank_gap: int
    missing_left: bool
    left_weight: float
    mid_value: float


NO_SPLIT = Split(-np.inf, -np.inf, -1, 0, 0, False, 0.0, 0.0)


@kernel
def with_missing(split: Split, goes_left: bool) -> Split:
    penalized_gain, gain, feature, cut, rank_gap, _, left_weight, mid_value = split
    return Split(penalized_gain, gain, feature, cut, rank_gap, goes_left, left_weight, mid_value)


@kernel
def mirrored(search: Search, flag: bool) -> Search:
    """If `flag` is set, the samples that move to the left are really the right child."""
    node, feature, direction, lower, upper, min_rows, min_weight, tie, widest_gap = search
    direction = -direction if flag else direction
    return Search(node, feature, direction, lower, upper, min_rows, min_weight, tie, widest_gap)


@kernel
def min_gain_to_beat(best: Split, search: Search) -> float:
    """Return the penalized gain that a split must exceed to replace the best so far."""
    return (
        best.penalized_gain - search.tie if search.widest_gap else best.penalized_gain + search.tie
    )


@kernel
def better_of(best: Split, candidate: Split, search: Search) -> Split:
    if candidate.penalized_gain > best.penalized_gain + search.tie:
        return candidate
    tied = (
        search.widest_gap
        and candidate.penalized_gain >= best.penalized_gain - search.tie
        and candidate.feature >= 0
    )
    wider = candidate.rank_gap > best.rank_gap or (
        candidate.rank_gap == best.rank_gap and candidate.feature < best.feature
    )
    return candidate if tied and wider else best


class Workspace(NamedTuple):
    """One thread's arrays. A *position* is a sample's index within the node being split."""

    row_stats: Array
    """One for each position, and from `first_bin` on one for each bin."""
    first_bin: int
    keys: Array
    """By position: the sample's code in the feature being searched."""
    items: Array
    """Samples or bins in sorted order, as `sorting` packs them."""
    boundaries: Array
    """The gain and left weight of the split after each item."""
    gains: Array
    """By position, in a small node: the gain of cutting at the sample's key."""
    picked: Array
    picked_keys: Array
    """Some of the positions, and their keys."""
    bins: Array
    """The end of `row_stats`. All zero between searches, as is `marks`."""
    marks: Array
    occupied: Array
    sides: Array
    """By `side_starts` and code: 1 if the feature's best split sends the level right."""
    side_starts: Array
    sorter: Sorter
    random: Array


class NodeContext(NamedTuple):
    """A node, with all that a splitter needs to search it."""

    node: Node
    tree_state: TreeState
    criterion: Any
    split_params: SplitParams
    work: Workspace


def bin_count(features: Array) -> int:
    """A categorical feature takes a bin for each of its levels."""
    return int(features["codes"].max(where=features["is_category"], initial=MAX_BINS))


def make_workspace(capacity: int, features: Array) -> Workspace:
    """Allocate for nodes of up to `capacity` samples. Only what gets used takes memory."""
    bins = bin_count(features)
    levels = features["codes"] * features["is_category"]
    # Vector instructions read whole blocks, and a sparse feature adds an item for its zeros.
    capacity += 4 * BLOCK
    row_stats = aligned_zeros(capacity + bins, BIN_STATS)
    return Workspace(
        row_stats=row_stats,
        first_bin=capacity,
        keys=np.empty(capacity, np.uint32),
        items=np.empty(capacity, np.int64),
        boundaries=np.empty(capacity, BOUNDARY),
        gains=np.empty(capacity),
        picked=np.empty(capacity, np.uint32),
        picked_keys=np.empty(capacity, np.uint32),
        bins=row_stats[capacity:],
        marks=np.zeros(bins, np.uint8),
        occupied=np.empty(bins + 1, np.uint32),
        sides=np.empty(levels.sum(), np.uint8),
        side_starts=np.cumsum(levels) - levels,
        sorter=make_sorter(capacity),
        random=np.empty(1, np.uint64),
    )

"""The `Splitter` interface, and the loop over a node's features that calls it."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Criterion, NodeStats
from clearwood.growing.split.context import (
    NO_SPLIT,
    TIE,
    Search,
    Split,
    SplitParams,
    Workspace,
    search_of,
)
from clearwood.growing.split.keys import gather_codes
from clearwood.growing.split.sorting import index_of
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, select, smaller
from clearwood.runtime.randomness import random_below

# A feature that turns out constant does not use up `max_features`, which is worth over a point of
# accuracy where many features are 0/1. But in a wide sparse table nearly all are constant, so the
# draws end here once any feature has varied.
MAX_FREE_DRAWS = 128

# Features are drawn ahead, so that a splitter can fetch them early or search several at once.
DRAWN_AT_ONCE, MIN_AHEAD = 8, 3


class Splitter:
    """Encoded X, with a way to find a split in one of its features.

    Each subclass is also a named tuple, of the codes and of its working arrays. The defaults serve
    dense X.
    """

    if TYPE_CHECKING:

        @property
        def table(self) -> Any: ...

    def init_node(
        self, criterion: Any, tree_state: TreeState, node: Node, work: Workspace
    ) -> NodeStats:
        """Prepare to search a node, and return its statistics."""
        rows = tree_state.rows[node.start : node.end]
        node_stats: NodeStats = criterion.prepare(rows, tree_state.weights, work.row_stats)
        return node_stats

    def prefetch_features(
        self,
        coming: Array,
        wanted: int,
        criterion: Any,
        tree_state: TreeState,
        node: Node,
        search: Search,
    ) -> None:
        """Receive the upcoming features, of which `wanted` that vary will be searched."""

    def gather(
        self, feature: int, tree_state: TreeState, node: Node, work: Workspace
    ) -> tuple[int, int]:
        """Put the node's codes in ``work.keys``, and return the lowest and highest."""
        rows = tree_state.rows[at(node.start) : at(node.end)]
        return gather_codes(self.table, self.table.columns[at(feature)], rows, work.keys)

    def find_best_split(
        self,
        best: Split,
        criterion: Any,
        tree_state: TreeState,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        """Return the better of `best` and the feature's best split, and whether it varies."""
        raise NotImplementedError

    def after_partition(self, tree_state: TreeState, node: Node, cut: int, work: Workspace) -> None:
        """Update any per-sample arrays after a node was partitioned by ``work.keys``."""


class FeatureOrder(NamedTuple):
    """One thread's permutation of the features."""

    order: Array
    """A node's constant features come first. Its descendants rearrange only the rest."""
    splits: Array
    """(n_features, 8) for gain ratio: the fields of each searched feature's best `Split`."""


def make_feature_order(width: int, gain_ratio: bool) -> FeatureOrder:
    splits = np.empty((width if gain_ratio else 0, len(Split._fields)))
    return FeatureOrder(np.empty(width, np.uint32), splits)


@kernel
def swap(array: Array, first: int, second: int) -> None:
    array[at(first)], array[at(second)] = array[at(second)], array[at(first)]


@kernel
def draw_features(order: Array, start: int, random: Array) -> int:
    """Draw the next few features from among those not yet drawn, and return where they end."""
    end = smaller(start + DRAWN_AT_ONCE, len(order))
    for place in range(start, end):
        swap(order, place, place + random_below(random, len(order) - place))
    return end


@kernel
def keep_split(row: Array, split: Split) -> None:
    row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7] = split


@kernel
def kept_split(row: Array) -> Split:
    return Split(row[0], row[1], int(row[2]), int(row[3]), int(row[4]), row[5] > 0, row[6], row[7])


@kernel
def best_gain_ratio(splits: Array, count: int, node: NodeStats) -> Split:
    """Choose as C4.5 does: by gain over split entropy, among gains of the average or more."""
    average = 0.0
    for place in range(count):
        average += kept_split(splits[place]).penalized_gain / count
    best, top = NO_SPLIT, -np.inf
    for place in range(count):
        split = kept_split(splits[place])
        share = min(max(split.left_weight / node.weight, TIE), 1 - TIE)
        ratio = split.penalized_gain / -(
            share * math.log(share) + (1 - share) * math.log(1 - share)
        )
        tie = TIE * node.impurity
        better = ratio > top + tie or (ratio >= top - tie and split.feature < best.feature)
        if better and split.penalized_gain >= average - tie:
            best, top = split, ratio
    return best


@kernel
def find_split(
    splitter: Splitter,
    criterion: Criterion,
    split_params: SplitParams,
    tree_state: TreeState,
    node: Node,
    node_stats: NodeStats,
    features: FeatureOrder,
    work: Workspace,
    best: Split,
    known: int,
) -> tuple[Split, int]:
    """Search `max_features` features that vary in the node, drawn without replacement.

    The first `known` features are constant. Return the best split, which may still be `best`, and
    how many features are now known to be constant.
    """
    tie = TIE * node_stats.impurity
    order, constants = features.order, known
    most_draws = larger(split_params.max_features, MAX_FREE_DRAWS)
    kept = 0
    shuffled = constants if split_params.shuffles else len(order)
    for drawn in range(known, len(order)):
        if shuffled < drawn + MIN_AHEAD:
            shuffled = draw_features(order, shuffled, work.random)
        search = search_of(index_of(order[at(drawn)]), node_stats, node, split_params, tree_state)
        wanted = split_params.max_features - (drawn - constants)
        splitter.prefetch_features(
            order[at(drawn) : at(shuffled)], wanted, criterion, tree_state, node, search
        )
        best, varies = splitter.find_best_split(
            best, criterion, tree_state, node, split_params, search, work
        )
        swap(order, drawn, select(varies, drawn, constants))
        constants += not varies
        if split_params.gain_ratio and best.feature >= 0:
            keep_split(features.splits[kept], best)
            best, kept = NO_SPLIT, kept + 1
        # No later feature can beat a split that leaves both sides pure.
        perfect = split_params.shuffles and best.penalized_gain >= node_stats.impurity - tie
        varying = drawn + 1 - constants
        draw_limit_reached = varying > 0 and drawn + 1 - known >= most_draws
        if (
            perfect
            or draw_limit_reached
            or varying == split_params.max_features
            or tree_state.stop[0]
        ):
            break
    if split_params.gain_ratio:
        best = best_gain_ratio(features.splits, kept, node_stats)
    return best, constants

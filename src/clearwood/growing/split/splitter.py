"""The `Splitter` interface, and the loop over a node's features that calls it."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import MISSING
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.split.context import (
    NO_SPLIT,
    TIE,
    NodeContext,
    Search,
    Split,
    Workspace,
    better_of,
    min_gain_to_beat,
    search_of,
    with_missing,
)
from clearwood.growing.split.node_codes import gather_codes, lowest_present, move_missing
from clearwood.growing.split.sorting import index_of
from clearwood.growing.tree_state import Node, TreeState, samples_of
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

Span = tuple[int, int]
"""The lowest and the highest of a node's keys."""


class FeatureOrder(NamedTuple):
    """One thread's permutation of the features."""

    order: Array
    """A node's constant features come first. Its descendants rearrange only the rest."""
    splits: Array
    """(n_features, 8) for gain ratio: the fields of each searched feature's best `Split`."""


def make_feature_order(width: int, gain_ratio: bool) -> FeatureOrder:
    splits = np.empty((width if gain_ratio else 0, len(Split._fields)))
    return FeatureOrder(np.empty(width, np.uint32), splits)


class Splitter:
    """Encoded X, with a way to find a split in one of its features.

    Each subclass is also a named tuple, of the codes and of its working arrays. The defaults serve
    dense X, for which a subclass need only have `best_split_of_keys`.
    """

    if TYPE_CHECKING:

        @property
        def table(self) -> Any: ...

    def reset(self) -> None:
        """Forget any state, before another subtree is grown."""

    def init_node(self, context: NodeContext) -> NodeStats:
        """Prepare to search a node, and return its statistics."""
        node, tree_state, criterion, _, work = context
        rows = tree_state.rows[samples_of(node)]
        node_stats: NodeStats = criterion.prepare(rows, tree_state.weights, work.row_stats)
        return node_stats

    def search_together(
        self, context: NodeContext, node_stats: NodeStats, features: FeatureOrder
    ) -> tuple[Split, FeatureOrder, int]:
        """Search any features that are best searched in one pass.

        Return their best split, the other features, and how many of those are known constants.
        """
        return NO_SPLIT, features, context.node.constants

    def prefetch_features(
        self, coming: Array, wanted: int, context: NodeContext, search: Search
    ) -> None:
        """Receive the upcoming features, of which `wanted` that vary will be searched."""

    def gather(self, feature: int, tree_state: TreeState, node: Node, work: Workspace) -> Span:
        """Put the node's codes in ``work.keys``, and return the lowest and highest."""
        rows = tree_state.rows[samples_of(node)]
        return gather_codes(self.table, self.table.columns[at(feature)], rows, work.keys)

    def find_best_split(
        self, best: Split, context: NodeContext, search: Search
    ) -> tuple[Split, bool]:
        """Return the better of `best` and the feature's best split, and whether it varies."""
        return gather_and_search(self, best, context, search)

    def best_split_of_keys(
        self, best: Split, context: NodeContext, search: Search, span: Span
    ) -> Split:
        """Return the better of `best` and the best split of the gathered keys, which vary."""
        raise NotImplementedError

    def best_cut(self, context: NodeContext, search: Search, span: Span, min_gain: float) -> Split:
        """For `best_threshold`: find the best cut of the keys' order, if it beats `min_gain`."""
        raise NotImplementedError

    def after_partition(self, context: NodeContext, left_rows: int, cut: int) -> None:
        """Update any per-sample arrays after a node was partitioned by ``work.keys``."""


@kernel
def gather_and_search(
    splitter: Splitter, best: Split, context: NodeContext, search: Search
) -> tuple[Split, bool]:
    span = splitter.gather(search.feature, context.tree_state, context.node, context.work)
    if span[0] == span[1]:
        return best, False
    return splitter.best_split_of_keys(best, context, search, span), True


@kernel
def has_missing(splitter: Splitter, search: Search, span: Span) -> bool:
    return splitter.table.columns[at(search.feature)].has_missing and span[0] == MISSING


@kernel
def best_threshold(
    splitter: Splitter, best: Split, context: NodeContext, search: Search, span: Span
) -> Split:
    """Search a numeric feature, with missing values as the highest key and then as the lowest."""
    keys, n_rows, (lowest, highest) = context.work.keys, search.node.rows, span
    missing = has_missing(splitter, search, span)
    if missing:
        lowest = lowest_present(keys, n_rows, highest)
    for attempt in range(1 + missing):
        if missing:
            span = move_missing(keys, n_rows, lowest, highest, attempt)
        candidate = splitter.best_cut(context, search, span, min_gain_to_beat(best, search))
        if candidate.cut >= lowest:
            best = better_of(best, with_missing(candidate, attempt > 0), search)
    return best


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
    context: NodeContext,
    node_stats: NodeStats,
    features: FeatureOrder,
    best: Split,
    known: int,
) -> tuple[Split, int]:
    """Search `max_features` features that vary in the node, drawn without replacement.

    The first `known` features are constant. Return the best split, which may still be `best`, and
    how many features are now known to be constant.
    """
    node, tree_state, _, split_params, work = context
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
        splitter.prefetch_features(order[at(drawn) : at(shuffled)], wanted, context, search)
        best, varies = splitter.find_best_split(best, context, search)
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

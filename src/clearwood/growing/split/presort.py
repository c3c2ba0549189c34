"""Presorting, for squared error where every node searches every feature.

When a node first fits the cache, its samples are sorted by each *plain* feature: a numeric one
without missing values. A split partitions each sorted list stably, so no node below sorts again.
Four features are swept at once, one per SIMD lane. The others are searched as usual.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.protocol import MIN_SHARE, NodeStats
from clearwood.growing.split.context import (
    NO_SPLIT,
    NodeContext,
    Search,
    Split,
    SplitParams,
    Workspace,
    better_of,
    search_of,
)
from clearwood.growing.split.dense import MixedSearch, NumericSearch
from clearwood.growing.split.node_codes import gather_codes
from clearwood.growing.split.sorting import argsort_keys, index_of, key_of
from clearwood.growing.split.splitter import FeatureOrder, Splitter
from clearwood.growing.tree_state import Node, samples_of
from clearwood.runtime.arrays import Array, aligned_zeros, at
from clearwood.runtime.compiling import kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import larger, select
from clearwood.runtime.randomness import random_below
from clearwood.runtime.simd import WIDTH, Vector, load, spread, store, upper, vector_of, where

# The lists of a node with this many samples, and samples times features, fit the L2 cache.
MAX_ROWS, MAX_CELLS = 1024, 1 << 14
# Sorting costs as much as a few levels of searching, so a shallower subtree does without.
MIN_PRESORT_DEPTH = 5
# With fewer plain features, too many lanes would be idle.
MIN_FEATURES = 3


class SortedLists(NamedTuple):
    plain: Array
    others: Array
    others_in_order: Array
    """Searching shuffles `others`, and each task starts from this order."""
    room: int
    """The places in one feature's lists."""
    span: Array
    """The range of the presorted subtree in its tree's `rows`."""
    items: Array
    """By the parity of the depth; then by group of four features, place and lane in turn."""
    numbers: Array
    """By the same parity, and by index in the subtree's `rows`: the sample's local number."""
    weights: Array
    deviations: Array
    goes_left: Array
    """These three are by a sample's number. The last is `WIDTH`, the step between items, or 0."""
    gains: Array
    """Laid out as the items are: the gain of cutting after each."""
    tops: Array
    """By lane: the greatest gain."""
    tied: Array


class PresortArrays(NamedTuple):
    table: DenseCodes
    presorted: SortedLists


class Presorting(Splitter):
    """Searches the plain features of a small enough subtree in sorted lists."""

    if TYPE_CHECKING:

        @property
        def presorted(self) -> SortedLists: ...

    def reset(self) -> None:
        presorted = self.presorted
        presorted.span[0] = presorted.span[1] = 0
        for place in range(len(presorted.others)):
            presorted.others[place] = presorted.others_in_order[place]

    def search_together(
        self, context: NodeContext, node_stats: NodeStats, features: FeatureOrder
    ) -> tuple[Split, FeatureOrder, int]:
        (node, tree_state, _, split_params, work), presorted = context, self.presorted
        if not presorted.span[0] <= node.start < presorted.span[1]:
            is_shallow = split_params.max_depth - node.depth < MIN_PRESORT_DEPTH
            if is_shallow or node.end - node.start > len(presorted.weights):
                return NO_SPLIT, features, node.constants
            rows = tree_state.rows[samples_of(node)]
            sort_lists(presorted, self.table, rows, node.depth & 1, work)
            presorted.span[0], presorted.span[1] = node.start, node.end
        search = search_of(0, node_stats, node, split_params, tree_state)
        best = best_in_lists(presorted, node, search, work)
        return best, FeatureOrder(presorted.others, features.splits), 0

    def after_partition(self, context: NodeContext, left_rows: int, cut: int) -> None:
        node, keys, presorted = context.node, context.work.keys, self.presorted
        first, rows, parity = node.start - presorted.span[0], node.end - node.start, node.depth & 1
        if not presorted.span[0] <= node.start < presorted.span[1] or rows <= 2:
            return
        left = 0
        for position in range(rows):
            number, is_left = presorted.numbers[parity, at(first + position)], keys[position] <= cut
            presorted.goes_left[number] = WIDTH * is_left
            place = select(is_left, left, left_rows + position - left)
            presorted.numbers[1 - parity, at(first + place)] = number
            left += is_left
        partition_lists(presorted, parity, first, rows, left_rows)


@kernel_methods
class PresortNumericSplitter(PresortArrays, Presorting, NumericSearch):
    pass


@kernel_methods
class PresortSplitter(PresortArrays, Presorting, MixedSearch):
    pass


@kernel
def best_in_lists(presorted: SortedLists, node: Node, search: Search, work: Workspace) -> Split:
    """Find the best split in any plain feature."""
    first, rows, parity = node.start - presorted.span[0], node.end - node.start, node.depth & 1
    for position in range(rows):
        number, stats = presorted.numbers[parity, at(first + position)], work.row_stats[position]
        presorted.weights[number], presorted.deviations[number] = stats.weight, stats.deviation
    sweep_lists(presorted, parity, first, rows, search.min_rows, search.node.weight)
    top, count = -np.inf, 0
    for place in range(len(presorted.plain)):
        top = larger(top, presorted.tops[place])
    if top == -np.inf:
        return NO_SPLIT
    for place in range(len(presorted.plain)):
        presorted.tied[at(count)] = place
        count += presorted.tops[place] >= top - search.tie
    # Where features are tried in random order, any of those that tie may come first.
    start = 0 if search.widest_gap else random_below(work.random, count)
    best = NO_SPLIT
    for place in range(start, count if search.widest_gap else start + 1):
        candidate = best_in_list(presorted, parity, first, rows, presorted.tied[at(place)], search)
        best = better_of(best, candidate, search)
    return best


@kernel
def start_of(presorted: SortedLists, parity: int, group: int, first: int) -> int:
    """A list has room for twice its items, so that `move_item` may write just past its end."""
    return WIDTH * ((parity * (len(presorted.tops) // WIDTH) + group) * presorted.room + 2 * first)


@kernel
def sort_lists(
    presorted: SortedLists, table: DenseCodes, rows: Array, parity: int, work: Workspace
) -> None:
    """Idle lanes repeat the last feature."""
    for position in range(len(rows)):
        presorted.numbers[parity, position] = position
    for lane in range(len(presorted.tops)):
        if lane < len(presorted.plain):
            lowest, highest = gather_codes(
                table, table.columns[presorted.plain[lane]], rows, work.keys
            )
            argsort_keys(work.keys, len(rows), lowest, highest, work.sorter, work.items)
        start = start_of(presorted, parity, lane // WIDTH, 0) + lane % WIDTH
        for place in range(len(rows)):
            presorted.items[at(start + WIDTH * place)] = work.items[place]


@kernel
def looked_up(values: Array, items: Array, start: int) -> Vector:
    return vector_of(
        values[at(index_of(items[at(start)]))],
        values[at(index_of(items[at(start + 1)]))],
        values[at(index_of(items[at(start + 2)]))],
        values[at(index_of(items[at(start + 3)]))],
    )


@kernel
def sweep_lists(
    presorted: SortedLists, parity: int, first: int, rows: int, min_rows: int, weight: float
) -> None:
    """Note every gain, as `scalar_gain` gives it, and each feature's greatest."""
    for group in range(len(presorted.tops) // WIDTH):
        items, gains = start_of(presorted, parity, group, first), start_of(presorted, 0, group, 0)
        left = deviation = spread(0.0)
        top = spread(-np.inf)
        for place in range(rows - min_rows):
            start = items + WIDTH * place
            left = left + looked_up(presorted.weights, presorted.items, start)
            deviation = deviation + looked_up(presorted.deviations, presorted.items, start)
            if place >= min_rows - 1:
                right = upper(weight - left, MIN_SHARE * weight)
                gain = deviation * deviation * weight / (left * right)
                key, following = load(presorted.items, start), load(presorted.items, start + WIDTH)
                gain = where(key_of(key) == key_of(following), -np.inf, gain)
                store(presorted.gains, gains + WIDTH * place, gain)
                top = upper(gain, top)
        store(presorted.tops, WIDTH * group, top)


@kernel
def best_in_list(
    presorted: SortedLists, parity: int, first: int, rows: int, lane: int, search: Search
) -> Split:
    """Among one feature's cuts that tie for its top gain, find the widest, then the first."""
    items = start_of(presorted, parity, lane // WIDTH, first) + lane % WIDTH
    gains, top = start_of(presorted, 0, lane // WIDTH, 0) + lane % WIDTH, presorted.tops[at(lane)]
    cut, widest = 0, -1
    for place in range(search.min_rows - 1, rows - search.min_rows):
        if presorted.gains[at(gains + WIDTH * place)] >= top - search.tie:
            key = key_of(presorted.items[at(items + WIDTH * place)])
            rank_gap = (
                key_of(presorted.items[at(items + WIDTH * (place + 1))]) - key
            ) * search.widest_gap
            if rank_gap > widest:
                cut, widest = key, rank_gap
            if not search.widest_gap:
                break
    return Split(top, top, presorted.plain[at(lane)], cut, widest, False, 0.0, 0.0)


@kernel
def move_item(items: Array, goes_left: Array, source: int, left: int, right: int) -> int:
    """Write an item to both sides, and tell how far that advances the left one."""
    item = items[at(left)] = items[at(right)] = items[at(source)]
    return goes_left[at(index_of(item))]


@long_loop
def partition_group(
    items: Array, goes_left: Array, source: int, left: int, right: int, rows: int
) -> None:
    """Each lane counts the items that it has sent left."""
    a = b = c = d = 0
    for offset in range(0, WIDTH * rows, WIDTH):
        here, there = source + offset, right + offset
        a += move_item(items, goes_left, here, left + a, there - a)
        b += move_item(items, goes_left, here + 1, left + 1 + b, there + 1 - b)
        c += move_item(items, goes_left, here + 2, left + 2 + c, there + 2 - c)
        d += move_item(items, goes_left, here + 3, left + 3 + d, there + 3 - d)


@kernel
def partition_lists(
    presorted: SortedLists, parity: int, first: int, rows: int, left_rows: int
) -> None:
    for group in range(len(presorted.tops) // WIDTH):
        source = start_of(presorted, parity, group, first)
        left = start_of(presorted, 1 - parity, group, first)
        right = start_of(presorted, 1 - parity, group, first + left_rows)
        partition_group(presorted.items, presorted.goes_left, source, left, right, rows)


def sorted_lists(
    features: Array, split_params: SplitParams, n_rows: int, depth_first: bool
) -> SortedLists:
    """Make one thread's lists, with no room for any sample where they cannot serve."""
    is_plain = ~features["has_missing"] & ~features["is_category"]
    plain, others = np.flatnonzero(is_plain), np.flatnonzero(~is_plain).astype(np.uint32)
    is_free = not (
        split_params.gain_ratio
        or split_params.min_weight_fraction_leaf
        or split_params.directions.any()
    )
    serves = depth_first and is_free and split_params.max_features == len(features)
    lanes = WIDTH * -(-len(plain) // WIDTH)
    rows = min(MAX_ROWS, MAX_CELLS // lanes, n_rows) if serves and len(plain) >= MIN_FEATURES else 0
    # Lists that start a power of two apart would cause cache conflicts.
    room = 2 * rows + 22
    return SortedLists(
        plain,
        others.copy(),
        others,
        room=room,
        span=np.zeros(2, np.int64),
        items=aligned_zeros(2 * lanes * room, np.dtype(np.int64)),
        numbers=np.empty((2, rows), np.uint32),
        weights=np.empty(rows),
        deviations=np.empty(rows),
        goes_left=np.empty(rows, np.int64),
        gains=aligned_zeros(lanes * room, np.dtype(np.float64)),
        tops=np.empty(lanes),
        tied=np.empty(lanes + 1, np.int64),
    )

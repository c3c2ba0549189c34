"""Splitters for sparse X, in time proportional to the stored entries.

The zeros never move: negative entries are swept upwards towards them and positive ones downwards,
since a gain does not depend on which child is called the left.
"""

from typing import NamedTuple

from clearwood.data.encoding.codes import SparseCodes
from clearwood.growing.criteria.protocol import LeftStats
from clearwood.growing.split.context import (
    NodeContext,
    Search,
    Split,
    Workspace,
    better_of,
    min_gain_to_beat,
    mirrored,
)
from clearwood.growing.split.random_threshold import CodeValues, random_cut
from clearwood.growing.split.sorting import argsort_keys, bit_length, index_of, item_of, key_of
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import (
    Cut,
    add_stats,
    best_boundary,
    evaluate_split,
    split_at,
    sweep,
)
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.arrays import CACHE_LINE, Array, at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, prefetch, select, smaller, trailing_zeros

# A step of a binary search costs about as much as scanning this many entries.
CELLS_PER_STEP = 2
CELLS_PER_LINE, VALUES_PER_LINE = CACHE_LINE // 4, CACHE_LINE // 8
# One bit for each in a word.
RUN = 63


class StoredCells(NamedTuple):
    """A node's stored entries in one feature: positions in `picked`, codes in `keys`."""

    cells: int
    lowest: int
    highest: int
    """Of all the node's codes, the zeros' included."""
    pivot: int
    """The code of the samples that stay put: the zeros, or without any the highest."""


@kernel
def pick_by_cells(
    table: SparseCodes, feature: int, tree_state: TreeState, node: Node, work: Workspace
) -> int:
    """Look up a run of entries before storing any, so that the memory accesses overlap."""
    count, end = 0, table.starts[feature + 1]
    for start in range(table.starts[feature], end, RUN):
        inside = 0
        for cell in range(start, smaller(start + RUN, end)):
            position = tree_state.places[table.rows[at(cell)]] - node.start
            inside |= (at(position) < at(node.end - node.start)) << (cell - start)
        while inside:
            cell = start + trailing_zeros(inside)
            work.picked[at(count)] = tree_state.places[table.rows[at(cell)]] - node.start
            work.keys[at(count)] = table.codes[at(cell)]
            count, inside = count + 1, inside & (inside - 1)
    return count


@kernel
def pick_by_rows(
    table: SparseCodes, feature: int, tree_state: TreeState, node: Node, work: Workspace
) -> int:
    count = 0
    for position in range(node.end - node.start):
        row = tree_state.rows[node.start + position]
        cell, remaining = table.starts[feature], table.starts[feature + 1] - table.starts[feature]
        while remaining > 1:
            half = remaining >> 1
            cell = select(table.rows[at(cell + half)] <= row, cell + half, cell)
            remaining -= half
        work.picked[at(count)], work.keys[at(count)] = position, table.codes[at(cell)]
        count += table.rows[at(cell)] == row
    return count


class SparseArrays(NamedTuple):
    table: SparseCodes
    values: CodeValues


class SparseSplitter(SparseArrays, Splitter):
    def pick_stored(
        self, feature: int, tree_state: TreeState, node: Node, work: Workspace
    ) -> StoredCells:
        rows = node.end - node.start
        cells = self.table.starts[feature + 1] - self.table.starts[feature]
        if cells > CELLS_PER_STEP * rows * bit_length(cells):
            count = pick_by_rows(self.table, feature, tree_state, node, work)
        else:
            count = pick_by_cells(self.table, feature, tree_state, node, work)
        zero = self.table.columns[feature].zero
        lowest = highest = zero if count < rows else work.keys[0]
        for place in range(count):
            lowest, highest = smaller(lowest, work.keys[place]), larger(highest, work.keys[place])
        return StoredCells(count, lowest, highest, zero if count < rows else highest)

    def gather(
        self, feature: int, tree_state: TreeState, node: Node, work: Workspace
    ) -> tuple[int, int]:
        stored = self.pick_stored(feature, tree_state, node, work)
        for place in range(stored.cells):
            work.picked_keys[place] = work.keys[place]
        for position in range(node.end - node.start):
            work.keys[position] = stored.pivot
        for place in range(stored.cells):
            work.keys[work.picked[place]] = work.picked_keys[place]
        return stored.lowest, stored.highest

    def prefetch_features(
        self, coming: Array, wanted: int, context: NodeContext, search: Search
    ) -> None:
        """Prefetch the next features: in a wide matrix each is a cache miss."""
        following = signed(coming[at(smaller(1, len(coming) - 1))])
        later = signed(coming[at(smaller(2, len(coming) - 1))])
        prefetch(self.table.columns, later)
        prefetch(self.table.starts, later)
        for line in range(2):
            prefetch(self.table.rows, self.table.starts[following] + line * CELLS_PER_LINE)
            prefetch(self.table.codes, self.table.starts[following] + line * CELLS_PER_LINE)
        for line in range(3):
            prefetch(
                self.values.by_code,
                self.table.columns[following].first_value + line * VALUES_PER_LINE,
            )

    def after_partition(self, context: NodeContext, left_rows: int, cut: int) -> None:
        node, tree_state = context.node, context.tree_state
        for place in range(node.start, node.end):
            tree_state.places[tree_state.rows[at(place)]] = place


@kernel
def list_towards_pivot(work: Workspace, stored: StoredCells, downwards: bool) -> int:
    """List as items the entries on one side of the pivot, furthest first, then the pivot.

    Their keys are their distances from the node's lowest code, or from its highest.
    """
    pivot = stored.highest - stored.pivot if downwards else stored.pivot - stored.lowest
    for place in range(stored.cells):
        key = stored.highest - work.keys[place] if downwards else work.keys[place] - stored.lowest
        work.picked_keys[place] = smaller(key, pivot)
    argsort_keys(work.picked_keys, stored.cells, 0, pivot, work.sorter, work.items)
    count = 0
    while count < stored.cells and key_of(work.items[count]) < pivot:
        item = work.items[count]
        work.items[count] = item_of(key_of(item), work.picked[index_of(item)])
        count += 1
    work.items[count] = item_of(pivot, 0)
    return count + 1


@kernel_methods
class BestSparseSplitter(SparseSplitter):
    def find_best_split(
        self, best: Split, context: NodeContext, search: Search
    ) -> tuple[Split, bool]:
        node, tree_state, criterion, _, work = context
        stored = self.pick_stored(search.feature, tree_state, node, work)
        for side in range(stored.lowest == stored.pivot, 1 + (stored.pivot < stored.highest)):
            downwards = side == 1
            count = list_towards_pivot(work, stored, downwards)
            top = sweep(criterion, work, count, mirrored(search, downwards), False)
            if top > min_gain_to_beat(best, search):
                place = best_boundary(work, top, count, search, downwards)
                if downwards:
                    cut = stored.highest - key_of(work.items[place + 1])
                else:
                    cut = stored.lowest + key_of(work.items[place])
                best = better_of(best, split_at(work, place, cut, False, search), search)
        return best, stored.lowest < stored.highest


@kernel_methods
class RandomSparseSplitter(SparseSplitter):
    def find_best_split(
        self, best: Split, context: NodeContext, search: Search
    ) -> tuple[Split, bool]:
        node, tree_state, criterion, _, work = context
        stored = self.pick_stored(search.feature, tree_state, node, work)
        if stored.lowest == stored.highest:
            return best, False
        origin = self.table.columns[search.feature].first_value
        work.keys[stored.cells] = stored.pivot
        cut = random_cut(self.values, origin, work, stored.cells + 1, stored.lowest, stored.highest)
        downwards = stored.pivot <= cut
        state, left = criterion.begin(search.node), LeftStats(0.0, 0.0, 0.0)
        for place in range(stored.cells):
            if (work.keys[place] > cut) == downwards:
                left = add_stats(left, work.row_stats[work.picked[place]], 1.0)
                state = criterion.move_row(state, index_of(work.picked[place]), search.node)
        candidate = evaluate_split(
            criterion, state, left, work, Cut(cut, False), mirrored(search, downwards)
        )
        return better_of(best, candidate, search), True

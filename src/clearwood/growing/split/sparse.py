"""Splitters for a sparse table, whose work grows with the stored cells alone.

The zeros never move: negative cells are swept upwards towards them, positive cells
downwards, and a gain does not depend on which side is called the left.
"""

from typing import NamedTuple

from clearwood.data.encoding.codes import SparseCodes
from clearwood.growing.criteria.protocol import Criterion, Side
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.context import (
    Search,
    Split,
    SplitParams,
    Workspace,
    bar_to_beat,
    better_of,
    mirrored,
)
from clearwood.growing.split.random_threshold import Values, random_cut
from clearwood.growing.split.sorting import argsort_keys, bit_length, index_of, item_of, key_of
from clearwood.growing.split.splitter import Splitter
from clearwood.growing.split.sweep import Cut, best_boundary, measured, split_at, sweep, with_tally
from clearwood.runtime.arrays import CACHE_LINE, Array, at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, prefetch, select, smaller, trailing_zeros

# A step of a binary search costs about as much as looking at this many cells in a row.
CELLS_PER_STEP = 2
CELLS_PER_LINE, VALUES_PER_LINE = CACHE_LINE // 4, CACHE_LINE // 8
# One bit for each in a word.
RUN = 63


class Stored(NamedTuple):
    """A node's stored cells in one column; they are in `picked` and `keys`."""

    cells: int
    lowest: int
    highest: int
    """Of all the node's codes, the zeros' included."""
    pivot: int
    """The code of the rows that stay put: the zeros, or without any the highest."""


@kernel
def pick_by_cells(
    table: SparseCodes, column: int, sample: Sample, node: Node, work: Workspace
) -> int:
    """Look up all of a run's cells before storing any, so that the lookups overlap."""
    count, end = 0, table.starts[column + 1]
    for start in range(table.starts[column], end, RUN):
        inside = 0
        for cell in range(start, smaller(start + RUN, end)):
            position = sample.places[table.rows[at(cell)]] - node.start
            inside |= (at(position) < at(node.end - node.start)) << (cell - start)
        while inside:
            cell = start + trailing_zeros(inside)
            work.picked[at(count)] = sample.places[table.rows[at(cell)]] - node.start
            work.keys[at(count)] = table.codes[at(cell)]
            count, inside = count + 1, inside & (inside - 1)
    return count


@kernel
def pick_by_rows(
    table: SparseCodes, column: int, sample: Sample, node: Node, work: Workspace
) -> int:
    count = 0
    for position in range(node.end - node.start):
        row = sample.rows[node.start + position]
        cell, remaining = table.starts[column], table.starts[column + 1] - table.starts[column]
        while remaining > 1:
            half = remaining >> 1
            cell = select(table.rows[at(cell + half)] <= row, cell + half, cell)
            remaining -= half
        work.picked[at(count)], work.keys[at(count)] = position, table.codes[at(cell)]
        count += table.rows[at(cell)] == row
    return count


class Sparse(NamedTuple):
    table: SparseCodes
    values: Values


class SparseSplitter(Sparse, Splitter):
    def pick_stored(self, column: int, sample: Sample, node: Node, work: Workspace) -> Stored:
        rows = node.end - node.start
        cells = self.table.starts[column + 1] - self.table.starts[column]
        if cells > CELLS_PER_STEP * rows * bit_length(cells):
            count = pick_by_rows(self.table, column, sample, node, work)
        else:
            count = pick_by_cells(self.table, column, sample, node, work)
        zero = self.table.columns[column].zero
        lowest = highest = zero if count < rows else work.keys[0]
        for place in range(count):
            lowest, highest = smaller(lowest, work.keys[place]), larger(highest, work.keys[place])
        return Stored(count, lowest, highest, zero if count < rows else highest)

    def gather(self, column: int, sample: Sample, node: Node, work: Workspace) -> tuple[int, int]:
        stored = self.pick_stored(column, sample, node, work)
        for place in range(stored.cells):
            work.picked_keys[place] = work.keys[place]
        for position in range(node.end - node.start):
            work.keys[position] = stored.pivot
        for place in range(stored.cells):
            work.keys[work.picked[place]] = work.picked_keys[place]
        return stored.lowest, stored.highest

    def expect(
        self,
        coming: Array,
        wanted: int,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        search: Search,
    ) -> None:
        """In a wide table every column is a wait for memory, unless it is sent for early."""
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

    def follow(self, sample: Sample, node: Node, cut: int, work: Workspace) -> None:
        for place in range(node.start, node.end):
            sample.places[sample.rows[at(place)]] = place


@kernel
def list_towards_pivot(work: Workspace, stored: Stored, downwards: bool) -> int:
    """List as items the cells on one side of the pivot, furthest first, then the pivot.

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
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        stored = self.pick_stored(search.column, sample, node, work)
        for side in range(stored.lowest == stored.pivot, 1 + (stored.pivot < stored.highest)):
            downwards = side == 1
            count = list_towards_pivot(work, stored, downwards)
            top = sweep(criterion, work, count, mirrored(search, downwards), False)
            if top > bar_to_beat(best, search):
                place = best_boundary(work, top, count, search, downwards)
                if downwards:
                    cut = stored.highest - key_of(work.items[place + 1])
                else:
                    cut = stored.lowest + key_of(work.items[place])
                best = better_of(best, split_at(work, place, cut, False, search), search)
        return best, stored.lowest < stored.highest


@kernel_methods
class RandomSparseSplitter(SparseSplitter):
    def improve(
        self,
        best: Split,
        criterion: Criterion,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        stored = self.pick_stored(search.column, sample, node, work)
        if stored.lowest == stored.highest:
            return best, False
        origin = self.table.columns[search.column].first_value
        work.keys[stored.cells] = stored.pivot
        cut = random_cut(self.values, origin, work, stored.cells + 1, stored.lowest, stored.highest)
        downwards = stored.pivot <= cut
        state, left = criterion.begin(search.node), Side(0.0, 0.0, 0.0)
        for place in range(stored.cells):
            if (work.keys[place] > cut) == downwards:
                left = with_tally(left, work.tallies[work.picked[place]], 1.0)
                state = criterion.move_row(state, index_of(work.picked[place]), search.node)
        rival = measured(criterion, state, left, work, Cut(cut, False), mirrored(search, downwards))
        return better_of(best, rival, search), True

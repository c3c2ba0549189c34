"""The best threshold in a column, from a histogram of votes or from sorted rows."""

from clearwood.growing.criteria.classes import Gini
from clearwood.growing.criteria.protocol import Totals
from clearwood.growing.split.context import NO_SPLIT, Search, Split, Workspace
from clearwood.growing.split.integer_gini.bin_sweep import (
    Bins,
    best_between_bins,
    count_on_left,
    sweep_bins,
)
from clearwood.growing.split.integer_gini.class_histogram import (
    COPIES,
    COPY_STEP,
    MAX_CUTS,
    VoteTable,
    classes_in,
)
from clearwood.growing.split.integer_gini.refine_bins import mark_promising, pick_marked, sweep_rows
from clearwood.growing.split.keys import key_range
from clearwood.growing.split.sorting import argsort_keys, bit_length, key_of
from clearwood.growing.split.sweep import best_boundary, split_at
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller
from clearwood.runtime.simd import BLOCK

# These balance the cost of a cell of the histogram against that of sorting a row, as measured.
EXACT_CELLS_PER_ROW, ROWS_PER_DEALT_CELL = 24, 4
MAX_SORTED_ROWS, ROWS_PER_COARSE_BIN, MAX_COARSE_BINS = 48, 4, 1024

NO_BINS = Bins(lowest=0, coarseness=31, length=0, copies=1)
"""All the rows are sorted, as if they were those of bin 0."""


@kernel
def in_blocks(count: int) -> int:
    return (count + BLOCK - 1) & -BLOCK


@kernel
def plan_bins(node: Totals, lowest: int, highest: int) -> Bins:
    """Give each key a bin if that is cheap, or else a range of keys; but sort few rows."""
    span, classes = highest - lowest, classes_in(node)
    if span < MAX_CUTS and span * (classes + 2) <= EXACT_CELLS_PER_ROW * node.rows:
        is_crowded = (
            span < COPY_STEP and (span + BLOCK) * classes * ROWS_PER_DEALT_CELL <= node.rows
        )
        return Bins(lowest, 0, in_blocks(span + 1), COPIES if is_crowded else 1)
    if node.rows <= MAX_SORTED_ROWS:
        return NO_BINS
    most = smaller(node.rows // ROWS_PER_COARSE_BIN, MAX_COARSE_BINS)
    coarseness = larger(bit_length(span // most), 1)
    return Bins(lowest - (1 << coarseness), coarseness, in_blocks((span >> coarseness) + 2), 1)


@kernel
def best_cut(
    table: VoteTable,
    gini: Gini,
    ballots: Array,
    work: Workspace,
    span: tuple[int, int],
    search: Search,
    bar: float,
) -> Split:
    """Search the keys in the workspace, which `span` a range, for a split that beats the `bar`."""
    count, keys, bins = search.node.rows, work.keys, plan_bins(search.node, *span)
    if bins.length:
        count_on_left(table, gini, work, bins, search)
        top = sweep_bins(table, gini, bins, search)
        if not bins.coarseness:
            return best_between_bins(table, top, bins, search) if top > bar else NO_SPLIT
        floor = larger(larger(bar, top) - 2 * search.tie, 0.0)
        if not mark_promising(table, gini, bins, search, floor):
            return NO_SPLIT
        count = pick_marked(table, ballots, work, bins)
        keys, ballots = work.picked_keys, work.picked
    lowest, highest = key_range(keys, count)
    argsort_keys(keys, count, lowest, highest, work.sorter, work.items)
    top = sweep_rows(table, gini, ballots, work, count, bins, search)
    if top <= bar:
        return NO_SPLIT
    place = best_boundary(work, top, count, search, False)
    return split_at(work, place, key_of(work.items[place]), False, search)

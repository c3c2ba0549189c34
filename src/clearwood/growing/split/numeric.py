"""The best threshold of a numeric feature, for any criterion."""

from clearwood.growing.criteria.protocol import Criterion, NodeStats
from clearwood.growing.split.context import (
    MAX_BINS,
    MAX_CELLS,
    Search,
    Split,
    Workspace,
)
from clearwood.growing.split.histogram import (
    REPLICATED,
    bins_spanned,
    clear_bins,
    fill_bin_stats,
    fill_target_sums,
    list_occupied,
    refine_marked_bins,
    select_by_upper_bound,
    weigh_bins_by_class,
)
from clearwood.growing.split.sorting import argsort_keys, bit_length
from clearwood.growing.split.sweep import (
    best_swept_split,
    is_restricted,
    sweep,
)
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller

SORT = 64
"""In place of a shift: sort, and use no histogram."""

# These three balance the cost of a bin against that of sorting a sample, as measured.
MAX_SORTED_ROWS = 64
ROWS_PER_COARSE_BIN = 4
EXACT_BINS_PER_ROW = 2
# With this many samples per key and sum, the histogram is replicated.
ROWS_PER_REPLICATED_KEY = 24
# Fewer coarse bins than this rule out too few samples to pay for themselves.
MIN_COARSE_BINS = 8


@kernel
def plan_shift(criterion: Criterion, node: NodeStats, span: int) -> int:
    """Choose how many low bits of a code to ignore in a histogram, or to `SORT`."""
    fits = span < MAX_BINS and span * node.cells < MAX_CELLS // 2
    if fits and (span + 1) * (2 + node.cells) * ROWS_PER_REPLICATED_KEY <= 2 * node.rows:
        return REPLICATED if 4 * span < MAX_BINS and 8 * (span + 1) * node.cells < MAX_CELLS else 0
    if fits and span * (2 + node.cells) <= 2 * EXACT_BINS_PER_ROW * node.rows:
        return 0
    if node.rows <= MAX_SORTED_ROWS or not criterion.is_quadratic():
        return SORT
    bins = smaller(node.rows // (ROWS_PER_COARSE_BIN + node.cells // 2), MAX_BINS)
    bins = smaller(bins, MAX_CELLS // (node.cells + 1))
    return bit_length(span // bins) if bins >= MIN_COARSE_BINS else SORT


@kernel
def search_keys(
    criterion: Criterion, work: Workspace, span: tuple[int, int], search: Search, min_gain: float
) -> Split:
    """Sweep the node in the order of its keys, and return the best split if it beats `min_gain`."""
    node, (lowest, highest) = search.node, span
    shift = plan_shift(criterion, node, highest - lowest)
    if shift == SORT:
        argsort_keys(work.keys, node.rows, lowest, highest, work.sorter, work.items)
        count, occupied = node.rows, 0
    else:
        fill_target_sums(criterion, work, node, lowest, shift)
        if shift <= 0 and not is_restricted(search) and criterion.sums_are_weights(node):
            weigh_bins_by_class(criterion, work, node, bins_spanned(lowest, highest, shift))
        else:
            fill_bin_stats(work, node, lowest, shift)
        count = occupied = list_occupied(work, lowest, highest, shift)

    coarse = 0 < shift < SORT
    top = sweep(criterion, work, count, search, coarse)
    if coarse:
        floor = larger(larger(min_gain, top) - 2 * search.tie, 0.0)
        bins = select_by_upper_bound(work, occupied, node, floor)
        count = refine_marked_bins(work, bins, node.rows, lowest, shift) if bins else 0
        top = sweep(criterion, work, count, search, False)
    clear_bins(criterion, work, occupied, node)
    return best_swept_split(work, top, count, search, min_gain)

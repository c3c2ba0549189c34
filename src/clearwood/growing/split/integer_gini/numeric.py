"""The best threshold of a numeric feature, from a class histogram or from sorted samples."""

from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.split.context import NO_SPLIT, Search, Split, Workspace
from clearwood.growing.split.integer_gini.bin_sweep import (
    Bins,
    best_between_bins,
    count_on_left,
    sweep_bins,
)
from clearwood.growing.split.integer_gini.class_histogram import (
    MAX_CUTS,
    N_REPLICAS,
    REPLICA_STRIDE,
    ClassHistogram,
    classes_in,
)
from clearwood.growing.split.integer_gini.refine_bins import (
    pick_marked,
    select_by_upper_bound,
    sweep_rows,
)
from clearwood.growing.split.node_codes import key_range
from clearwood.growing.split.sorting import argsort_keys, bit_length
from clearwood.growing.split.sweep import best_swept_split
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller
from clearwood.runtime.simd import BLOCK

# These balance the cost of a histogram entry against that of sorting a sample, as measured.
EXACT_CELLS_PER_ROW, ROWS_PER_REPLICATED_CELL = 24, 4
MAX_SORTED_ROWS, ROWS_PER_COARSE_BIN, MAX_COARSE_BINS = 48, 4, 1024

NO_BINS = Bins(lowest=0, shift=31, length=0, replicas=1)
"""All the samples are sorted, as if they were those of bin 0."""


@kernel
def in_blocks(count: int) -> int:
    return (count + BLOCK - 1) & -BLOCK


@kernel
def plan_bins(node: NodeStats, lowest: int, highest: int) -> Bins:
    """Choose exact bins if they are cheap, no bins in a small node, and otherwise coarse bins."""
    span, classes = highest - lowest, classes_in(node)
    if span < MAX_CUTS and span * (classes + 2) <= EXACT_CELLS_PER_ROW * node.rows:
        is_crowded = (
            span < REPLICA_STRIDE
            and (span + BLOCK) * classes * ROWS_PER_REPLICATED_CELL <= node.rows
        )
        return Bins(lowest, 0, in_blocks(span + 1), N_REPLICAS if is_crowded else 1)
    if node.rows <= MAX_SORTED_ROWS:
        return NO_BINS
    most = smaller(node.rows // ROWS_PER_COARSE_BIN, MAX_COARSE_BINS)
    shift = larger(bit_length(span // most), 1)
    return Bins(lowest - (1 << shift), shift, in_blocks((span >> shift) + 2), 1)


@kernel
def search_counts(
    histogram: ClassHistogram,
    gini: Gini,
    packed_labels: Array,
    work: Workspace,
    span: tuple[int, int],
    search: Search,
    min_gain: float,
) -> Split:
    """Find the best split of the workspace's keys, which lie in `span`, if it beats `min_gain`."""
    count, keys, bins = search.node.rows, work.keys, plan_bins(search.node, *span)
    if bins.length:
        count_on_left(histogram, gini, work, bins, search)
        top = sweep_bins(histogram, gini, bins, search)
        if not bins.shift:
            return best_between_bins(histogram, top, bins, search) if top > min_gain else NO_SPLIT
        floor = larger(larger(min_gain, top) - 2 * search.tie, 0.0)
        if not select_by_upper_bound(histogram, gini, bins, search, floor):
            return NO_SPLIT
        count = pick_marked(histogram, packed_labels, work, bins)
        keys, packed_labels = work.picked_keys, work.picked
    lowest, highest = key_range(keys, count)
    argsort_keys(keys, count, lowest, highest, work.sorter, work.items)
    top = sweep_rows(histogram, gini, packed_labels, work, count, bins, search)
    return best_swept_split(work, top, count, search, min_gain)

"""Search a small node in eight features at once, one per SIMD lane.

As in `pairwise`, each sample's key is tried as the threshold, without sorting. The results are
held until `find_split` reaches each feature.
"""

from typing import NamedTuple

import numpy as np

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.split.context import Search, Split
from clearwood.growing.split.integer_gini.class_histogram import (
    ROW_COUNTS,
    STRIDE,
    ClassHistogram,
    gains_at,
    n_count_arrays,
    offset_of,
    where_allowed,
)
from clearwood.growing.split.node_codes import LAST_KEY, codes_of
from clearwood.runtime.arrays import Array, aligned_zeros, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import word_at
from clearwood.runtime.simd import (
    BLOCK,
    Vector,
    broadcast_block,
    broadcast_four_blocks,
    load_block,
    lower,
    store,
    upper,
    where,
)

# The work is quadratic in the samples. Above this, one feature at a time is quicker.
MAX_ROWS = 24


class SmallNodeBatch(NamedTuple):
    keys: Array
    gains: Array
    """These two are by sample and lane, and the others by lane."""
    lowest: Array
    highest: Array
    tops: Array
    cuts: Array
    rank_gaps: Array
    progress: Array
    """The lane of the current feature, and the number of lanes in use."""


def make_small_node_batch() -> SmallNodeBatch:
    whole, real = np.dtype(np.int32), np.dtype(np.float64)
    return SmallNodeBatch(
        keys=aligned_zeros((MAX_ROWS + 4) * BLOCK, whole),
        gains=aligned_zeros(MAX_ROWS * BLOCK, real),
        lowest=np.zeros(BLOCK, whole),
        highest=np.zeros(BLOCK, whole),
        tops=np.zeros(BLOCK),
        cuts=np.zeros(BLOCK, whole),
        rank_gaps=np.zeros(BLOCK, whole),
        progress=np.zeros(2, np.int64),
    )


@kernel
def gather_lanes(
    small_node: SmallNodeBatch, table: DenseCodes, features: Array, rows: Array
) -> None:
    for lane in range(len(features)):
        feature = table.columns[features[lane]]
        codes, step = codes_of(table, feature, len(rows))
        mask = (1 << 8 * feature.width) - 1
        for position in range(len(rows)):
            small_node.keys[at(BLOCK * position + lane)] = (
                word_at(codes, step * rows[position]) & mask
            )


@kernel
def add_row(left: Array, offset: int, keys: Array, own: Vector, counts: int, rows: int) -> None:
    """Add a sample's count at every threshold that has it on the left, four thresholds a step."""
    for start in range(0, BLOCK * rows, 4 * BLOCK):
        for cut in range(start, start + 4 * BLOCK, BLOCK):
            added = where(own > load_block(keys, cut), 0, broadcast_block(counts))
            store(left, offset + cut, load_block(left, offset + cut) + added)


@kernel
def count_by_pairs(
    small_node: SmallNodeBatch, histogram: ClassHistogram, gini: Gini, search: Search
) -> None:
    rows, keys = search.node.rows, small_node.keys
    for start in range(0, BLOCK * rows, 4 * BLOCK):
        for k in range(n_count_arrays(search)):
            store(histogram.left, offset_of(gini, k, search.node) + start, broadcast_four_blocks(0))
    lowest = highest = load_block(keys, 0)
    for position in range(rows):
        own = load_block(keys, BLOCK * position)
        lowest, highest = lower(lowest, own), upper(highest, own)
        add_row(
            histogram.left, histogram.offsets[position], keys, own, histogram.counts[position], rows
        )
    for position in range(rows if search.min_rows > 1 else 0):
        add_row(
            histogram.left, STRIDE * ROW_COUNTS, keys, load_block(keys, BLOCK * position), 1, rows
        )
    store(small_node.lowest, 0, lowest)
    store(small_node.highest, 0, highest)


@kernel
def rank_gaps_after(keys: Array, cuts: Vector, rows: int) -> Vector:
    above = broadcast_block(LAST_KEY)
    for position in range(rows):
        other = load_block(keys, BLOCK * position)
        above = lower(above, where(other > cuts, other, LAST_KEY))
    return above - cuts


@kernel
def choose_cuts(small_node: SmallNodeBatch, tops: Vector, search: Search) -> None:
    """Among each lane's cuts that tie for its top gain, find the widest, then the lowest."""
    best, widest = broadcast_block(LAST_KEY), broadcast_block(0)
    for position in range(search.node.rows):
        cuts = load_block(small_node.keys, BLOCK * position)
        tied = load_block(small_node.gains, BLOCK * position) >= tops - search.tie
        if search.widest_gap:
            rank_gaps = where(tied, rank_gaps_after(small_node.keys, cuts, search.node.rows), -1)
            best, widest = where(rank_gaps > widest, cuts, best), upper(rank_gaps, widest)
            tied = rank_gaps == widest
        best = lower(best, where(tied, cuts, LAST_KEY))
    store(small_node.cuts, 0, best)
    store(small_node.rank_gaps, 0, widest)


@kernel
def search_small_node(
    small_node: SmallNodeBatch, histogram: ClassHistogram, gini: Gini, search: Search
) -> None:
    """Find each lane's range of keys, its top gain and its best cut."""
    count_by_pairs(small_node, histogram, gini, search)
    tops = broadcast_block(-np.inf)
    for cut in range(0, BLOCK * search.node.rows, BLOCK):
        weights, gains = gains_at(histogram, gini, cut, search.node)
        gains = where_allowed(gains, weights, histogram, cut, search)
        store(small_node.gains, cut, gains)
        tops = upper(gains, tops)
    store(small_node.tops, 0, tops)
    choose_cuts(small_node, tops, search)


@kernel
def small_node_split(small_node: SmallNodeBatch, search: Search) -> tuple[Split, int, int]:
    """Give the best split in the feature being searched, and its lowest and highest key."""
    lane = at(small_node.progress[0])
    top, cut, rank_gap = (
        small_node.tops[lane],
        signed(small_node.cuts[lane]),
        signed(small_node.rank_gaps[lane]),
    )
    feature = search.feature if top > -np.inf else -1
    split = Split(top, top, feature, cut, rank_gap, False, 0.0, 0.0)
    return split, signed(small_node.lowest[lane]), signed(small_node.highest[lane])

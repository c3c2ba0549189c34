"""The best threshold in a small node by pairwise comparison, for squared error.

Most nodes hold a handful of samples, where a sort costs more in loop overhead than in work. So
each sample's key is tried as the threshold, a SIMD vector at a time, by summing the samples whose
keys do not exceed it.
"""

import numpy as np

from clearwood.growing.criteria.protocol import MIN_SHARE
from clearwood.growing.split.context import Search, Split, Workspace, better_of, min_gain_to_beat
from clearwood.growing.split.node_codes import keys_around
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import select, smaller
from clearwood.runtime.simd import (
    BLOCK,
    LANE_INDICES,
    Vector,
    broadcast_block,
    greatest,
    load_block,
    store,
    to_float64,
    upper,
    where,
)

# The work is quadratic, and past this a sort wins.
MAX_PAIRED_ROWS = 32


@kernel
def gains_at(cuts: Vector, work: Workspace, rows: int, weight: float) -> Vector:
    """Compute `scalar_gain` for a vector of thresholds."""
    left = deviation = broadcast_block(0.0)
    for position in range(rows):
        stats, goes_left = work.row_stats[position], cuts >= float(work.keys[position])
        left += where(goes_left, broadcast_block(stats.weight), 0.0)
        deviation += where(goes_left, broadcast_block(stats.deviation), 0.0)
    return deviation * deviation * weight / (left * upper(weight - left, MIN_SHARE * weight))


@kernel
def best_by_pairs(work: Workspace, highest: int, search: Search, best: Split) -> Split:
    """Return the better of `best` and the best threshold, where the children have no limits."""
    rows, tops = search.node.rows, broadcast_block(-np.inf)
    for start in range(0, rows, BLOCK):
        cuts = load_block(work.keys, start)
        is_cut = (load_block(LANE_INDICES, 0) < rows - start) & (cuts < highest)
        gains = where(is_cut, gains_at(to_float64(cuts), work, rows, search.node.weight), -np.inf)
        store(work.gains, start, gains)
        tops = upper(gains, tops)
    top = greatest(tops)
    if top <= min_gain_to_beat(best, search):
        return best
    # The least sort key has the widest gap in rank, and then the lowest threshold.
    sort_key = highest
    for position in range(rows):
        ties, cut = work.gains[position] >= top - search.tie, work.keys[position]
        rank_gap = keys_around(work.keys, rows, cut)[1] - cut if search.widest_gap and ties else 0
        sort_key = smaller(sort_key, select(ties, cut - (rank_gap << 32), highest))
    cut, rank_gap = sort_key & 0xFFFFFFFF, -(sort_key >> 32)
    return better_of(best, Split(top, top, search.feature, cut, rank_gap, False, 0.0, 0.0), search)

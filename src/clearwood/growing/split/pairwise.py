"""The best threshold in a small node, found without sorting.

Most nodes hold a handful of rows, and sorting those costs more in loop overhead than in
work. So each row's key is tried as the cut, a block of rows at a time in vector lanes,
by summing the rows whose keys do not exceed it. This serves squared error alone.
"""

import numpy as np

from clearwood.growing.criteria.protocol import MIN_SHARE
from clearwood.growing.split.context import Search, Split, Workspace, bar_to_beat, better_of
from clearwood.growing.split.keys import keys_around
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import select, smaller
from clearwood.runtime.simd import (
    BLOCK,
    LANE_NUMBERS,
    Lanes,
    block_of,
    doubles,
    greatest,
    load_block,
    store,
    upper,
    where,
)

# The work is quadratic, and past this a sort wins.
MAX_PAIRED_ROWS = 32


@kernel
def gains_at(cuts: Lanes, work: Workspace, rows: int, weight: float) -> Lanes:
    """Measure a block of cuts, as `scalar_gain` does one."""
    left = deviation = block_of(0.0)
    for position in range(rows):
        tally, goes_left = work.tallies[position], cuts >= float(work.keys[position])
        left += where(goes_left, block_of(tally.weight), 0.0)
        deviation += where(goes_left, block_of(tally.deviation), 0.0)
    return deviation * deviation * weight / (left * upper(weight - left, MIN_SHARE * weight))


@kernel
def best_by_pairs(work: Workspace, highest: int, search: Search, best: Split) -> Split:
    """Improve on `best`, in a node with no limits on its children."""
    rows, tops = search.node.rows, block_of(-np.inf)
    for start in range(0, rows, BLOCK):
        cuts = load_block(work.keys, start)
        is_cut = (load_block(LANE_NUMBERS, 0) < rows - start) & (cuts < highest)
        gains = where(is_cut, gains_at(doubles(cuts), work, rows, search.node.weight), -np.inf)
        store(work.gains, start, gains)
        tops = upper(gains, tops)
    top = greatest(tops)
    if top <= bar_to_beat(best, search):
        return best
    # The least of these standings is the widest gap, then the lowest cut.
    standing = highest
    for position in range(rows):
        ties, cut = work.gains[position] >= top - search.tie, work.keys[position]
        gap = keys_around(work.keys, rows, cut)[1] - cut if search.widest_gap and ties else 0
        standing = smaller(standing, select(ties, cut - (gap << 32), highest))
    cut, gap = standing & 0xFFFFFFFF, -(standing >> 32)
    return better_of(best, Split(top, top, search.column, cut, gap, False, 0.0, 0.0), search)

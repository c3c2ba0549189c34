"""The best threshold in a small node, found without sorting.

Most nodes hold a handful of rows, and sorting those costs more in loop overhead than in
work. So each row's key is tried as the cut, a block of rows at a time in vector lanes,
by summing the rows whose keys do not exceed it. This serves squared error alone.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from clearwood.growing.criteria.protocol import LEAST_SHARE, TALLY
from clearwood.growing.keys import keys_around
from clearwood.growing.search import Search, Split, Workspace, bar_to_beat, better_of
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import (
    BLOCK,
    choose,
    fold,
    larger,
    smaller,
    spread,
    vector_at,
)

# The work is quadratic, and past this a sort wins.
MOST_PAIRED_ROWS = 32

WEIGHT, DEVIATION = (TALLY.fields[name][1] // 8 for name in ("weight", "deviation"))  # type: ignore[index]


@intrinsic
def block_gains(typing_context: Any, arrays: Any, sizes: Any, total_weight: Any) -> Any:
    """Write the gains of cutting at a block of rows' keys, and return the greatest.

    Takes ``(keys, tallies, gains), (start, rows, highest), total_weight``. Lanes past
    the last row, or at the highest key, get minus infinity.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word, reals = ir.IntType(32), ir.VectorType(ir.DoubleType(), BLOCK)
        words, longs = ir.VectorType(word, BLOCK), ir.VectorType(ir.IntType(64), BLOCK)
        views = cgutils.unpack_tuple(builder, arguments[0])
        start, rows, highest = cgutils.unpack_tuple(builder, arguments[1])

        def place(array: int, index: Any, kind: Any) -> Any:
            return vector_at(context, builder, arrays[array], views[array], index, kind)

        def greater(first: Any, second: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", first, second), first, second)

        def below(lanes: Any, limit: Any) -> Any:
            return builder.icmp_signed(
                "<", lanes, spread(builder, words, builder.trunc(limit, word))
            )

        cuts = builder.load(place(0, start, words), align=4)
        long_cuts = builder.zext(cuts, longs)
        sums = {
            field: cgutils.alloca_once_value(builder, reals(None)) for field in (WEIGHT, DEVIATION)
        }
        with cgutils.for_range(builder, rows) as loop:
            key = builder.zext(builder.load(place(0, loop.index, word)), longs.element)
            goes_right = builder.icmp_signed(">", spread(builder, longs, key), long_cuts)
            tally = place(1, loop.index, reals.element)
            for field, total in sums.items():
                amount = spread(builder, reals, builder.load(builder.gep(tally, [word(field)])))
                amount = builder.select(goes_right, reals(None), amount)
                builder.store(builder.fadd(builder.load(total), amount), total)

        left, deviation = builder.load(sums[WEIGHT]), builder.load(sums[DEVIATION])
        weight = spread(builder, reals, arguments[2])
        right = greater(builder.fsub(weight, left), builder.fmul(weight, reals(LEAST_SHARE)))
        gains = builder.fmul(builder.fmul(deviation, deviation), weight)
        gains = builder.fdiv(gains, builder.fmul(left, right))
        is_row = below(words(list(range(BLOCK))), builder.sub(rows, start))
        gains = builder.select(builder.and_(is_row, below(cuts, highest)), gains, reals(-np.inf))
        builder.store(gains, place(2, start, reals), align=8)
        return fold(builder, gains, greater)

    return types.float64(arrays, types.UniTuple(types.int64, 3), types.float64), generate


@kernel
def best_by_pairs(work: Workspace, highest: int, search: Search, best: Split) -> Split:
    """Improve on `best`, in a node with no limits on its children."""
    rows, top = search.node.rows, -np.inf
    for start in range(0, rows, BLOCK):
        arrays = (work.keys, work.tallies, work.gains)
        top = larger(top, block_gains(arrays, (start, rows, highest), search.node.weight))
    if top <= bar_to_beat(best, search):
        return best
    # The least of these standings is the widest gap, then the lowest cut.
    standing = highest
    for position in range(rows):
        ties, cut = work.gains[position] >= top - search.tie, work.keys[position]
        gap = keys_around(work.keys, rows, cut)[1] - cut if search.widest_gap and ties else 0
        standing = smaller(standing, choose(ties, cut - (gap << 32), highest))
    cut, gap = standing & 0xFFFFFFFF, -(standing >> 32)
    return better_of(best, Split(top, top, search.column, cut, gap, False, 0.0, 0.0), search)

"""Fill a class histogram, and find the best threshold between its bins."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.split.context import Search, Split, Workspace
from clearwood.growing.split.integer_gini.class_histogram import (
    N_REPLICAS,
    REPLICA_STRIDE,
    ROW_COUNTS,
    STRIDE,
    ClassHistogram,
    count_cells,
    gains_at,
    n_count_arrays,
    offset_of,
    where_allowed,
)
from clearwood.growing.split.node_codes import pad
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    LANE_INDICES,
    Vector,
    broadcast_block,
    greatest,
    load_block,
    movemask,
    permuted,
    prefix_sums,
    store,
    to_float32,
    to_int32,
    upper,
    vector_sqrt,
)


class Bins(NamedTuple):
    lowest: int
    """The first key of bin 0."""
    shift: int
    """How many low bits of a key are ignored."""
    length: int
    """The number of bins, rounded up to a whole vector."""
    replicas: int


@kernel
def bin_of(keys: Vector, bins: Bins) -> Vector:
    return (keys - bins.lowest) >> bins.shift


@kernel
def count_keys(histogram: ClassHistogram, work: Workspace, bins: Bins, search: Search) -> None:
    """Add the workspace's keys to the histogram."""
    rows = search.node.rows
    pad(work.keys, rows)
    replicas = REPLICA_STRIDE * (load_block(LANE_INDICES, 0) & (bins.replicas - 1))
    for start in range(0, rows, BLOCK):
        offsets = load_block(histogram.offsets, start) + replicas
        store(work.picked, start, offsets + bin_of(load_block(work.keys, start), bins))
    count_cells(histogram.bin_counts, work.picked, histogram.counts, rows)
    for position in range(rows if search.min_rows > 1 else 0):
        histogram.bin_counts[at(STRIDE * ROW_COUNTS + bin_of(work.keys[position], bins))] += 1


@kernel
def take_block(bin_counts: Array, start: int, replicas: int) -> Vector:
    """Sum the replicas of a vector of bins, and reset them to zero."""
    counts = load_block(bin_counts, start)
    store(bin_counts, start, broadcast_block(0))
    if replicas > 1:
        for replica in range(REPLICA_STRIDE, N_REPLICAS * REPLICA_STRIDE, REPLICA_STRIDE):
            counts += load_block(bin_counts, start + replica)
            store(bin_counts, start + replica, broadcast_block(0))
    return counts


@kernel
def count_on_left(
    histogram: ClassHistogram, gini: Gini, work: Workspace, bins: Bins, search: Search
) -> None:
    """Compute each class's cumulative counts over the bins."""
    count_keys(histogram, work, bins, search)
    for k in range(n_count_arrays(search)):
        offset, before = offset_of(gini, k, search.node), broadcast_block(0)
        for start in range(offset, offset + bins.length, BLOCK):
            sums = prefix_sums(take_block(histogram.bin_counts, start, bins.replicas))
            store(histogram.left, start, before + sums)
            before += permuted(sums, broadcast_block(BLOCK - 1))


@kernel
def sweep_bins(histogram: ClassHistogram, gini: Gini, bins: Bins, search: Search) -> float:
    """Store the gain of the split after each bin, and return the greatest."""
    tops = broadcast_block(-np.inf)
    total = search.node.weight
    for cut in range(0, bins.length, BLOCK):
        weights, gains = gains_at(histogram, gini, cut, search.node)
        store(histogram.weights, cut, to_int32(weights))
        if bins.shift:
            squared = gains * weights * (total - weights) * (1 / total)
            store(histogram.displacements, cut, vector_sqrt(upper(to_float32(squared), 0.0)))
        gains = where_allowed(gains, weights, histogram, cut, search)
        store(histogram.gains, cut, gains)
        tops = upper(gains, tops)
    return greatest(tops)


@kernel
def best_between_bins(histogram: ClassHistogram, top: float, bins: Bins, search: Search) -> Split:
    """Among the cuts that tie for the `top` gain, find the widest, then the first.

    The empty bins after a cut tie with it, and have the same weight on their left.
    """
    best = widest = first = weight = 0
    for start in range(0, bins.length, BLOCK):
        tied = movemask(load_block(histogram.gains, start) >= top - search.tie)
        while tied:
            number = start + trailing_zeros(tied)
            if not search.widest_gap:
                return Split(top, top, search.feature, bins.lowest + number, 0, False, 0.0, 0.0)
            if histogram.weights[at(number)] != weight:
                first, weight = number, signed(histogram.weights[at(number)])
            if number + 1 - first > widest:
                best, widest = first, number + 1 - first
            tied &= tied - 1
    return Split(top, top, search.feature, bins.lowest + best, widest, False, 0.0, 0.0)

"""Search inside the coarse bins whose upper bound on the gain reaches the best gain."""

import numpy as np

from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.histogram import bound_reaches
from clearwood.growing.split.integer_gini.bin_sweep import Bins, bin_of
from clearwood.growing.split.integer_gini.class_histogram import (
    ROW_COUNTS,
    STRIDE,
    ClassHistogram,
    classes_in,
    gini_gain,
)
from clearwood.growing.split.integer_gini.packed_labels import count_of, label_of
from clearwood.growing.split.sorting import bit_length, index_of, key_of
from clearwood.growing.split.sweep import EQUAL_KEYS_PENALTY, is_restricted, meets_leaf_limits
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, popcount, trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    broadcast_block,
    compress,
    load_block,
    load_first,
    movemask,
    permuted,
    store,
    to_float32,
)

MARK_BITS = 8
"""The marks are the bits of one vector. With more bins than that, neighbours share a mark."""

# The bounds are computed in float32, and loosened by far more than its rounding error.
BOUND_SLACK = 1.0001


@kernel
def mark_shift(bins: Bins) -> int:
    """Return log2 of the number of bins that share a mark."""
    return bit_length((bins.length - 1) >> MARK_BITS)


@kernel
def select_by_upper_bound(
    histogram: ClassHistogram, gini: Gini, bins: Bins, search: Search, floor: float
) -> bool:
    """Mark the bins inside which the gain may reach `floor`, and tell whether there are any.

    Bin 0 is empty, so every other lies between two cuts.
    """
    node, found = search.node, 0
    reach = gini.measure_distances(node, classes_in(node), histogram.distances)
    store(histogram.marks, 0, broadcast_block(0))
    for start in range(0, bins.length, BLOCK):
        twice_displacement_bound = load_block(histogram.displacements, start) + load_block(
            histogram.displacements, start + 1
        )
        for k in range(classes_in(node)):
            cut = STRIDE * signed(gini.classes[k]) + start
            counts = load_block(histogram.left, cut + 1) - load_block(histogram.left, cut)
            twice_displacement_bound += to_float32(counts) * abs(histogram.distances[k])
        before, after = (
            load_block(histogram.weights, start),
            load_block(histogram.weights, start + 1),
        )
        left = to_float32(before), to_float32(after)
        right = to_float32(int(node.weight) - before), to_float32(int(node.weight) - after)
        is_bin = (before < after) & (before < int(node.weight))
        marked = movemask(
            is_bin
            & bound_reaches(
                floor, twice_displacement_bound * (BOUND_SLACK / 2), left, right, node.weight, reach
            )
        )
        found |= marked
        while marked:
            mark = (start + 1 + trailing_zeros(marked)) >> mark_shift(bins)
            histogram.marks[at(mark >> 5)] |= 1 << (mark & 31)
            marked &= marked - 1
    return found != 0


@kernel
def pick_marked(
    histogram: ClassHistogram, packed_labels: Array, work: Workspace, bins: Bins
) -> int:
    """Copy the packed labels and the keys of the samples in marked bins, and count them."""
    words, picked = load_block(histogram.marks, 0), 0
    for start in range(0, len(packed_labels), BLOCK):
        keys, block = (
            load_block(work.keys, start),
            load_first(packed_labels, start, len(packed_labels) - start),
        )
        marks = bin_of(keys, bins) >> mark_shift(bins)
        is_marked = (permuted(words, marks >> 5) >> (marks & 31)) & 1 == 1
        chosen = movemask(is_marked & (block > 0))
        store(work.picked_keys, picked, compress(keys, chosen))
        store(work.picked, picked, compress(block, chosen))
        picked += popcount(chosen)
    return picked


@kernel
def resume_at(
    histogram: ClassHistogram, gini: Gini, number: int, search: Search
) -> tuple[int, int, int, int]:
    """Move the earlier bins left. Give that side's samples and weight, and both sides' squares."""
    rows = weight = left_squares = right_squares = 0
    for k in range(classes_in(search.node)):
        label = signed(gini.classes[k])
        left = signed(histogram.left[at(STRIDE * label + number - 1)]) if number else 0
        right = int(gini.node_sums[k]) - left
        histogram.sides[0, label], histogram.sides[1, label] = left, right
        weight += left
        left_squares += left * left
        right_squares += right * right
    if number and search.min_rows > 1:
        rows = signed(histogram.left[at(STRIDE * ROW_COUNTS + number - 1)])
    return rows, weight, left_squares, right_squares


@kernel
def sweep_rows(
    histogram: ClassHistogram,
    gini: Gini,
    packed_labels: Array,
    work: Workspace,
    count: int,
    bins: Bins,
    search: Search,
) -> float:
    """Store the gain of the split after each sorted sample but the last, and return the greatest.

    After skipped bins, the running sums restart from the histogram.
    """
    node, top, reached = search.node, -np.inf, -2
    weight = rows = left_squares = right_squares = 0
    for place in range(count - 1):
        key, packed = (
            key_of(work.items[place]),
            signed(packed_labels[at(index_of(work.items[place]))]),
        )
        number = bin_of(key, bins)
        if number > reached + 1:
            rows, weight, left_squares, right_squares = resume_at(histogram, gini, number, search)
        label, counts, reached = at(label_of(packed)), count_of(packed), number
        left, right = histogram.sides[0, label], histogram.sides[1, label]
        histogram.sides[0, label], histogram.sides[1, label] = left + counts, right - counts
        weight, rows = weight + counts, rows + 1
        left_squares += counts * (2 * left + counts)
        right_squares -= counts * (2 * right - counts)
        gain = gini_gain(float(weight), float(left_squares), float(right_squares), node)
        gain += EQUAL_KEYS_PENALTY[at(key == key_of(work.items[at(place + 1)]))]
        if is_restricted(search) and not meets_leaf_limits(rows, weight, search):
            gain = -np.inf
        work.boundaries[place].gain = gain
        top = larger(top, gain)
    return top

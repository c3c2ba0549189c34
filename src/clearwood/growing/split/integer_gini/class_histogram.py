"""A node's integer class histogram, and the Gini gain of a vector of thresholds."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.split.context import Search
from clearwood.growing.split.integer_gini.packed_labels import MAX_CLASSES, count_of, label_of
from clearwood.runtime.arrays import Array, aligned_zeros, at, signed
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import larger, popcount, trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    Vector,
    broadcast_block,
    load_block,
    load_first,
    reduce_or,
    reduce_sum,
    store,
    to_float64,
    where,
)

MAX_CUTS = 2048
# The distance between two classes' counts. A power of two would cause cache conflicts.
STRIDE = MAX_CUTS + 10 * BLOCK

ROW_COUNTS = MAX_CLASSES
"""An extra class that counts samples, not weights. It is filled only for `min_samples_leaf`."""

# In a large node, consecutive samples add to different replicas of a short histogram, which avoids
# a dependency chain. The replicas lie this far apart.
N_REPLICAS, REPLICA_STRIDE = 4, MAX_CUTS // 4 + 2 * BLOCK

# Up to this many classes, a SIMD pass per class is quicker than one scalar pass.
MAX_CLASSES_IN_TURN = 6


class ClassHistogram(NamedTuple):
    """One thread's arrays. Each class has `STRIDE` counts, one per bin or threshold."""

    counts: Array
    offsets: Array
    """(n_samples,) uint32 by position: a sample's weight, and the offset of its class's counts."""
    bin_counts: Array
    """By class and bin, int32. All zero between searches."""
    left: Array
    """By class and threshold, int32: the counts on the left."""
    weights: Array
    gains: Array
    displacements: Array
    """These three are by threshold."""
    marks: Array
    distances: Array
    """By local class index: the distance from the node's mean."""
    sides: Array
    """(2, MAX_CLASSES) each child's counts, while sorted samples are swept."""


def make_class_histogram(capacity: int) -> ClassHistogram:
    """Only the classes that occur take memory."""
    whole = np.dtype(np.int32)
    return ClassHistogram(
        counts=np.empty(capacity + BLOCK, np.uint32),
        offsets=np.empty(capacity + BLOCK, np.uint32),
        bin_counts=aligned_zeros((ROW_COUNTS + 1) * STRIDE, whole),
        left=aligned_zeros((ROW_COUNTS + 1) * STRIDE, whole),
        weights=aligned_zeros(STRIDE, whole),
        gains=aligned_zeros(STRIDE, np.dtype(np.float64)),
        displacements=aligned_zeros(STRIDE, np.dtype(np.float32)),
        marks=np.zeros(BLOCK, np.uint32),
        distances=np.zeros(MAX_CLASSES),
        sides=np.zeros((2, MAX_CLASSES), np.int64),
    )


@kernel
def unpack_labels(histogram: ClassHistogram, packed_labels: Array) -> int:
    """Store each sample's count and offset, up to a whole vector. Return the classes as bits."""
    present = broadcast_block(0)
    for start in range(0, len(packed_labels), BLOCK):
        block = load_first(packed_labels, start, len(packed_labels) - start)
        present = present | where(block > 0, 1 << label_of(block), 0)
        store(histogram.counts, start, count_of(block))
        store(histogram.offsets, start, STRIDE * label_of(block))
    return signed(reduce_or(present)) & ((1 << MAX_CLASSES) - 1)


@long_loop
def count_cells(bin_counts: Array, cells: Array, counts: Array, rows: int) -> None:
    for start in range(0, rows, BLOCK):
        for lane in range(BLOCK):
            bin_counts[cells[at(start + lane)]] += counts[at(start + lane)]


@kernel
def sum_classes(
    histogram: ClassHistogram, counts: Array, rows: int, classes: Array, sums: Array
) -> None:
    """Sum some counts of a node's samples by local class index."""
    if len(classes) > MAX_CLASSES_IN_TURN and rows > 2 * BLOCK:
        count_cells(histogram.bin_counts, histogram.offsets, counts, rows)
        for k in range(len(classes)):
            offset = at(STRIDE * classes[k])
            sums[k], histogram.bin_counts[offset] = histogram.bin_counts[offset], 0
        return
    for k in range(len(classes)):
        total = broadcast_block(0)
        for start in range(0, rows, BLOCK):
            is_alike = load_block(histogram.offsets, start) == STRIDE * classes[k]
            total += where(is_alike, load_block(counts, start), 0)
        sums[k] = reduce_sum(total)


@kernel
def count_classes_in_node(histogram: ClassHistogram, gini: Gini, packed_labels: Array) -> NodeStats:
    """Compute what `Gini.prepare` would, without the per-sample statistics."""
    present = unpack_labels(histogram, packed_labels)
    count = popcount(present)
    if count < 2:
        return NodeStats(len(packed_labels), 0.0, 0.0, 0.0, 0.0, 0, 0.0)
    for k in range(count):
        gini.classes[k], present = trailing_zeros(present), present & (present - 1)
    sum_classes(
        histogram, histogram.counts, len(packed_labels), gini.classes[: at(count)], gini.node_sums
    )
    weight = squares = 0.0
    for counts in gini.node_sums[: at(count)]:
        weight, squares = weight + counts, squares + counts * counts
    impurity = (weight * weight - squares) / weight
    return NodeStats(len(packed_labels), weight, impurity, 0.0, 0.0, count * (count > 2), squares)


@kernel
def classes_in(node: NodeStats) -> int:
    """Return the number of classes in an impure node. With two, `cells` is 0."""
    return larger(node.cells, 2)


@kernel
def n_count_arrays(search: Search) -> int:
    return classes_in(search.node) + (search.min_rows > 1)


@kernel
def offset_of(gini: Gini, k: int, node: NodeStats) -> int:
    """Return the offset of a local class index. The index after the last means `ROW_COUNTS`."""
    return STRIDE * (signed(gini.classes[at(k)]) if k < classes_in(node) else ROW_COUNTS)


@kernel
def gini_gain(left: Vector, left_squares: Vector, right_squares: Vector, node: NodeStats) -> Vector:
    """Compute gains from the left weight and each child's sum of squared counts.

    An empty child gives NaN. The two differences are exact, so a rare class is not lost in
    rounding.
    """
    right = node.weight - left
    left_disagreements, right_disagreements = (
        left * left - left_squares,
        right * right - right_squares,
    )
    return node.impurity - (left_disagreements * right + right_disagreements * left) / (
        left * right
    )


@kernel
def with_class(sums: Vector, histogram: ClassHistogram, gini: Gini, k: int, cut: int) -> Vector:
    """Add a class to the left's weight, and to each side's sum of squared counts."""
    left = to_float64(load_block(histogram.left, STRIDE * signed(gini.classes[at(k)]) + cut))
    right = gini.node_sums[at(k)] - left
    return sums[0] + left, sums[1] + left * left, sums[2] + right * right


@kernel
def gains_at(
    histogram: ClassHistogram, gini: Gini, cut: int, node: NodeStats
) -> tuple[Vector, Vector]:
    """Return the left weight and the gain for a vector of thresholds."""
    # Adding -0.0 is an identity, so the compiler removes it.
    sums = broadcast_block(-0.0), broadcast_block(-0.0), broadcast_block(-0.0)
    sums = with_class(with_class(sums, histogram, gini, 0, cut), histogram, gini, 1, cut)
    for k in range(2, node.cells):
        sums = with_class(sums, histogram, gini, k, cut)
    return sums[0], gini_gain(sums[0], sums[1], sums[2], node)


@kernel
def where_allowed(
    gains: Vector, weights: Vector, histogram: ClassHistogram, cut: int, search: Search
) -> Vector:
    """Set to -inf the gains of splits that break the limits on leaf size or weight."""
    node = search.node
    if (search.min_rows > 1) | (search.min_weight > 0):
        rows = load_block(histogram.left, STRIDE * ROW_COUNTS + cut)
        enough = (weights >= search.min_weight) & (node.weight - weights >= search.min_weight)
        if search.min_rows > 1:
            enough = enough & (rows >= search.min_rows) & (node.rows - rows >= search.min_rows)
        gains = where(enough, gains, -np.inf)
    return gains

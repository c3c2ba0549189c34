"""Convert class counts to the histogram on which the general categorical search runs."""

from clearwood.growing.criteria.gini_entropy import Gini
from clearwood.growing.criteria.protocol import NodeStats
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.integer_gini.class_histogram import (
    ROW_COUNTS,
    STRIDE,
    ClassHistogram,
    classes_in,
    offset_of,
)
from clearwood.growing.split.integer_gini.packed_labels import count_of, label_of
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel


@kernel
def add_to_level(
    histogram: ClassHistogram,
    gini: Gini,
    work: Workspace,
    level: int,
    k: int,
    counts: int,
    node: NodeStats,
) -> None:
    bin = work.bins[at(level)]
    bin.weight += counts
    if node.cells:
        gini.cells[at(level * node.cells + k)] += counts
    else:
        bin.deviation += counts * histogram.distances[at(k)]


@kernel
def count_in_bin(histogram: ClassHistogram, offset: int, level: int) -> int:
    before = histogram.left[at(offset + level - 1)] if level else 0
    return signed(histogram.left[at(offset + level)] - before)


@kernel
def levels_from_bins(
    histogram: ClassHistogram, gini: Gini, work: Workspace, count: int, search: Search
) -> None:
    node = search.node
    for level in range(count):
        for k in range(classes_in(node)):
            counts = count_in_bin(histogram, offset_of(gini, k, node), level)
            add_to_level(histogram, gini, work, level, k, counts, node)
        if search.min_rows > 1:
            work.bins[level].rows = count_in_bin(histogram, STRIDE * ROW_COUNTS, level)
        else:
            # All that matters is whether there are any.
            work.bins[level].rows = int(work.bins[level].weight > 0)


@kernel
def levels_from_rows(
    histogram: ClassHistogram,
    gini: Gini,
    work: Workspace,
    packed_labels: Array,
    lowest: int,
    node: NodeStats,
) -> None:
    for k in range(classes_in(node)):
        gini.local_indices[gini.classes[k]] = k
    for position in range(node.rows):
        level, packed = work.keys[position] - lowest, packed_labels[position]
        k = signed(gini.local_indices[at(label_of(packed))])
        add_to_level(histogram, gini, work, level, k, count_of(packed), node)
        work.bins[at(level)].rows += 1

"""A block of samples through every tree, by interleaved or partition-based traversal."""

from typing import NamedTuple

import numpy as np

from clearwood.model.prediction.by_partition import (
    ColumnBlock,
    PartitionBuffers,
    make_buffers,
    traverse_by_partition,
)
from clearwood.model.prediction.routing import (
    N_INTERLEAVED,
    NUMERIC_ONLY,
    Block,
    TraversalArrays,
    Traversals,
    add_leaf,
    count_missing,
    descend,
    specialize_for,
)
from clearwood.runtime.arrays import CACHE_LINE, Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small, larger, smaller

NO_SKIPS = np.empty((0, 0), np.bool_)
NO_SUMS = np.empty((0, 0))
NO_LEAVES = np.empty((0, 0), np.intp)
NO_ORDER = np.empty(0, np.intp)

# A batch of samples goes through all the trees before the next. Interleaved traversal reads it in
# place, so it should fit in the cache; partitioning reads a copy, one feature at a time.
INTERLEAVED_BATCH_VALUES, PARTITIONED_BATCH_ROWS = 1 << 15, 4096
# The copy pays off from this many samples, and up to this many features per tree.
MIN_PARTITIONED_ROWS, MAX_FEATURES_PER_TREE = 768, 4
VALUES_PER_LINE = CACHE_LINE // 8
# Samples that share a leaf in one tree take similar paths in the others, so a batch of them visits
# few nodes. Sorting by that leaf pays off from these sizes.
MIN_SORTED_TREES, MIN_SORTED_NODES = 10, 100_000


class Destination(NamedTuple):
    """Where the results go. Exactly one of `sums` and `leaves` is not empty."""

    skipped: Array
    """(n_trees, n_samples) bool: the pairs to leave out. Empty for none."""
    sums: Array
    """(n_samples, value_width) float64: the leaf values are added here."""
    leaves: Array
    """(n_samples, n_trees) intp: the leaf indices are written here."""


@kernel
def is_wanted(out: Destination, tree: int, row: int) -> bool:
    return len(out.skipped) == 0 or not out.skipped[at(tree), at(row)]


@kernel
def accumulate(
    routes: TraversalArrays, out: Destination, tree: int, rows: Array, leaves: Array
) -> None:
    for i in range(len(rows)):
        if not is_wanted(out, tree, rows[i]):
            continue
        if len(out.sums):
            add_leaf(routes, leaves[i], at(rows[i]), out.sums)
        else:
            out.leaves[at(rows[i]), at(tree)] = leaves[i] - routes.roots[at(tree)]


@kernel
def interleave_batch(
    routes: TraversalArrays,
    block: Block,
    width: int,
    rows: Array,
    out: Destination,
    traversals: Traversals,
) -> None:
    """Send some samples through as many trees at once as give enough interleaved traversals."""
    n_trees = -(-N_INTERLEAVED // len(rows))
    for first in range(0, len(routes.roots), n_trees):
        last, count = smaller(first + n_trees, len(routes.roots)), 0
        for tree in range(first, last):
            for i in range(len(rows)):
                traversals.nodes[at(count)] = routes.roots[at(tree)]
                traversals.rows[at(count)] = rows[i] * width
                traversals.numbers[at(count)] = (tree - first) * len(rows) + i
                count += is_wanted(out, tree, rows[i])
        descend(routes, block, traversals, count)
        for tree in range(first, last):
            accumulate(routes, out, tree, rows, traversals.leaves[at((tree - first) * len(rows)) :])


@kernel
def transpose_batch(block: Array, rows: Array, batch: ColumnBlock, cases: int) -> None:
    for first in range(0, len(rows), VALUES_PER_LINE):
        for column in range(block.shape[1]):
            for i in range(first, smaller(first + VALUES_PER_LINE, len(rows))):
                batch.cells[at(column * batch.height + i)] = block[at(rows[at(i)]), column]
    for column in range(block.shape[1]):
        cells = batch.cells[at(column * batch.height) :][: len(rows)]
        batch.has_missing[column] = cases != NUMERIC_ONLY and count_missing(cells) > 0


@kernel
def partition_batch(
    routes: TraversalArrays,
    batch: ColumnBlock,
    rows: Array,
    out: Destination,
    buffers: PartitionBuffers,
) -> None:
    for tree in range(len(routes.roots)):
        count = 0
        for i in range(len(rows)):
            buffers.rows[at(count)] = i
            count += is_wanted(out, tree, rows[i])
        traverse_by_partition(routes, routes.roots[tree], batch, buffers, count)
        accumulate(routes, out, tree, rows, buffers.traversals.leaves)


@entry
def route_interleaved(
    routes: TraversalArrays, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    compile_small()
    (n_rows, width), cells = block.shape, block.reshape(block.size)
    out = Destination(skipped, sums, leaves)
    routes = specialize_for(routes, cells, n_rows * len(routes.roots))
    cached_rows = larger(INTERLEAVED_BATCH_VALUES // width, N_INTERLEAVED)
    size = smaller(cached_rows, smaller(n_rows, MIN_PARTITIONED_ROWS))
    scratch = np.empty((5, size + N_INTERLEAVED), np.int64)
    traversals = Traversals(scratch[0], scratch[1], scratch[2], scratch[3])
    for first in range(0, n_rows, size):
        rows = scratch[4, : smaller(size, n_rows - first)]
        for i in range(len(rows)):
            rows[i] = order[first + i] if len(order) else first + i
        interleave_batch(routes, Block(cells), width, rows, out, traversals)


@entry
def route_partitioned(
    routes: TraversalArrays, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    out = Destination(skipped, sums, leaves)
    routes = specialize_for(routes, block.reshape(block.size), len(block) * len(routes.roots))
    size = -(-len(block) // -(-len(block) // PARTITIONED_BATCH_ROWS))
    # Columns a power of two apart would compete for the same cache sets.
    height, width = size + VALUES_PER_LINE, block.shape[1]
    batch = ColumnBlock(np.empty(height * width), height, np.empty(width, np.bool_))
    buffers = make_buffers(size)
    for first in range(0, len(block), size):
        transpose_batch(block, order[first : first + size], batch, routes.cases)
        partition_batch(routes, batch, order[first : first + size], out, buffers)


def route_block(
    routes: TraversalArrays, block: Array, skipped: Array, sums: Array, leaves: Array
) -> None:
    """Accumulate leaf values, or record leaf indices, for a C-ordered block of samples."""
    if len(block) < MIN_PARTITIONED_ROWS:
        route_interleaved(routes, block, skipped, sums, leaves, NO_ORDER)
        return
    order = np.arange(len(block))
    if len(routes.roots) >= MIN_SORTED_TREES and len(routes.nodes) >= MIN_SORTED_NODES:
        first_leaves = np.empty((len(block), 1), np.intp)
        first_tree = routes._replace(roots=routes.roots[:1])
        route_interleaved(first_tree, block, NO_SKIPS, NO_SUMS, first_leaves, order)
        order = first_leaves[:, 0].argsort()
    is_narrow = block.shape[1] <= MAX_FEATURES_PER_TREE * len(routes.roots)
    route = route_partitioned if is_narrow else route_interleaved
    route(routes, block, skipped, sums, leaves, order)

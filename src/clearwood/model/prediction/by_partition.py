"""Partition-based traversal: many samples through one tree, one node at a time.

While a node has many samples, its split is read once and they are partitioned by it, at half
the cost per sample of an interleaved step. The samples of a small node finish by `descend`.
"""

from typing import NamedTuple

import numpy as np

from clearwood.model.nodes import BY_LIST, BY_MASK, feature_of, is_leaf, left_child, right_child
from clearwood.model.prediction.routing import (
    N_INTERLEAVED,
    NUMERIC_ONLY,
    WITH_CATEGORIES,
    WITH_MISSING,
    TraversalArrays,
    Traversals,
    descend,
    goes_right,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import allocating_kernel, kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import prefetch

# With fewer samples, the mispredicted end of each loop costs more than partitioning saves.
MIN_PARTITIONED_NODE_SIZE = 24

PENDING_NODE = np.dtype([(name, np.int64) for name in ("node", "start", "end")])


@kernel_methods
class ColumnBlock(NamedTuple):
    """A column-major copy of some samples, so that a split reads contiguous values."""

    cells: Array
    height: int
    has_missing: Array
    """(n_features,) bool."""

    def cell(self, row: int, column: int) -> float:
        return self.cells[at(column * self.height + row)]


class PartitionBuffers(NamedTuple):
    rows: Array
    """(2 * n_samples,) uint32. Partitioning reads from one half and writes to the other."""
    stack: Array
    traversals: Traversals


@allocating_kernel
def make_buffers(n_rows: int) -> PartitionBuffers:
    scratch = np.empty((4, n_rows + N_INTERLEAVED), np.int64)
    traversals = Traversals(scratch[0], scratch[1], scratch[2], scratch[3])
    stack = np.empty(n_rows + 1, PENDING_NODE)
    return PartitionBuffers(np.empty(2 * n_rows, np.uint32), stack, traversals)


@kernel
def partition(
    routes: TraversalArrays,
    code: int,
    number: float,
    column: Array,
    rows: Array,
    out: Array,
    cases: int,
) -> int:
    """Fill `out` from the front with the samples that go left, and count those.

    Each sample is written to both ends and only one count advances, so the loop is branchless.
    """
    left, last = 0, len(rows) - 1
    for i in range(len(rows)):
        row = out[at(left)] = out[at(last - i + left)] = rows[i]
        left += not goes_right(code, number, column[row], routes.levels, cases)
    return left


@long_loop
def partition_node(
    routes: TraversalArrays, node: int, batch: ColumnBlock, rows: Array, out: Array
) -> int:
    split = routes.nodes[at(node)]
    code, number, feature = split.code, split.number, feature_of(split)
    column = batch.cells[at(feature * batch.height) :]
    # Each call is specialised, with the cases that cannot arise folded away.
    if code & BY_LIST:
        return partition(routes, code | BY_LIST, number, column, rows, out, WITH_CATEGORIES)
    if code & BY_MASK:
        return partition(
            routes, code & ~BY_LIST | BY_MASK, number, column, rows, out, WITH_CATEGORIES
        )
    if batch.has_missing[at(feature)]:
        return partition(routes, code, number, column, rows, out, WITH_MISSING)
    return partition(routes, code, number, column, rows, out, NUMERIC_ONLY)


@kernel
def push(buffers: PartitionBuffers, height: int, node: int, start: int, end: int) -> int:
    """Push a node onto the stack if it has samples, and return the new height."""
    record = buffers.stack[at(height)]
    record.node, record.start, record.end = node, start, end
    return height + (start < end)


@kernel
def traverse_by_partition(
    routes: TraversalArrays, root: int, batch: ColumnBlock, buffers: PartitionBuffers, count: int
) -> None:
    """Find the leaves of the first `count` of `buffers.rows`, and store them by sample."""
    traversals, half = buffers.traversals, len(buffers.rows) // 2
    height, n_active = push(buffers, 0, root, 0, count), 0
    while height:
        height -= 1
        record = buffers.stack[at(height)]
        node, rows = record.node, buffers.rows[at(record.start) : at(record.end)]
        if is_leaf(routes.nodes[at(node)]):
            for row in rows:
                traversals.leaves[row] = node
        elif len(rows) >= MIN_PARTITIONED_NODE_SIZE:
            right = right_child(routes.nodes, node)
            prefetch(routes.nodes, right)
            start = record.start + (half if record.start < half else -half)
            middle = start + partition_node(routes, node, batch, rows, buffers.rows[at(start) :])
            height = push(buffers, height, right, middle, start + len(rows))
            height = push(buffers, height, left_child(node), start, middle)
        else:
            for row in rows:
                traversals.nodes[at(n_active)], traversals.numbers[at(n_active)] = node, row
                traversals.rows[at(n_active)] = row
                n_active += 1
        if n_active >= N_INTERLEAVED or not height:
            descend(routes, batch, traversals, n_active)
            n_active = 0

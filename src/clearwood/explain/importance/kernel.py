"""Find the leaf that each sample reaches when one group of features is permuted.

A permuted sample takes the group's values from a *source* sample. It stays in its leaf unless
those values go the other way at a split on its path. So each sample is traversed once, and again
only from the first such split of each group and repeat.
"""

from typing import NamedTuple, Protocol

import numpy as np

from clearwood.model.nodes import NO_TERM, feature_of, left_child
from clearwood.model.prediction.routing import (
    N_INTERLEAVED,
    Block,
    TraversalArrays,
    Traversals,
    add_leaf,
    descend,
    goes_right,
    specialize_for,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel, kernel_methods
from clearwood.runtime.instructions import select, smaller, trailing_zeros

# A group, a source and a sample share one word, with this many bits for each of the last two.
ROW_BITS = 18
MAX_BLOCK_ROWS = 1 << ROW_BITS


@kernel
def pack_permuted(group: int, source: int, row: int) -> int:
    """Pack a sample, its source and the permuted group, for `PermutedBlock.cell` to read."""
    return (group << ROW_BITS | source) << ROW_BITS | row


@kernel
def permuted_group(packed: int) -> int:
    return packed >> 2 * ROW_BITS


@kernel_methods
class PermutedBlock(NamedTuple):
    """A block of samples, and the permutations to apply to it."""

    cells: Array
    rows: Array
    sources: Array
    """(n_samples, n_repeats) rows of the block that supply the permuted values; n_repeats <= 63."""
    groups: Array
    """(n_features,) the group of each feature. Group `n_groups` is never permuted."""
    n_groups: int

    def cell(self, row: int, column: int) -> float:
        is_permuted = self.groups[at(column)] == permuted_group(row)
        owner = select(is_permuted, row >> ROW_BITS, row) & (MAX_BLOCK_ROWS - 1)
        return self.cells[at(owner * len(self.groups) + column)]


class Accumulator(Protocol):
    def on_move(self, routes: TraversalArrays, row: int, variant: int, old: int, new: int) -> None:
        """Record that a sample moved from leaf `old` to leaf `new`.

        `row` is a position in `PermutedBlock.rows`; `variant` is ``group * n_repeats + repeat``.
        """


@kernel_methods
class PredictionDeltas(NamedTuple):
    """Sums the changes in prediction, in shape (n_samples * n_variants, value_width)."""

    sums: Array
    n_variants: int

    def on_move(self, routes: TraversalArrays, row: int, variant: int, old: int, new: int) -> None:
        add_leaf(routes, new, at(row * self.n_variants + variant), self.sums, 1.0)
        add_leaf(routes, old, at(row * self.n_variants + variant), self.sums, -1.0)


@kernel_methods
class ErrorDeltas(NamedTuple):
    """Sums the changes in squared error by variant, for a single output."""

    sums: Array
    y: Array
    """(n_samples,) the target value, or the class index."""
    is_classifier: bool

    def on_move(self, routes: TraversalArrays, row: int, variant: int, old: int, new: int) -> None:
        y = self.y[at(row)]
        before = leaf_squared_error(routes, old, y, self.is_classifier)
        self.sums[at(variant)] += leaf_squared_error(routes, new, y, self.is_classifier) - before


@kernel
def leaf_squared_error(routes: TraversalArrays, leaf: int, y: float, is_classifier: bool) -> float:
    """Compute a leaf's squared error. For classes it is 1 + sum(p**2) - 2 * p[y]."""
    record = routes.nodes[at(leaf)]
    if not is_classifier:
        return (record.number - y) ** 2
    error = 1 + record.number * (record.number - 2 * (~record.code == y))
    while record.link != NO_TERM:
        record = routes.terms[at(record.link)]
        error += record.number * (record.number - 2 * (~record.code == y))
    return error


class WalkQueue(NamedTuple):
    """Queued traversals of permuted samples, each with the arguments of `Accumulator.on_move`."""

    walks: Traversals
    rows: Array
    variants: Array
    old_leaves: Array
    diverged: Array
    """By group, a bit for each repeat that has already left the current sample's path."""


@kernel
def diverging_repeats(
    routes: TraversalArrays, block: PermutedBlock, index: int, node: int, went_right: bool
) -> int:
    """Set a bit for each repeat in which the permuted sample goes the other way at `node`."""
    split = routes.nodes[at(node)]
    code, number = split.code, split.number
    column, width, diverging = feature_of(split), len(block.groups), 0
    is_permuted = block.groups[at(column)] < block.n_groups
    for repeat in range(block.sources.shape[1] if is_permuted else 0):
        value = block.cells[at(block.sources[at(index), repeat] * width + column)]
        diverges = goes_right(code, number, value, routes.levels, routes.cases) != went_right
        diverging |= diverges << repeat
    return diverging


@kernel
def queue_walks(
    routes: TraversalArrays,
    block: PermutedBlock,
    index: int,
    node: int,
    leaf: int,
    queue: WalkQueue,
    count: int,
) -> int:
    """Retrace a sample's path to `leaf`, queue the walks that leave it, and return the count."""
    row, n_repeats, first = block.rows[at(index)], block.sources.shape[1], count
    while node != leaf:
        # Not `right_child`, whose signed index would cost a test in this hot loop.
        right = node + routes.nodes[at(node)].link
        # In preorder, the right child comes after every leaf on the left.
        went_right = leaf >= right
        group = block.groups[at(feature_of(routes.nodes[at(node)]))]
        diverging = diverging_repeats(routes, block, index, node, went_right)
        diverging &= ~queue.diverged[at(group)]
        while diverging:
            repeat = trailing_zeros(diverging)
            diverging ^= 1 << repeat
            queue.diverged[at(group)] |= 1 << repeat
            packed = pack_permuted(group, block.sources[at(index), at(repeat)], row)
            queue.walks.nodes[at(count)] = select(went_right, left_child(node), right)
            queue.walks.rows[at(count)], queue.walks.numbers[at(count)] = packed, count
            queue.rows[at(count)], queue.old_leaves[at(count)] = index, leaf
            queue.variants[at(count)] = group * n_repeats + repeat
            count += 1
        node = select(went_right, right, left_child(node))
    # Clear only the groups that this sample marked, since there may be thousands.
    for walk in range(first, count):
        queue.diverged[at(permuted_group(queue.walks.rows[at(walk)]))] = 0
    return count


@kernel
def permute_in_tree(
    routes: TraversalArrays,
    root: int,
    block: PermutedBlock,
    walks: Traversals,
    queue: WalkQueue,
    sums: Accumulator,
) -> None:
    """Traverse the samples in batches, and the queued walks whenever a batch is full."""
    count, n_rows = 0, len(block.rows)
    for first in range(0, n_rows, N_INTERLEAVED):
        n_walks = smaller(N_INTERLEAVED, n_rows - first)
        for walk in range(n_walks):
            walks.nodes[walk], walks.numbers[walk] = root, walk
            walks.rows[walk] = block.rows[at(first + walk)] * len(block.groups)
        descend(routes, Block(block.cells), walks, n_walks)
        for walk in range(n_walks):
            index, leaf = first + walk, walks.leaves[walk]
            count = queue_walks(routes, block, index, root, leaf, queue, count)
            if count >= N_INTERLEAVED or index == n_rows - 1:
                descend(routes, block, queue.walks, count)
                for each in range(count):
                    old, new = queue.old_leaves[each], queue.walks.leaves[each]
                    sums.on_move(routes, queue.rows[each], queue.variants[each], old, new)
                count = 0


@entry
def accumulate_permutations(
    routes: TraversalArrays, block: PermutedBlock, sums: Accumulator
) -> None:
    """Pass every change of leaf, in every tree, to `sums`."""
    # Beyond a batch, one sample can queue a walk for each group and repeat.
    buffers = np.empty((11, N_INTERLEAVED + block.n_groups * block.sources.shape[1]), np.int64)
    walks = Traversals(buffers[0], buffers[1], buffers[2], buffers[3])
    others = Traversals(buffers[4], buffers[5], buffers[6], buffers[7])
    diverged = np.zeros(block.n_groups + 1, np.int64)
    queue = WalkQueue(others, buffers[8], buffers[9], buffers[10], diverged)
    # Each sample and repeat makes a few walks.
    routes = specialize_for(routes, block.cells, 4 * block.sources.size * len(routes.roots))
    for root in routes.roots:
        permute_in_tree(routes, root, block, walks, queue, sums)

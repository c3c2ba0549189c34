"""Depth-first growth: split a node, then its children, until a stopping rule applies."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.partition import apply_split
from clearwood.growing.split.context import (
    TIE,
    NodeContext,
    Split,
    SplitParams,
    Workspace,
)
from clearwood.growing.split.splitter import FeatureOrder, Splitter, find_split
from clearwood.growing.tree_state import (
    LEAF,
    Node,
    TreeBatch,
    TreeState,
    child_bounds,
    read_node,
    samples_of,
    tree_in,
    write_node,
)
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small
from clearwood.runtime.randomness import mix64

AT_MIDDLE = -1
"""Numbers a split by its partition point in `rows`, which is unique across threads."""

STACK_HEIGHT = 128


class Grower(NamedTuple):
    """Everything that one thread needs to split the nodes of any tree of a forest."""

    splitter: Splitter
    criterion: Criterion
    split_params: SplitParams
    by_row: bool
    """Whether the values next to a threshold are recorded as row indices or as codes."""
    features: FeatureOrder
    work: Workspace


class SplitResult(NamedTuple):
    number: int
    """Of the split's record, or `LEAF`."""
    gain: float
    left: Node
    right: Node


@kernel
def context_of(grower: Grower, tree_state: TreeState, node: Node) -> NodeContext:
    return NodeContext(node, tree_state, grower.criterion, grower.split_params, grower.work)


@kernel
def start_task(grower: Grower, tree_state: TreeState, root: Node) -> None:
    """Reset the thread's state, so that the result does not depend on which thread runs a task."""
    for feature in range(len(grower.features.order)):
        grower.features.order[feature] = feature
    grower.splitter.reset()
    place = np.uint64((root.start << 32) | root.depth)
    grower.work.random[0] = mix64(mix64(np.uint64(tree_state.seed)) ^ place)


@kernel
def make_split(
    grower: Grower, tree_state: TreeState, node: Node, split: Split, constants: int, number: int
) -> SplitResult:
    """Partition the node's samples, and write the split record with that `number`."""
    splitter, _, split_params, by_row, _, work = grower
    rows = tree_state.rows[samples_of(node)]
    lowest, _ = splitter.gather(split.feature, tree_state, node, work)
    feature = splitter.table.columns[split.feature]
    result = apply_split(split, feature, lowest, rows, by_row, work)
    if not 0 < result.left_rows < len(rows):
        raise RuntimeError("A split left one side empty.")
    splitter.after_partition(context_of(grower, tree_state, node), result.left_rows, split.cut)
    middle = node.start + result.left_rows
    if number == AT_MIDDLE:
        number = middle - 1
    record = tree_state.splits[number]
    record.feature, record.middle = split.feature, middle
    _, record.below, record.above, record.missing = result
    link, depth = 2 * number + 1, node.depth + 1
    tree_state.links[link] = tree_state.links[link + 1] = LEAF
    left, right = child_bounds(
        node.lower, node.upper, split_params.directions[split.feature], split.mid_value
    )
    return SplitResult(
        number,
        split.gain,
        Node(node.start, middle, depth, link, constants, left[0], left[1]),
        Node(middle, node.end, depth, link + 1, constants, right[0], right[1]),
    )


@kernel
def split_node(grower: Grower, tree_state: TreeState, node: Node, number: int) -> SplitResult:
    """Find and apply the node's best split, unless a stopping rule makes it a leaf."""
    splitter, split_params = grower.splitter, grower.split_params
    leaf = SplitResult(LEAF, 0.0, node, node)
    if (
        node.end - node.start < split_params.min_samples_split
        or node.depth >= split_params.max_depth
    ):
        return leaf
    context = context_of(grower, tree_state, node)
    node_stats = splitter.init_node(context)
    if node_stats.impurity <= split_params.min_total_impurity:
        return leaf
    split, features, constants = splitter.search_together(context, node_stats, grower.features)
    split, constants = find_split(splitter, context, node_stats, features, split, constants)
    least = split_params.min_impurity_decrease * tree_state.total_weight - TIE * node_stats.impurity
    if split.feature < 0 or (split_params.min_impurity_decrease > 0 and split.gain < least):
        return leaf
    return make_split(grower, tree_state, node, split, constants, number)


@kernel
def depth_first(
    grower: Grower, batch: TreeBatch, tree: int, root: Node, one_step: bool, stack: Array
) -> int:
    tree_state = tree_in(batch, tree)
    start_task(grower, tree_state, root)
    write_node(stack[0], root)
    height, made = 1, 0
    while height and not (one_step and made) and not tree_state.stop[0]:
        height -= 1
        node = read_node(stack[height])
        outcome = split_node(grower, tree_state, node, AT_MIDDLE if one_step else root.start + made)
        if outcome.number != LEAF:
            tree_state.links[node.link] = outcome.number
            made += 1
            # The order must not depend on sample counts, or integer weights would differ from
            # repeated samples. But on a deep stack the smaller child goes first, which adds at most
            # log2(n).
            left_first = height < STACK_HEIGHT // 2 or 2 * outcome.left.end <= node.start + node.end
            write_node(stack[height + left_first], outcome.left)
            write_node(stack[height + 1 - left_first], outcome.right)
            height += 2
    return made


@entry
def grow_depth_first(
    grower: Grower, batch: TreeBatch, roots: Array, one_step: bool, stack: Array
) -> int:
    """Grow a subtree of each tree in a batch. Return the number of splits.

    With `one_step`, split only the root, and leave its children on the stack. A node with n
    samples has fewer than n splits below it, so they are numbered from its `start`.
    """
    compile_small()
    made = 0
    for tree in range(len(roots)):
        made += depth_first(grower, batch, tree, read_node(roots[tree]), one_step, stack)
    return made

"""The grower: split a node, then its children, until the rules say stop."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Criterion
from clearwood.growing.partition import carry_out
from clearwood.growing.sample import (
    LEAF,
    Node,
    Sample,
    Samples,
    child_bounds,
    sample_of,
    store,
    stored,
)
from clearwood.growing.split.context import NO_SPLIT, TIE, Split, SplitParams, Workspace, search_of
from clearwood.growing.split.presort import Presorting
from clearwood.growing.split.splitter import Columns, Splitter, find_split
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small
from clearwood.runtime.randomness import mix64

AT_MIDDLE = -1
"""Asks that a split be numbered by where it parts the rows, which no other split shares."""

STACK_HEIGHT = 128


class Grower(NamedTuple):
    """Everything that one thread needs to split the nodes of any tree of a forest."""

    splitter: Splitter
    criterion: Criterion
    split_params: SplitParams
    by_row: bool
    """Whether a split's neighbours are recorded as rows or as codes."""
    columns: Columns
    work: Workspace
    lists: Presorting


class Outcome(NamedTuple):
    number: int
    """Of the split's record, or `LEAF`."""
    gain: float
    left: Node
    right: Node


@kernel
def start_task(grower: Grower, sample: Sample, root: Node) -> None:
    """Forget the thread's earlier work, so that it does not matter which thread this is."""
    for column in range(len(grower.columns.order)):
        grower.columns.order[column] = column
    grower.lists.forget()
    place = np.uint64((root.start << 32) | root.depth)
    grower.work.random[0] = mix64(mix64(np.uint64(sample.seed)) ^ place)


@kernel
def make_split(
    grower: Grower, sample: Sample, node: Node, split: Split, constants: int, number: int
) -> Outcome:
    """Part the node's rows, and write the record with that `number`."""
    splitter, _, split_params, by_row, _, work, lists = grower
    rows = sample.rows[at(node.start) : at(node.end)]
    lowest, _ = splitter.gather(split.column, sample, node, work)
    column = splitter.table.columns[split.column]
    parted = carry_out(split, column, lowest, rows, by_row, work)
    if not 0 < parted.left_rows < len(rows):
        raise RuntimeError("A split left one side empty.")
    splitter.follow(sample, node, split.cut, work)
    lists.part(node, parted.left_rows, split.cut, work)
    middle = node.start + parted.left_rows
    if number == AT_MIDDLE:
        number = middle - 1
    record = sample.splits[number]
    record.column, record.middle = split.column, middle
    _, record.below, record.above, record.missing = parted
    link, depth = 2 * number + 1, node.depth + 1
    sample.links[link] = sample.links[link + 1] = LEAF
    left, right = child_bounds(
        node.lower, node.upper, split_params.directions[split.column], split.middle
    )
    return Outcome(
        number,
        split.gain,
        Node(node.start, middle, depth, link, constants, left[0], left[1]),
        Node(middle, node.end, depth, link + 1, constants, right[0], right[1]),
    )


@kernel
def split_node(grower: Grower, sample: Sample, node: Node, number: int) -> Outcome:
    """Find the node's best split and make it, unless the rules say that it is a leaf."""
    splitter, criterion, split_params, _, columns, work, lists = grower
    leaf = Outcome(LEAF, 0.0, node, node)
    if (
        node.end - node.start < split_params.min_rows_to_split
        or node.depth >= split_params.max_depth
    ):
        return leaf
    totals = splitter.take_up(criterion, sample, node, work)
    if totals.impurity <= split_params.least_impurity:
        return leaf
    split, constants = NO_SPLIT, node.constants
    if lists.covers(splitter.table, sample, node, split_params, work):
        split = lists.best_plain(node, search_of(0, totals, node, split_params, sample), work)
        columns, constants = Columns(lists.others, columns.splits), 0
    split, constants = find_split(
        splitter, criterion, split_params, sample, node, totals, columns, work, split, constants
    )
    least = split_params.min_gain_per_weight * sample.total_weight - TIE * totals.impurity
    if split.column < 0 or (split_params.min_gain_per_weight > 0 and split.gain < least):
        return leaf
    return make_split(grower, sample, node, split, constants, number)


@kernel
def depth_first(
    grower: Grower, samples: Samples, tree: int, root: Node, one_step: bool, stack: Array
) -> int:
    sample = sample_of(samples, tree)
    start_task(grower, sample, root)
    store(stack[0], root)
    height, made = 1, 0
    while height and not (one_step and made) and not sample.stop[0]:
        height -= 1
        node = stored(stack[height])
        outcome = split_node(grower, sample, node, AT_MIDDLE if one_step else root.start + made)
        if outcome.number != LEAF:
            sample.links[node.link] = outcome.number
            made += 1
            # The order must not depend on row counts, or weights would differ from copies. But
            # on a high stack the smaller child goes first, which adds at most log2(rows) more.
            left_first = height < STACK_HEIGHT // 2 or 2 * outcome.left.end <= node.start + node.end
            store(stack[height + left_first], outcome.left)
            store(stack[height + 1 - left_first], outcome.right)
            height += 2
    return made


@entry
def grow_depth_first(
    grower: Grower, samples: Samples, roots: Array, one_step: bool, stack: Array
) -> int:
    """Grow a subtree in each sample, and count their splits.

    With `one_step`, split only the root, and leave its children on the stack. A node with
    n rows has fewer than n splits below it, so they are numbered from its first row.
    """
    compile_small()
    made = 0
    for tree in range(len(roots)):
        made += depth_first(grower, samples, tree, stored(roots[tree]), one_step, stack)
    return made

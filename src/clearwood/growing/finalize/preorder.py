"""Convert the grower's split records to nodes in preorder, with their thresholds."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import Encoded
from clearwood.growing.tree_state import LEAF, MISSING_NOT_SEEN, MISSING_WENT_RIGHT, TreeBatch
from clearwood.model.nodes import (
    FLAG_BITS,
    MISSING_RIGHT,
    MISSING_SEEN,
    NODE,
    UNSEEN_RIGHT,
    feature_of,
)
from clearwood.model.thresholds import threshold_between
from clearwood.model.trees import NODES, Tree
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.randomness import random_fraction


class Layout(NamedTuple):
    """The nodes of a batch of trees, concatenated."""

    nodes: Array
    spans: Array
    """(n_nodes, 2) each node's range in its tree's `rows`."""
    starts: Array
    """As in `Trees`."""


def make_layout(n_trees: int, n_splits: int) -> Layout:
    count = 2 * n_splits + n_trees
    starts = np.zeros((n_trees + 1, len(Tree._fields)), np.int64)
    return Layout(np.empty(count, NODE), np.empty((count, 2), np.int32), starts)


@kernel
def span_of(layout: Layout, index: int) -> tuple[int, int]:
    return signed(layout.spans[at(index), 0]), signed(layout.spans[at(index), 1])


@kernel
def code_of(split: Any, start: int, end: int) -> int:
    """Pack a split's feature and flags.

    Unseen levels go to the child with more samples, as do missing values if none reached the node.
    """
    right_is_larger = end - split.middle >= split.middle - start
    code = (split.feature << FLAG_BITS) | right_is_larger * UNSEEN_RIGHT
    if split.missing == MISSING_NOT_SEEN:
        return code | right_is_larger * MISSING_RIGHT
    return code | MISSING_SEEN | (split.missing == MISSING_WENT_RIGHT) * MISSING_RIGHT


class PendingThresholds(NamedTuple):
    """The numeric splits, by node index, with the rows or codes on either side."""

    indices: Array
    features: Array
    below: Array
    above: Array


@kernel
def write_tree(
    batch: TreeBatch,
    tree: int,
    features: Array,
    layout: Layout,
    cuts: PendingThresholds,
    n_cuts: int,
    stack: Array,
) -> int:
    """Write a tree's nodes in preorder, and add to the `cuts`. Return their new number."""
    nodes, spans, index = layout.nodes, layout.spans, layout.starts[tree, NODES]
    splits, links = batch.splits[tree], batch.links[tree]
    height, start, end, number = 0, 0, batch.sizes[tree], signed(links[0])
    while True:
        node = nodes[at(index)]
        spans[at(index), 0], spans[at(index), 1] = start, end
        if number != LEAF:
            split = splits[at(number)]
            node.code, node.number = code_of(split, start, end), np.inf
            cuts.indices[at(n_cuts)], cuts.features[at(n_cuts)] = index, split.feature
            cuts.below[at(n_cuts)], cuts.above[at(n_cuts)] = split.below, split.above
            n_cuts += (split.above >= 0) & (not features[at(split.feature)].is_category)
            stack[at(height), 0], stack[at(height), 1] = index, links[at(2 * number + 2)]
            height, end, number = height + 1, split.middle, links[at(2 * number + 1)]
        elif height:
            height, node.code = height - 1, -1
            parent, number = stack[at(height), 0], stack[at(height), 1]
            nodes[at(parent)].link = index + 1 - parent
            start, end = end, spans[at(parent), 1]
        else:
            node.code, layout.starts[tree + 1, NODES] = -1, index + 1
            return n_cuts
        index += 1


@entry
def put_in_preorder(
    batch: TreeBatch, features: Array, layout: Layout, cuts: PendingThresholds
) -> int:
    stack, n_cuts = np.empty((len(cuts.indices), 2), np.int32), 0
    for tree in range(len(batch.sizes)):
        n_cuts = write_tree(batch, tree, features, layout, cuts, n_cuts, stack)
    return n_cuts


@entry
def set_thresholds(
    layout: Layout, features: Array, indices: Array, low: Array, high: Array, seeds: Array
) -> None:
    """Set each threshold midway between its neighbours, or at random given the trees' `seeds`."""
    random, tree = np.empty(1, np.uint64), 0
    for place in range(len(indices)):
        while len(seeds) and indices[place] >= layout.starts[tree, NODES]:
            random[0], tree = seeds[tree], tree + 1
        node = layout.nodes[at(indices[place])]
        share = random_fraction(random) if len(seeds) else 0.5
        is_time = features[at(feature_of(node))].is_time
        node.number = threshold_between(low[place], high[place], share, is_time)


def to_preorder(batch: TreeBatch, n_splits: int, encoded: Encoded, at_random: bool) -> Layout:
    layout, features = make_layout(len(batch.sizes), n_splits), encoded.codes.columns
    room = np.empty((len(PendingThresholds._fields), n_splits), np.intp)
    cuts = PendingThresholds(
        *room[:, : put_in_preorder(batch, features, layout, PendingThresholds(*room))]
    )
    low, high = encoded.neighbours(cuts.features, cuts.below, cuts.above)
    seeds = batch.seeds if at_random else batch.seeds[:0]
    set_thresholds(layout, features, cuts.indices, low, high, seeds)
    return layout

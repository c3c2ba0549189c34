"""From the grower's records to the model's nodes."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.data.encoding.codes import Encoded
from clearwood.growing.sample import LEAF, MISSING_UNMET, MISSING_WENT_RIGHT, Samples
from clearwood.model.nodes import FLAG_BITS, MISSING_MET, MISSING_RIGHT, NODE, UNSEEN_RIGHT
from clearwood.model.thresholds import threshold_between
from clearwood.model.trees import NODES, Tree
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.randomness import random_fraction


class Layout(NamedTuple):
    """Some trees' nodes, end to end."""

    nodes: Array
    spans: Array
    """Each node's range of its sample's rows."""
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
    """What a node never met goes to its larger child."""
    right_is_larger = end - split.middle >= split.middle - start
    code = (split.column << FLAG_BITS) | right_is_larger * UNSEEN_RIGHT
    if split.missing == MISSING_UNMET:
        return code | right_is_larger * MISSING_RIGHT
    return code | MISSING_MET | (split.missing == MISSING_WENT_RIGHT) * MISSING_RIGHT


class Cuts(NamedTuple):
    """The splits that need a threshold, by their nodes' indices."""

    indices: Array
    columns: Array
    below: Array
    above: Array


@kernel
def write_tree(
    samples: Samples,
    tree: int,
    columns: Array,
    layout: Layout,
    cuts: Cuts,
    n_cuts: int,
    stack: Array,
) -> int:
    """Write a tree's nodes in preorder, and add to the `cuts`. Return their new number."""
    nodes, spans, index = layout.nodes, layout.spans, layout.starts[tree, NODES]
    splits, links = samples.splits[tree], samples.links[tree]
    height, start, end, number = 0, 0, samples.sizes[tree], signed(links[0])
    while True:
        node = nodes[at(index)]
        spans[at(index), 0], spans[at(index), 1] = start, end
        if number != LEAF:
            split = splits[at(number)]
            node.code, node.number = code_of(split, start, end), np.inf
            cuts.indices[at(n_cuts)], cuts.columns[at(n_cuts)] = index, split.column
            cuts.below[at(n_cuts)], cuts.above[at(n_cuts)] = split.below, split.above
            n_cuts += (split.above >= 0) & (not columns[at(split.column)].is_category)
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
def put_in_preorder(samples: Samples, columns: Array, layout: Layout, cuts: Cuts) -> int:
    stack, n_cuts = np.empty((len(cuts.indices), 2), np.int32), 0
    for tree in range(len(samples.sizes)):
        n_cuts = write_tree(samples, tree, columns, layout, cuts, n_cuts, stack)
    return n_cuts


@entry
def set_thresholds(
    layout: Layout, columns: Array, indices: Array, low: Array, high: Array, seeds: Array
) -> None:
    """Put each threshold midway between its neighbours, or anywhere given the trees' `seeds`."""
    random, tree = np.empty(1, np.uint64), 0
    for place in range(len(indices)):
        while len(seeds) and indices[place] >= layout.starts[tree, NODES]:
            random[0], tree = seeds[tree], tree + 1
        node = layout.nodes[at(indices[place])]
        share = random_fraction(random) if len(seeds) else 0.5
        is_time = columns[at(node.code >> FLAG_BITS)].is_time
        node.number = threshold_between(low[place], high[place], share, is_time)


def lay_out(samples: Samples, n_splits: int, encoded: Encoded, at_random: bool) -> Layout:
    layout, columns = make_layout(len(samples.sizes), n_splits), encoded.codes.columns
    room = np.empty((len(Cuts._fields), n_splits), np.intp)
    cuts = Cuts(*room[:, : put_in_preorder(samples, columns, layout, Cuts(*room))])
    low, high = encoded.neighbours(cuts.columns, cuts.below, cuts.above)
    seeds = samples.seeds if at_random else samples.seeds[:0]
    set_thresholds(layout, columns, cuts.indices, low, high, seeds)
    return layout

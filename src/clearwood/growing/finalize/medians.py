"""Node values under absolute error. An internal node's median does not follow from its leaves'."""

import numpy as np

from clearwood.growing.finalize.preorder import Layout
from clearwood.growing.tree_state import TreeState
from clearwood.model.nodes import is_internal, is_leaf, left_child
from clearwood.model.statistics import Statistics, with_statistics
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel


@entry
def find_medians(
    nodes: Array, spans: Array, rows: Array, weights: Array, targets: Array, found: Statistics
) -> None:
    """Add one output's median and absolute error for every node.

    `rows` lists each leaf's samples by target, and an internal node merges its children's lists.
    """
    spare = np.empty(len(rows), np.uint32)
    for index in range(len(nodes) - 1, -1, -1):
        start, end = spans[index, 0], spans[index, 1]
        if is_internal(nodes[index]):
            merge_runs(rows, start, spans[left_child(index), 1], end, targets, spare)
        weight = below = error = 0.0
        for place in range(start, end):
            weight += weights[rows[place]]
        middle = start
        while middle < end - 1 and 2 * (below + weights[rows[middle]]) < weight:
            below += weights[rows[middle]]
            middle += 1
        median = targets[rows[middle]]
        if middle < end - 1 and 2 * (below + weights[rows[middle]]) == weight:
            median = (median + targets[rows[middle + 1]]) / 2
        for place in range(start, end):
            error += weights[rows[place]] * abs(targets[rows[place]] - median)
        found.rows[index], found.weights[index], found.values[index, 0] = (
            end - start,
            weight,
            median,
        )
        found.impurities[index] += error / weight


@kernel
def merge_runs(
    rows: Array, start: int, middle: int, end: int, targets: Array, spare: Array
) -> None:
    left, right = start, middle
    for place in range(start, end):
        takes_left = right == end or (left < middle and targets[rows[left]] <= targets[rows[right]])
        spare[place] = rows[left] if takes_left else rows[right]
        left, right = left + takes_left, right + 1 - takes_left
    for place in range(start, end):
        rows[place] = spare[place]


def with_medians(layout: Layout, levels: Array, tree_state: TreeState, targets: Array) -> Tree:
    count, n_outputs = len(layout.nodes), targets.shape[1]
    values = np.empty((n_outputs, count, 1))
    found = Statistics(np.empty(count, np.intp), np.empty(count), values[0], np.zeros(count))
    spans = layout.spans[is_leaf(layout.nodes)]
    leaf_of_place = np.repeat(spans[:, 0], spans[:, 1] - spans[:, 0])
    for output, feature in enumerate(np.ascontiguousarray(targets.T)):
        rows = tree_state.rows[np.lexsort((feature[tree_state.rows], leaf_of_place))]
        part = found._replace(values=values[output])
        find_medians(layout.nodes, layout.spans, rows, tree_state.weights, feature, part)
    found = found._replace(values=values[:, :, 0].T, impurities=found.impurities / n_outputs)
    return with_statistics(layout.nodes, levels, found, of_classes=False, summarised=True)

"""Leaf values: class fractions, means or medians."""

import numpy as np

from clearwood.data.targets import Targets
from clearwood.growing.finalize.medians import with_medians
from clearwood.growing.finalize.preorder import Layout, span_of
from clearwood.growing.tree_state import TreeBatch, tree_in
from clearwood.model.model import Impurity
from clearwood.model.nodes import (
    NO_TERM,
    NODE,
    is_internal,
)
from clearwood.model.statistics import divergence
from clearwood.model.trees import (
    LEAF_IMPURITIES,
    LEAF_ROWS,
    LEAF_WEIGHTS,
    NODES,
    TERMS,
    Tree,
    Trees,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import prefetch, smaller

Span = tuple[int, int]

NOTHING = np.empty(0)

# Prefetch distance, in samples. A leaf's samples are scattered over the table.
PREFETCH_DISTANCE = 16


@kernel
def write_value(
    trees: Tree, index: int, n_terms: int, value_index: int, value: float, first: bool
) -> int:
    """Append a non-zero value to the leaf being written. Return the number of `terms` in use."""
    last = trees.nodes[at(index)]
    if not first:
        last = trees.terms[at(n_terms - 1)] if last.link != NO_TERM else last
        last.link, last = n_terms, trees.terms[at(n_terms)]
    last.code, last.number, last.link = ~np.int64(value_index), value, NO_TERM
    return n_terms + (not first)


@kernel
def prefetch_row(rows: Array, place: int, weights: Array, targets: Array) -> None:
    row = rows[at(smaller(place + PREFETCH_DISTANCE, len(rows) - 1))]
    prefetch(weights, row)
    prefetch(targets, row * targets.shape[1])


@kernel
def sum_leaf(
    rows: Array, span: Span, weights: Array, labels: Array, sums: Array, present: Array
) -> tuple[float, int]:
    """Sum a leaf's classes, and list those present. Return its weight, and how many they are.

    Most leaves are pure, so a run of samples of one class is summed before it is stored.
    """
    weight, count = 0.0, 0
    for output in range(labels.shape[1]):
        place, weight = span[0], 0.0
        while place < span[1]:
            label, run = labels[rows[at(place)], output], 0.0
            while place < span[1] and labels[rows[at(place)], output] == label:
                prefetch_row(rows, place, weights, labels)
                place, run = place + 1, run + weights[rows[at(place)]]
            present[at(count)] = label
            count += sums[label] == 0
            sums[label] += run
            weight += run
    return weight, count


@entry
def write_class_fractions(
    trees: Tree, layout: Layout, batch: TreeBatch, labels: Array, value_width: int
) -> None:
    """Write each leaf's class fractions and size."""
    sums, present = np.zeros(value_width), np.empty(value_width + 1, np.uint32)
    leaf = n_terms = 0
    for tree in range(len(batch.sizes)):
        rows, weights = batch.rows[tree][: batch.sizes[tree]], batch.weights[tree]
        for index in range(layout.starts[tree, NODES], layout.starts[tree + 1, NODES]):
            if is_internal(trees.nodes[at(index)]):
                continue
            span = span_of(layout, index)
            weight, count = sum_leaf(rows, span, weights, labels, sums, present)
            for place in range(count):
                value_index = present[place]
                n_terms = write_value(
                    trees, index, n_terms, value_index, sums[value_index] / weight, place == 0
                )
                sums[value_index] = 0.0
            trees.leaf_rows[at(leaf)], trees.leaf_weights[at(leaf)] = span[1] - span[0], weight
            leaf += 1
        layout.starts[tree + 1, TERMS] = n_terms


@kernel
def mean_of(
    rows: Array, span: Span, weights: Array, targets: Array, output: int
) -> tuple[float, float]:
    """Return a leaf's weight and mean. Subtracting its first target avoids cancellation."""
    origin, weight, total = targets[rows[at(span[0])], output], 0.0, 0.0
    for place in range(span[0], span[1]):
        prefetch_row(rows, place, weights, targets)
        row = rows[at(place)]
        weight += weights[row]
        total += weights[row] * (targets[row, output] - origin)
    return weight, origin + total / weight


@entry
def write_means(
    trees: Tree, layout: Layout, batch: TreeBatch, targets: Array, poisson: bool
) -> None:
    """Write each leaf's means, size and impurity."""
    leaf = n_terms = 0
    for tree in range(len(batch.sizes)):
        rows, weights = batch.rows[tree][: batch.sizes[tree]], batch.weights[tree]
        for index in range(layout.starts[tree, NODES], layout.starts[tree + 1, NODES]):
            if is_internal(trees.nodes[at(index)]):
                continue
            span, weight, impurity = span_of(layout, index), 0.0, 0.0
            for output in range(targets.shape[1]):
                weight, mean = mean_of(rows, span, weights, targets, output)
                for place in range(span[0], span[1]):
                    row = rows[at(place)]
                    impurity += weights[row] * divergence(targets[row, output], mean, poisson)
                n_terms = write_value(trees, index, n_terms, output, mean, output == 0)
            trees.leaf_rows[at(leaf)], trees.leaf_weights[at(leaf)] = span[1] - span[0], weight
            trees.leaf_impurities[at(leaf)] = impurity / (weight * targets.shape[1])
            leaf += 1
        layout.starts[tree + 1, TERMS] = n_terms


def with_leaves(
    layout: Layout, levels: Array, batch: TreeBatch, targets: Targets, impurity: Impurity
) -> Trees:
    """Add the leaves to a batch of trees; under absolute error, to a single tree."""
    if impurity == Impurity.ABSOLUTE_ERROR:
        return Trees.single(with_medians(layout, levels, tree_in(batch, 0), targets.values))
    outputs, starts = targets.outputs, layout.starts
    leaves_before = (starts[:, NODES] + np.arange(len(starts))) // 2
    starts[:, LEAF_ROWS] = starts[:, LEAF_WEIGHTS] = leaves_before
    n_leaves = int(leaves_before[-1])
    max_values = min(int(batch.sizes.sum()) * outputs.count, n_leaves * outputs.value_width)
    trees = Tree(
        layout.nodes,
        np.empty(max_values - n_leaves, NODE),
        levels,
        np.empty(n_leaves, np.int32),
        np.empty(n_leaves),
        NOTHING if outputs.classes else np.empty(n_leaves),
        NOTHING,
    )
    if outputs.classes:
        write_class_fractions(trees, layout, batch, targets.values, outputs.value_width)
    else:
        starts[:, LEAF_IMPURITIES] = leaves_before
        write_means(trees, layout, batch, targets.values, impurity == Impurity.POISSON)
    return Trees(trees._replace(terms=trees.terms[: starts[-1, TERMS]]), starts)

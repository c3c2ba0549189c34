"""What the leaves predict: class shares, means or medians of their rows."""

import math
from typing import Any

import numpy as np

from clearwood.growing.layout import Layout
from clearwood.growing.sample import Sample
from clearwood.model.model import Impurity
from clearwood.model.nodes import NO_TERM, NODE
from clearwood.model.statistics import Statistics, divergence, with_statistics
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.schema.targets import Targets

NOTHING = np.empty(0)


@kernel
def write_entry(entry: Any, slot: int, value: float, next_term: int) -> None:
    entry.code, entry.number, entry.link = ~np.int64(slot), value, next_term


@entry
def share_classes(
    tree: Tree, spans: Array, sample: Sample, labels: Array, sums: Array, present: Array
) -> int:
    """Write each leaf's class shares and size. Return the number of terms used."""
    leaf = n_terms = 0
    for index in range(len(tree.nodes)):
        if tree.nodes[index].code >= 0:
            continue
        weight, count = 0.0, 0
        for place in range(spans[index, 0], spans[index, 1]):
            row = sample.rows[place]
            weight += sample.weights[row]
            for output in range(labels.shape[1]):
                present[count] = labels[row, output]
                count += sums[labels[row, output]] == 0
                sums[labels[row, output]] += sample.weights[row]
        for place in range(count):
            entry = tree.terms[n_terms - 1] if place else tree.nodes[index]
            slot, more = present[place], place < count - 1
            write_entry(entry, slot, sums[slot] / weight, n_terms if more else NO_TERM)
            sums[slot] = 0.0
            n_terms += more
        tree.leaf_rows[leaf], tree.leaf_weights[leaf] = spans[index, 1] - spans[index, 0], weight
        leaf += 1
    return n_terms


@entry
def average_numbers(tree: Tree, spans: Array, sample: Sample, targets: Array, poisson: bool) -> int:
    """Write each leaf's means, size and impurity. Return the number of terms used."""
    leaf = n_terms = 0
    for index in range(len(tree.nodes)):
        if tree.nodes[index].code >= 0:
            continue
        start, end = spans[index, 0], spans[index, 1]
        weight = impurity = 0.0
        for output in range(targets.shape[1]):
            origin = targets[sample.rows[start], output]
            weight = total = 0.0
            for place in range(start, end):
                row = sample.rows[place]
                weight += sample.weights[row]
                total += sample.weights[row] * (targets[row, output] - origin)
            mean = origin + total / weight
            for place in range(start, end):
                row = sample.rows[place]
                impurity += sample.weights[row] * divergence(targets[row, output], mean, poisson)
            entry = tree.terms[n_terms - 1] if output else tree.nodes[index]
            more = output < targets.shape[1] - 1
            write_entry(entry, output, mean, n_terms if more else NO_TERM)
            n_terms += more
        tree.leaf_rows[leaf], tree.leaf_weights[leaf] = end - start, weight
        tree.leaf_impurities[leaf] = impurity / (weight * targets.shape[1])
        leaf += 1
    return n_terms


@entry
def find_medians(
    nodes: Array, spans: Array, rows: Array, weights: Array, targets: Array, found: Statistics
) -> None:
    """Add one output's median and absolute error for every node.

    `rows` lists each leaf's rows by target, and a branch merges its children's lists.
    """
    spare = np.empty(len(rows), np.uint32)
    for index in range(len(nodes) - 1, -1, -1):
        start, end = spans[index, 0], spans[index, 1]
        if nodes[index].code >= 0:
            merge_runs(rows, start, spans[index + 1, 1], end, targets, spare)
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


def with_medians(layout: Layout, levels: Array, sample: Sample, targets: Array) -> Tree:
    count, n_outputs = len(layout.nodes), targets.shape[1]
    values = np.empty((n_outputs, count, 1))
    found = Statistics(np.empty(count, np.intp), np.empty(count), values[0], np.zeros(count))
    spans = layout.spans[layout.nodes["code"] < 0]
    leaf_of_place = np.repeat(spans[:, 0], spans[:, 1] - spans[:, 0])
    for output, column in enumerate(np.ascontiguousarray(targets.T)):
        rows = sample.rows[np.lexsort((column[sample.rows], leaf_of_place))]
        part = found._replace(values=values[output])
        find_medians(layout.nodes, layout.spans, rows, sample.weights, column, part)
    found = found._replace(values=values[:, :, 0].T, impurities=found.impurities / n_outputs)
    return with_statistics(layout.nodes, levels, found, of_classes=False, summarised=True)


def with_leaves(
    layout: Layout, levels: Array, sample: Sample, targets: Targets, impurity: Impurity
) -> Tree:
    """Complete a tree."""
    if impurity == Impurity.ABSOLUTE_ERROR:
        return with_medians(layout, levels, sample, targets.values)
    outputs, n_leaves = targets.outputs, math.ceil(len(layout.nodes) / 2)
    most_entries = min(len(sample.rows) * outputs.count, n_leaves * outputs.n_slots)
    tree = Tree(
        layout.nodes,
        np.empty(most_entries - n_leaves, NODE),
        levels,
        np.empty(n_leaves, np.int32),
        np.empty(n_leaves),
        NOTHING if outputs.classes else np.empty(n_leaves),
        NOTHING,
    )
    if outputs.classes:
        sums, present = np.zeros(outputs.n_slots), np.empty(outputs.n_slots + 1, np.uint32)
        n_terms = share_classes(tree, layout.spans, sample, targets.values, sums, present)
    else:
        poisson = impurity == Impurity.POISSON
        n_terms = average_numbers(tree, layout.spans, sample, targets.values, poisson)
    return tree._replace(terms=tree.terms[:n_terms])

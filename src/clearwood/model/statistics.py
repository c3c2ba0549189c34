"""Every node's size, value and impurity, computed from the leaves on demand."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from clearwood.model.model import Impurity, Model
from clearwood.model.nodes import (
    NO_TERM,
    NODE,
    feature_of,
    is_internal,
    is_leaf,
    left_child,
    right_child,
)
from clearwood.model.prediction.routing import WITH_CATEGORIES, TraversalArrays, add_leaf
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel


class Statistics(NamedTuple):
    """By node, in preorder."""

    rows: Array
    weights: Array
    values: Array
    """(n_nodes, value_width): one column per output or class."""
    impurities: Array
    """The mean over outputs, with entropy in bits."""


@entry
def sum_upwards(routes: TraversalArrays, statistics: Statistics) -> None:
    """Fill in the values, and each internal node's size, children before parents."""
    rows, weights, values, _ = statistics
    for node in range(len(routes.nodes) - 1, -1, -1):
        if is_leaf(routes.nodes[node]):
            add_leaf(routes, node, node, values)
            continue
        left, right = left_child(node), right_child(routes.nodes, node)
        rows[node] = rows[left] + rows[right]
        weights[node] = weights[left] + weights[right]
        fraction = weights[right] / weights[node]
        for k in range(values.shape[1]):
            values[node, k] = values[left, k] + fraction * (values[right, k] - values[left, k])


@kernel
def divergence(child: float, parent: float, poisson: bool) -> float:
    if poisson:
        return parent - child + (child * math.log(child / parent) if child > 0 else 0.0)
    return (child - parent) ** 2


@entry
def combine_impurities(nodes: Array, statistics: Statistics, poisson: bool) -> None:
    """A parent's impurity is its children's, plus their means' divergence from its own."""
    _, weights, values, impurities = statistics
    for node in range(len(nodes) - 1, -1, -1):
        if is_leaf(nodes[node]):
            continue
        for child in (left_child(node), right_child(nodes, node)):
            between = 0.0
            for k in range(values.shape[1]):
                between += divergence(values[child, k], values[node, k], poisson)
            within = impurities[child] + between / values.shape[1]
            impurities[node] += within * weights[child] / weights[node]


def node_statistics(tree: Tree, impurity: Impurity, value_width: int, n_outputs: int) -> Statistics:
    count = len(tree.nodes)
    leaves = is_leaf(tree.nodes)
    stats = Statistics(
        np.zeros(count, np.intp), np.zeros(count), np.zeros((count, value_width)), np.zeros(count)
    )
    stats.rows[leaves], stats.weights[leaves] = tree.leaf_rows, tree.leaf_weights
    sum_upwards(
        TraversalArrays(
            tree.nodes, tree.terms, tree.levels, np.zeros(1, np.int64), WITH_CATEGORIES
        ),
        stats,
    )
    proba = stats.values
    if len(tree.summaries):
        summaries = tree.summaries.reshape(count, -1)
        stats.impurities[:], stats.values[:] = summaries[:, 0], summaries[:, 1:]
    elif impurity == Impurity.GINI:
        stats.impurities[:] = np.einsum("ns,ns->n", proba, 1 - proba) / n_outputs
    elif impurity == Impurity.ENTROPY:
        stats.impurities[:] = abs(xlogy(proba, proba).sum(axis=1)) / (n_outputs * math.log(2))
    else:
        stats.impurities[leaves] = tree.leaf_impurities
        combine_impurities(tree.nodes, stats, impurity == Impurity.POISSON)
    return stats


def statistics_of(model: Model, number: int = 0) -> Statistics:
    outputs = model.outputs
    return node_statistics(model.trees[number], model.impurity, outputs.value_width, outputs.count)


def with_statistics(
    nodes: Array, levels: Array, statistics: Statistics, of_classes: bool, summarised: bool
) -> Tree:
    """Make a tree from its splits and statistics: the inverse of `node_statistics`."""
    nodes = nodes.copy()
    leaves = np.flatnonzero(is_leaf(nodes))
    is_stored = statistics.values[leaves] != 0
    is_stored[:, 0] |= ~is_stored.any(axis=1)
    leaf_numbers, indices = np.nonzero(is_stored)
    entries = np.empty(len(indices), NODE)
    entries["number"], entries["code"] = statistics.values[leaves[leaf_numbers], indices], ~indices
    is_extra = np.diff(leaf_numbers, prepend=-1) == 0
    entries["link"] = np.where(np.append(is_extra[1:], False), np.cumsum(is_extra), NO_TERM)
    nodes[leaves] = entries[~is_extra]
    summaries = (
        np.column_stack([statistics.impurities, statistics.values]) if summarised else np.empty(0)
    )
    return Tree(
        nodes,
        entries[is_extra],
        levels,
        statistics.rows[leaves].astype(np.int32),
        statistics.weights[leaves],
        np.empty(0) if of_classes or summarised else statistics.impurities[leaves],
        np.ravel(summaries),
    )


def risk_decreases(nodes: Array, risks: Array) -> Array:
    """Return each internal node's risk minus its children's; 0 for leaves."""
    splits = np.flatnonzero(is_internal(nodes))
    decreases = np.zeros(len(nodes))
    decreases[splits] = (
        risks[splits] - risks[left_child(splits)] - risks[right_child(nodes, splits)]
    )
    return np.maximum(decreases, 0.0)


def split_gains(nodes: Array, statistics: Statistics) -> Array:
    """Return each split's impurity decrease, times its node's fraction of the weight."""
    return risk_decreases(nodes, statistics.weights * statistics.impurities / statistics.weights[0])


def feature_gains(nodes: Array, statistics: Statistics, width: int) -> Array:
    """Sum the gains of a tree's splits by feature."""
    features = np.maximum(feature_of(nodes), 0)
    return np.bincount(features, split_gains(nodes, statistics), width)


def as_shares(gains: Array) -> Array:
    return gains / gains.sum() if gains.any() else gains


def impurity_importances(model: Model) -> Array:
    """Compute the mean decrease in impurity by feature, normalised within each tree."""
    total = np.zeros(model.schema.width)
    for number in range(len(model.trees)):
        nodes = model.trees[number].nodes
        total += as_shares(feature_gains(nodes, statistics_of(model, number), len(total)))
    return as_shares(total)


@entry
def fill_parents_and_depths(nodes: Array, parents: Array, depths: Array) -> None:
    parents[0], depths[0] = -1, 0
    for node in range(len(nodes)):
        if is_internal(nodes[node]):
            for child in (left_child(node), right_child(nodes, node)):
                parents[child], depths[child] = node, depths[node] + 1


def parents_and_depths(nodes: Array) -> tuple[Array, Array]:
    """The root's parent is -1 and its depth 0."""
    parents, depths = np.empty((2, len(nodes)), np.intp)
    fill_parents_and_depths(nodes, parents, depths)
    return parents, depths


@entry
def fill_subtree_ends(nodes: Array, ends: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        ends[node] = node + 1 if is_leaf(nodes[node]) else ends[right_child(nodes, node)]


def subtree_ends(nodes: Array) -> Array:
    """A node's subtree is the range of nodes from it up to, but not including, its end."""
    ends = np.empty(len(nodes), np.intp)
    fill_subtree_ends(nodes, ends)
    return ends

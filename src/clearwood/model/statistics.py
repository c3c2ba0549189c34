"""Every node's size, value and impurity, worked out from the leaves when asked for."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from clearwood.model.model import Impurity, Model
from clearwood.model.nodes import FLAG_BITS, NO_TERM, NODE
from clearwood.model.prediction.routing import LEVELS, Routes, add_leaf
from clearwood.model.trees import Tree
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel


class Statistics(NamedTuple):
    """By node, in preorder."""

    rows: Array
    weights: Array
    values: Array
    """One column for each slot."""
    impurities: Array
    """The mean over outputs, with entropy in bits."""


@entry
def sum_upwards(routes: Routes, statistics: Statistics) -> None:
    """Fill in the values, and each branch's size, children before parents."""
    rows, weights, values, _ = statistics
    for node in range(len(routes.nodes) - 1, -1, -1):
        if routes.nodes[node].code < 0:
            add_leaf(routes, node, node, values)
            continue
        left, right = node + 1, node + routes.nodes[node].link
        rows[node] = rows[left] + rows[right]
        weights[node] = weights[left] + weights[right]
        share = weights[right] / weights[node]
        for slot in range(values.shape[1]):
            values[node, slot] = values[left, slot] + share * (
                values[right, slot] - values[left, slot]
            )


@kernel
def divergence(child: float, parent: float, poisson: bool) -> float:
    if poisson:
        return parent - child + (child * math.log(child / parent) if child > 0 else 0.0)
    return (child - parent) ** 2


@entry
def pool_impurities(nodes: Array, statistics: Statistics, poisson: bool) -> None:
    """A branch's impurity is its children's, plus their means' divergence from its own."""
    _, weights, values, impurities = statistics
    for node in range(len(nodes) - 1, -1, -1):
        if nodes[node].code < 0:
            continue
        for child in (node + 1, node + nodes[node].link):
            between = 0.0
            for slot in range(values.shape[1]):
                between += divergence(values[child, slot], values[node, slot], poisson)
            within = impurities[child] + between / values.shape[1]
            impurities[node] += within * weights[child] / weights[node]


def node_statistics(tree: Tree, impurity: Impurity, value_width: int, n_outputs: int) -> Statistics:
    count = len(tree.nodes)
    is_leaf = tree.nodes["code"] < 0
    found = Statistics(
        np.zeros(count, np.intp), np.zeros(count), np.zeros((count, value_width)), np.zeros(count)
    )
    found.rows[is_leaf], found.weights[is_leaf] = tree.leaf_rows, tree.leaf_weights
    sum_upwards(Routes(tree.nodes, tree.terms, tree.levels, np.zeros(1, np.int64), LEVELS), found)
    shares = found.values
    if len(tree.summaries):
        summaries = tree.summaries.reshape(count, -1)
        found.impurities[:], found.values[:] = summaries[:, 0], summaries[:, 1:]
    elif impurity == Impurity.GINI:
        found.impurities[:] = np.einsum("ns,ns->n", shares, 1 - shares) / n_outputs
    elif impurity == Impurity.ENTROPY:
        found.impurities[:] = abs(xlogy(shares, shares).sum(axis=1)) / (n_outputs * math.log(2))
    else:
        found.impurities[is_leaf] = tree.leaf_impurities
        pool_impurities(tree.nodes, found, impurity == Impurity.POISSON)
    return found


def statistics_of(model: Model, number: int = 0) -> Statistics:
    outputs = model.outputs
    return node_statistics(model.trees[number], model.impurity, outputs.value_width, outputs.count)


def with_statistics(
    nodes: Array, levels: Array, statistics: Statistics, of_classes: bool, summarised: bool
) -> Tree:
    """Make a tree from its branches and statistics: the inverse of `node_statistics`."""
    nodes = nodes.copy()
    leaves = np.flatnonzero(nodes["code"] < 0)
    held = statistics.values[leaves] != 0
    held[:, 0] |= ~held.any(axis=1)
    owners, slots = np.nonzero(held)
    entries = np.empty(len(slots), NODE)
    entries["number"], entries["code"] = statistics.values[leaves[owners], slots], ~slots
    is_term = np.diff(owners, prepend=-1) == 0
    entries["link"] = np.where(np.append(is_term[1:], False), np.cumsum(is_term), NO_TERM)
    nodes[leaves] = entries[~is_term]
    summaries = (
        np.column_stack([statistics.impurities, statistics.values]) if summarised else np.empty(0)
    )
    return Tree(
        nodes,
        entries[is_term],
        levels,
        statistics.rows[leaves].astype(np.int32),
        statistics.weights[leaves],
        np.empty(0) if of_classes or summarised else statistics.impurities[leaves],
        np.ravel(summaries),
    )


def falls_in(nodes: Array, risks: Array) -> Array:
    """Give each branch's risk less its children's; 0 for leaves."""
    branches = np.flatnonzero(nodes["code"] >= 0)
    falls = np.zeros(len(nodes))
    falls[branches] = (
        risks[branches] - risks[branches + 1] - risks[branches + nodes["link"][branches]]
    )
    return np.maximum(falls, 0.0)


def split_gains(nodes: Array, statistics: Statistics) -> Array:
    """Give each branch's fall in impurity, times its share of the weight."""
    return falls_in(nodes, statistics.weights * statistics.impurities / statistics.weights[0])


def column_gains(nodes: Array, statistics: Statistics, width: int) -> Array:
    """Sum the gains of a tree's splits by column."""
    columns = np.maximum(nodes["code"], 0) >> FLAG_BITS
    return np.bincount(columns, split_gains(nodes, statistics), width)


def as_shares(gains: Array) -> Array:
    return gains / gains.sum() if gains.any() else gains


def impurity_importances(model: Model) -> Array:
    """Average over the trees each column's share of the fall in impurity."""
    total = np.zeros(model.schema.width)
    for number in range(len(model.trees)):
        nodes = model.trees[number].nodes
        total += as_shares(column_gains(nodes, statistics_of(model, number), len(total)))
    return as_shares(total)


@entry
def fill_parents_and_depths(nodes: Array, parents: Array, depths: Array) -> None:
    parents[0], depths[0] = -1, 0
    for node in range(len(nodes)):
        if nodes[node].code >= 0:
            for child in (node + 1, node + nodes[node].link):
                parents[child], depths[child] = node, depths[node] + 1


def parents_and_depths(nodes: Array) -> tuple[Array, Array]:
    """The root's parent is -1 and its depth 0."""
    parents, depths = np.empty((2, len(nodes)), np.intp)
    fill_parents_and_depths(nodes, parents, depths)
    return parents, depths


@entry
def fill_subtree_ends(nodes: Array, ends: Array) -> None:
    for node in range(len(nodes) - 1, -1, -1):
        ends[node] = node + 1 if nodes[node].code < 0 else ends[node + nodes[node].link]


def subtree_ends(nodes: Array) -> Array:
    """A node's subtree is the run of nodes from it up to, but not including, its end."""
    ends = np.empty(len(nodes), np.intp)
    fill_subtree_ends(nodes, ends)
    return ends

"""Minimal cost-complexity pruning (Breiman et al. 1984, chapter 3)."""

import numpy as np

from clearwood.model.nodes import is_internal, is_leaf, left_child, right_child
from clearwood.model.statistics import Statistics, parents_and_depths, split_gains
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel

NONE = -1

GROUP = np.dtype(
    [
        ("gain", np.float64),
        ("splits", np.int64),
        ("left", np.int64),  # its children in a skew heap
        ("right", np.int64),
        ("heap", np.int64),  # the top of the heap of all groups in its subtree
    ],
    align=True,
)
"""Splits that are pruned together, named by the highest of them."""


@kernel
def strength(groups: Array, number: int) -> float:
    return groups[number].gain / groups[number].splits


@kernel
def merge_heaps(groups: Array, first: int, second: int) -> int:
    """Merge two skew heaps that keep the strongest group on top."""
    top = last = NONE
    while first != NONE or second != NONE:
        if first == NONE or (second != NONE and strength(groups, second) > strength(groups, first)):
            first, second = second, first
        if last == NONE:
            top = first
        else:
            groups[last].left = first
        if second == NONE:
            break
        last, first = first, groups[first].right
        groups[last].right, groups[last].left = groups[last].left, NONE
    return top


@entry
def fill_effective_alphas(nodes: Array, gains: Array, groups: Array, penalties: Array) -> None:
    """Compute the alpha at which each internal node is pruned.

    Going up the tree, a split joins the groups of splits below it, strongest first, while that
    raises the group's gain per split.
    """
    for node in range(len(nodes) - 1, -1, -1):
        group = groups[node]
        group.gain, group.splits, group.left, group.right = gains[node], 1, NONE, NONE
        group.heap = NONE
        if is_leaf(nodes[node]):
            continue
        below = merge_heaps(
            groups, groups[left_child(node)].heap, groups[right_child(nodes, node)].heap
        )
        while below != NONE and strength(groups, below) >= strength(groups, node):
            group.gain += groups[below].gain
            group.splits += groups[below].splits
            below = merge_heaps(groups, groups[below].left, groups[below].right)
        group.left, group.heap = below, node
    penalties[0] = np.inf
    for node in range(len(nodes)):
        if is_leaf(nodes[node]):
            penalties[node] = 0.0
            continue
        penalties[node] = min(penalties[node], strength(groups, node))
        penalties[left_child(node)] = penalties[right_child(nodes, node)] = penalties[node]


def weakest_links(nodes: Array, gains: Array) -> Array:
    """Return the least alpha that prunes each internal node. It never exceeds its parent's."""
    penalties = np.empty(len(nodes))
    fill_effective_alphas(nodes, gains, np.empty(len(nodes), GROUP), penalties)
    return penalties


def pruning_path(nodes: Array, statistics: Statistics) -> tuple[Array, Array]:
    """Return the effective alphas, from 0, and the leaves' total impurity after each."""
    gains = split_gains(nodes, statistics)
    penalties = weakest_links(nodes, gains)
    parents, _ = parents_and_depths(nodes)
    is_split = is_internal(nodes)
    # Children before their parents, so that a group's highest split closes it.
    order = np.flatnonzero(is_split)[::-1]
    order = order[np.argsort(penalties[order], kind="stable")]
    closes = (order == 0) | (penalties[order] < penalties[parents[order]])
    leaves = statistics.weights[~is_split] @ statistics.impurities[~is_split]
    impurities = leaves / statistics.weights[0] + np.append(0.0, np.cumsum(gains[order])[closes])
    return np.append(0.0, penalties[order][closes]), impurities


def cut_back(nodes: Array, statistics: Statistics, kept: Array) -> tuple[Array, Statistics]:
    """Keep the marked internal nodes, which must include their ancestors, and their children."""
    parents, _ = parents_and_depths(nodes)
    stays = kept[parents]
    stays[0] = True
    numbers = np.cumsum(stays) - 1
    internal = np.flatnonzero(kept)
    pruned = nodes.copy()
    pruned["link"][internal] = numbers[right_child(nodes, internal)] - numbers[internal]
    pruned["code"][~kept] = -1
    return pruned[stays], Statistics(*(field[stays] for field in statistics))


def prune(nodes: Array, statistics: Statistics, penalty: float) -> tuple[Array, Statistics]:
    return cut_back(
        nodes, statistics, weakest_links(nodes, split_gains(nodes, statistics)) > penalty
    )

"""The grower's steps, callable from Python: list a node's candidate splits, and apply one."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.grower import (
    AT_MIDDLE,
    Grower,
    SplitResult,
    context_of,
    make_split,
    start_task,
)
from clearwood.growing.split.context import NO_SPLIT, Split
from clearwood.growing.split.splitter import find_split, kept_split
from clearwood.growing.tree_state import Node, TreeState
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small


class Candidate(NamedTuple):
    split: Split
    sides: Array | None = None
    """For a categorical feature: each level's side."""


@kernel
def search_node(grower: Grower, tree_state: TreeState, node: Node) -> tuple[float, Split]:
    start_task(grower, tree_state, node)
    splitter, context = grower.splitter, context_of(grower, tree_state, node)
    node_stats = splitter.init_node(context)
    if node_stats.impurity <= 0 or node_stats.rows < grower.split_params.min_samples_split:
        return node_stats.impurity, NO_SPLIT
    split, _ = find_split(splitter, context, node_stats, grower.features, NO_SPLIT, node.constants)
    return node_stats.impurity, split


@entry
def search_node_entry(
    grower: Grower, tree_state: TreeState, node: Node
) -> tuple[float, tuple[Any, ...]]:
    compile_small()
    impurity, split = search_node(grower, tree_state, node)
    return impurity, split[:]


def best_split_of(grower: Grower, tree_state: TreeState, node: Node) -> tuple[float, Split]:
    """Return a node's impurity and its best split."""
    impurity, split = search_node_entry(grower, tree_state, node)
    return impurity, Split(*split)


@entry
def apply_split_entry(
    grower: Grower, tree_state: TreeState, node: Node, split: Split
) -> tuple[Any, ...]:
    grower.splitter.reset()
    number, gain, left, right = make_split(grower, tree_state, node, split, 0, AT_MIDDLE)
    return number, gain, left[:], right[:]


@entry
def gather_keys(grower: Grower, tree_state: TreeState, node: Node, feature: int) -> None:
    grower.splitter.gather(feature, tree_state, node, grower.work)


def sides_in(grower: Grower, feature: int) -> Array | None:
    """Return the workspace's array of sides for a categorical feature."""
    record, start = grower.splitter.table.columns[feature], grower.work.side_starts[feature]
    return grower.work.sides[start : start + record["codes"]] if record["is_category"] else None


def candidate_of(grower: Grower, split: Split) -> Candidate:
    """Copy a split that was just found out of the workspace."""
    sides = sides_in(grower, split.feature) if len(grower.work.sides) else None
    return Candidate(split, None if sides is None else sides.copy())


def best_of_each_feature(grower: Grower, tree_state: TreeState, node: Node) -> list[Candidate]:
    """List each feature's best split, by decreasing penalized gain."""
    splits = np.full((len(grower.features.order), len(Split._fields)), -1.0)
    split_params = grower.split_params._replace(
        gain_ratio=True, shuffles=False, max_features=len(splits)
    )
    # A gain ratio search stores each feature's best split.
    best_split_of(
        grower._replace(
            split_params=split_params, features=grower.features._replace(splits=splits)
        ),
        tree_state,
        node,
    )
    found = [kept_split(row) for row in splits.tolist()]
    ranked = sorted(
        (split for split in found if split.feature >= 0), key=lambda split: -split.penalized_gain
    )
    return [candidate_of(grower, split) for split in ranked]


def apply_candidate(
    grower: Grower, tree_state: TreeState, node: Node, candidate: Candidate
) -> SplitResult:
    """Partition the node's samples. The split is recorded, but not linked into the tree."""
    if candidate.sides is not None:
        np.copyto(np.asarray(sides_in(grower, candidate.split.feature)), candidate.sides)
    number, gain, left, right = apply_split_entry(grower, tree_state, node, candidate.split)
    return SplitResult(number, gain, Node(*left), Node(*right))


def quartile_cuts(
    grower: Grower, tree_state: TreeState, node: Node, best: Split
) -> list[Candidate]:
    """Move a feature's best threshold to each quartile of the node's values."""
    gather_keys(grower, tree_state, node, best.feature)
    keys = np.sort(grower.work.keys[: node.end - node.start])
    if grower.splitter.table.columns[best.feature]["has_missing"]:
        keys = keys[np.searchsorted(keys, 1) :]
    quartiles = keys[[len(keys) * part // 4 for part in (1, 2, 3)]].tolist()
    cuts = sorted(set(quartiles) - {best.cut, int(keys[-1])})
    return [Candidate(best._replace(cut=cut)) for cut in cuts]

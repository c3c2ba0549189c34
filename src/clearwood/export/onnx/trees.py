"""A model's trees as the attributes of ONNX's ``TreeEnsemble`` operator."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clearwood.export.leaves import LeafLayer, Leaves
from clearwood.export.levels import listed_levels
from clearwood.model.model import Model
from clearwood.model.nodes import (
    MISSING_RIGHT,
    UNSEEN_RIGHT,
    feature_of,
    is_internal,
    left_child,
    right_child,
)
from clearwood.runtime.arrays import Array

AT_MOST, MEMBER = 0, 6
"""The operator's BRANCH_LEQ and BRANCH_MEMBER."""

# What a category is turned into. onnxruntime 1.32 packs sets of numbers below 32 into masks,
# and in doing so merges splits whose leaves differ only in their class.
# No value gets NO_CODE: it fills a set that would be empty.
UNSEEN_CODE, MISSING_CODE, NO_CODE, FIRST_LEVEL_CODE = 100, 101, 102, 103


class TreeCopies(NamedTuple):
    """Copies of trees with one value in each leaf. Splits and leaves are numbered separately."""

    trees: Array
    """By copy: the tree that it is of."""
    roots: Array
    nodes: Array
    """By split: the model's node."""
    children: Array
    """By split, left and right: a split's number, or the complement of a leaf's."""
    indices: Array
    values: Array


def layers(leaves: Leaves) -> Iterator[LeafLayer]:
    """Yield the leaves' values. With costs, an extra value holds each leaf's predicted class."""
    yield from leaves.layers()
    outputs = leaves.model.outputs
    if outputs.costs is not None:
        indices = np.full(len(leaves), outputs.value_width)
        predicted = leaves.predicted_classes()[0].astype(np.float64)
        yield LeafLayer(np.arange(len(leaves)), indices, predicted)


def copies_for(
    layer: LeafLayer, leaves: Leaves, splits_before: int, leaves_before: int
) -> TreeCopies:
    """Copy the trees that have a leaf in this layer."""
    indices, values = np.zeros(len(leaves), np.intp), np.zeros(len(leaves))
    indices[layer.leaves], values[layer.leaves] = layer.indices, layer.values
    roots = leaves.model.trees.roots
    trees = np.unique(np.searchsorted(leaves.first[roots], layer.leaves, "right") - 1)
    differs = leaves.differ_below(indices, values)
    # A copy that is one leaf gets a split to two equal ones: onnxruntime misreads a lone leaf.
    is_split = differs.copy()
    is_split[roots[trees]] = True
    nodes = np.flatnonzero(is_split)
    below = np.column_stack([left_child(nodes), right_child(leaves.nodes, nodes)])
    reached = np.where(differs[nodes, None], below, nodes[:, None])
    is_end = ~differs[reached]
    numbers = np.cumsum(is_split) - 1 + splits_before
    children = numbers[reached]
    ends: Array = leaves.first[reached[is_end]]
    children[is_end] = ~(leaves_before + np.arange(len(ends)))
    return TreeCopies(trees, numbers[roots[trees]], nodes, children, indices[ends], values[ends])


def all_copies(model: Model) -> TreeCopies:
    leaves, parts, n_splits, n_leaves = Leaves(model), [], 0, 0
    for layer in layers(leaves):
        parts.append(copies_for(layer, leaves, n_splits, n_leaves))
        n_splits, n_leaves = n_splits + len(parts[-1].nodes), n_leaves + len(parts[-1].indices)
    return with_distinct_children(TreeCopies(*map(np.concatenate, zip(*parts, strict=True))))


def with_distinct_children(copies: TreeCopies) -> TreeCopies:
    """Up to 1.23, onnxruntime takes a root for a leaf if its children have the same number.

    A leaf and a split may. Such a leaf is repeated at the end, beyond any split's number.
    """
    children = copies.children.copy()
    left, right = children[copies.roots].T
    roots = copies.roots[left == ~right]
    sides = children[roots].argmin(axis=1)
    repeated = ~children[roots, sides]
    children[roots, sides] = ~(len(copies.indices) + np.arange(len(roots)))
    indices, values = (np.append(one, one[repeated]) for one in (copies.indices, copies.values))
    return copies._replace(children=children, indices=indices, values=values)


def members(model: Model, codes: Array, numbers: Array) -> Array:
    """List, for each split on a category, the codes that do not go the way of an unseen one."""
    listed, found = listed_levels(model), list[float]()
    for code, number in zip(codes.tolist(), numbers.tolist(), strict=True):
        own = [FIRST_LEVEL_CODE + level for level in listed(code, number)]
        if bool(code & MISSING_RIGHT) != bool(code & UNSEEN_RIGHT):
            own.append(MISSING_CODE)
        found += [*(own or [NO_CODE]), np.nan]
    return np.array(found)


def tree_attributes(model: Model) -> dict[str, Array]:
    """Describe the trees. The leaves' values are summed in the order of the model's trees."""
    copies = all_copies(model)
    records = model.trees.joined.nodes[copies.nodes]
    codes = np.maximum(records["code"], 0)
    columns = np.maximum(feature_of(records), 0)
    by_levels = np.isin(columns, list(model.schema.levels)) & is_internal(records)
    members_go_right = by_levels & (codes & UNSEEN_RIGHT == 0)
    true, false = np.where(members_go_right, copies.children.T[::-1], copies.children.T)
    attributes = {
        "tree_roots": copies.roots[np.argsort(copies.trees, kind="stable")],
        "nodes_featureids": columns,
        "nodes_modes": np.where(by_levels, MEMBER, AT_MOST).astype(np.uint8),
        "nodes_splits": np.where(by_levels, 0.0, records["number"]),
        "nodes_missing_value_tracks_true": ~by_levels & (codes & MISSING_RIGHT == 0),
        "nodes_trueleafs": true < 0,
        "nodes_truenodeids": np.maximum(true, ~true),
        "nodes_falseleafs": false < 0,
        "nodes_falsenodeids": np.maximum(false, ~false),
        "leaf_targetids": copies.indices,
        "leaf_weights": copies.values,
    }
    if by_levels.any():
        numbers = records["number"][by_levels]
        attributes["membership_values"] = members(model, codes[by_levels], numbers)
    return attributes

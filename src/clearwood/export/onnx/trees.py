"""A model's trees as the attributes of ONNX's ``TreeEnsemble`` operator."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clearwood.export.leaves import Leaves, Terms
from clearwood.export.levels import listed_levels
from clearwood.model.model import Model
from clearwood.model.nodes import FLAG_BITS, MISSING_RIGHT, UNSEEN_RIGHT
from clearwood.runtime.arrays import Array

AT_MOST, MEMBER = 0, 6
"""The operator's BRANCH_LEQ and BRANCH_MEMBER."""

# What a category is turned into. onnxruntime 1.32 packs sets of numbers below 32 into masks,
# and in doing so merges branches whose leaves differ only in their class.
# No value gets NO_CODE: it fills a set that would be empty.
UNSEEN_CODE, MISSING_CODE, NO_CODE, FIRST_LEVEL_CODE = 100, 101, 102, 103


class Copies(NamedTuple):
    """Copies of trees with one slot in each leaf. Branches and leaves are numbered apart."""

    trees: Array
    """By copy: the tree that it is of."""
    roots: Array
    nodes: Array
    """By branch: the model's node."""
    children: Array
    """By branch, left and right: a branch's number, or the complement of a leaf's."""
    slots: Array
    values: Array


def layers(leaves: Leaves) -> Iterator[Terms]:
    """Yield the terms. With costs, a further slot holds the class that each leaf predicts."""
    yield from leaves.terms()
    outputs = leaves.model.outputs
    if outputs.costs is not None:
        slots = np.full(len(leaves), outputs.value_width)
        yield Terms(np.arange(len(leaves)), slots, leaves.verdicts()[0].astype(np.float64))


def copies_for(terms: Terms, leaves: Leaves, branches_before: int, leaves_before: int) -> Copies:
    """Copy the trees that have any of these terms."""
    slots, values = np.zeros(len(leaves), np.intp), np.zeros(len(leaves))
    slots[terms.leaves], values[terms.leaves] = terms.slots, terms.values
    roots = leaves.model.trees.roots
    trees = np.unique(np.searchsorted(leaves.first[roots], terms.leaves, "right") - 1)
    differs = leaves.differ_below(slots, values)
    # A copy that is one leaf gets a branch to two equal ones: onnxruntime misreads a lone leaf.
    is_branch = differs.copy()
    is_branch[roots[trees]] = True
    nodes = np.flatnonzero(is_branch)
    steps = np.column_stack([np.ones_like(nodes), leaves.nodes["link"][nodes]])
    reached = nodes[:, None] + steps * differs[nodes, None]
    is_leaf = ~differs[reached]
    numbers = np.cumsum(is_branch) - 1 + branches_before
    children = numbers[reached]
    ends: Array = leaves.first[reached[is_leaf]]
    children[is_leaf] = ~(leaves_before + np.arange(len(ends)))
    return Copies(trees, numbers[roots[trees]], nodes, children, slots[ends], values[ends])


def all_copies(model: Model) -> Copies:
    leaves, parts, n_branches, n_leaves = Leaves(model), [], 0, 0
    for terms in layers(leaves):
        parts.append(copies_for(terms, leaves, n_branches, n_leaves))
        n_branches, n_leaves = n_branches + len(parts[-1].nodes), n_leaves + len(parts[-1].slots)
    return with_distinct_children(Copies(*map(np.concatenate, zip(*parts, strict=True))))


def with_distinct_children(copies: Copies) -> Copies:
    """Up to 1.23, onnxruntime takes a root for a leaf if its children have the same number.

    A leaf and a branch may. Such a leaf is repeated at the end, beyond any branch's number.
    """
    children = copies.children.copy()
    left, right = children[copies.roots].T
    roots = copies.roots[left == ~right]
    sides = children[roots].argmin(axis=1)
    repeated = ~children[roots, sides]
    children[roots, sides] = ~(len(copies.slots) + np.arange(len(roots)))
    slots, values = (np.append(one, one[repeated]) for one in (copies.slots, copies.values))
    return copies._replace(children=children, slots=slots, values=values)


def members(model: Model, codes: Array, numbers: Array) -> Array:
    """List, for each branch on a category, the codes that do not go the way of an unseen one."""
    listed, found = listed_levels(model), list[float]()
    for code, number in zip(codes.tolist(), numbers.tolist(), strict=True):
        own = [FIRST_LEVEL_CODE + level for level in listed(code, number)]
        if bool(code & MISSING_RIGHT) != bool(code & UNSEEN_RIGHT):
            own.append(MISSING_CODE)
        found += [*(own or [NO_CODE]), np.nan]
    return np.array(found)


def tree_attributes(model: Model) -> dict[str, Array]:
    """Describe the trees. Each slot's terms are added in the order of the model's trees."""
    copies = all_copies(model)
    records = model.trees.joined.nodes[copies.nodes]
    codes = np.maximum(records["code"], 0)
    columns = codes >> FLAG_BITS
    by_levels = np.isin(columns, list(model.schema.levels)) & (records["code"] >= 0)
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
        "leaf_targetids": copies.slots,
        "leaf_weights": copies.values,
    }
    if by_levels.any():
        numbers = records["number"][by_levels]
        attributes["membership_values"] = members(model, codes[by_levels], numbers)
    return attributes

"""Store the levels that each categorical split sends left and right."""

from typing import Any

import numpy as np

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.finalize.preorder import Layout, span_of
from clearwood.growing.split.context import Workspace
from clearwood.growing.split.node_codes import gather_codes
from clearwood.growing.split.sorting import argsort_keys, key_of
from clearwood.growing.tree_state import TreeBatch
from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    MAX_MASK_LEVELS,
    UNSEEN_RIGHT,
    feature_of,
    is_internal,
    is_leaf,
)
from clearwood.model.trees import LEVELS, NODES
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import select, smaller


@kernel
def smaller_child(layout: Layout, index: int) -> tuple[int, int]:
    node = layout.nodes[index]
    return span_of(layout, index + 1 if node.code & UNSEEN_RIGHT else index + node.link)


@kernel
def list_distinct(work: Workspace, count: int, highest: int, levels: Array, start: int) -> int:
    """Write the levels among the keys as a list. Return its length."""
    distinct = 0
    for position in range(count):
        key = work.picked_keys[at(distinct)] = work.keys[position]
        distinct += (1 - work.marks[key]) * (key != MISSING)
        work.marks[key] = 1
    argsort_keys(work.picked_keys, distinct, 0, highest, work.sorter, work.items)
    work.marks[MISSING] = 0
    levels[start] = distinct
    for place in range(distinct):
        work.marks[key_of(work.items[place])] = 0
        levels[start + 1 + place] = key_of(work.items[place]) - 1
    return distinct


@kernel
def mask_of(keys: Array, count: int, node: Any, n_levels: int) -> int:
    """Set a bit for each level that goes right, given the smaller child's keys."""
    met = 0
    for position in range(count):
        met |= 1 << keys[position]
    return select((node.code & UNSEEN_RIGHT) != 0, ~met, met) >> 1 & ((1 << n_levels) - 1)


@entry
def room_for_lists(table: DenseCodes, layout: Layout) -> int:
    room = 0
    for index, node in enumerate(layout.nodes):
        if is_internal(node) and table.columns[feature_of(node)].is_category:
            start, end = smaller_child(layout, index)
            room += 1 + smaller(table.columns[feature_of(node)].codes, end - start)
    return room


@entry
def write_levels(
    table: DenseCodes, batch: TreeBatch, layout: Layout, work: Workspace, levels: Array
) -> int:
    used = 0
    for tree in range(len(batch.sizes)):
        for index in range(layout.starts[tree, NODES], layout.starts[tree + 1, NODES]):
            node = layout.nodes[index]
            if is_leaf(node) or not table.columns[feature_of(node)].is_category:
                continue
            feature = table.columns[feature_of(node)]
            start, end = smaller_child(layout, index)
            _, highest = gather_codes(table, feature, batch.rows[tree][start:end], work.keys)
            if feature.codes - 1 > MAX_MASK_LEVELS:
                node.code, node.number = node.code | BY_LIST, used
                used += 1 + list_distinct(work, end - start, highest, levels, used)
            else:
                node.number = mask_of(work.keys, end - start, node, feature.codes - 1)
                node.code |= BY_MASK
        layout.starts[tree + 1, LEVELS] = used
    return used


def set_levels(table: DenseCodes, batch: TreeBatch, layout: Layout, work: Workspace) -> Array:
    """Store each categorical split's levels, and return the trees' level lists.

    The smaller child gets the levels of its samples. All others, seen or not, go to the larger.
    """
    levels = np.empty(room_for_lists(table, layout), np.int32)
    return levels[: write_levels(table, batch, layout, work, levels)]

"""Writing down which levels each split of a category sends which way."""

from typing import Any

import numpy as np

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.growing.finalize.preorder import Layout, span_of
from clearwood.growing.sample import Samples
from clearwood.growing.split.context import Workspace
from clearwood.growing.split.keys import gather_codes
from clearwood.growing.split.sorting import argsort_keys, key_of
from clearwood.model.nodes import BY_LIST, BY_MASK, FLAG_BITS, MAX_MASK_LEVELS, UNSEEN_RIGHT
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
        if node.code >= 0 and table.columns[node.code >> FLAG_BITS].is_category:
            start, end = smaller_child(layout, index)
            room += 1 + smaller(table.columns[node.code >> FLAG_BITS].codes, end - start)
    return room


@entry
def write_levels(
    table: DenseCodes, samples: Samples, layout: Layout, work: Workspace, levels: Array
) -> int:
    used = 0
    for tree in range(len(samples.sizes)):
        for index in range(layout.starts[tree, NODES], layout.starts[tree + 1, NODES]):
            node = layout.nodes[index]
            if node.code < 0 or not table.columns[node.code >> FLAG_BITS].is_category:
                continue
            column = table.columns[node.code >> FLAG_BITS]
            start, end = smaller_child(layout, index)
            _, highest = gather_codes(table, column, samples.rows[tree][start:end], work.keys)
            if column.codes - 1 > MAX_MASK_LEVELS:
                node.code, node.number = node.code | BY_LIST, used
                used += 1 + list_distinct(work, end - start, highest, levels, used)
            else:
                node.number = mask_of(work.keys, end - start, node, column.codes - 1)
                node.code |= BY_MASK
        layout.starts[tree + 1, LEVELS] = used
    return used


def set_levels(table: DenseCodes, samples: Samples, layout: Layout, work: Workspace) -> Array:
    """Give each category split its levels, and return the trees' lists.

    The smaller child's levels go its way. All others, met or not, go to the larger.
    """
    levels = np.empty(room_for_lists(table, layout), np.int32)
    return levels[: write_levels(table, samples, layout, work, levels)]

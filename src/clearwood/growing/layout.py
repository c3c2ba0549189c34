"""From the grower's records to the model's nodes."""

import math
from typing import NamedTuple

import numpy as np

from clearwood.growing.keys import gather_codes
from clearwood.growing.sample import LEAF, MISSING_UNMET, MISSING_WENT_RIGHT, Sample
from clearwood.growing.search import Workspace
from clearwood.growing.sorting import argsort_keys, key_of
from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    FLAG_BITS,
    MISSING_MET,
    MISSING_RIGHT,
    MOST_MASK_LEVELS,
    NODE,
    UNSEEN_RIGHT,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import choose, smaller
from clearwood.runtime.randomness import random_fraction
from clearwood.schema.codes import MISSING, DenseCodes, Encoded

# Each of these is exact in float64, so rounding with one is exact too.
POWERS_OF_TEN = 10.0 ** np.arange(23)


class Layout(NamedTuple):
    nodes: Array
    spans: Array
    """Each node's range of the sample's rows."""
    cuts: Array
    """Four rows about the splits that need a threshold: node, column, below and above."""


@entry
def put_in_preorder(sample: Sample, columns: Array, layout: Layout, stack: Array) -> int:
    """Write the nodes but for their numbers. Return how many need a threshold."""
    nodes, spans, cuts = layout
    stack[0, 0], stack[0, 1], stack[0, 2] = -1, sample.links[0], len(sample.rows)
    height, n_cuts, start = 1, 0, 0
    for index in range(len(nodes)):
        height -= 1
        parent, number, end = stack[height, 0], stack[height, 1], stack[height, 2]
        if parent >= 0:
            nodes[parent].link = index - parent
        spans[index, 0], spans[index, 1] = start, end
        if number == LEAF:
            nodes[index].code, start = -1, end
            continue
        split = sample.splits[number]
        right_is_larger = end - split.middle >= split.middle - start
        code = (split.column << FLAG_BITS) | right_is_larger * UNSEEN_RIGHT
        if split.missing == MISSING_UNMET:
            code |= right_is_larger * MISSING_RIGHT
        else:
            code |= MISSING_MET | (split.missing == MISSING_WENT_RIGHT) * MISSING_RIGHT
        nodes[index].code, nodes[index].number = code, np.inf
        if split.above >= 0 and not columns[split.column].is_category:
            cuts[0, n_cuts], cuts[1, n_cuts] = index, split.column
            cuts[2, n_cuts], cuts[3, n_cuts] = split.below, split.above
            n_cuts += 1
        stack[height, 0], stack[height, 1] = index, sample.links[2 * number + 2]
        height += 1
        stack[height, 0], stack[height, 1] = -1, sample.links[2 * number + 1]
        stack[height, 2] = split.middle
        height += 1
    return n_cuts


@kernel
def threshold_between(low: float, high: float, share: float, is_time: bool) -> float:
    """Pick a number from `low` up to but not `high` that prints short.

    It is rounded two places past the gap's first digit, where floats can do that.
    Times are not decimal, and the plain midpoint of two dates is noon or midnight.
    """
    exact = (1 - share) * low + share * high
    if not low <= exact < high:
        return low
    places = 2 - math.floor(smaller(math.log10(high - low), 400.0))
    if is_time or abs(places) >= len(POWERS_OF_TEN):
        return exact
    scale = POWERS_OF_TEN[abs(places)]
    short = np.rint(exact * scale) / scale if places >= 0 else np.rint(exact / scale) * scale
    return short + 0.0 if low <= short < high else exact


@entry
def set_thresholds(
    nodes: Array, columns: Array, indices: Array, low: Array, high: Array, random: Array
) -> None:
    """Put each threshold midway between its neighbours, or anywhere given a `random` state."""
    for place in range(len(indices)):
        node = nodes[at(indices[place])]
        share = random_fraction(random) if len(random) else 0.5
        is_time = columns[at(node.code >> FLAG_BITS)].is_time
        node.number = threshold_between(low[place], high[place], share, is_time)


def lay_out(sample: Sample, n_splits: int, encoded: Encoded, at_random: bool) -> Layout:
    count = 2 * n_splits + 1
    layout = Layout(
        np.empty(count, NODE), np.empty((count, 2), np.int32), np.empty((4, n_splits), np.intp)
    )
    stack = np.empty((n_splits + 1, 3), np.int32)
    n_cuts = put_in_preorder(sample, encoded.codes.columns, layout, stack)
    indices, columns, below, above = layout.cuts[:, :n_cuts]
    random = np.array([sample.seed] if at_random else [], np.uint64)
    low, high = encoded.neighbours(columns, below, above)
    set_thresholds(layout.nodes, encoded.codes.columns, indices, low, high, random)
    return layout


@kernel
def smaller_child(layout: Layout, index: int) -> tuple[int, int]:
    node = layout.nodes[index]
    child = index + 1 if node.code & UNSEEN_RIGHT else index + node.link
    return layout.spans[child, 0], layout.spans[child, 1]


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


@entry
def set_levels(table: DenseCodes, sample: Sample, layout: Layout, work: Workspace) -> Array:
    """Give each category split its levels, and return the lists of the tree.

    The smaller child's levels go its way. All others, met or not, go to the larger.
    """
    room = 0
    for index in range(len(layout.nodes)):
        code = layout.nodes[index].code
        if code >= 0 and table.columns[code >> FLAG_BITS].is_category:
            codes = table.columns[code >> FLAG_BITS].codes
            start, end = smaller_child(layout, index)
            room += 1 + smaller(codes, end - start)
    levels = np.empty(room, np.int32)
    used = 0
    for index in range(len(layout.nodes)):
        node = layout.nodes[index]
        if node.code < 0 or not table.columns[node.code >> FLAG_BITS].is_category:
            continue
        column = table.columns[node.code >> FLAG_BITS]
        start, end = smaller_child(layout, index)
        rows = sample.rows[start:end]
        _, highest = gather_codes(table, column, rows, work.keys)
        if column.codes - 1 > MOST_MASK_LEVELS:
            node.code, node.number = node.code | BY_LIST, used
            used += 1 + list_distinct(work, len(rows), highest, levels, used)
            continue
        mask = 0
        for position in range(len(rows)):
            mask |= 1 << work.keys[position]
        mask = choose((node.code & UNSEEN_RIGHT) != 0, ~mask, mask) >> 1
        node.code, node.number = node.code | BY_MASK, mask & ((1 << (column.codes - 1)) - 1)
    return levels[:used]

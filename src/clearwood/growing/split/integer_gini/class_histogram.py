"""A node's votes: by row, by class, and on the left of each of some cuts."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.classes import Gini
from clearwood.growing.criteria.protocol import Totals
from clearwood.growing.split.context import Search
from clearwood.growing.split.integer_gini.packed_labels import MAX_CLASSES, class_of, votes_of
from clearwood.runtime.arrays import Array, aligned_zeros, at, signed
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import larger, popcount, trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    Lanes,
    block_of,
    doubles,
    lane_sum,
    load_block,
    load_first,
    store,
    union_of,
    where,
)

MAX_CUTS = 2048
# Lines that lay a power of two apart would compete for the same lines of the cache.
LINE = MAX_CUTS + 10 * BLOCK

ROWS = MAX_CLASSES
"""In place of a class: the line that counts rows, which is kept only under a limit on them."""

# An addition waits for the last one to the same cell. So in a large node the rows take turns
# at several copies of a short histogram, which lie this far apart in its line.
COPIES, COPY_STEP = 4, MAX_CUTS // 4 + 2 * BLOCK

# A pass for each class is quicker than one through single rows, up to this many.
MAX_CLASSES_IN_TURN = 6


class VoteTable(NamedTuple):
    """One thread's arrays. Each class has a *line* of numbers, one for each bin or cut."""

    votes: Array
    lines: Array
    """These two are by position: a row's weight, and where its class's line starts."""
    counts: Array
    """Lines of votes by bin. All zero between searches."""
    left: Array
    """Lines of votes on the left."""
    weights: Array
    gains: Array
    displacements: Array
    """These three are by cut."""
    marks: Array
    distances: Array
    """By slot: how far a class is from the node's mean."""
    sides: Array
    """By side and class: the votes, while rows are swept one by one."""


def make_vote_table(capacity: int) -> VoteTable:
    """Only the lines that get used take memory."""
    whole = np.dtype(np.int32)
    return VoteTable(
        votes=np.empty(capacity + BLOCK, np.uint32),
        lines=np.empty(capacity + BLOCK, np.uint32),
        counts=aligned_zeros((ROWS + 1) * LINE, whole),
        left=aligned_zeros((ROWS + 1) * LINE, whole),
        weights=aligned_zeros(LINE, whole),
        gains=aligned_zeros(LINE, np.dtype(np.float64)),
        displacements=aligned_zeros(LINE, np.dtype(np.float32)),
        marks=np.zeros(BLOCK, np.uint32),
        distances=np.zeros(MAX_CLASSES),
        sides=np.zeros((2, MAX_CLASSES), np.int64),
    )


@kernel
def open_ballots(table: VoteTable, ballots: Array) -> int:
    """Note each row's votes and line, up to a whole block. Return the classes present, as bits."""
    present = block_of(0)
    for start in range(0, len(ballots), BLOCK):
        block = load_first(ballots, start, len(ballots) - start)
        present = present | where(block > 0, 1 << class_of(block), 0)
        store(table.votes, start, votes_of(block))
        store(table.lines, start, LINE * class_of(block))
    return signed(union_of(present)) & ((1 << MAX_CLASSES) - 1)


@long_loop
def count_cells(counts: Array, cells: Array, votes: Array, rows: int) -> None:
    for start in range(0, rows, BLOCK):
        for lane in range(BLOCK):
            counts[cells[at(start + lane)]] += votes[at(start + lane)]


@kernel
def sum_classes(table: VoteTable, votes: Array, rows: int, classes: Array, sums: Array) -> None:
    """Sum some votes of a node's rows by slot, a row at a time or else a class at a time."""
    if len(classes) > MAX_CLASSES_IN_TURN and rows > 2 * BLOCK:
        count_cells(table.counts, table.lines, votes, rows)
        for slot in range(len(classes)):
            line = at(LINE * classes[slot])
            sums[slot], table.counts[line] = table.counts[line], 0
        return
    for slot in range(len(classes)):
        total = block_of(0)
        for start in range(0, rows, BLOCK):
            is_alike = load_block(table.lines, start) == LINE * classes[slot]
            total += where(is_alike, load_block(votes, start), 0)
        sums[slot] = lane_sum(total)


@kernel
def count_votes(table: VoteTable, gini: Gini, ballots: Array) -> Totals:
    """Take up a node as `Gini.prepare` does, but without describing its rows."""
    present = open_ballots(table, ballots)
    count = popcount(present)
    if count < 2:
        return Totals(len(ballots), 0.0, 0.0, 0.0, 0.0, 0, 0.0)
    for slot in range(count):
        gini.classes[slot], present = trailing_zeros(present), present & (present - 1)
    sum_classes(table, table.votes, len(ballots), gini.classes[: at(count)], gini.node_sums)
    weight = squares = 0.0
    for votes in gini.node_sums[: at(count)]:
        weight, squares = weight + votes, squares + votes * votes
    impurity = (weight * weight - squares) / weight
    return Totals(len(ballots), weight, impurity, 0.0, 0.0, count * (count > 2), squares)


@kernel
def classes_in(node: Totals) -> int:
    """Count the classes of an impure node. Two have no cells."""
    return larger(node.cells, 2)


@kernel
def lines_in_use(search: Search) -> int:
    return classes_in(search.node) + (search.min_rows > 1)


@kernel
def line_of(gini: Gini, slot: int, node: Totals) -> int:
    """Find where a slot's line starts. After the last slot comes the line of `ROWS`."""
    return LINE * (signed(gini.classes[at(slot)]) if slot < classes_in(node) else ROWS)


@kernel
def gini_gain(left: Lanes, left_squares: Lanes, right_squares: Lanes, node: Totals) -> Lanes:
    """Take the left's weight and each side's sum of squared counts. An empty side gives NaN.

    The two differences are exact, so a rare class is not lost in rounding.
    """
    right = node.weight - left
    unlike_left, unlike_right = left * left - left_squares, right * right - right_squares
    return node.impurity - (unlike_left * right + unlike_right * left) / (left * right)


@kernel
def with_class(sums: Lanes, table: VoteTable, gini: Gini, slot: int, cut: int) -> Lanes:
    """Add a class to the left's weight, and to each side's sum of squared counts."""
    left = doubles(load_block(table.left, LINE * signed(gini.classes[at(slot)]) + cut))
    right = gini.node_sums[at(slot)] - left
    return sums[0] + left, sums[1] + left * left, sums[2] + right * right


@kernel
def gains_at(table: VoteTable, gini: Gini, cut: int, node: Totals) -> tuple[Lanes, Lanes]:
    """Give the left's weight and the gain at a block of cuts."""
    # To add minus zero changes no number at all, so the compiler leaves it out.
    sums = block_of(-0.0), block_of(-0.0), block_of(-0.0)
    sums = with_class(with_class(sums, table, gini, 0, cut), table, gini, 1, cut)
    for slot in range(2, node.cells):
        sums = with_class(sums, table, gini, slot, cut)
    return sums[0], gini_gain(sums[0], sums[1], sums[2], node)


@kernel
def where_allowed(
    gains: Lanes, weights: Lanes, table: VoteTable, cut: int, search: Search
) -> Lanes:
    """Bar the cuts that leave a side too few rows or too little weight."""
    node = search.node
    if (search.min_rows > 1) | (search.min_weight > 0):
        rows = load_block(table.left, LINE * ROWS + cut)
        enough = (weights >= search.min_weight) & (node.weight - weights >= search.min_weight)
        if search.min_rows > 1:
            enough = enough & (rows >= search.min_rows) & (node.rows - rows >= search.min_rows)
        gains = where(enough, gains, -np.inf)
    return gains

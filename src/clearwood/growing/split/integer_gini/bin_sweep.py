"""A histogram of votes, and the best cut between its bins."""

from typing import NamedTuple

import numpy as np

from clearwood.growing.criteria.classes import Gini
from clearwood.growing.split.context import Search, Split, Workspace
from clearwood.growing.split.integer_gini.class_histogram import (
    COPIES,
    COPY_STEP,
    LINE,
    ROWS,
    VoteTable,
    count_cells,
    gains_at,
    line_of,
    lines_in_use,
    where_allowed,
)
from clearwood.growing.split.keys import pad
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    LANE_NUMBERS,
    Lanes,
    block_of,
    greatest,
    load_block,
    movemask,
    permuted,
    running_sums,
    singles,
    square_roots,
    store,
    upper,
    whole_numbers,
)


class Bins(NamedTuple):
    lowest: int
    """The first key of bin 0."""
    coarseness: int
    """How many low bits of a key are ignored."""
    length: int
    """How many bins there are, up to a whole block."""
    copies: int


@kernel
def bin_of(keys: Lanes, bins: Bins) -> Lanes:
    return (keys - bins.lowest) >> bins.coarseness


@kernel
def count_keys(table: VoteTable, work: Workspace, bins: Bins, search: Search) -> None:
    """Count the keys in the workspace."""
    rows = search.node.rows
    pad(work.keys, rows)
    copies = COPY_STEP * (load_block(LANE_NUMBERS, 0) & (bins.copies - 1))
    for start in range(0, rows, BLOCK):
        lines = load_block(table.lines, start) + copies
        store(work.picked, start, lines + bin_of(load_block(work.keys, start), bins))
    count_cells(table.counts, work.picked, table.votes, rows)
    for position in range(rows if search.min_rows > 1 else 0):
        table.counts[at(LINE * ROWS + bin_of(work.keys[position], bins))] += 1


@kernel
def take_block(counts: Array, start: int, copies: int) -> Lanes:
    """Add up the copies of a block of bins, and leave them empty."""
    votes = load_block(counts, start)
    store(counts, start, block_of(0))
    if copies > 1:
        for copy in range(COPY_STEP, COPIES * COPY_STEP, COPY_STEP):
            votes += load_block(counts, start + copy)
            store(counts, start + copy, block_of(0))
    return votes


@kernel
def count_on_left(
    table: VoteTable, gini: Gini, work: Workspace, bins: Bins, search: Search
) -> None:
    """Count each class's votes up to and including each bin."""
    count_keys(table, work, bins, search)
    for slot in range(lines_in_use(search)):
        line, before = line_of(gini, slot, search.node), block_of(0)
        for start in range(line, line + bins.length, BLOCK):
            sums = running_sums(take_block(table.counts, start, bins.copies))
            store(table.left, start, before + sums)
            before += permuted(sums, block_of(BLOCK - 1))


@kernel
def sweep_bins(table: VoteTable, gini: Gini, bins: Bins, search: Search) -> float:
    """Note the gain of cutting after each bin, and return the greatest."""
    tops = block_of(-np.inf)
    total = search.node.weight
    for cut in range(0, bins.length, BLOCK):
        weights, gains = gains_at(table, gini, cut, search.node)
        store(table.weights, cut, whole_numbers(weights))
        if bins.coarseness:
            squared = gains * weights * (total - weights) * (1 / total)
            store(table.displacements, cut, square_roots(upper(singles(squared), 0.0)))
        gains = where_allowed(gains, weights, table, cut, search)
        store(table.gains, cut, gains)
        tops = upper(gains, tops)
    return greatest(tops)


@kernel
def best_between_bins(table: VoteTable, top: float, bins: Bins, search: Search) -> Split:
    """Among the cuts that tie for the `top` gain, find the widest, then the first.

    The empty bins after a cut tie with it, and have the same weight on their left.
    """
    best = widest = first = weight = 0
    for start in range(0, bins.length, BLOCK):
        tied = movemask(load_block(table.gains, start) >= top - search.tie)
        while tied:
            number = start + trailing_zeros(tied)
            if not search.widest_gap:
                return Split(top, top, search.column, bins.lowest + number, 0, False, 0.0, 0.0)
            if table.weights[at(number)] != weight:
                first, weight = number, signed(table.weights[at(number)])
            if number + 1 - first > widest:
                best, widest = first, number + 1 - first
            tied &= tied - 1
    return Split(top, top, search.column, bins.lowest + best, widest, False, 0.0, 0.0)

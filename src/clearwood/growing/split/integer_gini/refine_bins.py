"""Looking inside the coarse bins that might hold the best cut."""

import numpy as np

from clearwood.growing.criteria.classes import Gini
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.histogram import may_reach
from clearwood.growing.split.integer_gini.bin_sweep import Bins, bin_of
from clearwood.growing.split.integer_gini.class_histogram import (
    LINE,
    ROWS,
    VoteTable,
    classes_in,
    gini_gain,
)
from clearwood.growing.split.integer_gini.packed_labels import class_of, votes_of
from clearwood.growing.split.sorting import bit_length, index_of, key_of
from clearwood.growing.split.sweep import BARRED, has_enough, is_restricted
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, popcount, trailing_zeros
from clearwood.runtime.simd import (
    BLOCK,
    block_of,
    compress,
    load_block,
    load_first,
    movemask,
    permuted,
    singles,
    store,
)

MARK_BITS = 8
"""The marks are the bits of one block. Beyond that many bins, neighbours share a mark."""

# The bounds are worked out in single precision, and loosened by far more than its error.
SLACK = 1.0001


@kernel
def bins_a_mark(bins: Bins) -> int:
    """Give the power of two."""
    return bit_length((bins.length - 1) >> MARK_BITS)


@kernel
def mark_promising(table: VoteTable, gini: Gini, bins: Bins, search: Search, floor: float) -> bool:
    """Mark the bins inside which the gain may reach `floor`, and tell whether there are any.

    Bin 0 is empty, so every other lies between two cuts.
    """
    node, found = search.node, 0
    reach = gini.measure_distances(node, classes_in(node), table.distances)
    store(table.marks, 0, block_of(0))
    for start in range(0, bins.length, BLOCK):
        travel = load_block(table.displacements, start) + load_block(table.displacements, start + 1)
        for slot in range(classes_in(node)):
            cut = LINE * signed(gini.classes[slot]) + start
            votes = load_block(table.left, cut + 1) - load_block(table.left, cut)
            travel += singles(votes) * abs(table.distances[slot])
        before, after = load_block(table.weights, start), load_block(table.weights, start + 1)
        left = singles(before), singles(after)
        right = singles(int(node.weight) - before), singles(int(node.weight) - after)
        is_bin = (before < after) & (before < int(node.weight))
        marked = movemask(
            is_bin & may_reach(floor, travel * (SLACK / 2), left, right, node.weight, reach)
        )
        found |= marked
        while marked:
            mark = (start + 1 + trailing_zeros(marked)) >> bins_a_mark(bins)
            table.marks[at(mark >> 5)] |= 1 << (mark & 31)
            marked &= marked - 1
    return found != 0


@kernel
def pick_marked(table: VoteTable, ballots: Array, work: Workspace, bins: Bins) -> int:
    """Copy the ballots and the keys of the rows in marked bins, and count them."""
    words, picked = load_block(table.marks, 0), 0
    for start in range(0, len(ballots), BLOCK):
        keys, block = load_block(work.keys, start), load_first(ballots, start, len(ballots) - start)
        marks = bin_of(keys, bins) >> bins_a_mark(bins)
        is_marked = (permuted(words, marks >> 5) >> (marks & 31)) & 1 == 1
        chosen = movemask(is_marked & (block > 0))
        store(work.picked_keys, picked, compress(keys, chosen))
        store(work.picked, picked, compress(block, chosen))
        picked += popcount(chosen)
    return picked


@kernel
def resume_at(
    table: VoteTable, gini: Gini, number: int, search: Search
) -> tuple[int, int, int, int]:
    """Move the earlier bins left. Give that side's rows and weight, and both sides' squares."""
    rows = weight = left_squares = right_squares = 0
    for slot in range(classes_in(search.node)):
        label = signed(gini.classes[slot])
        left = signed(table.left[at(LINE * label + number - 1)]) if number else 0
        right = int(gini.node_sums[slot]) - left
        table.sides[0, label], table.sides[1, label] = left, right
        weight += left
        left_squares += left * left
        right_squares += right * right
    if number and search.min_rows > 1:
        rows = signed(table.left[at(LINE * ROWS + number - 1)])
    return rows, weight, left_squares, right_squares


@kernel
def sweep_rows(
    table: VoteTable,
    gini: Gini,
    ballots: Array,
    work: Workspace,
    count: int,
    bins: Bins,
    search: Search,
) -> float:
    """Note the gain of cutting after each sorted row but the last, and return the greatest.

    Where bins were passed over, the sums start again from the table.
    """
    node, top, reached = search.node, -np.inf, -2
    weight = rows = left_squares = right_squares = 0
    for place in range(count - 1):
        key, ballot = key_of(work.items[place]), signed(ballots[at(index_of(work.items[place]))])
        number = bin_of(key, bins)
        if number > reached + 1:
            rows, weight, left_squares, right_squares = resume_at(table, gini, number, search)
        label, votes, reached = at(class_of(ballot)), votes_of(ballot), number
        left, right = table.sides[0, label], table.sides[1, label]
        table.sides[0, label], table.sides[1, label] = left + votes, right - votes
        weight, rows = weight + votes, rows + 1
        left_squares += votes * (2 * left + votes)
        right_squares -= votes * (2 * right - votes)
        gain = gini_gain(float(weight), float(left_squares), float(right_squares), node)
        gain += BARRED[at(key == key_of(work.items[at(place + 1)]))]
        if is_restricted(search) and not has_enough(rows, weight, search):
            gain = -np.inf
        work.boundaries[place].gain = gain
        top = larger(top, gain)
    return top

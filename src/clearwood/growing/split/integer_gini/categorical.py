"""From votes to the histogram by which the general search splits a category."""

from clearwood.growing.criteria.classes import Gini
from clearwood.growing.criteria.protocol import Totals
from clearwood.growing.split.context import Search, Workspace
from clearwood.growing.split.integer_gini.class_histogram import (
    LINE,
    ROWS,
    VoteTable,
    classes_in,
    line_of,
)
from clearwood.growing.split.integer_gini.packed_labels import class_of, votes_of
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel


@kernel
def add_to_level(
    table: VoteTable, gini: Gini, work: Workspace, level: int, slot: int, votes: int, node: Totals
) -> None:
    bin = work.bins[at(level)]
    bin.weight += votes
    if node.cells:
        gini.cells[at(level * node.cells + slot)] += votes
    else:
        bin.deviation += votes * table.distances[at(slot)]


@kernel
def votes_in(table: VoteTable, line: int, level: int) -> int:
    before = table.left[at(line + level - 1)] if level else 0
    return signed(table.left[at(line + level)] - before)


@kernel
def levels_from_bins(
    table: VoteTable, gini: Gini, work: Workspace, count: int, search: Search
) -> None:
    node = search.node
    for level in range(count):
        for slot in range(classes_in(node)):
            votes = votes_in(table, line_of(gini, slot, node), level)
            add_to_level(table, gini, work, level, slot, votes, node)
        if search.min_rows > 1:
            work.bins[level].rows = votes_in(table, LINE * ROWS, level)
        else:
            # All that matters is whether there are any.
            work.bins[level].rows = int(work.bins[level].weight > 0)


@kernel
def levels_from_rows(
    table: VoteTable, gini: Gini, work: Workspace, ballots: Array, lowest: int, node: Totals
) -> None:
    for slot in range(classes_in(node)):
        gini.class_slots[gini.classes[slot]] = slot
    for position in range(node.rows):
        level, ballot = work.keys[position] - lowest, ballots[position]
        slot = signed(gini.class_slots[at(class_of(ballot))])
        add_to_level(table, gini, work, level, slot, votes_of(ballot), node)
        work.bins[at(level)].rows += 1

"""Where a row goes at a node, and the walk from root to leaf."""

from typing import NamedTuple, Protocol

import numpy as np

from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    FLAG_BITS,
    MISSING_RIGHT,
    NO_TERM,
    UNSEEN_RIGHT,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel, kernel_methods
from clearwood.runtime.instructions import choose, larger, smaller
from clearwood.schema.schema import UNSEEN

# Walks taken in step do not wait for one another's memory. This many hide the wait.
WALKS = 256
# Dropping the walks that have arrived costs more than a step, so it is done only this often.
STEPS = 4


class Routes(NamedTuple):
    nodes: Array
    terms: Array
    levels: Array
    roots: Array
    by_levels: bool
    """Whether any column is a category."""


class Walks(NamedTuple):
    """Pairs of a row and a tree, on their way down."""

    nodes: Array
    rows: Array
    """In the terms of the `Cells` that are walked."""
    numbers: Array
    leaves: Array
    """By number, where the walk ended."""


class Cells(Protocol):
    def cell(self, row: int, column: int) -> float: ...


@kernel_methods
class Block(NamedTuple):
    """Rows laid end to end, each known by where it starts."""

    cells: Array

    def cell(self, row: int, column: int) -> float:
        return self.cells[at(row + column)]


@kernel
def is_listed(levels: Array, start: int, level: float) -> bool:
    place, remaining = start + 1, int(levels[at(start)])
    while remaining > 1:
        half = remaining >> 1
        place = choose(levels[at(place + half)] <= level, place + half, place)
        remaining -= half
    return remaining > 0 and levels[at(place)] == level


@kernel
def goes_right(code: int, number: float, value: float, levels: Array, by_levels: bool) -> bool:
    """Decide a row's side at a node, from its value in the node's column."""
    if not value < UNSEEN:
        return (code & (UNSEEN_RIGHT if value == UNSEEN else MISSING_RIGHT)) != 0
    if not by_levels:
        return value > number
    if code & BY_LIST:
        return is_listed(levels, int(number), value) != ((code & UNSEEN_RIGHT) != 0)
    in_mask = (int(number) >> (int(value) & 63)) & 1
    return choose((code & BY_MASK) != 0, in_mask, value > number) != 0


@kernel
def step_down(routes: Routes, cells: Cells, walks: Walks, count: int, by_levels: bool) -> None:
    for walk in range(count):
        node = routes.nodes[at(walks.nodes[walk])]
        # A leaf is looked at as a split on column 0, and then stepped from by nothing.
        is_branch, code = node.code >= 0, larger(node.code, 0)
        value = cells.cell(walks.rows[walk], code >> FLAG_BITS)
        right = goes_right(code, node.number, value, routes.levels, by_levels)
        walks.nodes[walk] += choose(is_branch, choose(right, node.link, 1), 0)


@kernel
def descend(routes: Routes, cells: Cells, walks: Walks, count: int) -> None:
    """Take the first `count` walks to their leaves, all of them one level at a time."""
    while count:
        for _ in range(STEPS):
            if routes.by_levels:
                step_down(routes, cells, walks, count, True)
            else:
                step_down(routes, cells, walks, count, False)
        going = 0
        for walk in range(count):
            node, row, number = walks.nodes[walk], walks.rows[walk], walks.numbers[walk]
            is_branch = routes.nodes[at(node)].code >= 0
            walks.leaves[at(number)] = walks.nodes[at(going)] = node
            walks.rows[at(going)], walks.numbers[at(going)] = row, number
            going += is_branch
        count = going


@kernel
def add_leaf(routes: Routes, leaf: int, row: int, sums: Array, times: float = 1.0) -> None:
    term = routes.nodes[at(leaf)]
    sums[row, at(~term.code)] += times * term.number
    while term.link != NO_TERM:
        term = routes.terms[at(term.link)]
        sums[row, at(~term.code)] += times * term.number


def route_block(routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array) -> None:
    """Send a C-ordered block of rows through every tree, in the trees' order.

    Leaf values are added to `sums`, or if that is empty the leaves' numbers are put in
    `leaves`. Unless it is empty, ``skipped[tree, row]`` leaves a pair out of the sums.
    """
    room = np.empty((6, WALKS), np.int64)
    route_cells(routes, block.ravel(), block.shape, skipped, sums, leaves, room)


@entry
def route_cells(
    routes: Routes,
    cells: Array,
    shape: tuple[int, ...],
    skipped: Array,
    sums: Array,
    leaves: Array,
    room: Array,
) -> None:
    walks, rows, trees = Walks(room[0], room[1], room[2], room[3]), room[4], room[5]
    n_rows, width = shape
    tree = row = 0
    while tree < len(routes.roots):
        count = 0
        while count < WALKS and tree < len(routes.roots):
            stop = smaller(n_rows, row + WALKS - count)
            for each in range(row, stop):
                walks.nodes[at(count)], walks.numbers[at(count)] = routes.roots[tree], count
                walks.rows[at(count)] = each * width
                rows[at(count)], trees[at(count)] = each, tree
                count += len(skipped) == 0 or not skipped[tree, each]
            tree, row = (tree, stop) if stop < n_rows else (tree + 1, 0)
        descend(routes, Block(cells), walks, count)
        for walk in range(count):
            if len(sums):
                add_leaf(routes, walks.leaves[walk], at(rows[walk]), sums)
            else:
                leaves[rows[walk], trees[walk]] = walks.leaves[walk] - routes.roots[trees[walk]]


@entry
def sides_of_values(code: int, number: float, values: Array, levels: Array) -> Array:
    """Tell for each of some values whether a node sends it right."""
    sides = np.empty(len(values), np.bool_)
    for place in range(len(values)):
        sides[place] = goes_right(code, number, values[place], levels, True)
    return sides

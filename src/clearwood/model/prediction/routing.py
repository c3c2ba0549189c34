"""Where a row goes at a node, and the walk from root to leaf."""

from typing import NamedTuple, Protocol

import numpy as np

from clearwood.data.schema import UNSEEN
from clearwood.model.nodes import (
    BY_LIST,
    BY_MASK,
    FLAG_BITS,
    MISSING_RIGHT,
    NO_TERM,
    UNSEEN_RIGHT,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import allocating_kernel, entry, kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import larger, prefetch, select

# Walks taken in step do not wait for one another's memory. This many hide the wait.
WALKS = 256
# Dropping the walks that have arrived costs more than a step, so it is done only this often.
STEPS = 6

# What a walk must be ready for. Each step costs less the less that is.
NUMBERS, GAPS, LEVELS = 0, 1, 2
# Looking through more cells than this for gaps costs more than a walk could save.
MAX_CELLS_PER_WALK = 8


class Routes(NamedTuple):
    nodes: Array
    terms: Array
    levels: Array
    roots: Array
    cases: int
    """`LEVELS` if any column is a category, or else `GAPS`; `NUMBERS` for rows without any."""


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
        place = select(levels[at(place + half)] <= level, place + half, place)
        remaining -= half
    return remaining > 0 and levels[at(place)] == level


@kernel
def goes_right(code: int, number: float, value: float, levels: Array, cases: int) -> bool:
    """Decide a row's side at a node, from its value in the node's column."""
    if cases != NUMBERS and not value < UNSEEN:
        return (code & (UNSEEN_RIGHT if value == UNSEEN else MISSING_RIGHT)) != 0
    if cases != LEVELS:
        return value > number
    if code & BY_LIST:
        return is_listed(levels, int(number), value) != ((code & UNSEEN_RIGHT) != 0)
    in_mask = (int(number) >> (int(value) & 63)) & 1
    return select((code & BY_MASK) != 0, in_mask, value > number) != 0


@kernel
def step_down(routes: Routes, cells: Cells, walks: Walks, count: int, cases: int) -> None:
    for walk in range(count):
        node = routes.nodes[at(walks.nodes[walk])]
        # A leaf is looked at as a split on column 0, and then stepped from by nothing.
        is_branch, code = node.code >= 0, larger(node.code, 0)
        value = cells.cell(walks.rows[walk], code >> FLAG_BITS)
        right = goes_right(code, node.number, value, routes.levels, cases)
        walks.nodes[walk] += select(is_branch, select(right, node.link, 1), 0)
        # Left to itself, the processor looks too few walks ahead to overlap their waits.
        prefetch(routes.nodes, walks.nodes[walk])


@long_loop
def take_steps(routes: Routes, cells: Cells, walks: Walks, count: int, steps: int) -> None:
    """`steps` is an argument, or the compiler would spend seconds on unrolling the loop."""
    # Each call is compiled apart, with the cases that cannot arise folded away.
    for _ in range(steps):
        if routes.cases == NUMBERS:
            step_down(routes, cells, walks, count, NUMBERS)
        elif routes.cases == GAPS:
            step_down(routes, cells, walks, count, GAPS)
        else:
            step_down(routes, cells, walks, count, LEVELS)


@kernel
def descend(routes: Routes, cells: Cells, walks: Walks, count: int) -> None:
    """Take the first `count` walks to their leaves, all of them one level at a time."""
    while count:
        take_steps(routes, cells, walks, count, STEPS)
        going = 0
        for walk in range(count):
            node, row, number = walks.nodes[walk], walks.rows[walk], walks.numbers[walk]
            is_branch = routes.nodes[at(node)].code >= 0
            walks.leaves[at(number)] = walks.nodes[at(going)] = node
            walks.rows[at(going)], walks.numbers[at(going)] = row, number
            going += is_branch
        count = going


@kernel
def count_missing(cells: Array) -> int:
    """Count the missing values and unseen levels."""
    gaps = 0
    for cell in range(len(cells)):
        gaps += not cells[cell] < UNSEEN
    return gaps


@allocating_kernel
def for_cells(routes: Routes, cells: Array, n_walks: int) -> Routes:
    """Spare the walks through some cells the look for gaps, if they have none."""
    if routes.cases != GAPS or len(cells) > MAX_CELLS_PER_WALK * n_walks:
        return routes
    cases = GAPS if count_missing(cells) else NUMBERS
    return Routes(routes.nodes, routes.terms, routes.levels, routes.roots, cases)


@kernel
def add_leaf(routes: Routes, leaf: int, row: int, sums: Array, times: float = 1.0) -> None:
    term = routes.nodes[at(leaf)]
    sums[row, at(~term.code)] += times * term.number
    while term.link != NO_TERM:
        term = routes.terms[at(term.link)]
        sums[row, at(~term.code)] += times * term.number


@entry
def fill_sides(code: int, number: float, values: Array, levels: Array, sides: Array) -> None:
    for place in range(len(values)):
        sides[place] = goes_right(code, number, values[place], levels, LEVELS)


def sides_of_values(code: int, number: float, values: Array, levels: Array) -> Array:
    """Tell for each of some values whether a node sends it right."""
    sides = np.empty(len(values), np.bool_)
    fill_sides(code, number, values, levels, sides)
    return sides

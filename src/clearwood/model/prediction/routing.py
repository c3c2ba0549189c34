"""Which child a sample goes to at a split, and traversal from root to leaf.

Many traversals, each of one sample through one tree, are interleaved: all advance one level
at a time, so that their cache misses overlap.
"""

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
    is_internal,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import allocating_kernel, entry, kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import larger, prefetch, select

# This many interleaved traversals hide the latency of memory.
N_INTERLEAVED = 256
# Removing finished traversals costs more than a step, so it is done only this often.
STEPS_PER_ROUND = 6

# The cases that a traversal must handle. The fewer there are, the cheaper each step.
NUMERIC_ONLY, WITH_MISSING, WITH_CATEGORIES = 0, 1, 2
# Scanning more values than this per traversal for missing ones costs more than it saves.
MAX_SCANNED_VALUES = 8


class TraversalArrays(NamedTuple):
    """The arrays of a forest that traversal reads."""

    nodes: Array
    terms: Array
    levels: Array
    roots: Array
    cases: int
    """`WITH_CATEGORIES`, `WITH_MISSING`, or `NUMERIC_ONLY` for samples known to be complete."""


class Traversals(NamedTuple):
    """Traversals in progress, each of one sample through one tree. All arrays are int64."""

    nodes: Array
    rows: Array
    """The sample, as the `row` argument of `SampleReader.cell`."""
    numbers: Array
    leaves: Array
    """Indexed by the traversal's entry in `numbers`: the leaf where it ended."""


class SampleReader(Protocol):
    def cell(self, row: int, column: int) -> float: ...


@kernel_methods
class Block(NamedTuple):
    """Row-major samples, each identified by the offset of its first value."""

    cells: Array

    def cell(self, row: int, column: int) -> float:
        return self.cells[at(row + column)]


@kernel
def is_listed(levels: Array, start: int, level: float) -> bool:
    position, remaining = start + 1, int(levels[at(start)])
    while remaining > 1:
        half = remaining >> 1
        position = select(levels[at(position + half)] <= level, position + half, position)
        remaining -= half
    return remaining > 0 and levels[at(position)] == level


@kernel
def goes_right(code: int, number: float, value: float, levels: Array, cases: int) -> bool:
    """Decide a sample's side at a split, from its value of the split's feature."""
    if cases != NUMERIC_ONLY and not value < UNSEEN:
        return (code & (UNSEEN_RIGHT if value == UNSEEN else MISSING_RIGHT)) != 0
    if cases != WITH_CATEGORIES:
        return value > number
    if code & BY_LIST:
        return is_listed(levels, int(number), value) != ((code & UNSEEN_RIGHT) != 0)
    in_mask = (int(number) >> (int(value) & 63)) & 1
    return select((code & BY_MASK) != 0, in_mask, value > number) != 0


@kernel
def step_down(
    routes: TraversalArrays, cells: SampleReader, traversals: Traversals, count: int, cases: int
) -> None:
    for i in range(count):
        node = routes.nodes[at(traversals.nodes[i])]
        # A leaf is evaluated as a split on feature 0, with a step of 0, to avoid branching.
        has_children, code = is_internal(node), larger(node.code, 0)
        value = cells.cell(traversals.rows[i], code >> FLAG_BITS)
        right = goes_right(code, node.number, value, routes.levels, cases)
        traversals.nodes[i] += select(has_children, select(right, node.link, 1), 0)
        # Out-of-order execution alone looks too few traversals ahead to overlap their misses.
        prefetch(routes.nodes, traversals.nodes[i])


@long_loop
def take_steps(
    routes: TraversalArrays, cells: SampleReader, traversals: Traversals, count: int, steps: int
) -> None:
    """`steps` is an argument, or the compiler would spend seconds on unrolling the loop."""
    # Each call is specialised, with the cases that cannot arise folded away.
    for _ in range(steps):
        if routes.cases == NUMERIC_ONLY:
            step_down(routes, cells, traversals, count, NUMERIC_ONLY)
        elif routes.cases == WITH_MISSING:
            step_down(routes, cells, traversals, count, WITH_MISSING)
        else:
            step_down(routes, cells, traversals, count, WITH_CATEGORIES)


@kernel
def descend(
    routes: TraversalArrays, cells: SampleReader, traversals: Traversals, count: int
) -> None:
    """Run the first `count` traversals to their leaves, all of them one level at a time."""
    while count:
        take_steps(routes, cells, traversals, count, STEPS_PER_ROUND)
        n_active = 0
        for i in range(count):
            node, row, number = traversals.nodes[i], traversals.rows[i], traversals.numbers[i]
            has_children = is_internal(routes.nodes[at(node)])
            traversals.leaves[at(number)] = traversals.nodes[at(n_active)] = node
            traversals.rows[at(n_active)], traversals.numbers[at(n_active)] = row, number
            n_active += has_children
        count = n_active


@kernel
def count_missing(cells: Array) -> int:
    """Count the missing values and unseen categories."""
    n_missing = 0
    for cell in range(len(cells)):
        n_missing += not cells[cell] < UNSEEN
    return n_missing


@allocating_kernel
def specialize_for(routes: TraversalArrays, cells: Array, n_traversals: int) -> TraversalArrays:
    """Switch off the test for missing values, if these samples have none."""
    if routes.cases != WITH_MISSING or len(cells) > MAX_SCANNED_VALUES * n_traversals:
        return routes
    cases = WITH_MISSING if count_missing(cells) else NUMERIC_ONLY
    return TraversalArrays(routes.nodes, routes.terms, routes.levels, routes.roots, cases)


@kernel
def add_leaf(
    routes: TraversalArrays, leaf: int, row: int, sums: Array, factor: float = 1.0
) -> None:
    record = routes.nodes[at(leaf)]
    sums[row, at(~record.code)] += factor * record.number
    while record.link != NO_TERM:
        record = routes.terms[at(record.link)]
        sums[row, at(~record.code)] += factor * record.number


@entry
def fill_sides(code: int, number: float, values: Array, levels: Array, sides: Array) -> None:
    for position in range(len(values)):
        sides[position] = goes_right(code, number, values[position], levels, WITH_CATEGORIES)


def sides_of_values(code: int, number: float, values: Array, levels: Array) -> Array:
    """Tell for each value whether a split sends it right."""
    sides = np.empty(len(values), np.bool_)
    fill_sides(code, number, values, levels, sides)
    return sides

"""Many rows through one tree, a node at a time.

While a node has many rows, its question is read once and they are parted by it, at half the
cost of a step of a walk. The rows of a node that has few walk the rest of the way.
"""

from typing import NamedTuple

import numpy as np

from clearwood.model.nodes import BY_LIST, BY_MASK, FLAG_BITS
from clearwood.model.prediction.routing import (
    GAPS,
    LEVELS,
    NUMBERS,
    WALKS,
    Routes,
    Walks,
    descend,
    goes_right,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import allocating_kernel, kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import prefetch

# For fewer rows, the end of each loop is mispredicted more often than is paid for.
MIN_SIEVED = 24

PART = np.dtype([(name, np.int64) for name in ("node", "start", "end")])


@kernel_methods
class ColumnBlock(NamedTuple):
    """Some rows, a column after another, so that a question reads neighbouring cells."""

    cells: Array
    height: int
    has_missing: Array
    """By column."""

    def cell(self, row: int, column: int) -> float:
        return self.cells[at(column * self.height + row)]


class Buffers(NamedTuple):
    rows: Array
    """Two halves that take turns."""
    waiting: Array
    walks: Walks


@allocating_kernel
def make_buffers(n_rows: int) -> Buffers:
    room = np.empty((4, n_rows + WALKS), np.int64)
    walks = Walks(room[0], room[1], room[2], room[3])
    return Buffers(np.empty(2 * n_rows, np.uint32), np.empty(n_rows + 1, PART), walks)


@kernel
def part_rows(
    routes: Routes, code: int, number: float, column: Array, rows: Array, parted: Array, cases: int
) -> int:
    """Fill `parted` from the front with the rows that go left, and count those.

    Each row is written to both ends and only one count advances, so nothing branches.
    """
    left, last = 0, len(rows) - 1
    for place in range(len(rows)):
        row = parted[at(left)] = parted[at(last - place + left)] = rows[place]
        left += not goes_right(code, number, column[row], routes.levels, cases)
    return left


@long_loop
def part_node(routes: Routes, node: int, band: ColumnBlock, rows: Array, parted: Array) -> int:
    code, number = routes.nodes[at(node)].code, routes.nodes[at(node)].number
    column = band.cells[at((code >> FLAG_BITS) * band.height) :]
    # Each call is compiled apart, with the cases that cannot arise folded away.
    if code & BY_LIST:
        return part_rows(routes, code | BY_LIST, number, column, rows, parted, LEVELS)
    if code & BY_MASK:
        return part_rows(routes, code & ~BY_LIST | BY_MASK, number, column, rows, parted, LEVELS)
    if band.has_missing[at(code >> FLAG_BITS)]:
        return part_rows(routes, code, number, column, rows, parted, GAPS)
    return part_rows(routes, code, number, column, rows, parted, NUMBERS)


@kernel
def wait(buffers: Buffers, height: int, node: int, start: int, end: int) -> int:
    """Put a node's rows on the stack if it has any, and return the new height."""
    part = buffers.waiting[at(height)]
    part.node, part.start, part.end = node, start, end
    return height + (start < end)


@kernel
def traverse_by_partition(
    routes: Routes, root: int, band: ColumnBlock, buffers: Buffers, count: int
) -> None:
    """Find the leaves of the first `count` of `buffers.rows`, and note them by their numbers."""
    walks, half = buffers.walks, len(buffers.rows) // 2
    height, walking = wait(buffers, 0, root, 0, count), 0
    while height:
        height -= 1
        part = buffers.waiting[at(height)]
        node, rows = part.node, buffers.rows[at(part.start) : at(part.end)]
        if routes.nodes[at(node)].code < 0:
            for row in rows:
                walks.leaves[row] = node
        elif len(rows) >= MIN_SIEVED:
            right = node + routes.nodes[at(node)].link
            prefetch(routes.nodes, right)
            start = part.start + (half if part.start < half else -half)
            middle = start + part_node(routes, node, band, rows, buffers.rows[at(start) :])
            height = wait(buffers, height, right, middle, start + len(rows))
            height = wait(buffers, height, node + 1, start, middle)
        else:
            for row in rows:
                walks.nodes[at(walking)], walks.numbers[at(walking)] = node, row
                walks.rows[at(walking)] = row
                walking += 1
        if walking >= WALKS or not height:
            descend(routes, band, walks, walking)
            walking = 0

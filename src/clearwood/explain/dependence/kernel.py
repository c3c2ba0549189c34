"""Predictions at every point of a grid, for the price of a few walks.

A walk carries a set of points on each of two axes, as bits. At a question on a column of the
grid it *forks*, and each side takes the points that go its way. A leaf's value is added to
its points as differences: where each run of points starts, and negated after it ends.
"""

from typing import NamedTuple

import numpy as np

from clearwood.model.nodes import FLAG_BITS
from clearwood.model.prediction.routing import (
    WALKS,
    Block,
    Routes,
    Walks,
    add_leaf,
    descend,
    for_cells,
    goes_right,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import select, smaller, trailing_zeros

# The points of an axis are taken a tile at a time. The bit after the last marks a run's end.
TILE = 62

# The codes of forks on the two axes. To `descend` they are leaves, so it stops there.
FIRST_FORK, SECOND_FORK = -(2**31), 1 - 2**31

# `firsts` and `seconds` are the walk's points on the two axes.
WALK = np.dtype([(name, np.int64) for name in ("node", "row", "firsts", "seconds")])
# A walk's points can be parted only this often, and each time adds one walk to the stack.
STACK_HEIGHT = WALKS * (2 * TILE + 2)


class Grid(NamedTuple):
    sizes: tuple[int, int]
    sides: Array
    """By fork and tile, the points that go right. A fork's `number` is its place here."""
    tiles: tuple[int, int]
    """The tile of each axis that is being predicted."""
    weights: Array
    """By row if the rows are summed; empty if each has its own differences."""
    differences: Array
    """By row, first axis and second axis in turn, and then by slot."""


class Stack(NamedTuple):
    waiting: Array
    """Walks that have yet to reach their next fork or leaf."""
    taken: Array
    """The batch of those that `walks` is taking there."""
    walks: Walks


@kernel
def points_going_right(routes: Routes, node: int, points: Array, tile: int) -> int:
    """Set a bit for each of a tile's points that a node sends right."""
    code, number, bits = routes.nodes[node].code, routes.nodes[node].number, 0
    for bit in range(smaller(TILE, len(points) - tile * TILE)):
        value = points[at(tile * TILE + bit)]
        bits |= goes_right(code, number, value, routes.levels, routes.cases) << bit
    return bits


@entry
def mark_forks(
    routes: Routes, forks: Array, first: int, points: Array, code: int, sides: Array
) -> None:
    """Turn the questions on one column into forks, numbered from `first`."""
    for fork in range(first, first + len(forks)):
        node = forks[fork - first]
        for tile in range(-(-len(points) // TILE)):
            sides[fork, tile] = points_going_right(routes, node, points, tile)
        routes.nodes[node].code, routes.nodes[node].number = code, fork


def with_forks(routes: Routes, columns: list[int], points: list[Array]) -> tuple[Routes, Array]:
    """Copy the routes with forks, and find their `sides`. The first column is the first axis."""
    asked = routes.nodes["code"] >> FLAG_BITS
    forks = [np.flatnonzero(asked == column) for column in columns]
    sides = np.zeros((sum(map(len, forks)), -(-max(map(len, points)) // TILE)), np.int64)
    routes = routes._replace(nodes=routes.nodes.view(np.uint8).copy().view(routes.nodes.dtype))
    for place, (nodes, values) in enumerate(zip(forks, points, strict=True)):
        first = sum(map(len, forks[:place]))
        mark_forks(routes, nodes, first, values, SECOND_FORK if place else FIRST_FORK, sides)
    return routes, sides


@kernel
def add_runs(routes: Routes, leaf: int, row: int, firsts: int, seconds: int, grid: Grid) -> None:
    """Add a leaf at the corners of each rectangle of points, with alternating signs.

    ``bits ^ bits << 1`` marks where runs start and end, and ``edges & edges - 1`` drops a mark.
    """
    weight = grid.weights[at(row)] if len(grid.weights) else 1.0
    start = 0 if len(grid.weights) else row * grid.sizes[0]
    first_edges = firsts ^ firsts << 1
    while first_edges:
        first = grid.tiles[0] * TILE + trailing_zeros(first_edges)
        second_edges, corner_weight = seconds ^ seconds << 1, weight
        while second_edges:
            second = grid.tiles[1] * TILE + trailing_zeros(second_edges)
            if first < grid.sizes[0] and second < grid.sizes[1]:
                point = (start + first) * grid.sizes[1] + second
                add_leaf(routes, leaf, at(point), grid.differences, corner_weight)
            second_edges, corner_weight = second_edges & second_edges - 1, -corner_weight
        first_edges, weight = first_edges & first_edges - 1, -weight


@kernel
def push(stack: Stack, top: int, node: int, row: int, firsts: int, seconds: int) -> int:
    """Put a walk on the stack if it has any points, and return the new top."""
    walk = stack.waiting[at(top)]
    walk.node, walk.row, walk.firsts, walk.seconds = node, row, firsts, seconds
    return top + ((firsts != 0) & (seconds != 0))


@kernel
def advance_walks(
    routes: Routes, block: Block, width: int, grid: Grid, stack: Stack, top: int
) -> int:
    """Take the topmost walks to their next fork or leaf, and return the new top."""
    count, walks = smaller(top, WALKS), stack.walks
    top -= count
    for number in range(count):
        walk = stack.taken[number] = stack.waiting[at(top + number)]
        walks.nodes[number], walks.rows[number] = walk.node, walk.row * width
        walks.numbers[number] = number
    descend(routes, block, walks, count)
    for number in range(count):
        place, walk = walks.leaves[number], stack.taken[number]
        node = routes.nodes[at(place)]
        if node.code > SECOND_FORK:
            add_runs(routes, place, walk.row, walk.firsts, walk.seconds, grid)
            continue
        on_first = node.code == FIRST_FORK
        right = grid.sides[at(int(node.number)), at(select(on_first, grid.tiles[0], grid.tiles[1]))]
        for child, points in ((place + 1, ~right), (place + node.link, right)):
            firsts = select(on_first, walk.firsts & points, walk.firsts)
            seconds = select(on_first, walk.seconds, walk.seconds & points)
            top = push(stack, top, child, walk.row, firsts, seconds)
    return top


@kernel
def walk_tile(routes: Routes, block: Block, width: int, grid: Grid, stack: Stack) -> None:
    """Start each row at each root with all of the tile's points, whenever a batch has room."""
    firsts = (1 << smaller(TILE, grid.sizes[0] - grid.tiles[0] * TILE)) - 1
    seconds = (1 << smaller(TILE, grid.sizes[1] - grid.tiles[1] * TILE)) - 1
    n_rows, tree, row, top = len(block.cells) // width, 0, 0, 0
    while top or tree < len(routes.roots):
        while top < WALKS and tree < len(routes.roots):
            top = push(stack, top, routes.roots[tree], row, firsts, seconds)
            tree, row = (tree, row + 1) if row + 1 < n_rows else (tree + 1, 0)
        top = advance_walks(routes, block, width, grid, stack, top)


@entry
def add_tile(routes: Routes, block: Array, grid: Grid) -> None:
    """Add every tree's differences for a block of rows and one tile of each axis."""
    room = np.empty((4, WALKS), np.int64)
    walks = Walks(room[0], room[1], room[2], room[3])
    stack = Stack(np.empty(STACK_HEIGHT, WALK), np.empty(WALKS, WALK), walks)
    cells = block.reshape(block.size)
    routes = for_cells(routes, cells, len(block) * len(routes.roots))
    walk_tile(routes, Block(cells), block.shape[1], grid, stack)

"""Predictions at every point of a partial dependence grid, in a few traversals per sample.

A walk carries a set of grid points on each of two axes, as bitmasks. At a *grid split*, a split
on a feature of the grid, it visits both children, each with the points that go its way. A leaf's
value is added to a difference array: where each run of points starts, and negated after it ends.
"""

from typing import NamedTuple

import numpy as np

from clearwood.model.nodes import feature_of, left_child
from clearwood.model.prediction.routing import (
    N_INTERLEAVED,
    Block,
    TraversalArrays,
    Traversals,
    add_leaf,
    descend,
    goes_right,
    specialize_for,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import select, smaller, trailing_zeros

# The points of an axis are taken a tile at a time. The bit after the last marks a run's end.
TILE = 62

# The codes of grid splits on the two axes. To `descend` they are leaves, so it stops there.
FIRST_AXIS, SECOND_AXIS = -(2**31), 1 - 2**31

# `firsts` and `seconds` are the walk's points on the two axes.
WALK = np.dtype([(name, np.int64) for name in ("node", "row", "firsts", "seconds")])
# A walk's points can be divided only this often, and each time adds one walk to the stack.
STACK_HEIGHT = N_INTERLEAVED * (2 * TILE + 2)


class GridTile(NamedTuple):
    sizes: tuple[int, int]
    masks: Array
    """(n_grid_splits, n_tiles) the points that go right. A split's `number` is its row here."""
    tiles: tuple[int, int]
    """The tile of each axis that is being predicted."""
    weights: Array
    """(n_samples,) if the samples are summed; empty if each has its own differences."""
    differences: Array
    """(n_samples * sizes[0] * sizes[1], value_width), with n_samples = 1 if they are summed."""


class WalkStack(NamedTuple):
    pending: Array
    """Walks that have yet to reach their next grid split or leaf."""
    active: Array
    """The batch of them that `walks` is advancing."""
    walks: Traversals


@kernel
def points_going_right(routes: TraversalArrays, node: int, points: Array, tile: int) -> int:
    """Set a bit for each of a tile's points that a node sends right."""
    code, number, bits = routes.nodes[node].code, routes.nodes[node].number, 0
    for bit in range(smaller(TILE, len(points) - tile * TILE)):
        value = points[at(tile * TILE + bit)]
        bits |= goes_right(code, number, value, routes.levels, routes.cases) << bit
    return bits


@entry
def mark_grid_splits(
    routes: TraversalArrays, splits: Array, first: int, points: Array, code: int, masks: Array
) -> None:
    """Mark the splits on one feature as grid splits, numbered from `first`."""
    for split in range(first, first + len(splits)):
        node = splits[split - first]
        for tile in range(-(-len(points) // TILE)):
            masks[split, tile] = points_going_right(routes, node, points, tile)
        routes.nodes[node].code, routes.nodes[node].number = code, split


def with_grid_splits(
    routes: TraversalArrays, columns: list[int], points: list[Array]
) -> tuple[TraversalArrays, Array]:
    """Copy the routes with the grid splits marked, and compute `GridTile.masks`.

    The first feature is the first axis, and the others share the second.
    """
    split_features = feature_of(routes.nodes)
    splits = [np.flatnonzero(split_features == column) for column in columns]
    masks = np.zeros((sum(map(len, splits)), -(-max(map(len, points)) // TILE)), np.int64)
    routes = routes._replace(nodes=routes.nodes.view(np.uint8).copy().view(routes.nodes.dtype))
    for axis, (nodes, values) in enumerate(zip(splits, points, strict=True)):
        first = sum(map(len, splits[:axis]))
        mark_grid_splits(routes, nodes, first, values, SECOND_AXIS if axis else FIRST_AXIS, masks)
    return routes, masks


@kernel
def add_runs(
    routes: TraversalArrays, leaf: int, row: int, firsts: int, seconds: int, grid: GridTile
) -> None:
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
def push(stack: WalkStack, top: int, node: int, row: int, firsts: int, seconds: int) -> int:
    """Put a walk on the stack if it has any points, and return the new top."""
    walk = stack.pending[at(top)]
    walk.node, walk.row, walk.firsts, walk.seconds = node, row, firsts, seconds
    return top + ((firsts != 0) & (seconds != 0))


@kernel
def advance_walks(
    routes: TraversalArrays, block: Block, width: int, grid: GridTile, stack: WalkStack, top: int
) -> int:
    """Advance the topmost walks to their next grid split or leaf, and return the new top."""
    count, walks = smaller(top, N_INTERLEAVED), stack.walks
    top -= count
    for number in range(count):
        walk = stack.active[number] = stack.pending[at(top + number)]
        walks.nodes[number], walks.rows[number] = walk.node, walk.row * width
        walks.numbers[number] = number
    descend(routes, block, walks, count)
    for number in range(count):
        index, walk = walks.leaves[number], stack.active[number]
        node = routes.nodes[at(index)]
        if node.code > SECOND_AXIS:
            add_runs(routes, index, walk.row, walk.firsts, walk.seconds, grid)
            continue
        on_first = node.code == FIRST_AXIS
        right = grid.masks[at(int(node.number)), at(select(on_first, grid.tiles[0], grid.tiles[1]))]
        for child, points in ((left_child(index), ~right), (index + node.link, right)):
            firsts = select(on_first, walk.firsts & points, walk.firsts)
            seconds = select(on_first, walk.seconds, walk.seconds & points)
            top = push(stack, top, child, walk.row, firsts, seconds)
    return top


@kernel
def walk_tile(
    routes: TraversalArrays, block: Block, width: int, grid: GridTile, stack: WalkStack
) -> None:
    """Start each sample at each root with all of the tile's points, whenever a batch has room."""
    firsts = (1 << smaller(TILE, grid.sizes[0] - grid.tiles[0] * TILE)) - 1
    seconds = (1 << smaller(TILE, grid.sizes[1] - grid.tiles[1] * TILE)) - 1
    n_rows, tree, row, top = len(block.cells) // width, 0, 0, 0
    while top or tree < len(routes.roots):
        while top < N_INTERLEAVED and tree < len(routes.roots):
            top = push(stack, top, routes.roots[tree], row, firsts, seconds)
            tree, row = (tree, row + 1) if row + 1 < n_rows else (tree + 1, 0)
        top = advance_walks(routes, block, width, grid, stack, top)


@entry
def add_tile(routes: TraversalArrays, block: Array, grid: GridTile) -> None:
    """Add every tree's differences for a block of samples and one tile of each axis."""
    buffers = np.empty((4, N_INTERLEAVED), np.int64)
    walks = Traversals(buffers[0], buffers[1], buffers[2], buffers[3])
    stack = WalkStack(np.empty(STACK_HEIGHT, WALK), np.empty(N_INTERLEAVED, WALK), walks)
    cells = block.reshape(block.size)
    routes = specialize_for(routes, cells, len(block) * len(routes.roots))
    walk_tile(routes, Block(cells), block.shape[1], grid, stack)

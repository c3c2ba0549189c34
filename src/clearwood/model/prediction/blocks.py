"""A block of rows through every tree, in the order that suits the caches."""

from typing import NamedTuple

import numpy as np

from clearwood.model.prediction.by_partition import (
    Buffers,
    ColumnBlock,
    make_buffers,
    traverse_by_partition,
)
from clearwood.model.prediction.routing import (
    NUMBERS,
    WALKS,
    Block,
    Routes,
    Walks,
    add_leaf,
    count_missing,
    descend,
    for_cells,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import compile_small, larger, smaller

NO_SKIPS = np.empty((0, 0), np.bool_)
NO_SUMS = np.empty((0, 0))
NO_LEAVES = np.empty((0, 0), np.intp)
AS_GIVEN = np.empty(0, np.intp)

# A band of rows goes through all the trees before the next. Walks read the rows where they lie,
# and these should stay in the cache; a sifted band is copied, and is read a column at a time.
WALKED_CELLS, SIFTED_ROWS = 1 << 15, 4096
# The copy pays for this many rows, and if there are no more than this many columns for a tree.
MIN_SIFTED_ROWS, MAX_COLUMNS_PER_TREE = 768, 4
# The cells of a line of the cache.
LINE = 8
# Rows that share a leaf in one tree take like paths in the others, so a band of them needs few
# nodes. Sorting by that leaf pays from these sizes on.
MIN_SORTED_TREES, MIN_SORTED_NODES = 10, 100_000


class Destination(NamedTuple):
    """What to do with the rows. An empty array is not wanted, and one of the last two is."""

    skipped: Array
    """By tree and row: the pairs to leave out."""
    sums: Array
    """By row and slot: the leaves' values are added here."""
    leaves: Array
    """By row and tree: the leaves' numbers are put here."""


@kernel
def is_wanted(destination: Destination, tree: int, row: int) -> bool:
    return len(destination.skipped) == 0 or not destination.skipped[at(tree), at(row)]


@kernel
def accumulate(
    routes: Routes, destination: Destination, tree: int, rows: Array, leaves: Array
) -> None:
    for place in range(len(rows)):
        if not is_wanted(destination, tree, rows[place]):
            continue
        if len(destination.sums):
            add_leaf(routes, leaves[place], at(rows[place]), destination.sums)
        else:
            destination.leaves[at(rows[place]), at(tree)] = leaves[place] - routes.roots[at(tree)]


@kernel
def walk_band(
    routes: Routes, block: Block, width: int, rows: Array, destination: Destination, walks: Walks
) -> None:
    """Walk some rows through as many trees at once as make enough walks."""
    at_once = -(-WALKS // len(rows))
    for first in range(0, len(routes.roots), at_once):
        last, count = smaller(first + at_once, len(routes.roots)), 0
        for tree in range(first, last):
            for place in range(len(rows)):
                walks.nodes[at(count)] = routes.roots[at(tree)]
                walks.rows[at(count)] = rows[place] * width
                walks.numbers[at(count)] = (tree - first) * len(rows) + place
                count += is_wanted(destination, tree, rows[place])
        descend(routes, block, walks, count)
        for tree in range(first, last):
            accumulate(
                routes, destination, tree, rows, walks.leaves[at((tree - first) * len(rows)) :]
            )


@kernel
def copy_band(block: Array, rows: Array, band: ColumnBlock, cases: int) -> None:
    for first in range(0, len(rows), LINE):
        for column in range(block.shape[1]):
            for place in range(first, smaller(first + LINE, len(rows))):
                band.cells[at(column * band.height + place)] = block[at(rows[at(place)]), column]
    for column in range(block.shape[1]):
        cells = band.cells[at(column * band.height) :][: len(rows)]
        band.has_missing[column] = cases != NUMBERS and count_missing(cells) > 0


@kernel
def partition_block(
    routes: Routes, band: ColumnBlock, rows: Array, destination: Destination, buffers: Buffers
) -> None:
    for tree in range(len(routes.roots)):
        count = 0
        for place in range(len(rows)):
            buffers.rows[at(count)] = place
            count += is_wanted(destination, tree, rows[place])
        traverse_by_partition(routes, routes.roots[tree], band, buffers, count)
        accumulate(routes, destination, tree, rows, buffers.walks.leaves)


@entry
def walk_rows(
    routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    compile_small()
    (n_rows, width), cells = block.shape, block.reshape(block.size)
    destination = Destination(skipped, sums, leaves)
    routes = for_cells(routes, cells, n_rows * len(routes.roots))
    size = smaller(larger(WALKED_CELLS // width, WALKS), smaller(n_rows, MIN_SIFTED_ROWS))
    room = np.empty((5, size + WALKS), np.int64)
    walks = Walks(room[0], room[1], room[2], room[3])
    for first in range(0, n_rows, size):
        rows = room[4, : smaller(size, n_rows - first)]
        for place in range(len(rows)):
            rows[place] = order[first + place] if len(order) else first + place
        walk_band(routes, Block(cells), width, rows, destination, walks)


@entry
def partition_rows(
    routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    destination = Destination(skipped, sums, leaves)
    routes = for_cells(routes, block.reshape(block.size), len(block) * len(routes.roots))
    size = -(-len(block) // -(-len(block) // SIFTED_ROWS))
    # Columns that lay a power of two apart would compete for the same lines of the cache.
    height, width = size + LINE, block.shape[1]
    band, buffers = (
        ColumnBlock(np.empty(height * width), height, np.empty(width, np.bool_)),
        make_buffers(size),
    )
    for first in range(0, len(block), size):
        copy_band(block, order[first : first + size], band, routes.cases)
        partition_block(routes, band, order[first : first + size], destination, buffers)


def route_block(routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array) -> None:
    """Accumulate leaf values, or record leaf indices, for a C-ordered block of samples."""
    if len(block) < MIN_SIFTED_ROWS:
        walk_rows(routes, block, skipped, sums, leaves, AS_GIVEN)
        return
    order = np.arange(len(block))
    if len(routes.roots) >= MIN_SORTED_TREES and len(routes.nodes) >= MIN_SORTED_NODES:
        firsts = np.empty((len(block), 1), np.intp)
        walk_rows(routes._replace(roots=routes.roots[:1]), block, NO_SKIPS, NO_SUMS, firsts, order)
        order = firsts[:, 0].argsort()
    is_narrow = block.shape[1] <= MAX_COLUMNS_PER_TREE * len(routes.roots)
    (partition_rows if is_narrow else walk_rows)(routes, block, skipped, sums, leaves, order)

"""A block of rows through every tree, in the order that suits the caches."""

from typing import NamedTuple

import numpy as np

from clearwood.model.routing import (
    NUMBERS,
    WALKS,
    Block,
    Routes,
    Walks,
    add_leaf,
    count_gaps,
    descend,
    for_cells,
)
from clearwood.model.sieving import Band, Sieve, make_sieve, sift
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
FEWEST_SIFTED_ROWS, MOST_COLUMNS_A_TREE = 768, 4
# The cells of a line of the cache.
LINE = 8
# Rows that share a leaf in one tree take like paths in the others, so a band of them needs few
# nodes. Sorting by that leaf pays from these sizes on.
FEWEST_SORTED_TREES, FEWEST_SORTED_NODES = 10, 100_000


class Errand(NamedTuple):
    """What to do with the rows. An empty array is not wanted, and one of the last two is."""

    skipped: Array
    """By tree and row: the pairs to leave out."""
    sums: Array
    """By row and slot: the leaves' values are added here."""
    leaves: Array
    """By row and tree: the leaves' numbers are put here."""


@kernel
def is_wanted(errand: Errand, tree: int, row: int) -> bool:
    return len(errand.skipped) == 0 or not errand.skipped[at(tree), at(row)]


@kernel
def deliver(routes: Routes, errand: Errand, tree: int, rows: Array, leaves: Array) -> None:
    for place in range(len(rows)):
        if not is_wanted(errand, tree, rows[place]):
            continue
        if len(errand.sums):
            add_leaf(routes, leaves[place], at(rows[place]), errand.sums)
        else:
            errand.leaves[at(rows[place]), at(tree)] = leaves[place] - routes.roots[at(tree)]


@kernel
def walk_band(
    routes: Routes, block: Block, width: int, rows: Array, errand: Errand, walks: Walks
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
                count += is_wanted(errand, tree, rows[place])
        descend(routes, block, walks, count)
        for tree in range(first, last):
            deliver(routes, errand, tree, rows, walks.leaves[at((tree - first) * len(rows)) :])


@kernel
def copy_band(block: Array, rows: Array, band: Band, cases: int) -> None:
    for first in range(0, len(rows), LINE):
        for column in range(block.shape[1]):
            for place in range(first, smaller(first + LINE, len(rows))):
                band.cells[at(column * band.height + place)] = block[at(rows[at(place)]), column]
    for column in range(block.shape[1]):
        cells = band.cells[at(column * band.height) :][: len(rows)]
        band.has_gaps[column] = cases != NUMBERS and count_gaps(cells) > 0


@kernel
def sift_band(routes: Routes, band: Band, rows: Array, errand: Errand, sieve: Sieve) -> None:
    for tree in range(len(routes.roots)):
        count = 0
        for place in range(len(rows)):
            sieve.rows[at(count)] = place
            count += is_wanted(errand, tree, rows[place])
        sift(routes, routes.roots[tree], band, sieve, count)
        deliver(routes, errand, tree, rows, sieve.walks.leaves)


@entry
def walk_rows(
    routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    compile_small()
    (n_rows, width), cells = block.shape, block.reshape(block.size)
    errand = Errand(skipped, sums, leaves)
    routes = for_cells(routes, cells, n_rows * len(routes.roots))
    size = smaller(larger(WALKED_CELLS // width, WALKS), smaller(n_rows, FEWEST_SIFTED_ROWS))
    room = np.empty((5, size + WALKS), np.int64)
    walks = Walks(room[0], room[1], room[2], room[3])
    for first in range(0, n_rows, size):
        rows = room[4, : smaller(size, n_rows - first)]
        for place in range(len(rows)):
            rows[place] = order[first + place] if len(order) else first + place
        walk_band(routes, Block(cells), width, rows, errand, walks)


@entry
def sift_rows(
    routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    errand = Errand(skipped, sums, leaves)
    routes = for_cells(routes, block.reshape(block.size), len(block) * len(routes.roots))
    size = -(-len(block) // -(-len(block) // SIFTED_ROWS))
    # Columns that lay a power of two apart would compete for the same lines of the cache.
    height, width = size + LINE, block.shape[1]
    band, sieve = (
        Band(np.empty(height * width), height, np.empty(width, np.bool_)),
        make_sieve(size),
    )
    for first in range(0, len(block), size):
        copy_band(block, order[first : first + size], band, routes.cases)
        sift_band(routes, band, order[first : first + size], errand, sieve)


def route_block(routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array) -> None:
    """Do an `Errand` for a C-ordered block of rows. Each row meets the trees in their order."""
    if len(block) < FEWEST_SIFTED_ROWS:
        walk_rows(routes, block, skipped, sums, leaves, AS_GIVEN)
        return
    order = np.arange(len(block))
    if len(routes.roots) >= FEWEST_SORTED_TREES and len(routes.nodes) >= FEWEST_SORTED_NODES:
        firsts = np.empty((len(block), 1), np.intp)
        walk_rows(routes._replace(roots=routes.roots[:1]), block, NO_SKIPS, NO_SUMS, firsts, order)
        order = firsts[:, 0].argsort()
    is_narrow = block.shape[1] <= MOST_COLUMNS_A_TREE * len(routes.roots)
    (sift_rows if is_narrow else walk_rows)(routes, block, skipped, sums, leaves, order)

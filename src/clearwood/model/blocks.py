"""A block of rows through every tree, in the order that suits the caches."""

from typing import NamedTuple

import numpy as np

from clearwood.model.routing import WALKS, Block, Routes, Walks, add_leaf, descend, for_cells
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import entry, kernel
from clearwood.runtime.instructions import larger, smaller

NO_SKIPS = np.empty((0, 0), np.bool_)
NO_SUMS = np.empty((0, 0))
NO_LEAVES = np.empty((0, 0), np.intp)
AS_GIVEN = np.empty(0, np.intp)

# A band of rows goes through all the trees before the next, and this many cells stay in the cache.
BAND_CELLS = 1 << 15
# Rows that share a leaf in one tree take like paths in the others, so a band of them needs few
# nodes. Sorting by that leaf pays from these sizes on.
FEWEST_SORTED_ROWS, FEWEST_SORTED_TREES, FEWEST_SORTED_NODES = 2 * WALKS, 10, 100_000


class Errand(NamedTuple):
    """What to do with the rows. An empty array is not wanted."""

    skipped: Array
    """By tree and row: the pairs to leave out."""
    sums: Array
    """By row and slot: the leaves' values are added here."""
    leaves: Array
    """By row and tree: the leaves' numbers are put here."""
    order: Array


@kernel
def route_band(
    routes: Routes, cells: Array, width: int, first: int, last: int, errand: Errand, room: Array
) -> None:
    walks, rows, trees = Walks(room[0], room[1], room[2], room[3]), room[4], room[5]
    tree, place = 0, first
    while tree < len(routes.roots):
        count = 0
        while count < WALKS and tree < len(routes.roots):
            stop, root = smaller(last, place + WALKS - count), routes.roots[tree]
            for each in range(place, stop):
                row = errand.order[at(each)] if len(errand.order) else each
                walks.nodes[at(count)], walks.numbers[at(count)] = root, count
                walks.rows[at(count)], rows[at(count)], trees[at(count)] = row * width, row, tree
                count += len(errand.skipped) == 0 or not errand.skipped[at(tree), at(row)]
            tree, place = (tree, stop) if stop < last else (tree + 1, first)
        descend(routes, Block(cells), walks, count)
        for walk in range(count if len(errand.sums) else 0):
            add_leaf(routes, walks.leaves[walk], at(rows[walk]), errand.sums)
        for walk in range(count if len(errand.leaves) else 0):
            leaf = walks.leaves[walk] - routes.roots[at(trees[walk])]
            errand.leaves[at(rows[walk]), at(trees[walk])] = leaf


@entry
def route_rows(
    routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array, order: Array
) -> None:
    (n_rows, width), cells = block.shape, block.reshape(block.size)
    errand, room = Errand(skipped, sums, leaves, order), np.empty((6, WALKS), np.int64)
    routes, band = for_cells(routes, cells), larger(BAND_CELLS // width, WALKS)
    for first in range(0, n_rows, band):
        route_band(routes, cells, width, first, smaller(first + band, n_rows), errand, room)


def route_block(routes: Routes, block: Array, skipped: Array, sums: Array, leaves: Array) -> None:
    """Do an `Errand` for a C-ordered block of rows. Each row meets the trees in their order."""
    order = AS_GIVEN
    if (
        len(block) >= FEWEST_SORTED_ROWS
        and len(routes.roots) >= FEWEST_SORTED_TREES
        and len(routes.nodes) >= FEWEST_SORTED_NODES
    ):
        firsts = np.empty((len(block), 1), np.intp)
        route_rows(routes._replace(roots=routes.roots[:1]), block, NO_SKIPS, NO_SUMS, firsts, order)
        order = firsts[:, 0].argsort()
    route_rows(routes, block, skipped, sums, leaves, order)

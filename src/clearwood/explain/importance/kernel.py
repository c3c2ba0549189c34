"""Where rows would land if one group of columns came from another row, its *donor*.

A row keeps its leaf unless the donor answers a question on its path otherwise. So each row is
walked once, and a *detour* starts only at the first such question of each group.
"""

from typing import NamedTuple, Protocol

import numpy as np

from clearwood.model.nodes import FLAG_BITS, NO_TERM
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
from clearwood.runtime.compiling import entry, kernel, kernel_methods
from clearwood.runtime.instructions import select, smaller, trailing_zeros

# A detour's group, donor and row share one word, with this many bits for each of the last two.
ROW_BITS = 18
MAX_BLOCK_ROWS = 1 << ROW_BITS


@kernel
def mixed_row(group: int, donor: int, row: int) -> int:
    """Pack a row that takes one group's columns from a donor, for `Mixture.cell` to read."""
    return (group << ROW_BITS | donor) << ROW_BITS | row


@kernel
def lent_group(mixed: int) -> int:
    return mixed >> 2 * ROW_BITS


@kernel_methods
class Mixture(NamedTuple):
    """A block of rows, and which of them lend their values to which."""

    cells: Array
    rows: Array
    donors: Array
    """For each of `rows`, up to 63 of the block's rows."""
    groups: Array
    """By column. Those of group `n_groups` are never exchanged."""
    n_groups: int

    def cell(self, row: int, column: int) -> float:
        is_lent = self.groups[at(column)] == lent_group(row)
        source = select(is_lent, row >> ROW_BITS, row) & (MAX_BLOCK_ROWS - 1)
        return self.cells[at(source * len(self.groups) + column)]


class Tally(Protocol):
    def note(self, routes: Routes, row: int, variant: int, old: int, new: int) -> None:
        """Record a move between leaves.

        `row` is a place in `Mixture.rows`. Variants go by group, and then by donor.
        """


@kernel_methods
class Shifts(NamedTuple):
    """Sums the changes in prediction, by row and variant in turn, and then by slot."""

    sums: Array
    n_variants: int

    def note(self, routes: Routes, row: int, variant: int, old: int, new: int) -> None:
        add_leaf(routes, new, at(row * self.n_variants + variant), self.sums, 1.0)
        add_leaf(routes, old, at(row * self.n_variants + variant), self.sums, -1.0)


@kernel_methods
class Rises(NamedTuple):
    """Sums the rises in squared error by variant, for a single output."""

    sums: Array
    truth: Array
    """By row: the number, or the class's slot."""
    of_classes: bool

    def note(self, routes: Routes, row: int, variant: int, old: int, new: int) -> None:
        truth = self.truth[at(row)]
        before = error_in(routes, old, truth, self.of_classes)
        self.sums[at(variant)] += error_in(routes, new, truth, self.of_classes) - before


@kernel
def error_in(routes: Routes, leaf: int, truth: float, of_classes: bool) -> float:
    """Find a leaf's squared error. For classes that is 1 + sum(share**2) - 2 * the true share."""
    term = routes.nodes[at(leaf)]
    if not of_classes:
        return (term.number - truth) ** 2
    error = 1 + term.number * (term.number - 2 * (~term.code == truth))
    while term.link != NO_TERM:
        term = routes.terms[at(term.link)]
        error += term.number * (term.number - 2 * (~term.code == truth))
    return error


class Detours(NamedTuple):
    """The detours that wait to be walked, each with what `Tally.note` must be told."""

    walks: Walks
    rows: Array
    variants: Array
    old_leaves: Array
    diverted: Array
    """By group, a bit for each donor that has turned the present row from its path."""


@kernel
def dissenters_at(routes: Routes, mixture: Mixture, place: int, node: int, went_right: bool) -> int:
    """Set a bit for each of a row's donors that answers a node's question otherwise."""
    code, number = routes.nodes[at(node)].code, routes.nodes[at(node)].number
    column, width, dissenters = code >> FLAG_BITS, len(mixture.groups), 0
    is_exchanged = mixture.groups[at(column)] < mixture.n_groups
    for donor in range(mixture.donors.shape[1] if is_exchanged else 0):
        value = mixture.cells[at(mixture.donors[at(place), donor] * width + column)]
        dissents = goes_right(code, number, value, routes.levels, routes.cases) != went_right
        dissenters |= dissents << donor
    return dissenters


@kernel
def start_detours(
    routes: Routes, mixture: Mixture, place: int, node: int, leaf: int, detours: Detours, count: int
) -> int:
    """Retrace a row's path from `node` to `leaf`, add its detours, and return the new count."""
    row, n_donors, first = mixture.rows[at(place)], mixture.donors.shape[1], count
    while node != leaf:
        right = node + routes.nodes[at(node)].link
        # In preorder, the right child comes after every leaf on the left.
        went_right = leaf >= right
        group = mixture.groups[at(routes.nodes[at(node)].code >> FLAG_BITS)]
        dissenters = dissenters_at(routes, mixture, place, node, went_right)
        dissenters &= ~detours.diverted[at(group)]
        while dissenters:
            donor = trailing_zeros(dissenters)
            dissenters ^= 1 << donor
            detours.diverted[at(group)] |= 1 << donor
            mixed = mixed_row(group, mixture.donors[at(place), at(donor)], row)
            detours.walks.nodes[at(count)] = select(went_right, node + 1, right)
            detours.walks.rows[at(count)], detours.walks.numbers[at(count)] = mixed, count
            detours.rows[at(count)], detours.old_leaves[at(count)] = place, leaf
            detours.variants[at(count)] = group * n_donors + donor
            count += 1
        node = select(went_right, right, node + 1)
    # Clear only the groups that this row marked, since there may be thousands.
    for detour in range(first, count):
        detours.diverted[at(lent_group(detours.walks.rows[at(detour)]))] = 0
    return count


@kernel
def tally_tree(
    routes: Routes, root: int, mixture: Mixture, walks: Walks, detours: Detours, tally: Tally
) -> None:
    """Walk the rows a batch at a time, and their detours whenever a batch has gathered."""
    count, n_rows = 0, len(mixture.rows)
    for first in range(0, n_rows, WALKS):
        n_walks = smaller(WALKS, n_rows - first)
        for walk in range(n_walks):
            walks.nodes[walk], walks.numbers[walk] = root, walk
            walks.rows[walk] = mixture.rows[at(first + walk)] * len(mixture.groups)
        descend(routes, Block(mixture.cells), walks, n_walks)
        for walk in range(n_walks):
            place, leaf = first + walk, walks.leaves[walk]
            count = start_detours(routes, mixture, place, root, leaf, detours, count)
            if count >= WALKS or place == n_rows - 1:
                descend(routes, mixture, detours.walks, count)
                for each in range(count):
                    old, new = detours.old_leaves[each], detours.walks.leaves[each]
                    tally.note(routes, detours.rows[each], detours.variants[each], old, new)
                count = 0


@entry
def tally_detours(routes: Routes, mixture: Mixture, tally: Tally) -> None:
    """Tell `tally` of every change of leaf in every tree."""
    # Beyond a batch, one row can add a detour for each group and donor.
    room = np.empty((11, WALKS + mixture.n_groups * mixture.donors.shape[1]), np.int64)
    walks = Walks(room[0], room[1], room[2], room[3])
    others = Walks(room[4], room[5], room[6], room[7])
    detours = Detours(others, room[8], room[9], room[10], np.zeros(mixture.n_groups + 1, np.int64))
    # A row and a donor make a few walks.
    routes = for_cells(routes, mixture.cells, 4 * mixture.donors.size * len(routes.roots))
    for root in routes.roots:
        tally_tree(routes, root, mixture, walks, detours, tally)

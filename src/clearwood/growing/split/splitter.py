"""What the grower asks of a splitter, and the choice among a node's columns."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Criterion, Totals
from clearwood.growing.sample import Node, Sample
from clearwood.growing.split.context import (
    NO_SPLIT,
    TIE,
    Search,
    Split,
    SplitParams,
    Workspace,
    search_of,
)
from clearwood.growing.split.keys import gather_codes
from clearwood.growing.split.sorting import index_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, select, smaller
from clearwood.runtime.randomness import random_below

# A column that turns out constant does not use up `max_features`, which is worth over a
# point of accuracy where many columns are 0/1. But in a wide sparse table nearly all are
# constant, so the draws end here once any column has varied.
MAX_FREE_DRAWS = 128

# Columns are drawn ahead, so that a splitter can fetch them early or search several at once.
DRAWN_AT_ONCE, MIN_AHEAD = 8, 3


class Splitter:
    """An encoded table, with a way of finding a split in one of its columns.

    Each kind is also a named tuple, of the table and of any arrays that it works in.
    """

    if TYPE_CHECKING:

        @property
        def table(self) -> Any: ...

    def take_up(self, criterion: Any, sample: Sample, node: Node, work: Workspace) -> Totals:
        """Get ready to search a node."""
        rows = sample.rows[node.start : node.end]
        totals: Totals = criterion.prepare(rows, sample.weights, work.tallies)
        return totals

    def expect(
        self, coming: Array, wanted: int, criterion: Any, sample: Sample, node: Node, search: Search
    ) -> None:
        """Learn the columns to be searched, from this one on, until `wanted` more have varied."""

    def gather(self, column: int, sample: Sample, node: Node, work: Workspace) -> tuple[int, int]:
        """Put the node's codes in ``work.keys``, and return the lowest and highest."""
        rows = sample.rows[at(node.start) : at(node.end)]
        return gather_codes(self.table, self.table.columns[at(column)], rows, work.keys)

    def improve(
        self,
        best: Split,
        criterion: Any,
        sample: Sample,
        node: Node,
        split_params: SplitParams,
        search: Search,
        work: Workspace,
    ) -> tuple[Split, bool]:
        """Return the better of `best` and the column's split, and whether the column varies."""
        raise NotImplementedError

    def follow(self, sample: Sample, node: Node, cut: int, work: Workspace) -> None:
        """Learn that a node's rows have been parted by ``work.keys``."""


class Columns(NamedTuple):
    """One thread's list of the columns."""

    order: Array
    """A node's constant columns come first. Its descendants rearrange only the rest."""
    splits: Array
    """For gain ratio: each searched column's best split, as a row of numbers."""


def make_columns(width: int, gain_ratio: bool) -> Columns:
    splits = np.empty((width if gain_ratio else 0, len(Split._fields)))
    return Columns(np.empty(width, np.uint32), splits)


@kernel
def swap(array: Array, first: int, second: int) -> None:
    array[at(first)], array[at(second)] = array[at(second)], array[at(first)]


@kernel
def draw_columns(order: Array, start: int, random: Array) -> int:
    """Draw the next few columns from among those not yet drawn, and return where they end."""
    end = smaller(start + DRAWN_AT_ONCE, len(order))
    for place in range(start, end):
        swap(order, place, place + random_below(random, len(order) - place))
    return end


@kernel
def keep_split(row: Array, split: Split) -> None:
    row[0], row[1], row[2], row[3], row[4], row[5], row[6], row[7] = split


@kernel
def kept_split(row: Array) -> Split:
    return Split(row[0], row[1], int(row[2]), int(row[3]), int(row[4]), row[5] > 0, row[6], row[7])


@kernel
def best_gain_ratio(splits: Array, count: int, node: Totals) -> Split:
    """Choose as C4.5 does: by gain over split entropy, among gains of the average or more."""
    average = 0.0
    for place in range(count):
        average += kept_split(splits[place]).merit / count
    best, top = NO_SPLIT, -np.inf
    for place in range(count):
        split = kept_split(splits[place])
        share = min(max(split.left_weight / node.weight, TIE), 1 - TIE)
        ratio = split.merit / -(share * math.log(share) + (1 - share) * math.log(1 - share))
        tie = TIE * node.impurity
        better = ratio > top + tie or (ratio >= top - tie and split.column < best.column)
        if better and split.merit >= average - tie:
            best, top = split, ratio
    return best


@kernel
def find_split(
    splitter: Splitter,
    criterion: Criterion,
    split_params: SplitParams,
    sample: Sample,
    node: Node,
    totals: Totals,
    columns: Columns,
    work: Workspace,
    best: Split,
    known: int,
) -> tuple[Split, int]:
    """Search `max_features` columns that vary in the node, drawn without replacement.

    The first `known` columns are constant. Return the best split, which may still be `best`,
    and how many columns are now known to be constant.
    """
    tie = TIE * totals.impurity
    order, constants = columns.order, known
    most_draws = larger(split_params.max_features, MAX_FREE_DRAWS)
    kept = 0
    shuffled = constants if split_params.shuffles else len(order)
    for drawn in range(known, len(order)):
        if shuffled < drawn + MIN_AHEAD:
            shuffled = draw_columns(order, shuffled, work.random)
        search = search_of(index_of(order[at(drawn)]), totals, node, split_params, sample)
        wanted = split_params.max_features - (drawn - constants)
        splitter.expect(order[at(drawn) : at(shuffled)], wanted, criterion, sample, node, search)
        best, varies = splitter.improve(best, criterion, sample, node, split_params, search, work)
        swap(order, drawn, select(varies, drawn, constants))
        constants += not varies
        if split_params.gain_ratio and best.column >= 0:
            keep_split(columns.splits[kept], best)
            best, kept = NO_SPLIT, kept + 1
        # No later column can beat a split that leaves both sides pure.
        perfect = split_params.shuffles and best.merit >= totals.impurity - tie
        varying = drawn + 1 - constants
        tired = varying > 0 and drawn + 1 - known >= most_draws
        if perfect or tired or varying == split_params.max_features or sample.stop[0]:
            break
    if split_params.gain_ratio:
        best = best_gain_ratio(columns.splits, kept, totals)
    return best, constants

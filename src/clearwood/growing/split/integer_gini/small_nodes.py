"""A small node's best cuts in a block of columns at once, one column in each lane.

As in `pairwise`, each row's key is tried as the cut, with no sorting. A *survey* holds what
was found until the grower asks for each column in its turn.
"""

from typing import NamedTuple

import numpy as np

from clearwood.data.encoding.codes import DenseCodes
from clearwood.growing.criteria.classes import Gini
from clearwood.growing.split.context import Search, Split
from clearwood.growing.split.integer_gini.class_histogram import (
    LINE,
    ROWS,
    VoteTable,
    gains_at,
    line_of,
    lines_in_use,
    where_allowed,
)
from clearwood.growing.split.keys import LAST_KEY, codes_of
from clearwood.runtime.arrays import Array, aligned_zeros, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import word_at
from clearwood.runtime.simd import (
    BLOCK,
    Lanes,
    block_of,
    four_blocks_of,
    load_block,
    lower,
    store,
    upper,
    where,
)

# The work is quadratic, and past this a column at a time wins.
MAX_ROWS = 24


class Survey(NamedTuple):
    keys: Array
    gains: Array
    """These two are by row and lane, and the others by lane."""
    lowest: Array
    highest: Array
    tops: Array
    cuts: Array
    gaps: Array
    lanes: Array
    """The lane of the column being searched, and how many were surveyed."""


def make_survey() -> Survey:
    whole, real = np.dtype(np.int32), np.dtype(np.float64)
    return Survey(
        keys=aligned_zeros((MAX_ROWS + 4) * BLOCK, whole),
        gains=aligned_zeros(MAX_ROWS * BLOCK, real),
        lowest=np.zeros(BLOCK, whole),
        highest=np.zeros(BLOCK, whole),
        tops=np.zeros(BLOCK),
        cuts=np.zeros(BLOCK, whole),
        gaps=np.zeros(BLOCK, whole),
        lanes=np.zeros(2, np.int64),
    )


@kernel
def gather_lanes(survey: Survey, table: DenseCodes, columns: Array, rows: Array) -> None:
    for lane in range(len(columns)):
        column = table.columns[columns[lane]]
        codes, step = codes_of(table, column, len(rows))
        mask = (1 << 8 * column.width) - 1
        for position in range(len(rows)):
            survey.keys[at(BLOCK * position + lane)] = word_at(codes, step * rows[position]) & mask


@kernel
def add_row(left: Array, line: int, keys: Array, own: Lanes, votes: int, rows: int) -> None:
    """Add a row's votes at all the cuts that have it on their left, four rows' cuts a step."""
    for start in range(0, BLOCK * rows, 4 * BLOCK):
        for cut in range(start, start + 4 * BLOCK, BLOCK):
            added = where(own > load_block(keys, cut), 0, block_of(votes))
            store(left, line + cut, load_block(left, line + cut) + added)


@kernel
def count_by_pairs(survey: Survey, table: VoteTable, gini: Gini, search: Search) -> None:
    rows, keys = search.node.rows, survey.keys
    for start in range(0, BLOCK * rows, 4 * BLOCK):
        for slot in range(lines_in_use(search)):
            store(table.left, line_of(gini, slot, search.node) + start, four_blocks_of(0))
    lowest = highest = load_block(keys, 0)
    for position in range(rows):
        own = load_block(keys, BLOCK * position)
        lowest, highest = lower(lowest, own), upper(highest, own)
        add_row(table.left, table.lines[position], keys, own, table.votes[position], rows)
    for position in range(rows if search.min_rows > 1 else 0):
        add_row(table.left, LINE * ROWS, keys, load_block(keys, BLOCK * position), 1, rows)
    store(survey.lowest, 0, lowest)
    store(survey.highest, 0, highest)


@kernel
def gaps_after(keys: Array, cuts: Lanes, rows: int) -> Lanes:
    above = block_of(LAST_KEY)
    for position in range(rows):
        other = load_block(keys, BLOCK * position)
        above = lower(above, where(other > cuts, other, LAST_KEY))
    return above - cuts


@kernel
def choose_cuts(survey: Survey, tops: Lanes, search: Search) -> None:
    """Among each lane's cuts that tie for its top gain, find the widest, then the lowest."""
    best, widest = block_of(LAST_KEY), block_of(0)
    for position in range(search.node.rows):
        cuts = load_block(survey.keys, BLOCK * position)
        tied = load_block(survey.gains, BLOCK * position) >= tops - search.tie
        if search.widest_gap:
            gaps = where(tied, gaps_after(survey.keys, cuts, search.node.rows), -1)
            best, widest = where(gaps > widest, cuts, best), upper(gaps, widest)
            tied = gaps == widest
        best = lower(best, where(tied, cuts, LAST_KEY))
    store(survey.cuts, 0, best)
    store(survey.gaps, 0, widest)


@kernel
def take_survey(survey: Survey, table: VoteTable, gini: Gini, search: Search) -> None:
    """Find each lane's range of keys, its top gain and its best cut."""
    count_by_pairs(survey, table, gini, search)
    tops = block_of(-np.inf)
    for cut in range(0, BLOCK * search.node.rows, BLOCK):
        weights, gains = gains_at(table, gini, cut, search.node)
        gains = where_allowed(gains, weights, table, cut, search)
        store(survey.gains, cut, gains)
        tops = upper(gains, tops)
    store(survey.tops, 0, tops)
    choose_cuts(survey, tops, search)


@kernel
def surveyed_split(survey: Survey, search: Search) -> tuple[Split, int, int]:
    """Give the best split in the column being searched, and its lowest and highest key."""
    lane = at(survey.lanes[0])
    top, cut, gap = survey.tops[lane], signed(survey.cuts[lane]), signed(survey.gaps[lane])
    column = search.column if top > -np.inf else -1
    split = Split(top, top, column, cut, gap, False, 0.0, 0.0)
    return split, signed(survey.lowest[lane]), signed(survey.highest[lane])

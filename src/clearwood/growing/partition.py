"""Carrying out a split: the node's rows are parted between its children."""

from typing import Any, NamedTuple

from clearwood.growing.numeric import replace_key
from clearwood.growing.sample import MISSING_UNMET, MISSING_WENT_LEFT, MISSING_WENT_RIGHT
from clearwood.growing.search import Split, Workspace
from clearwood.growing.sorting import index_of, item_of, key_of
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import choose, larger, smaller
from clearwood.schema.codes import MISSING

LAST_KEY = (1 << 31) - 1


class Parted(NamedTuple):
    """How many rows went left; the other fields are those of a `SPLIT` record."""

    left_rows: int
    below: int
    above: int
    missing: int


@kernel
def partition(rows: Array, keys: Array, cut: int, spare: Array) -> tuple[int, int, int]:
    """Move the rows with keys up to `cut` to the front, keeping each side in order.

    Every row is written to both sides and only one count advances, so nothing branches.
    Return the left's size, and as items the rows nearest the cut on either side.
    """
    left = right = 0
    below, above = 0, item_of(LAST_KEY, 0)
    for position in range(len(rows)):
        row = rows[position]
        goes_left = keys[position] <= cut
        rows[at(left)] = spare[at(right)] = row
        left += goes_left
        right += 1 - goes_left
        item = item_of(keys[position], row)
        below = larger(below, choose(goes_left, item, below))
        above = smaller(above, choose(goes_left, above, item))
    for position in range(right):
        rows[at(left + position)] = spare[position]
    return left, below, above


@kernel
def carry_out(
    split: Split, column: Any, lowest: int, rows: Array, by_row: bool, work: Workspace
) -> Parted:
    """Part the rows, whose codes are in ``work.keys``."""
    meets_missing = column.has_missing and lowest == MISSING
    missing_left = split.missing_left
    if column.is_category:
        first = work.side_starts[split.column]
        missing_left = not work.sides[first + MISSING]
        for position in range(len(rows)):
            work.keys[position] = work.sides[at(first + work.keys[position])]
    elif meets_missing and not missing_left:
        replace_key(work.keys, len(rows), MISSING, LAST_KEY)
    missing = MISSING_WENT_LEFT if missing_left else MISSING_WENT_RIGHT
    left, below, above = partition(rows, work.keys, split.cut, work.picked)
    only_missing = key_of(above) == LAST_KEY
    below = index_of(below) if by_row else key_of(below)
    above = index_of(above) if by_row else key_of(above)
    return Parted(
        left, below, -1 if only_missing else above, missing if meets_missing else MISSING_UNMET
    )

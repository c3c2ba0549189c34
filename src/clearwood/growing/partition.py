"""Carrying out a split: the node's rows are parted between its children."""

from typing import Any, NamedTuple

from clearwood.growing.keys import LAST_KEY, replace_key
from clearwood.growing.sample import MISSING_UNMET, MISSING_WENT_LEFT, MISSING_WENT_RIGHT
from clearwood.growing.search import Split, Workspace
from clearwood.growing.sorting import index_of, item_of, key_of
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.schema.codes import MISSING

# The search for a cut's neighbours ends once it has met the two adjacent keys.
ROWS_BETWEEN_LOOKS = 64


class Parted(NamedTuple):
    """How many rows went left; the other fields are those of a `SPLIT` record."""

    left_rows: int
    below: int
    above: int
    missing: int


@long_loop
def partition(rows: Array, keys: Array, cut: int, spare: Array) -> int:
    """Move the rows with keys up to `cut` to the front, in order, and count them.

    Every row is written to both sides and only one count advances, so nothing branches.
    """
    left = 0
    for position in range(len(rows)):
        row, goes_left = rows[position], keys[position] <= cut
        rows[at(left)] = spare[at(position - left)] = row
        left += goes_left
    for position in range(len(rows) - left):
        rows[at(left + position)] = spare[position]
    return left


@kernel
def neighbours(rows: Array, keys: Array, cut: int) -> tuple[int, int]:
    """Find, as items, a row with the nearest key on each side of the cut.

    Counted from just above the cut, and wrapping round, those keys come last and first.
    """
    origin = item_of(cut + 1, 0)
    below, above = at(0), ~at(0)
    for start in range(0, len(rows), ROWS_BETWEEN_LOOKS):
        for position in range(start, min(start + ROWS_BETWEEN_LOOKS, len(rows))):
            distance = at(item_of(keys[at(position)], rows[at(position)]) - origin)
            below, above = max(below, distance), min(above, distance)
        if key_of(signed(below)) == -1 and key_of(signed(above)) == 0:
            break
    return signed(below) + origin, signed(above) + origin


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
    below, above = neighbours(rows, work.keys, split.cut)
    left = partition(rows, work.keys, split.cut, work.picked)
    only_missing = key_of(above) == LAST_KEY
    below = index_of(below) if by_row else key_of(below)
    above = index_of(above) if by_row else key_of(above)
    return Parted(
        left, below, -1 if only_missing else above, missing if meets_missing else MISSING_UNMET
    )

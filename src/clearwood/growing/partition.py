"""Apply a split: partition a node's samples between its children."""

from typing import Any, NamedTuple

from clearwood.data.encoding.codes import MISSING
from clearwood.growing.split.context import Split, Workspace
from clearwood.growing.split.node_codes import LAST_KEY, keys_around, position_of, replace_key
from clearwood.growing.tree_state import MISSING_NOT_SEEN, MISSING_WENT_LEFT, MISSING_WENT_RIGHT
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import popcount
from clearwood.runtime.simd import (
    BLOCK,
    LANE_INDICES,
    Vector,
    compress,
    load_block,
    load_first,
    movemask,
    store,
    store_first,
)


class PartitionResult(NamedTuple):
    """How many samples went left; the other fields are those of a `SPLIT` record."""

    left_rows: int
    below: int
    above: int
    missing: int


@kernel
def store_within(rows: Array, start: int, block: Vector) -> None:
    """Store a vector without writing past the node, whose neighbour may be another thread's."""
    if start + BLOCK <= len(rows):
        store(rows, start, block)
    else:
        store_first(rows, start, len(rows) - start, block)


@kernel
def partition(rows: Array, keys: Array, cut: int, spare: Array) -> int:
    """Stable partition: move the samples with keys up to `cut` to the front, and count them.

    Each vector of samples is compressed to both sides, so the loop is branch-free.
    """
    left = 0
    for start in range(0, len(rows), BLOCK):
        remaining = len(rows) - start
        block = load_first(rows, start, remaining)
        is_row = load_block(LANE_INDICES, 0) < remaining
        go_left = movemask(is_row & (load_block(keys, start) <= cut))
        store_within(rows, left, compress(block, go_left))
        store(spare, start - left, compress(block, go_left ^ 0xFF))
        left += popcount(go_left)
    for start in range(0, len(rows) - left, BLOCK):
        store_within(rows, left + start, load_block(spare, start))
    return left


@kernel
def apply_split(
    split: Split, feature: Any, lowest: int, rows: Array, by_row: bool, work: Workspace
) -> PartitionResult:
    """Partition the samples, whose codes are in ``work.keys``."""
    meets_missing = feature.has_missing and lowest == MISSING
    missing_left = split.missing_left
    if feature.is_category:
        first = work.side_starts[split.feature]
        missing_left = not work.sides[first + MISSING]
        for position in range(len(rows)):
            work.keys[position] = work.sides[at(first + work.keys[position])]
    elif meets_missing and not missing_left:
        replace_key(work.keys, len(rows), MISSING, LAST_KEY)
    missing = MISSING_WENT_LEFT if missing_left else MISSING_WENT_RIGHT
    below, above = keys_around(work.keys, len(rows), split.cut)
    only_missing = above == LAST_KEY
    if by_row:
        below = signed(rows[at(position_of(work.keys, below))])
        above = signed(rows[at(position_of(work.keys, above))])
    left = partition(rows, work.keys, split.cut, work.picked)
    return PartitionResult(
        left, below, -1 if only_missing else above, missing if meets_missing else MISSING_NOT_SEEN
    )

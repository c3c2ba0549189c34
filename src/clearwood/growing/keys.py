"""Passes over a node's keys: its rows' codes in the column being searched."""

from typing import Any

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import BLOCK, choose, key_range, larger, smaller, word_at
from clearwood.schema.codes import MISSING, DenseCodes

LAST_KEY = (1 << 31) - 1

# For fewer rows, a second pass with vector instructions costs more than it saves.
FEWEST_FOR_VECTORS = 4 * BLOCK


@kernel
def copy_codes(codes: Array, step: int, width: int, rows: Array, keys: Array) -> None:
    for position in range(len(rows)):
        keys[position] = word_at(codes, step * rows[position]) & ((1 << 8 * width) - 1)


@long_loop
def gather_many(codes: Array, step: int, width: int, rows: Array, keys: Array) -> tuple[int, int]:
    # With constant sizes, the compiler needs no multiplication and no mask.
    if step == 1:
        copy_codes(codes, 1, 1, rows, keys)
    elif step == width == 2:
        copy_codes(codes, 2, 2, rows, keys)
    else:
        copy_codes(codes, step, width, rows, keys)
    return key_range(keys, len(rows))


@kernel
def gather_codes(table: DenseCodes, column: Any, rows: Array, keys: Array) -> tuple[int, int]:
    """Copy some rows' codes in one column to `keys`, and return the lowest and highest."""
    by_row = len(rows) <= table.most_rows_by_row
    start, step = (column.row_start, table.row_bytes) if by_row else (column.start, column.width)
    codes = table.bytes[start:]
    if len(rows) < FEWEST_FOR_VECTORS:
        mask = (1 << 8 * column.width) - 1
        lowest, highest = mask, 0
        for position in range(len(rows)):
            key = keys[position] = word_at(codes, step * rows[position]) & mask
            lowest, highest = smaller(lowest, key), larger(highest, key)
        return lowest, highest
    return gather_many(codes, step, column.width, rows, keys)


@kernel
def keys_around(keys: Array, count: int, cut: int) -> tuple[int, int]:
    """Find the highest key up to `cut`, or -1, and the lowest above it, or `LAST_KEY`."""
    below, above = -1, LAST_KEY
    for position in range(count):
        key = keys[position]
        below = larger(below, choose(key <= cut, key, -1))
        above = smaller(above, choose(key <= cut, LAST_KEY, key))
    return below, above


@kernel
def replace_key(keys: Array, count: int, old: int, new: int) -> None:
    for position in range(count):
        keys[position] = choose(keys[position] == old, new, keys[position])


@kernel
def lowest_present(keys: Array, count: int, highest: int) -> int:
    lowest = highest
    for position in range(count):
        lowest = smaller(lowest, choose(keys[position] == MISSING, highest, keys[position]))
    return lowest

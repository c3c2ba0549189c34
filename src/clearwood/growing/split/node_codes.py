"""Gather and scan a node's *keys*: its samples' rank codes in the feature being searched."""

from typing import Any

from clearwood.data.encoding.codes import MISSING, DenseCodes
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel, long_loop
from clearwood.runtime.instructions import larger, select, smaller, trailing_zeros, word_at
from clearwood.runtime.simd import (
    BLOCK,
    broadcast_block,
    greatest,
    least,
    load_block,
    lower,
    movemask,
    store,
    upper,
    where,
)

LAST_KEY = (1 << 31) - 1

# For fewer samples, a second pass with vector instructions costs more than it saves.
MIN_FOR_VECTORS = 4 * BLOCK


@kernel
def copy_codes(codes: Array, step: int, width: int, rows: Array, keys: Array) -> None:
    for position in range(len(rows)):
        keys[position] = word_at(codes, step * rows[position]) & ((1 << 8 * width) - 1)


@kernel
def pad(keys: Array, count: int) -> None:
    """Repeat the first key after the last, so that all can be read in whole vectors."""
    store(keys, count, broadcast_block(keys[0]))


@kernel
def key_range(keys: Array, count: int) -> tuple[int, int]:
    pad(keys, count)
    lowest = highest = load_block(keys, 0)
    for start in range(BLOCK, count, BLOCK):
        block = load_block(keys, start)
        lowest, highest = lower(lowest, block), upper(highest, block)
    return signed(least(lowest)), signed(greatest(highest))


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
def codes_of(table: DenseCodes, feature: Any, n_rows: int) -> tuple[Array, int]:
    """Return a feature's codes and their stride, from the layout that suits this node size."""
    by_row = n_rows <= table.max_row_major_rows
    start, step = (feature.row_start, table.row_bytes) if by_row else (feature.start, feature.width)
    return table.bytes[at(start) :], step


@kernel
def gather_codes(table: DenseCodes, feature: Any, rows: Array, keys: Array) -> tuple[int, int]:
    """Copy some samples' codes in one feature to `keys`, and return the lowest and highest."""
    codes, step = codes_of(table, feature, len(rows))
    if len(rows) < MIN_FOR_VECTORS:
        mask = (1 << 8 * feature.width) - 1
        lowest, highest = mask, 0
        for position in range(len(rows)):
            key = keys[position] = word_at(codes, step * rows[position]) & mask
            lowest, highest = smaller(lowest, key), larger(highest, key)
        return lowest, highest
    return gather_many(codes, step, feature.width, rows, keys)


@kernel
def keys_around(keys: Array, count: int, cut: int) -> tuple[int, int]:
    """Find the highest key up to `cut`, or -1, and the lowest above it, or `LAST_KEY`."""
    pad(keys, count)
    below, above = broadcast_block(-1), broadcast_block(LAST_KEY)
    for start in range(0, count, BLOCK):
        block = load_block(keys, start)
        below = upper(below, where(block > cut, -1, block))
        above = lower(above, where(block > cut, block, LAST_KEY))
    return signed(greatest(below)), signed(least(above))


@kernel
def position_of(keys: Array, key: int) -> int:
    """Find a key that is known to be there."""
    start = found = 0
    while not found:
        start, found = start + BLOCK, movemask(load_block(keys, start) == key)
    return start - BLOCK + trailing_zeros(found)


@kernel
def replace_key(keys: Array, count: int, old: int, new: int) -> None:
    for position in range(count):
        keys[position] = select(keys[position] == old, new, keys[position])


@kernel
def move_missing(
    keys: Array, count: int, lowest: int, highest: int, attempt: int
) -> tuple[int, int]:
    """Give missing values the key above all present ones, and at attempt 1 the key below.

    Return the new range. The first attempt includes the split of missing values from all others.
    """
    old, new = (highest + 1, lowest - 1) if attempt else (MISSING, highest + 1)
    replace_key(keys, count, old, new)
    return lowest - attempt, highest + 1 - attempt


@kernel
def lowest_present(keys: Array, count: int, highest: int) -> int:
    lowest = highest
    for position in range(count):
        lowest = smaller(lowest, select(keys[position] == MISSING, highest, keys[position]))
    return lowest

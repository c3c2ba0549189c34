"""SIMD vectors compute what NumPy computes."""

import operator

import numba
import numpy as np
import pytest

from clearwood.runtime import simd
from clearwood.runtime.instructions import word_at
from clearwood.runtime.simd import BLOCK, WIDTH, load, load_block, store

INTEGERS = np.array([[5, -3, 0, 900, 7, -41, 2, 7], [1, 4, 0, 2, 7, 3, 5, 6]], np.int32)
FLOATS = np.array([[1.5, -2.25, 3.0, 1e10], [0.1, 4.0, 3.0, -7.0]])
ARITHMETIC = [operator.add, operator.sub, operator.mul]
BITWISE = [operator.and_, operator.or_, operator.lshift, operator.rshift]
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ge, operator.gt]


def apply(function, array, dtype=None):
    """Apply a function to an array's vector, and return the lanes of the result."""
    read, result = load if len(array) == WIDTH else load_block, np.empty_like(array, dtype)
    numba.njit(lambda a, out: store(out, 0, function(read(a, 0))))(array, result)
    return result


@pytest.mark.parametrize(
    ("function", "operands"),
    [(function, INTEGERS) for function in ARITHMETIC + BITWISE]
    + [(function, FLOATS) for function in [*ARITHMETIC, operator.truediv]],
)
def test_operators_work_lane_by_lane_and_broadcast_a_scalar(function, operands):
    read = load if operands is FLOATS else load_block

    @numba.njit
    def compute(a, b, out):
        store(out[0], 0, function(read(a, 0), read(b, 0)))
        store(out[1], 0, function(read(a, 0), 3))
        store(out[2], 0, function(3, read(b, 0)))

    (a, b), result = operands, np.empty_like(operands[[0, 0, 0]])
    compute(a, b, result)
    np.testing.assert_array_equal(result, [function(a, b), function(a, 3), function(3, b)])


@pytest.mark.parametrize("function", COMPARISONS)
@pytest.mark.parametrize("operands", [INTEGERS, FLOATS * [1, np.nan, 1, 1]], ids=["int", "float"])
def test_a_comparison_gives_a_bit_mask_and_selects_lanes(function, operands):
    read = load_block if operands is INTEGERS else load

    @numba.njit
    def compute(a, b, out):
        condition = function(read(a, 0), read(b, 0))
        store(out, 0, simd.where(condition, read(a, 0), 99))
        return simd.movemask(condition)

    (a, b), result = operands, np.empty_like(operands[0])
    assert compute(a, b, result) == np.packbits(function(a, b), bitorder="little")[0]
    np.testing.assert_array_equal(result, np.where(function(a, b), a, 99))


def test_maximum_and_minimum_give_the_second_operand_where_either_is_nan():
    @numba.njit
    def compute(a, b, out):
        store(out[0], 0, simd.upper(load(a, 0), load(b, 0)))
        store(out[1], 0, simd.lower(load(a, 0), load(b, 0)))

    result = np.empty((2, WIDTH))
    compute(np.array([1, 5, np.nan, 2]), np.array([3, 4, 6, np.nan]), result)
    np.testing.assert_array_equal(result, [[3, 5, 6, np.nan], [1, 4, 6, np.nan]])


@pytest.mark.parametrize(
    ("function", "ufunc"),
    [
        (simd.greatest, np.maximum),
        (simd.least, np.minimum),
        (simd.reduce_sum, np.add),
        (simd.reduce_or, np.bitwise_or),
    ],
)
def test_a_reduction_takes_every_lane(function, ufunc):
    reduce = numba.njit(lambda a: function(load_block(a, 0)))
    for shift in range(BLOCK):
        array = np.roll(1 << np.arange(BLOCK, dtype=np.int32), shift)
        assert reduce(array) == ufunc.reduce(array)


def test_casts_square_roots_and_prefix_sums_are_numpys():
    for function, array, expected in [
        (simd.to_float64, INTEGERS[0], INTEGERS[0].astype(np.float64)),
        (simd.to_float32, FLOATS[1], FLOATS[1].astype(np.float32)),
        (simd.to_int32, FLOATS[1] * 1.9, (FLOATS[1] * 1.9).astype(np.int32)),
        (simd.vector_sqrt, abs(FLOATS[0]), np.sqrt(abs(FLOATS[0]))),
        (simd.prefix_sums, INTEGERS[0], INTEGERS[0].cumsum(dtype=np.int32)),
    ]:
        np.testing.assert_array_equal(apply(function, array, expected.dtype), expected)


def test_vectors_are_built_from_scalars():
    @numba.njit
    def fill(floats, integers):
        store(floats, 0, simd.vector_of(1, 2, 3, 4))
        store(floats, WIDTH, simd.spread(0.5))
        store(integers, 0, simd.broadcast_block(-7))
        store(integers, BLOCK, simd.broadcast_four_blocks(9))

    floats, integers = np.empty(2 * WIDTH), np.empty(5 * BLOCK, np.int32)
    fill(floats, integers)
    assert floats.tolist() == [1, 2, 3, 4] + [0.5] * WIDTH
    assert integers.tolist() == [-7] * BLOCK + [9] * 4 * BLOCK


def test_compress_moves_the_selected_lanes_to_the_front_for_every_mask():
    compress = numba.njit(lambda a, mask, out: store(out, 0, simd.compress(load_block(a, 0), mask)))
    array, result = INTEGERS[0], np.empty(BLOCK, np.int32)
    for mask in range(1 << BLOCK):
        compress(array, mask, result)
        selected = np.unpackbits(np.uint8(mask), bitorder="little") == 1
        assert result.tolist() == [*array[selected], *array[~selected]]


def test_a_masked_load_or_store_touches_only_its_first_lanes():
    @numba.njit
    def copy(a, count, loaded, stored):
        store(loaded, 0, simd.load_first(a, 0, count))
        simd.store_first(stored, 0, count, load_block(a, 0))

    for count in range(BLOCK + 3):
        loaded, stored = np.full((2, BLOCK), -1, np.int32)
        copy(INTEGERS[0], count, loaded, stored)
        np.testing.assert_array_equal(loaded, np.where(np.arange(BLOCK) < count, INTEGERS[0], 0))
        np.testing.assert_array_equal(stored, np.where(np.arange(BLOCK) < count, INTEGERS[0], -1))


ACCESSES = {
    "load": (lambda a, i: simd.reduce_sum(load_block(a, i)), np.int32, BLOCK),
    "store": (lambda a, i: store(a, i, simd.spread(1.0)), np.float64, WIDTH),
    "masked load": (lambda a, i: simd.reduce_sum(simd.load_first(a, i, 3)), np.int32, 3),
    "masked store": (
        lambda a, i: simd.store_first(a, i, 99, simd.broadcast_block(1)),
        np.int32,
        BLOCK,
    ),
    "word": (lambda a, i: word_at(a, i), np.uint8, 4),
}


@pytest.mark.parametrize(("access", "dtype", "n_items"), ACCESSES.values(), ids=ACCESSES)
def test_the_bounds_check_covers_the_first_and_the_last_lane(access, dtype, n_items):
    checked, array = numba.njit(boundscheck=True)(access), np.zeros(40, dtype)[10:30]
    checked(array, 0)
    checked(array, len(array) - n_items)
    for start in -1, len(array) - n_items + 1:
        with pytest.raises(IndexError):
            checked(array, start)

"""SIMD vectors for kernels: several numbers, or *lanes*, in one vector register.

Vectors support the arithmetic, bitwise and comparison operators. A scalar operand is
broadcast to every lane. Integers are signed.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import address
from clearwood.runtime.numba_internals import has_avx2
from clearwood.runtime.simd_type import (
    INT32,
    SimdType,
    as_vector,
    call,
    common_vector_type,
    compare,
    instruction,
    is_integer,
    shuffle,
)

Vector = Any
"""For annotations."""

WIDTH = 4
"""How many 64-bit numbers fill a register."""
BLOCK = 8
"""How many 32-bit numbers fill a register. A vector of this many lanes is a *block*."""

LANE_INDICES = np.arange(BLOCK, dtype=np.int32)

INT32_BLOCK = ir.VectorType(INT32, BLOCK)


def make_load(count: int) -> Any:
    """Make the function that reads ``array[start : start + count]``."""

    @intrinsic
    def load(typing_context: Any, array: Any, start: Any) -> Any:
        lanes = SimdType(array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            kind = context.get_value_type(lanes)
            pointer = address(context, builder, array, arguments, kind, count)
            return builder.load(pointer, align=1)

        return lanes(array, types.intp), generate

    return load


load, load_block, load_four_blocks = make_load(WIDTH), make_load(BLOCK), make_load(4 * BLOCK)


@intrinsic
def store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes to an array of their type, from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = address(context, builder, array, arguments[:2], arguments[2].type, lanes.count)
        builder.store(arguments[2], pointer, align=1)

    fits = SimdType(array.dtype, lanes.count) == lanes
    return (types.void(array, types.intp, lanes), generate) if fits else None


def masked_address(
    context: Any, builder: Any, array_type: Any, array: Any, start: Any, count: Any
) -> tuple[Any, Any]:
    """Point at a block, and make the mask of its first `count` lanes."""
    n_items = emit_max(builder, emit_min(builder, count, count.type(BLOCK)), count.type(1))
    counts = as_vector(context, builder, count, types.intp, SimdType(types.int32, BLOCK))
    mask = builder.icmp_signed("<", counts.type(list(range(BLOCK))), counts)
    return address(context, builder, array_type, (array, start), INT32_BLOCK, n_items), mask


@intrinsic
def load_first(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """Read at most `count` 32-bit numbers into a block, and make the other lanes zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, mask = masked_address(context, builder, array, *arguments[:3])
        return call(
            builder,
            INT32_BLOCK,
            "llvm.masked.load.v8i32.p0",
            pointer,
            INT32(4),
            mask,
            INT32_BLOCK(None),
        )

    return SimdType(types.int32, BLOCK)(array, types.intp, types.intp), generate


@intrinsic
def store_first(typing_context: Any, array: Any, start: Any, count: Any, block: Any) -> Any:
    """Write at most `count` lanes of a block, and touch nothing beyond them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, mask = masked_address(context, builder, array, *arguments[:3])
        call(
            builder,
            ir.VoidType(),
            "llvm.masked.store.v8i32.p0",
            arguments[3],
            pointer,
            INT32(4),
            mask,
        )

    return types.void(array, types.intp, types.intp, block), generate


@intrinsic
def vector_of(typing_context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    lanes = SimdType(types.float64, WIDTH)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)(None)
        for lane, number in enumerate(arguments):
            vector = builder.insert_element(vector, number, INT32(lane))
        return vector

    return lanes(*[types.float64] * WIDTH), generate


def make_broadcast(count: int) -> Any:
    """Make the function that broadcasts a scalar to every lane, as float64 or else int32."""

    @intrinsic
    def broadcast(typing_context: Any, number: Any) -> Any:
        lanes = SimdType(types.float64 if isinstance(number, types.Float) else types.int32, count)
        return instruction(lanes, (number,), lanes, lambda builder, vector: vector)

    return broadcast


spread, broadcast_block, broadcast_four_blocks = (
    make_broadcast(WIDTH),
    make_broadcast(BLOCK),
    make_broadcast(4 * BLOCK),
)


def make_cast(number: Any, kind: Any, from_integer: str, from_float: str) -> Any:
    """Make the function that turns lanes of int32 or float64 into another type."""

    @intrinsic
    def convert(typing_context: Any, lanes: Any) -> Any:
        def emit(builder: Any, vector: Any) -> Any:
            change = getattr(builder, from_integer if is_integer(vector) else from_float)
            return change(vector, ir.VectorType(kind, lanes.count))

        return instruction(SimdType(number, lanes.count), (lanes,), lanes, emit)

    return convert


to_float64 = make_cast(types.float64, ir.DoubleType(), "sitofp", "bitcast")
to_float32 = make_cast(types.float32, ir.FloatType(), "sitofp", "fptrunc")
to_int32 = make_cast(types.int32, INT32, "bitcast", "fptosi")


def emit_add(builder: Any, first: Any, second: Any) -> Any:
    return (builder.add if is_integer(first) else builder.fadd)(first, second)


def emit_max(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(compare(builder, ">", first, second), first, second)


def emit_min(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(compare(builder, "<", first, second), first, second)


def make_elementwise(combine: Any) -> Any:
    """Make the function that combines two vectors lane by lane, or two scalar floats."""

    @intrinsic
    def combined(typing_context: Any, first: Any, second: Any) -> Any:
        lanes = common_vector_type(first, second) or types.float64
        return instruction(lanes, (first, second), lanes, combine)

    return combined


# Both give the second operand where either is NaN.
upper, lower = make_elementwise(emit_max), make_elementwise(emit_min)


def make_reduction(combine: Any) -> Any:
    """Make a horizontal reduction, which combines the two halves until one lane is left."""

    def emit(builder: Any, vector: Any) -> Any:
        count = vector.type.count
        while count := count // 2:
            halves = (shuffle(builder, vector, vector, [*range(k, k + count)]) for k in (0, count))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, INT32(0))

    @intrinsic
    def reduce(typing_context: Any, lanes: Any) -> Any:
        return instruction(lanes.number, (lanes,), lanes, emit)

    return reduce


greatest, least, reduce_sum = (
    make_reduction(emit_max),
    make_reduction(emit_min),
    make_reduction(emit_add),
)
reduce_or = make_reduction(ir.IRBuilder.or_)


@intrinsic
def where(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = common_vector_type(chosen, otherwise)
    return instruction(lanes, (condition, chosen, otherwise), lanes, ir.IRBuilder.select)


@intrinsic
def movemask(typing_context: Any, condition: Any) -> Any:
    """Make an integer whose bit i tells whether the condition holds in lane i."""

    def emit(builder: Any, vector: Any) -> Any:
        return builder.zext(builder.bitcast(vector, ir.IntType(condition.count)), ir.IntType(64))

    return instruction(types.int64, (condition,), condition, emit)


@intrinsic
def vector_sqrt(typing_context: Any, lanes: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return call(
            builder, vector.type, f"llvm.sqrt.v{lanes.count}f{lanes.number.bitwidth}", vector
        )

    return instruction(lanes, (lanes,), lanes, emit)


@intrinsic
def prefix_sums(typing_context: Any, block: Any) -> Any:
    """Compute the prefix sums of a block: within each half, then across the two."""

    def emit(builder: Any, vector: Any) -> Any:
        for earlier in [8, 0, 1, 2, 8, 4, 5, 6], [8, 8, 0, 1, 8, 8, 4, 5], [8] * 4 + [3] * 4:
            vector = emit_add(builder, vector, shuffle(builder, vector, vector.type(None), earlier))
        return vector

    return instruction(block, (block,), block, emit)


@intrinsic
def permuted(typing_context: Any, block: Any, sources: Any) -> Any:
    """Gather ``block[sources]`` from a block of integers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, indices = arguments
        # LLVM does not see that the loop below is this one instruction.
        if has_avx2(context):
            return call(builder, INT32_BLOCK, "llvm.x86.avx2.permd", *arguments)
        for lane in map(INT32, range(BLOCK)):
            number = builder.extract_element(arguments[0], builder.extract_element(indices, lane))
            result = builder.insert_element(result, number, lane)
        return result

    return block(block, sources), generate


IS_UNSELECTED = ~np.arange(1 << BLOCK)[:, None] >> LANE_INDICES & 1
COMPRESS_INDICES = np.argsort(IS_UNSELECTED, kind="stable").astype(np.int32).ravel()
"""For each bit mask of lanes: the indices of the selected lanes, then of the others."""


@kernel
def compress(block: Vector, chosen: int) -> Vector:
    """Move the lanes whose bits are set to the front, in order."""
    return permuted(block, load_block(COMPRESS_INDICES, BLOCK * chosen))

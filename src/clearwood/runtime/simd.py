"""Several numbers that kernels work on as one, in the processor's vector registers.

Lanes take the operators of arithmetic, of bits and of comparison. A plain number beside
them stands for itself in every lane. Whole numbers are signed.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic

from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import address
from clearwood.runtime.simd_type import (
    WORD,
    LanesType,
    as_lanes,
    call,
    compare,
    instruction,
    is_whole,
    lanes_among,
    shuffled,
)

Lanes = Any
"""For annotations."""

WIDTH = 4
"""How many 64-bit numbers fill a register."""
BLOCK = 8
"""And how many 32-bit ones."""

LANE_NUMBERS = np.arange(BLOCK, dtype=np.int32)

WORDS = ir.VectorType(WORD, BLOCK)


def loader(count: int) -> Any:
    """Make the function that reads ``array[start : start + count]``."""

    @intrinsic
    def load(typing_context: Any, array: Any, start: Any) -> Any:
        lanes = LanesType(array.dtype, count)

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            place = address(context, builder, array, arguments, context.get_value_type(lanes))
            return builder.load(place, align=1)

        return lanes(array, types.intp), generate

    return load


load, load_block, load_four_blocks = loader(WIDTH), loader(BLOCK), loader(4 * BLOCK)


@intrinsic
def store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write the lanes to an array of their type, from `start` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = address(context, builder, array, arguments[:2], arguments[2].type)
        builder.store(arguments[2], place, align=1)

    fits = LanesType(array.dtype, lanes.count) == lanes
    return (types.void(array, types.intp, lanes), generate) if fits else None


def first_lanes(context: Any, builder: Any, count: Any) -> Any:
    counts = as_lanes(context, builder, count, types.intp, LanesType(types.int32, BLOCK))
    return builder.icmp_signed("<", counts.type(list(range(BLOCK))), counts)


@intrinsic
def load_first(typing_context: Any, array: Any, start: Any, count: Any) -> Any:
    """Read at most `count` 32-bit numbers into a block, and make the other lanes zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = address(context, builder, array, arguments[:2], WORDS)
        wanted = first_lanes(context, builder, arguments[2])
        return call(
            builder, WORDS, "llvm.masked.load.v8i32.p0", place, WORD(4), wanted, WORDS(None)
        )

    return LanesType(types.int32, BLOCK)(array, types.intp, types.intp), generate


@intrinsic
def store_first(typing_context: Any, array: Any, start: Any, count: Any, block: Any) -> Any:
    """Write at most `count` lanes of a block, and touch nothing beyond them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = address(context, builder, array, arguments[:2], WORDS)
        wanted = first_lanes(context, builder, arguments[2])
        call(
            builder,
            ir.VoidType(),
            "llvm.masked.store.v8i32.p0",
            arguments[3],
            place,
            WORD(4),
            wanted,
        )

    return types.void(array, types.intp, types.intp, block), generate


@intrinsic
def lanes_of(typing_context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    lanes = LanesType(types.float64, WIDTH)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = context.get_value_type(lanes)(None)
        for lane, number in enumerate(arguments):
            vector = builder.insert_element(vector, number, WORD(lane))
        return vector

    return lanes(*[types.float64] * WIDTH), generate


def repeater(count: int) -> Any:
    """Make the function that puts a number in every lane, as float64 or else as int32."""

    @intrinsic
    def repeat(typing_context: Any, number: Any) -> Any:
        lanes = LanesType(types.float64 if isinstance(number, types.Float) else types.int32, count)
        return instruction(lanes, (number,), lanes, lambda builder, vector: vector)

    return repeat


spread, block_of, four_blocks_of = repeater(WIDTH), repeater(BLOCK), repeater(4 * BLOCK)


def converter(number: Any, kind: Any, from_whole: str, from_real: str) -> Any:
    """Make the function that turns lanes of int32 or float64 into another type."""

    @intrinsic
    def convert(typing_context: Any, lanes: Any) -> Any:
        def emit(builder: Any, vector: Any) -> Any:
            change = getattr(builder, from_whole if is_whole(vector) else from_real)
            return change(vector, ir.VectorType(kind, lanes.count))

        return instruction(LanesType(number, lanes.count), (lanes,), lanes, emit)

    return convert


doubles = converter(types.float64, ir.DoubleType(), "sitofp", "bitcast")
singles = converter(types.float32, ir.FloatType(), "sitofp", "fptrunc")
whole_numbers = converter(types.int32, WORD, "bitcast", "fptosi")


def add(builder: Any, first: Any, second: Any) -> Any:
    return (builder.add if is_whole(first) else builder.fadd)(first, second)


def keep_greater(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(compare(builder, ">", first, second), first, second)


def keep_lesser(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(compare(builder, "<", first, second), first, second)


def pairwise(combine: Any) -> Any:
    """Make the function that combines two operands lane by lane, or two plain floats."""

    @intrinsic
    def combined(typing_context: Any, first: Any, second: Any) -> Any:
        lanes = lanes_among(first, second) or types.float64
        return instruction(lanes, (first, second), lanes, combine)

    return combined


# Both give the second operand where either is NaN.
upper, lower = pairwise(keep_greater), pairwise(keep_lesser)


def folding(combine: Any) -> Any:
    """Make the function that combines all lanes into one number, half with half."""

    def emit(builder: Any, vector: Any) -> Any:
        count = vector.type.count
        while count := count // 2:
            halves = (shuffled(builder, vector, vector, [*range(k, k + count)]) for k in (0, count))
            vector = combine(builder, *halves)
        return builder.extract_element(vector, WORD(0))

    @intrinsic
    def fold(typing_context: Any, lanes: Any) -> Any:
        return instruction(lanes.number, (lanes,), lanes, emit)

    return fold


greatest, least, lane_sum = folding(keep_greater), folding(keep_lesser), folding(add)
union_of = folding(ir.IRBuilder.or_)


@intrinsic
def where(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    lanes = lanes_among(chosen, otherwise)
    return instruction(lanes, (condition, chosen, otherwise), lanes, ir.IRBuilder.select)


@intrinsic
def movemask(typing_context: Any, condition: Any) -> Any:
    """Make a number whose bit i tells whether the condition holds in lane i."""

    def emit(builder: Any, vector: Any) -> Any:
        return builder.zext(builder.bitcast(vector, ir.IntType(condition.count)), ir.IntType(64))

    return instruction(types.int64, (condition,), condition, emit)


@intrinsic
def square_roots(typing_context: Any, lanes: Any) -> Any:
    def emit(builder: Any, vector: Any) -> Any:
        return call(
            builder, vector.type, f"llvm.sqrt.v{lanes.count}f{lanes.number.bitwidth}", vector
        )

    return instruction(lanes, (lanes,), lanes, emit)


@intrinsic
def running_sums(typing_context: Any, block: Any) -> Any:
    """Add to each lane of a block those before it: within each half, then across the two."""

    def emit(builder: Any, vector: Any) -> Any:
        for earlier in [8, 0, 1, 2, 8, 4, 5, 6], [8, 8, 0, 1, 8, 8, 4, 5], [8] * 4 + [3] * 4:
            vector = add(builder, vector, shuffled(builder, vector, vector.type(None), earlier))
        return vector

    return instruction(block, (block,), block, emit)


@intrinsic
def permuted(typing_context: Any, block: Any, sources: Any) -> Any:
    """Give each lane of a block of whole numbers the number in the lane that `sources` names."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, places = arguments
        # LLVM does not see that the loop below is this one instruction.
        if "+avx2" in context.codegen().magic_tuple()[2]:
            return call(builder, WORDS, "llvm.x86.avx2.permd", *arguments)
        for lane in map(WORD, range(BLOCK)):
            number = builder.extract_element(arguments[0], builder.extract_element(places, lane))
            result = builder.insert_element(result, number, lane)
        return result

    return block(block, sources), generate


IS_LEFT_OUT = ~np.arange(1 << BLOCK)[:, None] >> LANE_NUMBERS & 1
CHOSEN_FIRST = np.argsort(IS_LEFT_OUT, kind="stable").astype(np.int32).ravel()
"""For each choice of a block's lanes, as bits: the chosen lanes and then the others."""


@kernel
def compress(block: Lanes, chosen: int) -> Lanes:
    """Bring the lanes whose bits are set to the front, in order."""
    return permuted(block, load_block(CHOSEN_FIRST, BLOCK * chosen))

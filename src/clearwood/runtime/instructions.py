"""Processor instructions that Numba has no words for, as portable LLVM."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 32
"""How many keys `count_smaller` ranks at once: four AVX2 registers."""


def vector_at(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, vector: Any
) -> Any:
    """Point at the vector that starts at ``array[index]``."""
    view = context.make_array(array_type)(context, builder, array)
    item = cgutils.get_item_pointer(
        context, builder, array_type, view, [index], boundscheck=context.enable_boundscheck
    )
    return builder.bitcast(item, vector.as_pointer())


def vector_of(builder: Any, vector: Any, scalars: Any) -> Any:
    packed = vector(None)
    for lane, scalar in enumerate(scalars):
        packed = builder.insert_element(packed, scalar, ir.IntType(32)(lane))
    return packed


@intrinsic
def add_four(typing_context: Any, records: Any, index: Any, numbers: Any) -> Any:
    """Add four numbers to the four float64 fields of ``records[index]`` in one step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        target = vector_at(context, builder, records, arguments[0], arguments[1], vector)
        addend = vector_of(builder, vector, cgutils.unpack_tuple(builder, arguments[2]))
        builder.store(builder.fadd(builder.load(target, align=8), addend), target, align=8)

    return types.void(records, types.intp, types.UniTuple(types.float64, 4)), generate


@intrinsic
def count_smaller(typing_context: Any, keys: Any, count: Any, start: Any, ranks: Any) -> Any:
    """For each of the `LANES` int32 keys from `start`, count the smaller of ``keys[:count]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        key_array, key_count, first, rank_array = arguments
        word = ir.IntType(32)
        vector = ir.VectorType(word, LANES)
        own = builder.load(vector_at(context, builder, keys, key_array, first, vector), align=4)
        total = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, key_count) as loop:
            other = builder.load(vector_at(context, builder, keys, key_array, loop.index, word))
            first_lane = vector_of(builder, vector, [other])
            others = builder.shuffle_vector(first_lane, first_lane, vector(None))
            smaller = builder.zext(builder.icmp_signed("<", others, own), vector)
            builder.store(builder.add(builder.load(total), smaller), total)
        target = vector_at(context, builder, ranks, rank_array, first, vector)
        builder.store(builder.load(total), target, align=4)

    return types.void(keys, types.intp, types.intp, ranks), generate


@intrinsic
def leading_zeros(typing_context: Any, word: Any) -> Any:
    """Count the zero bits above the highest one of a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctlz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def trailing_zeros(typing_context: Any, word: Any) -> Any:
    """Count the zero bits below the lowest one of a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic
def choose(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Pick one of two integers without a branch, for conditions that follow no pattern."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        picked = builder.select(*arguments)
        picked.set_metadata("unpredictable", builder.module.add_metadata([]))
        return picked

    return types.int64(types.boolean, types.int64, types.int64), generate


def extreme(comparison: str) -> Any:
    """Make a `min` or `max` of two numbers that is one instruction and ignores NaN in `other`."""

    @intrinsic
    def pick(typing_context: Any, kept: Any, other: Any) -> Any:
        real = isinstance(kept, types.Float) or isinstance(other, types.Float)
        number = types.float64 if real else types.int64

        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            compare = builder.fcmp_ordered if real else builder.icmp_signed
            first, second = arguments
            return builder.select(compare(comparison, second, first), second, first)

        return number(number, number), generate

    return pick


smaller = extreme("<")
larger = extreme(">")

"""Processor instructions that Numba has no words for, as portable LLVM."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

LANES = 32
"""How many keys `count_smaller` ranks at once: four AVX2 registers."""

BLOCK = 8
"""How many 32-bit keys fill one."""


def vector_at(
    context: Any, builder: Any, array_type: Any, array: Any, index: Any, vector: Any
) -> Any:
    """Point at the vector that starts at ``array[index]``."""
    view = context.make_array(array_type)(context, builder, array)
    checks = context.enable_boundscheck
    item = cgutils.get_item_pointer(context, builder, array_type, view, [index], boundscheck=checks)
    return builder.bitcast(item, vector.as_pointer())


def spread(builder: Any, vector: Any, scalar: Any) -> Any:
    """Put one scalar in every lane."""
    word = ir.IntType(32)
    first = builder.insert_element(vector(None), scalar, word(0))
    return builder.shuffle_vector(first, first, ir.VectorType(word, vector.count)(None))


def fold(builder: Any, vector: Any, combine: Any) -> Any:
    """Combine all lanes into one scalar, half with half."""
    word, lanes = ir.IntType(32), vector.type.count
    while lanes > 1:
        lanes //= 2
        low, high = (ir.VectorType(word, lanes)(list(range(k, k + lanes))) for k in (0, lanes))
        vector = combine(*(builder.shuffle_vector(vector, vector, half) for half in (low, high)))
    return builder.extract_element(vector, word(0))


@intrinsic
def compile_small(typing_context: Any) -> Any:
    """Keep the calling entry's loops from being unrolled: most of them run only a few times."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), generate


@intrinsic
def word_at(typing_context: Any, raw: Any, offset: Any) -> Any:
    """Read the four bytes from any offset as an unsigned number, the lowest byte first."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            vector_at(context, builder, raw, arguments[0], arguments[1], ir.IntType(32)), align=1
        )

    return types.uint32(raw, types.intp), generate


@intrinsic
def add_record(typing_context: Any, records: Any, target: Any, source: Any) -> Any:
    """Add one record of four float64 fields to another in a single step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        places = [
            vector_at(context, builder, records, arguments[0], k, vector) for k in arguments[1:]
        ]
        builder.store(builder.fadd(*(builder.load(k, align=8) for k in places)), places[0], align=8)

    return types.void(records, types.intp, types.intp), generate


@intrinsic
def key_range(typing_context: Any, keys: Any, count: Any) -> Any:
    """Find the lowest and highest of at least `BLOCK` 32-bit keys."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, size = ir.VectorType(ir.IntType(32), BLOCK), arguments[1].type

        def block_at(start: Any) -> Any:
            return builder.load(
                vector_at(context, builder, keys, arguments[0], start, vector), align=4
            )

        def picker(comparison: str) -> Any:
            return lambda a, b: builder.select(builder.icmp_unsigned(comparison, a, b), a, b)

        last = builder.sub(arguments[1], size(BLOCK))
        ends = [(cgutils.alloca_once_value(builder, block_at(last)), picker(way)) for way in "<>"]
        with cgutils.for_range_slice(builder, size(0), last, size(BLOCK)) as (start, _):
            for end, pick in ends:
                builder.store(pick(builder.load(end), block_at(start)), end)
        found = [builder.zext(fold(builder, builder.load(end), pick), size) for end, pick in ends]
        return context.make_tuple(builder, signature.return_type, found)

    return types.UniTuple(types.int64, 2)(keys, types.intp), generate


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
            others = spread(builder, vector, other)
            smaller = builder.zext(builder.icmp_signed("<", others, own), vector)
            builder.store(builder.add(builder.load(total), smaller), total)
        target = vector_at(context, builder, ranks, rank_array, first, vector)
        builder.store(builder.load(total), target, align=4)

    return types.void(keys, types.intp, types.intp, ranks), generate


@intrinsic
def bits_within(typing_context: Any, keys: Any, start: Any, first: Any, last: Any) -> Any:
    """Set bit i where ``first <= keys[start + i] <= last``, for `LANES` 32-bit keys."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(32), LANES)
        block = builder.load(
            vector_at(context, builder, keys, arguments[0], arguments[1], vector), align=4
        )
        low, high = (
            spread(builder, vector, builder.trunc(k, vector.element)) for k in arguments[2:]
        )
        within = builder.icmp_unsigned("<=", builder.sub(block, low), builder.sub(high, low))
        return builder.zext(builder.bitcast(within, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(keys, types.intp, types.int64, types.int64), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start bringing an item into the cache. An index out of range does no harm."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        word, data = ir.IntType(32), context.make_array(array)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [item.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [item, word(0), word(3), word(1)])

    return types.void(array, types.intp), generate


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

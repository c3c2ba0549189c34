"""Processor instructions that Numba does not expose, as portable LLVM."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic


def address(
    context: Any, builder: Any, array_type: Any, subscript: Any, kind: Any, n_items: Any = 1
) -> Any:
    """Point at ``array[start]`` as at a value of another type, which spans `n_items` items.

    `n_items` is a number or an LLVM value. Numba's bounds check, if on, covers all the items.
    """
    array, start = subscript
    view = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        span = start.type(n_items) if isinstance(n_items, int) else n_items
        for index in start, builder.add(start, builder.sub(span, start.type(1))):
            cgutils.get_item_pointer(context, builder, array_type, view, [index], boundscheck=True)
    item = cgutils.get_item_pointer(context, builder, array_type, view, [start])
    return builder.bitcast(item, kind.as_pointer())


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
        pointer = address(context, builder, raw, arguments, ir.IntType(32), 4)
        return builder.load(pointer, align=1)

    return types.uint32(raw, types.intp), generate


@intrinsic
def add_record(typing_context: Any, records: Any, target: Any, source: Any) -> Any:
    """Add one record of four float64 fields to another in a single step."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.DoubleType(), 4)
        pointers = [
            address(context, builder, records, (arguments[0], k), vector) for k in arguments[1:]
        ]
        builder.store(
            builder.fadd(*(builder.load(k, align=8) for k in pointers)), pointers[0], align=8
        )

    return types.void(records, types.intp, types.intp), generate


@intrinsic
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Prefetch an item into the cache. An index out of range does no harm."""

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
def popcount(typing_context: Any, word: Any) -> Any:
    """Count the bits that are set in a 64-bit word."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def select(typing_context: Any, condition: Any, chosen: Any, otherwise: Any) -> Any:
    """Pick one of two integers without a branch, for conditions that follow no pattern."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        picked = builder.select(*arguments)
        picked.set_metadata("unpredictable", builder.module.add_metadata([]))
        return picked

    return types.int64(types.boolean, types.int64, types.int64), generate


def make_min_or_max(comparison: str) -> Any:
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


smaller = make_min_or_max("<")
larger = make_min_or_max(">")

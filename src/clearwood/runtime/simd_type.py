"""What Numba needs to know of lanes: their type, and their operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

WORD = ir.IntType(32)


class LanesType(types.Type):
    def __init__(self, number: Any, count: int) -> None:
        self.number = {types.uint32: types.int32, types.uint64: types.int64}.get(number, number)
        self.count = count
        super().__init__(f"Lanes({self.number}, {count})")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        number = manager.lookup(lanes.number).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


def lanes_among(*operands: Any) -> Any:
    """Find the one type of lanes that some operands have, or None."""
    kinds = {operand for operand in operands if isinstance(operand, LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


def shuffled(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(WORD, len(lanes))(lanes))


def call(builder: Any, result: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def as_lanes(context: Any, builder: Any, value: Any, given: Any, lanes: LanesType) -> Any:
    if isinstance(given, LanesType) or given == lanes:
        return value
    number = context.cast(builder, value, given, lanes.number)
    first = builder.insert_element(context.get_value_type(lanes)(None), number, WORD(0))
    return shuffled(builder, first, first, [0] * lanes.count)


def instruction(result: Any, operands: tuple[Any, ...], lanes: Any, emit: Any) -> Any:
    """Define an intrinsic as ``emit(builder, *vectors)``, with plain numbers made `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(as_lanes(context, builder, *pair, lanes) for pair in pairs))

    return result(*operands), generate


def is_whole(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.IntType)


def compare(builder: Any, sign: str, first: Any, second: Any) -> Any:
    return (builder.icmp_signed if is_whole(first) else builder.fcmp_ordered)(sign, first, second)


def define(operation: Callable[..., Any], emit: Any, is_comparison: bool = False) -> None:
    """Give lanes an operator."""

    def result_type(first: Any, second: Any) -> LanesType | None:
        lanes = lanes_among(first, second)
        return LanesType(types.boolean, lanes.count) if lanes and is_comparison else lanes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = lanes_among(*signature.args)
        emitter = instruction(signature.return_type, signature.args, lanes, emit)[1]
        return emitter(context, builder, signature, arguments)

    type_callable(operation)(lambda context: result_type)
    for operands in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
        lower_builtin(operation, *operands)(generate)


def arithmetic(for_whole: str, for_real: str = "") -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        if is_whole(first):
            return getattr(builder, for_whole)(first, second)
        # A product may be fused with the sum that it is part of.
        return getattr(builder, for_real)(first, second, flags=("contract",))

    return emit


def comparison(sign: str) -> Any:
    return lambda builder, first, second: compare(builder, sign, first, second)


for operation in operator.add, operator.iadd:
    define(operation, arithmetic("add", "fadd"))
define(operator.sub, arithmetic("sub", "fsub"))
define(operator.mul, arithmetic("mul", "fmul"))
define(operator.truediv, arithmetic("", "fdiv"))
define(operator.and_, arithmetic("and_"))
define(operator.or_, arithmetic("or_"))
define(operator.lshift, arithmetic("shl"))
define(operator.rshift, arithmetic("ashr"))
for name, sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    define(getattr(operator, name), comparison(sign), is_comparison=True)

"""The Numba type of a SIMD vector, and its operators."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

INT32 = ir.IntType(32)


class SimdType(types.Type):
    def __init__(self, number: Any, count: int) -> None:
        self.number = {types.uint32: types.int32, types.uint64: types.int64}.get(number, number)
        self.count = count
        super().__init__(f"Lanes({self.number}, {count})")


@register_model(SimdType)
class SimdModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: SimdType) -> None:
        number = manager.lookup(lanes.number).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(number, lanes.count))


def common_vector_type(*operands: Any) -> Any:
    """Return the one vector type among the operands, or None."""
    kinds = {operand for operand in operands if isinstance(operand, SimdType)}
    return kinds.pop() if len(kinds) == 1 else None


def shuffle(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))


def call(builder: Any, result: Any, name: str, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def as_vector(context: Any, builder: Any, value: Any, given: Any, lanes: SimdType) -> Any:
    if isinstance(given, SimdType) or given == lanes:
        return value
    number = context.cast(builder, value, given, lanes.number)
    first = builder.insert_element(context.get_value_type(lanes)(None), number, INT32(0))
    return shuffle(builder, first, first, [0] * lanes.count)


def instruction(result: Any, operands: tuple[Any, ...], lanes: Any, emit: Any) -> Any:
    """Define an intrinsic as ``emit(builder, *vectors)``, with scalars broadcast to `lanes`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(as_vector(context, builder, *pair, lanes) for pair in pairs))

    return result(*operands), generate


def is_integer(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.IntType)


def compare(builder: Any, sign: str, first: Any, second: Any) -> Any:
    return (builder.icmp_signed if is_integer(first) else builder.fcmp_ordered)(sign, first, second)


def define_operator(operation: Callable[..., Any], emit: Any, is_comparison: bool = False) -> None:
    """Define an operator on vectors."""

    def result_type(first: Any, second: Any) -> SimdType | None:
        lanes = common_vector_type(first, second)
        return SimdType(types.boolean, lanes.count) if lanes and is_comparison else lanes

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = common_vector_type(*signature.args)
        emitter = instruction(signature.return_type, signature.args, lanes, emit)[1]
        return emitter(context, builder, signature, arguments)

    type_callable(operation)(lambda context: result_type)
    for operands in (SimdType, SimdType), (SimdType, types.Number), (types.Number, SimdType):
        lower_builtin(operation, *operands)(generate)


def arithmetic(for_integers: str, for_floats: str = "") -> Any:
    def emit(builder: Any, first: Any, second: Any) -> Any:
        if is_integer(first):
            return getattr(builder, for_integers)(first, second)
        # A product may be fused with the sum that it is part of.
        return getattr(builder, for_floats)(first, second, flags=("contract",))

    return emit


def comparison(sign: str) -> Any:
    return lambda builder, first, second: compare(builder, sign, first, second)


for operation in operator.add, operator.iadd:
    define_operator(operation, arithmetic("add", "fadd"))
define_operator(operator.sub, arithmetic("sub", "fsub"))
define_operator(operator.mul, arithmetic("mul", "fmul"))
define_operator(operator.truediv, arithmetic("", "fdiv"))
define_operator(operator.and_, arithmetic("and_"))
define_operator(operator.or_, arithmetic("or_"))
define_operator(operator.lshift, arithmetic("shl"))
define_operator(operator.rshift, arithmetic("ashr"))
for name, sign in {"lt": "<", "le": "<=", "eq": "==", "ge": ">=", "gt": ">"}.items():
    define_operator(getattr(operator, name), comparison(sign), is_comparison=True)

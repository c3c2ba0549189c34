"""Four float64 numbers that kernels add, subtract, multiply and divide as one."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from clearwood.runtime.instructions import spread, vector_at

Lanes = Any
"""For annotations. In arithmetic a plain float stands for itself in every lane."""

WIDTH = 4
VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(LanesType)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes_type: LanesType) -> None:
        super().__init__(manager, lanes_type, VECTOR)


def as_vector(builder: Any, operand: Any) -> Any:
    return operand if operand.type == VECTOR else spread(builder, VECTOR, operand)


@intrinsic
def load(typing_context: Any, array: Any, start: Any) -> Any:
    """Read ``array[start : start + WIDTH]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = vector_at(context, builder, array, arguments[0], arguments[1], VECTOR)
        return builder.load(place, align=8)

    return LanesType()(array, types.intp), generate


@intrinsic
def store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write ``array[start : start + WIDTH]``."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = vector_at(context, builder, array, arguments[0], arguments[1], VECTOR)
        builder.store(as_vector(builder, arguments[2]), place, align=8)

    return types.void(array, types.intp, lanes), generate


@intrinsic
def lanes_of(typing_context: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = VECTOR(None)
        for lane, number in enumerate(arguments):
            lanes = builder.insert_element(lanes, number, ir.IntType(32)(lane))
        return lanes

    return LanesType()(*[types.float64] * WIDTH), generate


@intrinsic
def upper(typing_context: Any, lanes: Any, other: Any) -> Any:
    """Take the greater number in each lane, or the other where either is NaN."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first, second = (as_vector(builder, argument) for argument in arguments)
        return builder.select(builder.fcmp_ordered(">", first, second), first, second)

    return LanesType()(lanes, other), generate


@intrinsic
def barred_if_alike(typing_context: Any, lanes: Any, words: Any, start: Any) -> Any:
    """Give minus infinity where a 64-bit word has the same upper half as the one `WIDTH` later."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(64), WIDTH)
        place = vector_at(context, builder, words, arguments[1], arguments[2], kind)
        halves = (
            builder.lshr(builder.load(builder.gep(place, [kind.element(k)]), align=8), kind(32))
            for k in (0, 1)
        )
        return builder.select(builder.icmp_signed("==", *halves), VECTOR(-np.inf), arguments[0])

    return LanesType()(lanes, words, types.intp), generate


def define(operation: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> LanesType | None:
        return LanesType() if {left, right} - {types.float64} == {LanesType()} else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = (as_vector(builder, argument) for argument in arguments)
        # A product may be fused with the sum that it is part of.
        return getattr(builder, instruction)(*operands, flags=("contract",))

    type_callable(operation)(lambda context: result_type)
    for operands in ((LanesType, LanesType), (LanesType, types.Float), (types.Float, LanesType)):
        lower_builtin(operation, *operands)(generate)


define(operator.add, "fadd")
define(operator.sub, "fsub")
define(operator.mul, "fmul")
define(operator.truediv, "fdiv")

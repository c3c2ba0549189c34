"""Validation of the contents of a file or a pickle. Each check raises ValueError."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from clearwood.data.schema import TIMES, Kind, Schema
from clearwood.model.nodes import BY_LIST, BY_MASK, FLAG_BITS, MAX_MASK_LEVELS
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel

LARGEST = sys.float_info.max
# Times are read as 64-bit counts of milliseconds at the coarsest.
MAX_SECONDS = 2.0**63 / 1000

READABLE_AS = {"b": "b", "i": "iu", "u": "iu", "f": "iuf"}


def require(holds: Any, message: str) -> None:
    if not holds:
        raise ValueError(message)


def checked_integer(value: Any, name: str, lowest: int, highest: int) -> int:
    is_fit = type(value) is int and lowest <= value <= highest
    require(is_fit, f"{name} is not a whole number from {lowest} to {highest}")
    return int(value)


def checked_array(
    array: Any,
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | None, ...] = (None,),
    within: tuple[float, float] | None = None,
) -> Array:
    """Return an array fit for kernels. None in `shape` is any length; NaN is never `within`."""
    is_typed = isinstance(array, np.ndarray) and (
        array.dtype.kind in READABLE_AS[np.dtype(dtype).kind]
    )
    require(is_typed, f"{name} is not an array of {np.dtype(dtype)}")
    is_shaped = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(is_shaped, f"{name} has the wrong shape, {array.shape}")
    if within and array.size:
        lowest, highest = array.min().item(), array.max().item()
        require(within[0] <= lowest and highest <= within[1], f"{name} has a value out of range")
    return np.require(array, dtype, ["C", "A", "W", "E"])


class SplitLimits(NamedTuple):
    """Per feature: which splits are valid on it."""

    is_categorical: Array
    n_levels: Array
    lowest: Array
    highest: Array
    """The limits of a threshold. Infinity, which splits off the missing values, is allowed."""


def split_limits(schema: Schema) -> SplitLimits:
    n_levels = np.zeros(schema.width, np.int64)
    n_levels[list(schema.levels)] = [len(levels) for levels in schema.levels.values()]
    is_ordered = schema.kinds == Kind.ORDERED
    limit = np.where(np.isin(schema.kinds, TIMES), MAX_SECONDS, LARGEST)
    return SplitLimits(
        schema.kinds == Kind.CATEGORY,
        n_levels,
        np.where(is_ordered, 0, -limit),
        np.where(is_ordered, n_levels - 1, limit),
    )


@kernel
def is_valid_list(levels: Array, start: int, n_levels: int) -> bool:
    if start >= len(levels) or not 0 <= levels[at(start)] < len(levels) - start:
        return False
    previous = -1
    for i in range(start + 1, start + 1 + levels[at(start)]):
        if levels[at(i)] <= previous:
            return False
        previous = levels[at(i)]
    return previous < n_levels


@kernel
def is_valid_split(code: int, number: float, levels: Array, allowed: SplitLimits) -> bool:
    feature, kind = at(code >> FLAG_BITS), code & (BY_MASK | BY_LIST)
    if code >> FLAG_BITS >= len(allowed.n_levels) or (kind != 0) != allowed.is_categorical[feature]:
        return False
    if kind == 0:
        return allowed.lowest[feature] <= number <= allowed.highest[feature] or number == np.inf
    n_levels = allowed.n_levels[feature]
    if kind == BY_LIST:
        return n_levels > 0 and is_valid_list(levels, int(number), n_levels)
    is_mask = kind == BY_MASK and 0 < n_levels <= MAX_MASK_LEVELS
    return is_mask and 0 <= number < 1 << n_levels and number == int(number)

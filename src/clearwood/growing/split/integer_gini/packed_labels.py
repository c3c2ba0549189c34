"""A sample's integer weight and class in one 32-bit word: the weight above, the class below."""

import numpy as np

from clearwood.runtime.arrays import Array, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.simd import Vector

CLASS_BITS = 5
MAX_CLASSES = 1 << CLASS_BITS
"""The classes present in a node fit the bits of one word."""
MAX_TOTAL_COUNT = 1 << (31 - CLASS_BITS)
"""A tree's total weight is below this, so squared counts are exact in float64."""


@kernel
def pack_label(label: int, weight: float) -> int:
    return signed(weight) << CLASS_BITS | signed(label)


@kernel
def label_of(packed_labels: Vector) -> Vector:
    return packed_labels & (MAX_CLASSES - 1)


@kernel
def count_of(packed_labels: Vector) -> Vector:
    return packed_labels >> CLASS_BITS


def are_integer_counts(weights: Array) -> bool:
    """Whether the weights are integers whose sum is below `MAX_TOTAL_COUNT`."""
    return bool(weights.sum() < MAX_TOTAL_COUNT and (weights == np.floor(weights)).all())

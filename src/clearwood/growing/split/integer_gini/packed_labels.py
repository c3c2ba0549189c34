"""A row of whole-number weight as one 32-bit word: its votes above, and its class below."""

import numpy as np

from clearwood.runtime.arrays import Array, signed
from clearwood.runtime.compiling import kernel
from clearwood.runtime.simd import Lanes

CLASS_BITS = 5
MAX_CLASSES = 1 << CLASS_BITS
"""The classes present in a node are the bits of one word."""
MAX_TOTAL_COUNT = 1 << (31 - CLASS_BITS)
"""A tree has fewer. Their squares are then exact in float64, too."""


@kernel
def ballot_of(label: int, weight: float) -> int:
    return signed(weight) << CLASS_BITS | signed(label)


@kernel
def class_of(ballots: Lanes) -> Lanes:
    return ballots & (MAX_CLASSES - 1)


@kernel
def votes_of(ballots: Lanes) -> Lanes:
    return ballots >> CLASS_BITS


def are_integer_counts(weights: Array) -> bool:
    """Tell whether some weights can be written on ballots."""
    return bool(weights.sum() < MAX_TOTAL_COUNT and (weights == np.floor(weights)).all())

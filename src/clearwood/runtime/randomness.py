"""Random numbers inside kernels: SplitMix64, whose state is one word in an array.

A forest redraws its bootstrap samples from each tree's seed, so
`random_fraction` is part of what a fitted model means and must never change.
"""

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel

STEP = np.uint64(0x9E3779B97F4A7C15)
FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
SECOND_MIXER = np.uint64(0x94D049BB133111EB)
KNUTH_MULTIPLIER = np.uint64(6364136223846793005)


@kernel
def mix64(seed: np.uint64) -> np.uint64:
    """Mix a word so that neighbouring seeds give unrelated bits."""
    word = (seed ^ (seed >> np.uint64(30))) * FIRST_MIXER
    word = (word ^ (word >> np.uint64(27))) * SECOND_MIXER
    return word ^ (word >> np.uint64(31))


@kernel
def fraction_of(state: np.uint64) -> float:
    return float(np.int64(mix64(state) >> np.uint64(11))) * 2.0**-53


@kernel
def random_fraction(state: Array) -> float:
    """Draw from [0, 1) and advance the state."""
    state[0] += STEP
    return fraction_of(state[0])


@kernel
def random_below(state: Array, bound: int) -> int:
    """Draw an integer below a 31-bit `bound`, by a quicker linear congruential step."""
    state[0] = state[0] * KNUTH_MULTIPLIER + STEP
    return int(np.int64(state[0] >> np.uint64(32)) * bound) >> 32

"""The interface between split search and a criterion.

A search starts with all of a node's samples on the right, moves them left one sample or one bin at
a time, and asks for the gain after each move. A sample is identified by its position in the node.
Impurities and gains are totals, not means: a gain is the node's weight times the impurity
decrease.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger

BIN_STATS = np.dtype(
    [
        ("weight", np.float64),
        ("rows", np.float64),
        ("deviation", np.float64),  # weight times distance from the mean, signed if possible
        ("abs_deviation", np.float64),  # its absolute value
    ],
    align=True,
)
"""Sufficient statistics of one sample, or of the samples in a bin."""

# The right child's weight is a difference, so below this fraction it is only rounding error.
MIN_SHARE = 1e-16


class NodeStats(NamedTuple):
    """A criterion's statistics of one node."""

    rows: int
    weight: float
    impurity: float
    """Exactly zero in a pure node."""
    mean: float
    reach: float
    """The greatest distance of a sample from the mean."""
    cells: int
    """The number of class or output sums in each histogram bin; 0 where `is_scalar`."""
    score: float
    """The part of every gain that depends on the node alone."""


class LeftStats(NamedTuple):
    """Running sums over the samples on the left."""

    weight: float
    rows: float
    deviation: float


@kernel
def right_weight(left: LeftStats, node: NodeStats) -> float:
    return larger(node.weight - left.weight, MIN_SHARE * node.weight)


@kernel
def set_row_stats(stats: Any, weight: float, distance: float) -> None:
    stats.weight, stats.rows = weight, 1.0
    stats.deviation, stats.abs_deviation = weight * distance, abs(weight * distance)


class Criterion(Protocol):
    """A named tuple of targets and working arrays, owned by one thread.

    `state` is whatever the criterion wants handed back to it during one search.
    """

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        """Compute a node's statistics, and write each sample's to `row_stats`."""

    def begin(self, node: NodeStats) -> Any:
        """Reset the search, with all samples on the right."""

    def move_row(self, state: Any, position: int, node: NodeStats) -> Any:
        """Move one sample to the left."""

    def move_bin(self, state: Any, number: int, sign: float, node: NodeStats) -> Any:
        """Move a bin's samples to the left, or with a negative sign back again."""

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        """Return the gain of the split between the samples moved so far and the others."""

    def predictions(self, state: Any, left: LeftStats, node: NodeStats) -> tuple[float, float]:
        """Return both children's values, for a single output or the second class."""

    def add_to_bin(self, number: int, position: int, node: NodeStats) -> None:
        """Add a sample to a bin."""

    def clear_bin(self, number: int, node: NodeStats) -> None:
        """Empty a bin."""

    def is_scalar(self, node: NodeStats) -> bool:
        """Whether gains in this node are those of squared error on the samples' deviations."""

    def sums_are_weights(self, node: NodeStats) -> bool:
        """Whether a bin's sums add up to its weight, and gains need no deviations."""

    def is_quadratic(self) -> bool:
        """Whether a gain is the squared `displacement` times 1/left weight + 1/right weight."""

    def displacement(self, gain: float, left: LeftStats, node: NodeStats) -> float:
        """Return the norm of the summed deviations on the left."""

    def orderings(self, node: NodeStats) -> int:
        """Return how many orderings of a categorical feature's levels to scan."""

    def ordering_is_exact(self, node: NodeStats) -> bool:
        """Whether the best subset of levels is always a prefix of the one ordering."""

    def ordering_target(self, ordering: int, node: NodeStats) -> int:
        """Return the class or output by whose mean an ordering sorts the levels."""

    def ordering_sum(self, bins: Array, number: int, k: int, node: NodeStats) -> float:
        """Return a bin's sum for that class or output."""

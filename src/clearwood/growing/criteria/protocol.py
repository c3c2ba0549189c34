"""What split search asks of a criterion.

A search starts with all of a node's rows on the right, moves them to the left one
row or one bin at a time, and asks for the gain after each move. Rows are known by
their position in the node. Impurities and gains are totals, not means: a gain is
the node's weight times the fall in impurity.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger

TALLY = np.dtype(
    [
        ("weight", np.float64),
        ("rows", np.float64),
        ("deviation", np.float64),  # weight times distance from the mean, signed if it can be
        ("spread", np.float64),  # the same without the sign
    ],
    align=True,
)
"""The sums over one row, or over the rows in a bin."""

# The right side's weight is a difference, so below this share it is only rounding error.
MIN_SHARE = 1e-16


class Totals(NamedTuple):
    """What a criterion found in a node."""

    rows: int
    weight: float
    impurity: float
    """Exactly zero in a pure node."""
    mean: float
    reach: float
    """The greatest distance of a row from the mean."""
    cells: int
    """How many numbers the criterion adds to each bin of a histogram."""
    score: float
    """The part of every gain that depends on the node alone."""


class Side(NamedTuple):
    """The sums over the rows that have moved left."""

    weight: float
    rows: float
    deviation: float


@kernel
def right_weight(left: Side, node: Totals) -> float:
    return larger(node.weight - left.weight, MIN_SHARE * node.weight)


@kernel
def describe_row(tally: Any, weight: float, distance: float) -> None:
    tally.weight, tally.rows = weight, 1.0
    tally.deviation, tally.spread = weight * distance, abs(weight * distance)


class Criterion(Protocol):
    """A named tuple of targets and working arrays, owned by one thread.

    `state` is whatever the criterion wants handed back to it during one search.
    """

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        """Take up a node, and describe each of its rows in `tallies`."""

    def begin(self, node: Totals) -> Any:
        """Put all rows on the right."""

    def move_row(self, state: Any, position: int, node: Totals) -> Any:
        """Move one row to the left."""

    def move_bin(self, state: Any, number: int, sign: float, node: Totals) -> Any:
        """Move a bin's rows to the left, or with a negative sign back again."""

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        """Measure the split between the rows moved so far and the others."""

    def predictions(self, state: Any, left: Side, node: Totals) -> tuple[float, float]:
        """Give the values of the two sides, for a single output or the second class."""

    def add_to_bin(self, number: int, position: int, node: Totals) -> None:
        """Note a row in a bin."""

    def clear_bin(self, number: int, node: Totals) -> None:
        """Empty a bin."""

    def is_scalar(self, node: Totals) -> bool:
        """Tell whether gains in this node are those of squared error on the rows' deviations."""

    def cells_are_weights(self, node: Totals) -> bool:
        """Tell whether a bin's cells add up to its weight, and gains need no deviations."""

    def is_quadratic(self) -> bool:
        """Tell whether a gain is the left's squared `displacement` times 1/left + 1/right."""

    def displacement(self, gain: float, left: Side, node: Totals) -> float:
        """Give the length of the left side's summed deviations."""

    def orderings(self, node: Totals) -> int:
        """Count the ways of ordering a category's levels that are worth a scan."""

    def ordering_is_exact(self, node: Totals) -> bool:
        """Tell whether the best set of levels is sure to be a prefix of the one ordering."""

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        """Pick the class or output that an ordering goes by."""

    def slot_sum(self, bins: Array, number: int, slot: int, node: Totals) -> float:
        """Give the sum whose mean puts a bin in its place in that ordering."""

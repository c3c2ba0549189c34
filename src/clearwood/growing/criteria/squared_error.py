"""Squared error of one target. On a 0/1 target it is half the Gini impurity."""

from typing import Any, NamedTuple

from clearwood.growing.criteria.protocol import Side, Totals, describe_row, right_weight
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import larger


@long_loop
def centre(targets: Array, rows: Array, weights: Array, tallies: Array) -> Totals:
    """Find a node's mean, and each row's deviation from it.

    Measuring from the first row keeps the digits of targets far from zero.
    """
    origin = targets[rows[0]]
    # Two pairs of sums take turns, so that no addition waits for the one just before.
    weight = total = other_weight = other_total = 0.0
    for row in rows:
        weight, other_weight = other_weight + weights[row], weight
        total, other_total = other_total + weights[row] * (targets[row] - origin), total
    weight, total = weight + other_weight, total + other_total
    mean = total / weight
    squares = other_squares = reach = 0.0
    for position in range(len(rows)):
        row_weight, distance = weights[rows[position]], targets[rows[position]] - origin - mean
        describe_row(tallies[position], row_weight, distance)
        squares, other_squares = other_squares + row_weight * distance * distance, squares
        reach = larger(reach, abs(distance))
    return Totals(len(rows), weight, squares + other_squares, origin + mean, reach, 0, 0.0)


@kernel
def scalar_gain(left: Side, node: Totals) -> float:
    """Targets are centred, so the right side's sum is minus the left's."""
    return left.deviation * left.deviation * node.weight / (left.weight * right_weight(left, node))


@kernel_methods
class SquaredError(NamedTuple):
    """Needs nothing beyond the weight and the deviation that every search sums."""

    targets: Array

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        return centre(self.targets, rows, weights, tallies)

    def begin(self, node: Totals) -> Any:
        return 0

    def move_row(self, state: Any, position: int, node: Totals) -> Any:
        return state

    def move_bin(self, state: Any, number: int, sign: float, node: Totals) -> Any:
        return state

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        return scalar_gain(left, node)

    def predictions(self, state: Any, left: Side, node: Totals) -> tuple[float, float]:
        right = right_weight(left, node)
        return node.mean + left.deviation / left.weight, node.mean - left.deviation / right

    def add_to_bin(self, number: int, position: int, node: Totals) -> None:
        return

    def clear_bin(self, number: int, node: Totals) -> None:
        return

    def is_scalar(self, node: Totals) -> bool:
        return True

    def cells_are_weights(self, node: Totals) -> bool:
        return False

    def is_quadratic(self) -> bool:
        return True

    def displacement(self, gain: float, left: Side, node: Totals) -> float:
        return abs(left.deviation)

    def orderings(self, node: Totals) -> int:
        return 1

    def ordering_is_exact(self, node: Totals) -> bool:
        return True

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        return 0

    def slot_sum(self, bins: Array, number: int, slot: int, node: Totals) -> float:
        return bins[number].deviation

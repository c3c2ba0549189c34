"""The squared error criterion for one output. On a 0/1 target it is half the Gini impurity."""

from typing import Any, NamedTuple

from clearwood.growing.criteria.protocol import LeftStats, NodeStats, right_weight, set_row_stats
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel, kernel_methods, long_loop
from clearwood.runtime.instructions import larger


@long_loop
def centre(targets: Array, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
    """Compute a node's mean, and each sample's deviation from it.

    Subtracting the first sample's target avoids cancellation for targets far from zero.
    """
    origin = targets[rows[0]]
    # Alternating between two accumulators avoids a dependency chain.
    weight = total = other_weight = other_total = 0.0
    for row in rows:
        weight, other_weight = other_weight + weights[row], weight
        total, other_total = other_total + weights[row] * (targets[row] - origin), total
    weight, total = weight + other_weight, total + other_total
    mean = total / weight
    squares = other_squares = reach = 0.0
    for position in range(len(rows)):
        row_weight, distance = weights[rows[position]], targets[rows[position]] - origin - mean
        set_row_stats(row_stats[position], row_weight, distance)
        squares, other_squares = other_squares + row_weight * distance * distance, squares
        reach = larger(reach, abs(distance))
    return NodeStats(len(rows), weight, squares + other_squares, origin + mean, reach, 0, 0.0)


@kernel
def scalar_gain(left: LeftStats, node: NodeStats) -> float:
    """Targets are centred, so the right side's sum is minus the left's."""
    return left.deviation * left.deviation * node.weight / (left.weight * right_weight(left, node))


@kernel_methods
class SquaredError(NamedTuple):
    """Needs only the weight and the deviation, which every search sums."""

    targets: Array

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        return centre(self.targets, rows, weights, row_stats)

    def begin(self, node: NodeStats) -> Any:
        return 0

    def move_row(self, state: Any, position: int, node: NodeStats) -> Any:
        return state

    def move_bin(self, state: Any, number: int, sign: float, node: NodeStats) -> Any:
        return state

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        return scalar_gain(left, node)

    def predictions(self, state: Any, left: LeftStats, node: NodeStats) -> tuple[float, float]:
        right = right_weight(left, node)
        return node.mean + left.deviation / left.weight, node.mean - left.deviation / right

    def add_to_bin(self, number: int, position: int, node: NodeStats) -> None:
        return

    def clear_bin(self, number: int, node: NodeStats) -> None:
        return

    def is_scalar(self, node: NodeStats) -> bool:
        return True

    def sums_are_weights(self, node: NodeStats) -> bool:
        return False

    def is_quadratic(self) -> bool:
        return True

    def displacement(self, gain: float, left: LeftStats, node: NodeStats) -> float:
        return abs(left.deviation)

    def orderings(self, node: NodeStats) -> int:
        return 1

    def ordering_is_exact(self, node: NodeStats) -> bool:
        return True

    def ordering_target(self, ordering: int, node: NodeStats) -> int:
        return 0

    def ordering_sum(self, bins: Array, number: int, k: int, node: NodeStats) -> float:
        return bins[number].deviation

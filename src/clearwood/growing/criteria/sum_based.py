"""Criteria that score a child by its sum for each class, or for each output.

With s such a sum and W the child's weight, there are just two scores, each used for two
kinds of target:

================  =======  ================================
score             classes  numbers
================  =======  ================================
sum s^2 / W       Gini     squared error of several outputs
sum s log(s / W)  entropy  Poisson deviance
================  =======  ================================

`classes` and `multi_output` complete them. Moving a sample changes one sum, so it costs the
same for 3 classes as for 1,000.
"""

import math
from typing import Any, NamedTuple

from clearwood.growing.criteria.protocol import LeftStats, NodeStats, right_weight
from clearwood.growing.criteria.squared_error import scalar_gain
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel
from clearwood.runtime.instructions import larger, smaller

# With many classes or outputs, a category's levels are ordered by this many of them.
MAX_ORDERINGS = 4

# Keeps a squared distance from being understated, or negative, through rounding.
ROUNDING = 1e-15


class Scores(NamedTuple):
    """The running sums of s^2 or s log s on each side, and of s on the left."""

    left: float
    right: float
    amount: float


@kernel
def log_of(logs: Array, number: float) -> float:
    """Take a logarithm, from the table if the number is a small count. That of 0 is 0."""
    whole = int(smaller(larger(number, 0.0), len(logs) - 1))
    if whole == number:
        return logs[at(whole)]
    return math.log(number) if number > 0 else 0.0


class TargetSums(NamedTuple):
    """The arrays and updates shared by Gini, entropy, Poisson and multi-output squared error."""

    targets: Array
    """(n_samples * n_outputs,) a number, or a class numbered across all outputs."""
    n_outputs: int
    target_indices: Array
    amounts: Array
    """By position in the node and output: the local index, and the amount added to its sum."""
    node_sums: Array
    left_sums: Array
    cells: Array
    """The histogram: a run of ``node.cells`` sums for each bin."""
    classes: Array
    """The class of each local index. Only the classes present in a node have one."""
    local_indices: Array
    """The local index of each of those classes."""
    logs: Array

    def move_amount(self, state: Scores, k: int, amount: float) -> Scores:
        """Move an amount of class or output `k` from right to left."""
        raise NotImplementedError

    def outputs(self) -> int:
        return self.n_outputs

    def target(self, row: int, output: int) -> Any:
        return self.targets[at(row * self.outputs() + output)]

    def is_scalar(self, node: NodeStats) -> bool:
        return False

    def sums_are_weights(self, node: NodeStats) -> bool:
        return False

    def begin(self, node: NodeStats) -> Any:
        for k in range(node.cells):
            self.left_sums[k] = 0.0
        return Scores(0.0, node.score, 0.0)

    def move_row(self, state: Any, position: int, node: NodeStats) -> Any:
        for output in range(0 if self.is_scalar(node) else self.outputs()):
            cell = at(position * self.outputs() + output)
            state = self.move_amount(state, self.target_indices[cell], self.amounts[cell])
        return state

    def move_bin(self, state: Any, number: int, sign: float, node: NodeStats) -> Any:
        for k in range(node.cells):
            state = self.move_amount(state, k, sign * self.cells[at(number * node.cells + k)])
        return state

    def add_to_bin(self, number: int, position: int, node: NodeStats) -> None:
        for output in range(self.outputs()):
            cell = at(position * self.outputs() + output)
            self.cells[at(number * node.cells + self.target_indices[cell])] += self.amounts[cell]

    def clear_bin(self, number: int, node: NodeStats) -> None:
        for k in range(node.cells):
            self.cells[at(number * node.cells + k)] = 0.0

    def predictions(self, state: Any, left: LeftStats, node: NodeStats) -> tuple[float, float]:
        k = self.ordering_target(0, node)
        right_sum = self.node_sums[k] - self.left_sums[k]
        return self.left_sums[k] / left.weight, right_sum / right_weight(left, node)

    def displacement(self, gain: float, left: LeftStats, node: NodeStats) -> float:
        if self.is_scalar(node):
            return abs(left.deviation)
        return math.sqrt(larger(gain, 0.0) * left.weight * right_weight(left, node) / node.weight)

    def ordering_is_exact(self, node: NodeStats) -> bool:
        return False

    def orderings(self, node: NodeStats) -> int:
        return 1 if self.ordering_is_exact(node) else smaller(node.cells, MAX_ORDERINGS)

    def ordering_target(self, ordering: int, node: NodeStats) -> int:
        return ordering

    def ordering_sum(self, bins: Array, number: int, k: int, node: NodeStats) -> float:
        if self.is_scalar(node):
            return bins[number].deviation
        return self.cells[at(number * node.cells + k)]


@kernel
def quadratic_gain(state: Scores, left: LeftStats, node: NodeStats, longest: float) -> float:
    """`longest` bounds a sample's squared norm, so that rounding error cannot pass for a gain."""
    right = right_weight(left, node)
    scores = state.left * right + smaller(state.right, longest * right * right) * left.weight
    return scores / (left.weight * right) - node.score / node.weight


class QuadraticScore(TargetSums):
    __slots__ = ()

    def move_amount(self, state: Scores, k: int, amount: float) -> Scores:
        left = self.left_sums[k]
        right = self.node_sums[k] - left
        self.left_sums[k] = left + amount
        return Scores(
            state.left + amount * (2 * left + amount),
            state.right - amount * (2 * right - amount),
            0.0,
        )

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        if self.is_scalar(node):
            return scalar_gain(left, node)
        return quadratic_gain(state, left, node, larger(node.reach * node.reach, self.outputs()))

    def is_quadratic(self) -> bool:
        return True


class LogarithmicScore(TargetSums):
    __slots__ = ()

    def times_log(self, amount: float) -> float:
        return amount * log_of(self.logs, amount)

    def move_amount(self, state: Scores, k: int, amount: float) -> Scores:
        left = self.left_sums[k]
        right = self.node_sums[k] - left
        self.left_sums[k] = left + amount
        return Scores(
            state.left + (self.times_log(left + amount) - self.times_log(left)),
            state.right + (self.times_log(right - amount) - self.times_log(right)),
            state.amount + amount,
        )

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        return logarithmic_gain(self.logs, state, left, node)

    def is_quadratic(self) -> bool:
        return False


@kernel
def logarithmic_gain(logs: Array, state: Scores, left: LeftStats, node: NodeStats) -> float:
    """The right score starts at the node's own, so the sum is already a difference."""
    right_amount = node.mean * node.weight - state.amount
    left_score = state.left - state.amount * log_of(logs, left.weight)
    return left_score + state.right - right_amount * log_of(logs, right_weight(left, node))

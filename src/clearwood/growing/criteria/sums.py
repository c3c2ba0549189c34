"""Criteria that score a side by its sum in each slot: a class, or an output.

With s a slot's sum and W the side's weight, there are just two scores, each used
for two kinds of target:

================  =======  ================================
score             classes  numbers
================  =======  ================================
sum s^2 / W       Gini     squared error of several outputs
sum s log(s / W)  entropy  Poisson deviance
================  =======  ================================

`classes` and `outputs` complete them. A move changes one slot, so it costs the
same for 3 classes as for 1,000.
"""

import math
from typing import Any, NamedTuple

from clearwood.growing.criteria.protocol import Side, Totals, right_weight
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


class SlotSums(NamedTuple):
    """The arrays and moves that the four criteria share."""

    targets: Array
    """For each row and output: a number, or a class numbered across all outputs."""
    n_outputs: int
    slots: Array
    amounts: Array
    """For each position in the node and each output: what the row adds to its slot."""
    node_sums: Array
    left_sums: Array
    cells: Array
    """The histogram: a run of ``node.cells`` sums for each bin."""
    classes: Array
    """The class in each slot. Only the classes present in a node have one."""
    class_slots: Array
    """And the slot of each of those classes."""
    logs: Array

    def shift(self, state: Scores, slot: int, amount: float) -> Scores:
        """Move an amount in one slot from right to left."""
        raise NotImplementedError

    def outputs(self) -> int:
        return self.n_outputs

    def target(self, row: int, output: int) -> Any:
        return self.targets[at(row * self.outputs() + output)]

    def is_scalar(self, node: Totals) -> bool:
        return False

    def cells_are_weights(self, node: Totals) -> bool:
        return False

    def begin(self, node: Totals) -> Any:
        for slot in range(node.cells):
            self.left_sums[slot] = 0.0
        return Scores(0.0, node.score, 0.0)

    def move_row(self, state: Any, position: int, node: Totals) -> Any:
        for output in range(0 if self.is_scalar(node) else self.outputs()):
            cell = at(position * self.outputs() + output)
            state = self.shift(state, self.slots[cell], self.amounts[cell])
        return state

    def move_bin(self, state: Any, number: int, sign: float, node: Totals) -> Any:
        for slot in range(node.cells):
            state = self.shift(state, slot, sign * self.cells[at(number * node.cells + slot)])
        return state

    def add_to_bin(self, number: int, position: int, node: Totals) -> None:
        for output in range(self.outputs()):
            cell = at(position * self.outputs() + output)
            self.cells[at(number * node.cells + self.slots[cell])] += self.amounts[cell]

    def clear_bin(self, number: int, node: Totals) -> None:
        for slot in range(node.cells):
            self.cells[at(number * node.cells + slot)] = 0.0

    def predictions(self, state: Any, left: Side, node: Totals) -> tuple[float, float]:
        slot = self.ordering_slot(0, node)
        right_sum = self.node_sums[slot] - self.left_sums[slot]
        return self.left_sums[slot] / left.weight, right_sum / right_weight(left, node)

    def displacement(self, gain: float, left: Side, node: Totals) -> float:
        if self.is_scalar(node):
            return abs(left.deviation)
        return math.sqrt(larger(gain, 0.0) * left.weight * right_weight(left, node) / node.weight)

    def ordering_is_exact(self, node: Totals) -> bool:
        return False

    def orderings(self, node: Totals) -> int:
        return 1 if self.ordering_is_exact(node) else smaller(node.cells, MAX_ORDERINGS)

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        return ordering

    def slot_sum(self, bins: Array, number: int, slot: int, node: Totals) -> float:
        if self.is_scalar(node):
            return bins[number].deviation
        return self.cells[at(number * node.cells + slot)]


@kernel
def quadratic_gain(state: Scores, left: Side, node: Totals, longest: float) -> float:
    """`longest` caps a row's squared length, so that rounding error cannot pass for a gain."""
    right = right_weight(left, node)
    scores = state.left * right + smaller(state.right, longest * right * right) * left.weight
    return scores / (left.weight * right) - node.score / node.weight


class QuadraticScore(SlotSums):
    __slots__ = ()

    def shift(self, state: Scores, slot: int, amount: float) -> Scores:
        left = self.left_sums[slot]
        right = self.node_sums[slot] - left
        self.left_sums[slot] = left + amount
        return Scores(
            state.left + amount * (2 * left + amount),
            state.right - amount * (2 * right - amount),
            0.0,
        )

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        if self.is_scalar(node):
            return scalar_gain(left, node)
        return quadratic_gain(state, left, node, larger(node.reach * node.reach, self.outputs()))

    def is_quadratic(self) -> bool:
        return True


class LogarithmicScore(SlotSums):
    __slots__ = ()

    def times_log(self, amount: float) -> float:
        return amount * log_of(self.logs, amount)

    def shift(self, state: Scores, slot: int, amount: float) -> Scores:
        left = self.left_sums[slot]
        right = self.node_sums[slot] - left
        self.left_sums[slot] = left + amount
        return Scores(
            state.left + (self.times_log(left + amount) - self.times_log(left)),
            state.right + (self.times_log(right - amount) - self.times_log(right)),
            state.amount + amount,
        )

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        return logarithmic_gain(self.logs, state, left, node)

    def is_quadratic(self) -> bool:
        return False


@kernel
def logarithmic_gain(logs: Array, state: Scores, left: Side, node: Totals) -> float:
    """The right score starts at the node's own, so the sum is already a difference."""
    right_amount = node.mean * node.weight - state.amount
    left_score = state.left - state.amount * log_of(logs, left.weight)
    return left_score + state.right - right_amount * log_of(logs, right_weight(left, node))

"""Criteria that score a side by its sum in each slot: a class, or an output.

With s a slot's sum and W the side's weight, there are just two scores, each used
for two kinds of target:

================  =======  ================================
score             classes  numbers
================  =======  ================================
sum s^2 / W       Gini     squared error of several outputs
sum s log(s / W)  entropy  Poisson deviance
================  =======  ================================

A move changes one slot, so it costs the same for 3 classes as for 1,000.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from clearwood.growing.criteria.protocol import Side, Totals, right_weight
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, smaller

# With many classes or outputs, a category's levels are ordered by this many of them.
MOST_ORDERINGS = 4

# Keeps a squared distance from being understated, or negative, through rounding.
ROUNDING = 1e-15

# A Poisson side with less than this share of the node's sum has only zeros.
LEAST_POISSON_SHARE = 1e-13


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
    """One more than each class's slot while a node is being prepared, otherwise zero."""
    logs: Array

    def shift(self, state: Scores, slot: int, amount: float) -> Scores:
        """Move an amount in one slot from right to left."""
        raise NotImplementedError

    def outputs(self) -> int:
        return self.targets.shape[1]

    def begin(self, node: Totals) -> Any:
        for slot in range(node.cells):
            self.left_sums[slot] = 0.0
        return Scores(0.0, node.score, 0.0)

    def move_row(self, state: Any, position: int) -> Any:
        for output in range(self.outputs()):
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
        return math.sqrt(larger(gain, 0.0) * left.weight * right_weight(left, node) / node.weight)

    def ordering_is_exact(self, node: Totals) -> bool:
        return False

    def orderings(self, node: Totals) -> int:
        return 1 if self.ordering_is_exact(node) else smaller(node.cells, MOST_ORDERINGS)

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        return ordering

    def slot_sum(self, bins: Array, number: int, slot: int, node: Totals) -> float:
        return self.cells[number * node.cells + slot]


class QuadraticScore(SlotSums):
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
        right = right_weight(left, node)
        # The cap stops rounding error from passing for a gain beside a tiny weight.
        most = right * right * larger(node.reach * node.reach, self.outputs())
        scores = state.left * right + smaller(state.right, most) * left.weight
        return scores / (left.weight * right) - node.score / node.weight

    def is_quadratic(self) -> bool:
        return True


class LogarithmicScore(SlotSums):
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


class ClassSlots(SlotSums):
    def count_classes(self, rows: Array, weights: Array, prepared: Array) -> tuple[float, int]:
        """Give each class in the node a slot and sum it. Return the weight and the slots."""
        weight = 0.0
        present = 0
        for position in range(len(rows)):
            row_weight = prepared[position].weight = weights[rows[position]]
            weight += row_weight
            for output in range(self.outputs()):
                label = self.targets[rows[position], output]
                if not self.class_slots[label]:
                    self.classes[present] = label
                    self.node_sums[present] = 0.0
                    present += 1
                    self.class_slots[label] = present
                slot = at(self.class_slots[label] - 1)
                self.node_sums[slot] += row_weight
                self.slots[at(position * self.outputs() + output)] = slot
                self.amounts[at(position * self.outputs() + output)] = row_weight
        for slot in range(present):
            self.class_slots[self.classes[slot]] = 0
        return weight, present

    def ordering_is_exact(self, node: Totals) -> bool:
        return self.outputs() == 1 and node.cells <= 2

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        """Go by the second of two classes, or by each of the commonest in turn."""
        if node.cells == 2:
            return int(self.classes[1] > self.classes[0])
        chosen, ceiling = 0, (np.inf, 0)
        for _ in range(ordering + 1):
            best = (-np.inf, 0)
            for slot in range(node.cells):
                standing = (self.node_sums[slot], -np.int64(self.classes[slot]))
                if best < standing < ceiling:
                    chosen, best = slot, standing
            ceiling = best
        return chosen


@kernel_methods
class Gini(ClassSlots, QuadraticScore):
    def prepare(self, rows: Array, weights: Array, prepared: Array) -> Totals:
        weight, present = self.count_classes(rows, weights, prepared)
        if present == self.outputs():
            return Totals(len(rows), weight, 0.0, 0.0, 0.0, present, 0.0)
        squares = 0.0
        for slot in range(present):
            squares += self.node_sums[slot] * self.node_sums[slot]
        share = 1 / weight
        reach = 0.0
        for position in range(len(rows)):
            # The squared distance from the row's corner of the simplex to the class shares.
            squared = self.outputs() + squares * share * share + ROUNDING
            for output in range(self.outputs()):
                slot = self.slots[at(position * self.outputs() + output)]
                squared -= 2 * share * self.node_sums[slot]
            distance = math.sqrt(larger(squared, ROUNDING))
            prepared[position].deviation = prepared[position].weight * distance
            reach = larger(reach, distance)
        impurity = larger(self.outputs() * weight - squares / weight, 0.0)
        return Totals(len(rows), weight, impurity, 0.0, reach, present, squares)


@kernel_methods
class GiniOfOneOutput(Gini):
    """The usual case, in which the compiler can drop every loop over outputs."""

    def outputs(self) -> int:
        return 1


@kernel_methods
class Entropy(ClassSlots, LogarithmicScore):
    """In natural logarithms."""

    def prepare(self, rows: Array, weights: Array, prepared: Array) -> Totals:
        weight, present = self.count_classes(rows, weights, prepared)
        score = impurity = self.outputs() * self.times_log(weight)
        for slot in range(present):
            impurity -= self.times_log(self.node_sums[slot])
        impurity = 0.0 if present == self.outputs() else larger(impurity, 0.0)
        return Totals(len(rows), weight, impurity, float(self.outputs()), 0.0, present, score)


class OutputSlots(SlotSums):
    def sum_outputs(self, rows: Array, weights: Array, prepared: Array) -> float:
        """Sum each output's differences from the first row. Return the node's weight."""
        for output in range(self.outputs()):
            self.node_sums[output] = 0.0
        weight = 0.0
        for position in range(len(rows)):
            row_weight = prepared[position].weight = weights[rows[position]]
            weight += row_weight
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                difference = self.targets[rows[position], output] - self.targets[rows[0], output]
                self.slots[cell] = output
                self.amounts[cell] = difference
                self.node_sums[output] += row_weight * difference
        return weight


@kernel_methods
class SquaredErrors(OutputSlots, QuadraticScore):
    def prepare(self, rows: Array, weights: Array, prepared: Array) -> Totals:
        weight = self.sum_outputs(rows, weights, prepared)
        for output in range(self.outputs()):
            self.left_sums[output] = self.node_sums[output] / weight
            self.node_sums[output] = 0.0
        impurity = reach = 0.0
        for position in range(len(rows)):
            row = prepared[position]
            squared = 0.0
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                distance = self.amounts[cell] - self.left_sums[output]
                self.amounts[cell] = row.weight * distance
                squared += distance * distance
            row.deviation = row.weight * math.sqrt(squared)
            impurity += row.weight * squared
            reach = larger(reach, squared)
        return Totals(len(rows), weight, impurity, 0.0, math.sqrt(reach), self.outputs(), 0.0)


@kernel_methods
class Poisson(OutputSlots, LogarithmicScore):
    """Half the Poisson deviance."""

    def prepare(self, rows: Array, weights: Array, prepared: Array) -> Totals:
        weight = self.sum_outputs(rows, weights, prepared)
        impurity = amount = 0.0
        varies = False
        for output in range(self.outputs()):
            total = 0.0
            for position in range(len(rows)):
                cell = at(position * self.outputs() + output)
                target = self.targets[rows[position], output]
                varies |= self.amounts[cell] != 0
                self.amounts[cell] = prepared[position].weight * target
                total += self.amounts[cell]
                impurity += self.amounts[cell] * log_of(self.logs, target)
            impurity -= total * log_of(self.logs, total / weight)
            self.node_sums[output] = total
            amount += total
        impurity = larger(impurity, ROUNDING * amount) if varies else 0.0
        score = amount * log_of(self.logs, weight)
        return Totals(len(rows), weight, impurity, amount / weight, 0.0, self.outputs(), score)

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        """A side of zeros would predict a rate of zero, which no count can come from."""
        for slot in range(node.cells):
            lesser = smaller(self.left_sums[slot], self.node_sums[slot] - self.left_sums[slot])
            if lesser <= LEAST_POISSON_SHARE * self.node_sums[slot]:
                return -np.inf
        return logarithmic_gain(self.logs, state, left, node)

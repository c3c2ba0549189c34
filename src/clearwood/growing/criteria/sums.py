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

from clearwood.growing.criteria.protocol import Side, Totals, describe_row, right_weight
from clearwood.growing.criteria.squared_error import scalar_gain
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel, kernel_methods
from clearwood.runtime.instructions import larger, smaller

# With many classes or outputs, a category's levels are ordered by this many of them.
MOST_ORDERINGS = 4

# Consecutive rows of one class add to different sums, and need not wait for each other.
PARTIAL_SUMS = 4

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
        return 1 if self.ordering_is_exact(node) else smaller(node.cells, MOST_ORDERINGS)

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


class ClassSlots(SlotSums):
    __slots__ = ()

    def count_classes(self, rows: Array, weights: Array) -> tuple[float, int]:
        """Sum each class in the node and give it a slot. Return the weight and the slots.

        `slots` is left holding classes. The histogram is empty, and lends its cells for sums.
        """
        outputs = self.outputs()
        for position in range(len(rows)):
            row, part = rows[position], position & (PARTIAL_SUMS - 1)
            for output in range(outputs):
                label = self.slots[at(position * outputs + output)] = self.target(row, output)
                self.amounts[at(position * outputs + output)] = weights[row]
                self.cells[at(label * PARTIAL_SUMS + part)] += weights[row]
        by_class = len(self.class_slots) <= len(rows)
        weight, present = 0.0, 0
        for place in range(len(self.class_slots) if by_class else len(rows) * outputs):
            label = place if by_class else signed(self.slots[place])
            total = 0.0
            for part in range(PARTIAL_SUMS):
                total += self.cells[at(label * PARTIAL_SUMS + part)]
                self.cells[at(label * PARTIAL_SUMS + part)] = 0.0
            self.classes[at(present)], self.node_sums[at(present)] = label, total
            weight += total
            present += total > 0
        for slot in range(present):
            self.class_slots[self.classes[slot]] = slot
        return weight / outputs, present

    def describe_rows(self, count: int, distances: Array, tallies: Array) -> None:
        """Turn each row's classes into slots, and give it its first slot's distance.

        Only a quadratic criterion's distances are ever used.
        """
        for position in range(count):
            first = position * self.outputs()
            for cell in range(first, first + self.outputs()):
                self.slots[at(cell)] = self.class_slots[self.slots[at(cell)]]
            describe_row(
                tallies[position], self.amounts[at(first)], distances[self.slots[at(first)]]
            )

    def cells_are_weights(self, node: Totals) -> bool:
        return self.outputs() == 1 and not self.is_scalar(node)

    def ordering_is_exact(self, node: Totals) -> bool:
        return self.outputs() == 1 and node.cells <= 2

    def ordering_slot(self, ordering: int, node: Totals) -> int:
        """Go by the second of two classes, or by each of the commonest in turn."""
        if node.cells <= 2:
            return int(self.classes[1] > self.classes[0])
        chosen, ceiling = 0, (np.inf, 0)
        for _ in range(ordering + 1):
            best = (-np.inf, 0)
            for slot in range(node.cells):
                standing = (self.node_sums[slot], -signed(self.classes[slot]))
                if best < standing < ceiling:
                    chosen, best = slot, standing
            ceiling = best
        return chosen


class GiniScore(ClassSlots, QuadraticScore):  # type: ignore[misc]
    def gini_totals(self, rows: Array, weights: Array) -> Totals:
        weight, present = self.count_classes(rows, weights)
        squares = 0.0
        for slot in range(present):
            squares += self.node_sums[slot] * self.node_sums[slot]
        impurity = self.outputs() * weight - squares / weight if present > self.outputs() else 0.0
        return Totals(len(rows), weight, impurity, 0.0, 1.0, present, squares)


@kernel_methods
class GiniOfOutputs(GiniScore):
    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        node = self.gini_totals(rows, weights)
        self.describe_rows(len(rows), self.left_sums, tallies)
        return node

    def is_quadratic(self) -> bool:
        """It is, but the rows' distances from the mean are not worked out."""
        return False


@kernel_methods
class Gini(GiniScore):
    """Of one output: the squared error of rows placed at their class's corner of a simplex.

    Where only two classes are left the corners lie on a line, and no cells are needed.
    """

    def outputs(self) -> int:
        return 1

    def is_scalar(self, node: Totals) -> bool:
        return node.cells == 0

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        node = self.gini_totals(rows, weights)
        if node.impurity <= 0:
            return node
        distances, reach = self.left_sums, 0.0
        for slot in range(node.cells):
            share = self.node_sums[slot] / node.weight
            if node.cells == 2:
                sign = 1.0 if self.classes[slot] > self.classes[1 - slot] else -1.0
                distances[slot] = sign * math.sqrt(2) * self.node_sums[1 - slot] / node.weight
            else:
                squared = 1 - 2 * share + node.score / node.weight**2
                distances[slot] = math.sqrt(larger(squared, 0.0) + ROUNDING)
            reach = larger(reach, abs(distances[slot]))
        self.describe_rows(len(rows), distances, tallies)
        cells = 0 if node.cells == 2 else node.cells
        return Totals(node.rows, node.weight, node.impurity, 0.0, reach, cells, node.score)


@kernel_methods
class Entropy(ClassSlots, LogarithmicScore):  # type: ignore[misc]
    """In natural logarithms."""

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        weight, present = self.count_classes(rows, weights)
        self.describe_rows(len(rows), self.left_sums, tallies)
        score = impurity = self.outputs() * self.times_log(weight)
        for slot in range(present):
            impurity -= self.times_log(self.node_sums[slot])
        impurity = 0.0 if present == self.outputs() else larger(impurity, 0.0)
        return Totals(len(rows), weight, impurity, float(self.outputs()), 0.0, present, score)


class OutputSlots(SlotSums):
    __slots__ = ()

    def sum_outputs(self, rows: Array, weights: Array, tallies: Array) -> float:
        """Sum each output's differences from the first row. Return the node's weight."""
        for output in range(self.outputs()):
            self.node_sums[output] = 0.0
        weight = 0.0
        for position in range(len(rows)):
            row_weight = weights[rows[position]]
            describe_row(tallies[position], row_weight, 0.0)
            weight += row_weight
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                difference = self.target(rows[position], output) - self.target(rows[0], output)
                self.slots[cell] = output
                self.amounts[cell] = difference
                self.node_sums[output] += row_weight * difference
        return weight


@kernel_methods
class SquaredErrors(OutputSlots, QuadraticScore):  # type: ignore[misc]
    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        weight = self.sum_outputs(rows, weights, tallies)
        for output in range(self.outputs()):
            self.left_sums[output] = self.node_sums[output] / weight
            self.node_sums[output] = 0.0
        impurity = reach = 0.0
        for position in range(len(rows)):
            row = tallies[position]
            squared = 0.0
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                distance = self.amounts[cell] - self.left_sums[output]
                self.amounts[cell] = row.weight * distance
                squared += distance * distance
            describe_row(row, row.weight, math.sqrt(squared))
            impurity += row.weight * squared
            reach = larger(reach, squared)
        return Totals(len(rows), weight, impurity, 0.0, math.sqrt(reach), self.outputs(), 0.0)


@kernel_methods
class Poisson(OutputSlots, LogarithmicScore):  # type: ignore[misc]
    """Half the Poisson deviance."""

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        weight = self.sum_outputs(rows, weights, tallies)
        impurity = amount = 0.0
        varies = False
        for output in range(self.outputs()):
            total = 0.0
            for position in range(len(rows)):
                cell = at(position * self.outputs() + output)
                target = self.target(rows[position], output)
                varies |= self.amounts[cell] != 0
                self.amounts[cell] = tallies[position].weight * target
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

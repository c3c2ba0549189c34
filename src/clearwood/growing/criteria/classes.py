"""Gini impurity and entropy: sums with a slot for each class present in the node."""

import math

import numpy as np

from clearwood.growing.criteria.protocol import Totals, describe_row
from clearwood.growing.criteria.sums import (
    ROUNDING,
    LogarithmicScore,
    QuadraticScore,
    SlotSums,
)
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger

# Consecutive rows of one class add to different sums, and need not wait for each other.
PARTIAL_SUMS = 4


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

    def measure_distances(self, node: Totals, present: int, distances: Array) -> float:
        """Find how far each slot's corner is from the mean, and return the greatest distance."""
        reach = 0.0
        for slot in range(present):
            share = self.node_sums[slot] / node.weight
            if present == 2:
                sign = 1.0 if self.classes[slot] > self.classes[1 - slot] else -1.0
                distances[slot] = sign * math.sqrt(2) * self.node_sums[1 - slot] / node.weight
            else:
                squared = 1 - 2 * share + node.score / (node.weight * node.weight)
                distances[slot] = math.sqrt(larger(squared, 0.0) + ROUNDING)
            reach = larger(reach, abs(distances[slot]))
        return reach

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        node = self.gini_totals(rows, weights)
        if node.impurity <= 0:
            return node
        reach = self.measure_distances(node, node.cells, self.left_sums)
        self.describe_rows(len(rows), self.left_sums, tallies)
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

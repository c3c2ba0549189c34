"""The Gini and entropy criteria. Only the classes present in a node get a local index, k."""

import math

import numpy as np

from clearwood.growing.criteria.protocol import NodeStats, set_row_stats
from clearwood.growing.criteria.sum_based import (
    ROUNDING,
    LogarithmicScore,
    QuadraticScore,
    TargetSums,
)
from clearwood.runtime.arrays import Array, at, signed
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger

# Consecutive samples of one class add to different sums, which avoids a dependency chain.
PARTIAL_SUMS = 4


class ClassSums(TargetSums):
    __slots__ = ()

    def count_classes(self, rows: Array, weights: Array) -> tuple[float, int]:
        """Sum the weight of each class and assign local indices. Return the weight and their
        number.

        `target_indices` is left holding classes. The empty histogram is borrowed for the sums.
        """
        outputs = self.outputs()
        for position in range(len(rows)):
            row, part = rows[position], position & (PARTIAL_SUMS - 1)
            for output in range(outputs):
                label = self.target_indices[at(position * outputs + output)] = self.target(
                    row, output
                )
                self.amounts[at(position * outputs + output)] = weights[row]
                self.cells[at(label * PARTIAL_SUMS + part)] += weights[row]
        by_class = len(self.local_indices) <= len(rows)
        weight, present = 0.0, 0
        for place in range(len(self.local_indices) if by_class else len(rows) * outputs):
            label = place if by_class else signed(self.target_indices[place])
            total = 0.0
            for part in range(PARTIAL_SUMS):
                total += self.cells[at(label * PARTIAL_SUMS + part)]
                self.cells[at(label * PARTIAL_SUMS + part)] = 0.0
            self.classes[at(present)], self.node_sums[at(present)] = label, total
            weight += total
            present += total > 0
        for k in range(present):
            self.local_indices[self.classes[k]] = k
        return weight / outputs, present

    def fill_sample_stats(self, count: int, distances: Array, row_stats: Array) -> None:
        """Convert each sample's classes to local indices, and store its distance from the mean.

        Only a quadratic criterion's distances are ever used.
        """
        for position in range(count):
            first = position * self.outputs()
            for cell in range(first, first + self.outputs()):
                self.target_indices[at(cell)] = self.local_indices[self.target_indices[at(cell)]]
            set_row_stats(
                row_stats[position],
                self.amounts[at(first)],
                distances[self.target_indices[at(first)]],
            )

    def sums_are_weights(self, node: NodeStats) -> bool:
        return self.outputs() == 1 and not self.is_scalar(node)

    def ordering_is_exact(self, node: NodeStats) -> bool:
        return self.outputs() == 1 and node.cells <= 2

    def ordering_target(self, ordering: int, node: NodeStats) -> int:
        """Order by the second of two classes, or by each of the most frequent in turn."""
        if node.cells <= 2:
            return int(self.classes[1] > self.classes[0])
        chosen, ceiling = 0, (np.inf, 0)
        for _ in range(ordering + 1):
            best = (-np.inf, 0)
            for k in range(node.cells):
                sort_key = (self.node_sums[k], -signed(self.classes[k]))
                if best < sort_key < ceiling:
                    chosen, best = k, sort_key
            ceiling = best
        return chosen


class GiniScore(ClassSums, QuadraticScore):  # type: ignore[misc]
    def gini_stats(self, rows: Array, weights: Array) -> NodeStats:
        weight, present = self.count_classes(rows, weights)
        squares = 0.0
        for k in range(present):
            squares += self.node_sums[k] * self.node_sums[k]
        impurity = self.outputs() * weight - squares / weight if present > self.outputs() else 0.0
        return NodeStats(len(rows), weight, impurity, 0.0, 1.0, present, squares)


@kernel_methods
class MultiOutputGini(GiniScore):
    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        node = self.gini_stats(rows, weights)
        self.fill_sample_stats(len(rows), self.left_sums, row_stats)
        return node

    def is_quadratic(self) -> bool:
        """The gain is quadratic, but the distances that the bound needs are not computed."""
        return False


@kernel_methods
class Gini(GiniScore):
    """Gini impurity of one output, as the squared error of one-hot vectors.

    With two classes left the vectors lie on a line, and no class histogram is needed.
    """

    def outputs(self) -> int:
        return 1

    def is_scalar(self, node: NodeStats) -> bool:
        return node.cells == 0

    def measure_distances(self, node: NodeStats, present: int, distances: Array) -> float:
        """Compute each class's distance from the mean one-hot vector. Return the greatest."""
        reach = 0.0
        for k in range(present):
            share = self.node_sums[k] / node.weight
            if present == 2:
                sign = 1.0 if self.classes[k] > self.classes[1 - k] else -1.0
                distances[k] = sign * math.sqrt(2) * self.node_sums[1 - k] / node.weight
            else:
                squared = 1 - 2 * share + node.score / (node.weight * node.weight)
                distances[k] = math.sqrt(larger(squared, 0.0) + ROUNDING)
            reach = larger(reach, abs(distances[k]))
        return reach

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        node = self.gini_stats(rows, weights)
        if node.impurity <= 0:
            return node
        reach = self.measure_distances(node, node.cells, self.left_sums)
        self.fill_sample_stats(len(rows), self.left_sums, row_stats)
        cells = 0 if node.cells == 2 else node.cells
        return NodeStats(node.rows, node.weight, node.impurity, 0.0, reach, cells, node.score)


@kernel_methods
class Entropy(ClassSums, LogarithmicScore):  # type: ignore[misc]
    """Entropy, in natural logarithms."""

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        weight, present = self.count_classes(rows, weights)
        self.fill_sample_stats(len(rows), self.left_sums, row_stats)
        score = impurity = self.outputs() * self.times_log(weight)
        for k in range(present):
            impurity -= self.times_log(self.node_sums[k])
        impurity = 0.0 if present == self.outputs() else larger(impurity, 0.0)
        return NodeStats(len(rows), weight, impurity, float(self.outputs()), 0.0, present, score)

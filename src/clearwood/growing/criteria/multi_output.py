"""The Poisson criterion, and squared error of several outputs: one sum per output."""

import math
from typing import Any

import numpy as np

from clearwood.growing.criteria.protocol import LeftStats, NodeStats, set_row_stats
from clearwood.growing.criteria.sum_based import (
    ROUNDING,
    LogarithmicScore,
    QuadraticScore,
    TargetSums,
    log_of,
    logarithmic_gain,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger, smaller

# A child with less than this fraction of the node's sum has only zero counts.
MIN_POISSON_SHARE = 1e-13


class OutputSums(TargetSums):
    __slots__ = ()

    def sum_outputs(self, rows: Array, weights: Array, row_stats: Array) -> float:
        """Sum each output's differences from the first sample. Return the node's weight."""
        for output in range(self.outputs()):
            self.node_sums[output] = 0.0
        weight = 0.0
        for position in range(len(rows)):
            row_weight = weights[rows[position]]
            set_row_stats(row_stats[position], row_weight, 0.0)
            weight += row_weight
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                difference = self.target(rows[position], output) - self.target(rows[0], output)
                self.target_indices[cell] = output
                self.amounts[cell] = difference
                self.node_sums[output] += row_weight * difference
        return weight


@kernel_methods
class MultiOutputSquaredError(OutputSums, QuadraticScore):  # type: ignore[misc]
    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        weight = self.sum_outputs(rows, weights, row_stats)
        for output in range(self.outputs()):
            self.left_sums[output] = self.node_sums[output] / weight
            self.node_sums[output] = 0.0
        impurity = reach = 0.0
        for position in range(len(rows)):
            row = row_stats[position]
            squared = 0.0
            for output in range(self.outputs()):
                cell = at(position * self.outputs() + output)
                distance = self.amounts[cell] - self.left_sums[output]
                self.amounts[cell] = row.weight * distance
                squared += distance * distance
            set_row_stats(row, row.weight, math.sqrt(squared))
            impurity += row.weight * squared
            reach = larger(reach, squared)
        return NodeStats(len(rows), weight, impurity, 0.0, math.sqrt(reach), self.outputs(), 0.0)


@kernel_methods
class Poisson(OutputSums, LogarithmicScore):  # type: ignore[misc]
    """Half the Poisson deviance."""

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        weight = self.sum_outputs(rows, weights, row_stats)
        impurity = amount = 0.0
        varies = False
        for output in range(self.outputs()):
            total = 0.0
            for position in range(len(rows)):
                cell = at(position * self.outputs() + output)
                target = self.target(rows[position], output)
                varies |= self.amounts[cell] != 0
                self.amounts[cell] = row_stats[position].weight * target
                total += self.amounts[cell]
                impurity += self.amounts[cell] * log_of(self.logs, target)
            impurity -= total * log_of(self.logs, total / weight)
            self.node_sums[output] = total
            amount += total
        impurity = larger(impurity, ROUNDING * amount) if varies else 0.0
        score = amount * log_of(self.logs, weight)
        return NodeStats(len(rows), weight, impurity, amount / weight, 0.0, self.outputs(), score)

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        """A child with only zero counts would have an infinite deviance on any positive count."""
        for k in range(node.cells):
            lesser = smaller(self.left_sums[k], self.node_sums[k] - self.left_sums[k])
            if lesser <= MIN_POISSON_SHARE * self.node_sums[k]:
                return -np.inf
        return logarithmic_gain(self.logs, state, left, node)

"""Squared error of several outputs, and Poisson deviance: sums with a slot for each output."""

import math
from typing import Any

import numpy as np

from clearwood.growing.criteria.protocol import Side, Totals, describe_row
from clearwood.growing.criteria.sums import (
    ROUNDING,
    LogarithmicScore,
    QuadraticScore,
    SlotSums,
    log_of,
    logarithmic_gain,
)
from clearwood.runtime.arrays import Array, at
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger, smaller

# A Poisson side with less than this share of the node's sum has only zeros.
MIN_POISSON_SHARE = 1e-13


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
            if lesser <= MIN_POISSON_SHARE * self.node_sums[slot]:
                return -np.inf
        return logarithmic_gain(self.logs, state, left, node)

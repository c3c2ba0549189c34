"""The weight of misclassified rows, by which lookahead judges a subtree of classes."""

from typing import Any

from clearwood.growing.criteria.classes import GiniScore
from clearwood.growing.criteria.protocol import Side, Totals
from clearwood.growing.criteria.sums import quadratic_gain
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger

GINI_SHARE = 1e-6
"""Many splits make equally many errors. This much Gini impurity decides among them."""


@kernel_methods
class Errors(GiniScore):
    """For one output. A node's `mean` is the weight of its commonest class."""

    def outputs(self) -> int:
        return 1

    def prepare(self, rows: Array, weights: Array, tallies: Array) -> Totals:
        node = self.gini_totals(rows, weights)
        self.describe_rows(len(rows), self.left_sums, tallies)
        right = 0.0
        for slot in range(node.cells):
            right = larger(right, self.node_sums[slot])
        impurity = node.weight - right + GINI_SHARE * node.impurity
        return Totals(node.rows, node.weight, impurity, right, 1.0, node.cells, node.score)

    def gain_of(self, state: Any, left: Side, node: Totals) -> float:
        most_left = most_right = 0.0
        for slot in range(node.cells):
            most_left = larger(most_left, self.left_sums[slot])
            most_right = larger(most_right, self.node_sums[slot] - self.left_sums[slot])
        fewer_errors = most_left + most_right - node.mean
        return fewer_errors + GINI_SHARE * quadratic_gain(state, left, node, 1.0)

    def is_quadratic(self) -> bool:
        return False

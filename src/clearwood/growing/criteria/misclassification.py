"""Weighted misclassification error, the cost that lookahead minimises for classes."""

from typing import Any

from clearwood.growing.criteria.gini_entropy import GiniScore
from clearwood.growing.criteria.protocol import LeftStats, NodeStats
from clearwood.growing.criteria.sum_based import quadratic_gain
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import kernel_methods
from clearwood.runtime.instructions import larger

GINI_SHARE = 1e-6
"""Many splits have the same error. This fraction of the Gini impurity breaks their ties."""


@kernel_methods
class Misclassification(GiniScore):
    """For one output. A node's `mean` holds the weight of its majority class."""

    def outputs(self) -> int:
        return 1

    def prepare(self, rows: Array, weights: Array, row_stats: Array) -> NodeStats:
        node = self.gini_stats(rows, weights)
        self.fill_sample_stats(len(rows), self.left_sums, row_stats)
        majority = 0.0
        for k in range(node.cells):
            majority = larger(majority, self.node_sums[k])
        impurity = node.weight - majority + GINI_SHARE * node.impurity
        return NodeStats(node.rows, node.weight, impurity, majority, 1.0, node.cells, node.score)

    def gain_of(self, state: Any, left: LeftStats, node: NodeStats) -> float:
        most_left = most_right = 0.0
        for k in range(node.cells):
            most_left = larger(most_left, self.left_sums[k])
            most_right = larger(most_right, self.node_sums[k] - self.left_sums[k])
        fewer_errors = most_left + most_right - node.mean
        return fewer_errors + GINI_SHARE * quadratic_gain(state, left, node, 1.0)

    def is_quadratic(self) -> bool:
        return False

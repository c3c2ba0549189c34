"""rpart's table of subtrees, each with its training risk and its cross-validated risk."""

from typing import NamedTuple

import numpy as np

from clearwood.data.features import Features
from clearwood.growing.pruning.cost_complexity import weakest_links
from clearwood.model.model import Impurity, Model
from clearwood.model.nodes import is_internal, left_child, right_child
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.statistics import (
    Statistics,
    divergence,
    parents_and_depths,
    risk_decreases,
    statistics_of,
)
from clearwood.runtime.arrays import Array
from clearwood.runtime.compiling import entry

SAME = 1e-9
"""Penalties within this share of one another, or of the root's risk from zero, are equal."""

# The root alone is scored at this many times its own cp, as in rpart.
ROOT_FACTOR = 10


class Loss(NamedTuple):
    """The loss of a prediction. For regression it is the criterion's own."""

    by_error: bool = False
    costs: Array | None = None

    def class_scales(self) -> Array | float:
        """While growing, each class is weighted by its row sum in the cost matrix."""
        return 1.0 if self.costs is None else self.costs.sum(axis=1)

    def class_weights(self, statistics: Statistics) -> Array:
        """Give each node's weight by class, as it was before that reweighting."""
        return statistics.values * statistics.weights[:, None] / self.class_scales()

    def table(self, model: Model, statistics: Statistics) -> Array:
        """Give the loss, at each node, of a sample of each class."""
        probabilities = statistics.values
        losses = np.empty(probabilities.shape)
        for run in model.outputs.slots:
            if self.by_error:
                costs = 1 - np.eye(run.stop - run.start) if self.costs is None else self.costs
                predicted = (self.class_weights(statistics)[:, run] @ costs).argmin(axis=1)
                losses[:, run] = costs.T[predicted]
            else:
                brier = (
                    1
                    - 2 * probabilities[:, run]
                    + (probabilities[:, run] ** 2).sum(axis=1, keepdims=True)
                )
                losses[:, run] = brier * self.class_scales()
        return losses


@entry
def add_class_losses(
    parents: Array, leaves: Array, weights: Array, labels: Array, table: Array, sums: Array
) -> None:
    for row in range(len(leaves)):
        node = leaves[row]
        while node >= 0:
            loss = 0.0
            for output in range(labels.shape[1]):
                loss += table[node, labels[row, output]]
            sums[node, 0] += weights[row] * loss
            sums[node, 1] += weights[row] * loss * loss
            node = parents[node]


@entry
def add_regression_losses(
    parents: Array,
    leaves: Array,
    weights: Array,
    targets: Array,
    values: Array,
    kind: tuple[bool, bool],
    sums: Array,
) -> None:
    absolute, poisson = kind
    for row in range(len(leaves)):
        node = leaves[row]
        while node >= 0:
            loss = 0.0
            for output in range(targets.shape[1]):
                target, value = targets[row, output], values[node, output]
                loss += abs(target - value) if absolute else divergence(target, value, poisson)
            sums[node, 0] += weights[row] * loss
            sums[node, 1] += weights[row] * loss * loss
            node = parents[node]


class Prunable:
    """A grown tree, with the alpha at which each of its splits is pruned."""

    def __init__(self, model: Model, loss: Loss) -> None:
        self.model, self.nodes = model, model.trees[0].nodes
        self.statistics = found = statistics_of(model)
        self.table = loss.table(model, found) if model.outputs.classes else None
        if self.table is None:
            risks = found.impurities * found.weights * model.outputs.count
        else:
            risks = (loss.class_weights(found) * self.table).sum(axis=1)
        self.root_risk = float(risks[0])
        self.gains = risk_decreases(self.nodes, risks)
        self.gains[self.gains <= SAME * risks] = 0.0
        self.penalties = weakest_links(self.nodes, self.gains)

    def kept(self, cp: float) -> Array:
        """Mark the internal nodes that are worth more than `cp` of the root's risk."""
        return self.penalties > cp * self.root_risk * (1 + SAME)

    def subtrees(self, least_cp: float) -> tuple[Array, Array, Array]:
        """List each nested subtree's cp, splits and relative risk, from the root alone."""
        kept = np.flatnonzero(self.kept(least_cp))
        kept = kept[np.argsort(-self.penalties[kept], kind="stable")]
        penalties, scale = self.penalties[kept], self.root_risk or 1.0
        n_splits = np.flatnonzero(penalties * (1 + SAME) < np.append(np.inf, penalties[:-1]))
        cps = np.append(penalties[n_splits] / scale, least_cp)
        n_splits = np.append(n_splits, len(kept))
        removed = np.append(0.0, np.cumsum(self.gains[kept]))[n_splits]
        return cps, n_splits, np.maximum(1 - removed / scale, 0.0)

    def held_out_losses(
        self, features: Features, targets: Array, weights: Array, penalties: Array
    ) -> Array:
        """Sum weight times loss, and times its square, at each of some descending penalties."""
        parents, _ = parents_and_depths(self.nodes)
        rows = parents, find_leaves(self.model, features, 1).ravel(), weights, targets
        sums = np.zeros((len(self.nodes), 2))
        if self.table is None:
            impurity = self.model.impurity
            kind = impurity == Impurity.ABSOLUTE_ERROR, impurity == Impurity.POISSON
            add_regression_losses(*rows, self.statistics.values, kind, sums)
        else:
            add_class_losses(*rows, self.table, sums)
        # From the first penalty that keeps a split, its children's losses replace its own.
        internal = np.flatnonzero(is_internal(self.nodes))
        changes = (
            sums[left_child(internal)] + sums[right_child(self.nodes, internal)] - sums[internal]
        )
        first = np.searchsorted(-penalties * (1 + SAME), -self.penalties[internal], side="right")
        steps = [np.bincount(first, change, len(penalties) + 1)[:-1] for change in changes.T]
        return np.asarray(sums[0] + np.cumsum(steps, axis=1).T)


def typical_cps(cps: Array) -> Array:
    """Represent each subtree's range of cp by the geometric mean of its ends."""
    return np.append(ROOT_FACTOR * cps[0], np.sqrt(cps[1:] * cps[:-1]))


def chosen_row(errors: Array, deviations: Array, rule: str) -> int:
    least = errors.argmin()
    allowance = deviations[least] if rule == "1se" else 0.0
    return int(np.argmax(errors <= errors[least] + allowance + SAME))

"""A tree as a list of rules in plain English."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from clearwood.data.features import Features
from clearwood.explain.arguments import class_labels, class_text, feature_labels, tree_model
from clearwood.explain.rules.constraints import Path, extended
from clearwood.explain.shap.reasons import decimals_for
from clearwood.model.conditions import condition_at
from clearwood.model.model import Impurity, Model
from clearwood.model.nodes import is_leaf, left_child, right_child
from clearwood.model.statistics import statistics_of
from clearwood.runtime.arrays import Array
from clearwood.runtime.text import printable

# Sibling leaves that predict one class are merged if their probabilities differ by at most this,
MAX_DIFFERENCE = 0.05
# and their error rates either by at most this factor or by no more than chance.
MAX_RATIO = 1.5
STANDARD_ERRORS = 2

SIGNIFICANT_DIGITS = 4

SPREADS = {
    Impurity.SQUARED_ERROR: "standard deviation",
    Impurity.ABSOLUTE_ERROR: "mean absolute error",
    Impurity.POISSON: "mean half deviance",
}


def percent(fraction: float) -> str:
    """Use as many decimals as it takes not to round to 0% or 100%."""
    decimals = 0
    while 0 < fraction < 1 and round(100 * fraction, decimals) in (0, 100) and decimals < 6:
        decimals += 1
    return f"{fraction:.{decimals}%}"


def quantity(number: float, spread: float = 0.0) -> str:
    """Write a few digits, enough of them to show differences the size of `spread`."""
    if number == 0 or not np.isfinite(number):
        return f"{number + 0.0:g}"
    scale = min(abs(number), 100 * spread or abs(number))
    decimals = decimals_for(scale, SIGNIFICANT_DIGITS)
    text = f"{number:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


@dataclass(frozen=True, eq=False)
class Rule:
    """One decision path of a tree.

    Attributes
    ----------
    conditions : tuple of str
        One for each feature that the path splits on.
    prediction : class label, float or tuple
        The tree's prediction; a tuple if there are several outputs.
    rows : int
        Number of training samples that meet the conditions.
    share : float
        Their fraction of all training samples.
    rate : float or None
        The fraction of them that are classified correctly, regardless of `class_weight`.
    positive_rate : float or None
        For binary classification, the fraction of them in the positive class.
    spread : float or None
        For regression, the dispersion of their targets around the prediction.
    node : int
        The node's index in ``tree.tree_``.
    """

    conditions: tuple[str, ...]
    prediction: Any
    rows: int
    share: float
    rate: float | None
    positive_rate: float | None
    spread: float | None
    node: int
    prediction_text: str = field(repr=False)
    evidence: str = field(repr=False)
    path: Path = field(repr=False)
    read: Callable[[Any], Features] = field(repr=False)

    def matches(self, X: Any) -> Array:
        """Return a boolean mask of the samples of `X` that meet the conditions."""
        features = self.read(X)
        met = np.ones(features.shape[0], np.bool_)
        for column, constraint in self.path.items():
            met &= constraint.holds(features.columns(column, column + 1)[0])
        return met

    def __str__(self) -> str:
        opening = f"If {' and '.join(self.conditions)}" if self.conditions else "Always"
        return printable(f"{opening}: {self.prediction_text} ({self.evidence})")


class Rules(tuple[Rule, ...]):
    """A sequence of rules, of which every sample meets exactly one."""

    def to_frame(self) -> Any:
        """Make a DataFrame with a row for each rule."""
        import pandas as pd

        names = ("prediction", "rows", "share", "rate", "positive_rate", "spread", "node")
        columns = {name: [getattr(rule, name) for rule in self] for name in names}
        used = {name: cells for name, cells in columns.items() if cells[0] is not None}
        return pd.DataFrame({"rule": [" and ".join(rule.conditions) for rule in self]} | used)

    def __repr__(self) -> str:
        return "\n".join(map(str, self))


class RuleWriter:
    """Words what a tree's nodes predict, and on what evidence. `read` serves `Rule.matches`."""

    def __init__(
        self,
        model: Model,
        read: Callable[[Any], Features],
        feature_names: Sequence[str] | None = None,
        class_names: Sequence[str] | None = None,
        positive: Any = None,
    ) -> None:
        self.model, self.read, self.tree = model, read, model.trees[0]
        self.names = feature_labels(model, feature_names)
        self.classes = class_labels(model, class_names)
        self.statistics = statistics_of(model)
        self.observed = self.statistics.values
        self.predicted = model.outputs.predicted_classes(self.observed) if self.classes else []
        chosen = zip(model.outputs.classes or (), self.predicted, strict=True)
        labels = [classes[indices] for classes, indices in chosen]
        self.predictions = np.column_stack(labels) if labels else self.observed
        """(n_nodes, n_outputs)"""
        if model.class_factors is not None:
            unweighted = self.observed / np.where(model.class_factors > 0, model.class_factors, 1)
            self.observed = unweighted / unweighted.sum(axis=1, keepdims=True)
        self.positive = self.positive_index(positive)
        self.is_end = self.merged_leaves()

    def positive_index(self, positive: Any) -> int | None:
        """By default the rarer of two classes, which is the one that people look for."""
        labels = [label for known in self.model.outputs.classes or () for label in known.tolist()]
        two_classes = len(labels) == 2 and len(self.classes) == 1
        if positive is None:
            return int(self.observed[0, 1] <= self.observed[0, 0]) if two_classes else None
        if not two_classes or positive not in labels:
            raise ValueError(
                f"positive must be one of exactly two classes, but the tree has {labels}."
            )
        return labels.index(positive)

    def rate(self, node: int) -> float:
        """Compute the training accuracy within a node, averaged over outputs."""
        chosen = zip(self.model.outputs.slots, self.predicted, strict=True)
        rates = [self.observed[node, run][predicted[node]] for run, predicted in chosen]
        return float(np.mean(rates))

    def are_alike(self, node: int, left: int, right: int) -> bool:
        """Tell whether a node's two children are similar enough to share one rule."""
        if (self.predictions[[left, right]] != self.predictions[node]).any():
            return False
        if not self.classes:
            return True
        difference = np.abs(self.observed[left] - self.observed[right]).max()
        fewer, more = sorted((1 - self.rate(left), 1 - self.rate(right)))
        pooled = self.rate(node)
        variance = pooled * (1 - pooled) * (1 / self.statistics.rows[[left, right]]).sum()
        by_chance = (more - fewer) ** 2 <= STANDARD_ERRORS**2 * variance
        return bool(difference <= MAX_DIFFERENCE and (more <= MAX_RATIO * fewer or by_chance))

    def merged_leaves(self) -> Array:
        """Mark the nodes at which a rule may end."""
        is_end: Array = is_leaf(self.tree.nodes)
        for node in np.flatnonzero(~is_end)[::-1]:
            left, right = left_child(node), right_child(self.tree.nodes, node)
            is_end[node] = is_end[left] and is_end[right] and self.are_alike(node, left, right)
        return is_end

    def children(self, node: int, path: Path) -> list[tuple[int, Path]]:
        condition = condition_at(self.tree, self.model.schema, node)
        return [
            (left_child(node), extended(path, condition, False)),
            (int(right_child(self.tree.nodes, node)), extended(path, condition, True)),
        ]

    def rule(self, node: int, path: Path) -> Rule:
        rows = int(self.statistics.rows[node])
        share = rows / int(self.statistics.rows[0])
        rate = positive_rate = spread = None
        if not self.classes:
            spread = float(self.statistics.impurities[node])
            spread = spread**0.5 if self.model.impurity == Impurity.SQUARED_ERROR else spread
            text = ", ".join(quantity(value, spread) for value in self.statistics.values[node])
            finding = f"{SPREADS[self.model.impurity]} {quantity(spread)}"
        else:
            text = class_text(self.classes, self.predicted, node)
            rate = self.rate(node)
            finding = f"{percent(rate)} right"
        if self.positive is not None:
            positive_rate, base_rate = self.observed[[node, 0], self.positive].tolist()
            label = self.classes[0][self.positive]
            finding = f"{percent(positive_rate)} are {label} against {percent(base_rate)} overall"
        evidence = f"{rows:,} row{'s' * (rows != 1)}, {finding}, {percent(share)} of all rows"
        conditions = tuple(
            printable(f"{self.names[column]} {one.words(self.model)}")
            for column, one in path.items()
        )
        by_output = self.predictions[node].tolist()
        prediction = tuple(by_output) if len(by_output) > 1 else by_output[0]
        figures = rows, share, rate, positive_rate, spread, node
        return Rule(conditions, prediction, *figures, text, evidence, path, self.read)


def extract_rules(
    tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    positive: Any = None,
) -> Rules:
    """Extract the rules of a decision tree. Print the result to read them.

    Conditions on the same feature are merged, and so are sibling leaves that predict alike.
    A category not seen in training follows the rule of the larger child.

    Parameters
    ----------
    tree : estimator
        A fitted decision tree.
    feature_names, class_names : sequence of str, default=None
        If None, the names and labels seen in `fit` are used.
    positive : class label, default=None
        For binary classification, rules are sorted by their rate of this class. If None,
        the minority class.

    Returns
    -------
    Rules

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, extract_rules
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [7], [8]], [1, 3, 8, 8])
    >>> print(extract_rules(tree, feature_names=["age"]))
    If age is under 5: 2 (2 rows, standard deviation 1, 50% of all rows)
    If age is over 4: 8 (2 rows, standard deviation 0, 50% of all rows)
    """
    writer = RuleWriter(tree_model(tree), tree._features, feature_names, class_names, positive)
    rules = []
    pending: list[tuple[int, Path]] = [(0, {})]
    while pending:
        node, path = pending.pop()
        if writer.is_end[node]:
            rules.append(writer.rule(node, path))
        else:
            pending += reversed(writer.children(node, path))
    return Rules(sorted(rules, key=lambda rule: -(rule.positive_rate or 0)))

"""The best split of every feature at one node."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.special import kl_div
from sklearn.base import clone

from clearwood.data.columns import object_column
from clearwood.data.containers import as_in_training, naming_column
from clearwood.data.schema import Kind, Schema
from clearwood.explain.arguments import tree_model
from clearwood.explain.feature_groups import position_of
from clearwood.explain.training_view import TrainingView, checked_training_set, split_text
from clearwood.growing.builder import TreeBuilder
from clearwood.growing.lookahead.candidates import apply_candidate, best_of_each_feature
from clearwood.growing.tree_state import root_of
from clearwood.model.conditions import Condition, condition_at
from clearwood.model.model import Impurity
from clearwood.model.nodes import FLAG_BITS, MISSING_RIGHT, MISSING_SEEN, feature_of
from clearwood.model.thresholds import is_in_range, printed, widened
from clearwood.runtime.arrays import Array

COLUMNS = [
    "feature",
    "question",
    "left_rows",
    "right_rows",
    "left_impurity",
    "right_impurity",
    "impurity",
    "gain",
]
CATEGORY_COLUMNS = ["level_impurities", "multiway_impurity"]

# Gains that agree to this many decimals of the node's impurity tie.
TIE_DECIMALS = 9


def sample_losses(impurity: Impurity, y: Array, fractions: Array, groups: Array) -> Array:
    """Compute each sample's loss under its group's prediction. Their mean is the impurity.

    `fractions` are the samples' weights, scaled to sum to 1 in each group.
    """
    if impurity in (Impurity.GINI, Impurity.ENTROPY):
        pairs = groups * (int(y.max()) + 1) + y
        own_class = np.bincount(pairs, fractions)[pairs] / np.bincount(groups, fractions)[groups]
        return 1 - own_class if impurity == Impurity.GINI else -np.log2(own_class)
    if impurity == Impurity.ABSOLUTE_ERROR:
        order = np.lexsort((y, groups))
        middles = np.searchsorted(np.cumsum(fractions[order]), np.arange(groups.max() + 1) + 0.5)
        return np.abs(y - y[order[middles]][groups])
    # Measured from one of its own values, a constant group's mean is exact.
    origins = np.empty(groups.max() + 1)
    origins[groups] = y
    means = (origins + np.bincount(groups, fractions * (y - origins[groups])))[groups]
    return kl_div(y, means) if impurity == Impurity.POISSON else (y - means) ** 2


class NodeSamples(NamedTuple):
    """The training samples that reach one node."""

    rows: Array
    y: Array
    weights: Array
    impurity: Impurity

    def impurities(self, groups: Array) -> tuple[Array, float]:
        """Compute the impurity of each group, numbered from 0, and their weighted mean."""
        totals = np.bincount(groups, self.weights)
        fractions = self.weights / totals[groups]
        losses = sum(sample_losses(self.impurity, y, fractions, groups) for y in self.y.T)
        by_group = np.bincount(groups, fractions * losses) / self.y.shape[1]
        return by_group, float(totals @ by_group / totals.sum())


def best_conditions(
    builder: TreeBuilder, schema: Schema, rows: Array, weights: Array
) -> dict[int, Condition]:
    """Apply each feature's best split as a stump, and read the condition off its root."""
    grower, found = builder.grower(0), {}
    sample = builder.sample(weights, rows)
    for candidate in best_of_each_feature(grower, sample, root_of(sample)):
        sample = builder.sample(weights, rows)
        sample.links[0] = apply_candidate(grower, sample, root_of(sample), candidate).number
        found[candidate.split.feature] = condition_at(builder.finish(sample, 1, 0), schema, 0)
    return found


def given_condition(view: TrainingView, rows: Array, key: Any, threshold: Any) -> Condition:
    """Make a split at a user's threshold. Missing values go to the larger child."""
    schema, column = view.schema, position_of(view.schema, key)
    with naming_column(schema, column):
        if column in schema.levels:
            raise ValueError("a category has no threshold")
        cut = float(as_in_training(object_column([threshold]), schema, column).values[0])
        if np.isnan(cut):
            raise ValueError("a threshold cannot be missing")
    values = view.column(column)[rows]
    if (
        schema.kinds[column] == Kind.NUMBER
        and is_in_range(cut)
        and cut % 1
        and printed(widened(cut)) == cut
    ):
        cut = float(widened(cut))
    larger_right = (values > cut).sum() >= (values <= cut).sum()
    flags = MISSING_RIGHT * int(larger_right) | MISSING_SEEN * int(np.isnan(values).any())
    return Condition(schema, column << FLAG_BITS | flags, cut, view.tree.levels)


def table_row(
    view: TrainingView, samples: NodeSamples, parent_impurity: float, condition: Condition
) -> dict[str, Any]:
    values, text = view.column(condition.column)[samples.rows], split_text(condition)
    sides = condition.sends_right(values).astype(np.intp)
    counts = np.bincount(sides, minlength=2)
    if not counts.all():
        raise ValueError(
            f'"{text}" sends all of the node\'s rows one way. Pick a value among them.'
        )
    by_side, mean = samples.impurities(sides)
    figures = *counts, *by_side, mean, parent_impurity - mean
    row = dict(zip(COLUMNS, (view.schema.name(condition.column), text, *figures), strict=True))
    if condition.column in view.schema.levels:
        labels = (*view.schema.levels[condition.column], None)
        codes = np.where(np.isfinite(values), values, len(labels) - 1).astype(np.intp)
        present, groups = np.unique(codes, return_inverse=True)
        by_level, row["multiway_impurity"] = samples.impurities(groups)
        names = (labels[code] for code in present)
        row["level_impurities"] = dict(zip(names, by_level.tolist(), strict=True))
    return row


def split_table(
    tree: Any,
    X: Any,
    y: Any,
    node: int = 0,
    thresholds: Mapping[Any, Any] | None = None,
    *,
    sample_weight: Any = None,
) -> Any:
    """Tabulate the best split of each feature at one node, in decreasing order of gain.

    Parameters
    ----------
    tree : estimator
        A fitted decision tree.
    X, y, sample_weight : array-like
        The data that was passed to `fit`.
    node : int, default=0
        The node's index in ``tree.tree_``. At a leaf, the table shows how it could be split.
    thresholds : dict, default=None
        Maps features, by name or index, to a threshold to show instead of the best one.

    Returns
    -------
    DataFrame
        `feature` and `question`, the split as text; `left_rows` and `left_impurity` for the
        samples that meet it, `right_rows` and `right_impurity` for the others; `impurity`, the
        weighted mean of the two; and `gain`, the node's impurity minus that. A categorical
        feature also has each category's impurity in `level_impurities`, and their weighted
        mean in `multiway_impurity`. A feature that cannot be split is left out.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, split_table
    >>> X, y = [[1, 5], [2, 7], [3, 6], [4, 8]], [0, 0, 1, 1]
    >>> table = split_table(DecisionTreeClassifier().fit(X, y), X, y)
    >>> table[["question", "gain"]].round(3).values.tolist()
    [['feature_0 <= 2.5', 0.5], ['feature_1 <= 5.5', 0.167]]
    """
    import pandas as pd

    model = tree_model(tree)
    view = TrainingView(model, checked_training_set(tree, X, y, sample_weight), tree.n_jobs)
    if not isinstance(node, Integral) or not 0 <= node < len(view.tree.nodes):
        raise ValueError(f"node must be from 0 to {len(view.tree.nodes) - 1}. Got {node!r}.")
    searcher = clone(tree).set_params(splitter="best", ccp_alpha=0.0)
    builder, weights, _ = searcher._prepare(view.training)
    rows = view.rows_in(node).astype(np.uint32)
    rows = rows[weights[rows] > 0]
    if not len(rows):
        raise ValueError(
            f"No row of X reaches node {node}. Pass the table that the tree was fitted on."
        )
    conditions = best_conditions(builder, view.schema, rows, weights)
    for key, threshold in (thresholds or {}).items():
        condition = given_condition(view, rows, key, threshold)
        conditions[condition.column] = condition
    targets = view.training.targets.values[rows]
    samples = NodeSamples(rows, targets, weights[rows], builder.params.impurity)
    _, parent = samples.impurities(np.zeros(len(rows), np.intp))
    found = {column: table_row(view, samples, parent, one) for column, one in conditions.items()}
    chosen = feature_of(view.tree.nodes[node])

    def rank(column: int) -> tuple[float, bool, int]:
        """Rank by gain. On a tie the feature that the tree chose comes first."""
        gain, impurity = found[column]["gain"], found[column]["impurity"]
        return -round(gain / (gain + impurity or 1), TIE_DECIMALS), column != chosen, column

    columns = COLUMNS + CATEGORY_COLUMNS * bool(view.schema.levels)
    return pd.DataFrame([found[column] for column in sorted(found, key=rank)], columns=columns)

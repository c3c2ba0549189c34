"""rpart's variable importance, which also credits the features of surrogate splits."""

from typing import Any

import numpy as np

from clearwood.data.schema import Kind
from clearwood.explain.arguments import tree_model
from clearwood.explain.feature_groups import names_of
from clearwood.explain.training_view import TrainingView, checked_training_set
from clearwood.model.statistics import risk_decreases, statistics_of
from clearwood.runtime.arrays import Array

MAX_SURROGATES = 5
# As in rpart, a surrogate must send at least this many samples each way.
MIN_ROWS = 2


def best_agreement(values: Array, goes_right: Array, weights: Array, is_category: bool) -> float:
    """Find the most weight that any split of one feature sends the same way as `goes_right`.

    Samples in which the feature is missing never agree.
    """
    present = ~np.isnan(values)
    _, keys = np.unique(values[present], return_inverse=True)
    right = np.bincount(keys, (weights * goes_right)[present])
    left = np.bincount(keys, (weights * ~goes_right)[present])
    if is_category:
        return float(np.maximum(left, right).sum())
    rows_below = np.cumsum(np.bincount(keys))
    allowed = (rows_below >= MIN_ROWS) & (len(keys) - rows_below >= MIN_ROWS)
    lead = np.cumsum(left - right)[allowed]
    return float(np.maximum(right.sum() + lead, left.sum() - lead).max(initial=0.0))


def surrogate_importance(tree: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Any:
    """Compute impurity importance with credit for surrogate splits, as rpart does.

    A feature earns the decrease in total impurity of each of its splits. At every split, the
    five other features that best reproduce it earn that decrease times their adjusted
    agreement: their agreement beyond that of sending all samples the majority way.

    Parameters
    ----------
    tree : estimator
        A fitted decision tree.
    X, y, sample_weight : array-like
        The data that was passed to `fit`.

    Returns
    -------
    Series
        Indexed by feature name, in decreasing order.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, surrogate_importance
    >>> X, y = [[1, 9], [2, 8], [3, 7], [4, 6]], [0, 0, 1, 1]
    >>> surrogate_importance(DecisionTreeClassifier().fit(X, y), X, y).to_dict()
    {'feature_0': 2.0, 'feature_1': 2.0}
    """
    import pandas as pd

    model = tree_model(tree)
    view = TrainingView(model, checked_training_set(tree, X, y, sample_weight), tree.n_jobs)
    schema, statistics = model.schema, statistics_of(model)
    gains = risk_decreases(view.tree.nodes, statistics.weights * statistics.impurities)
    all_weights = view.training.weights
    importances = np.zeros(schema.width)
    for node in view.internal_nodes:
        condition, rows = view.condition(node), view.rows_in(node)
        importances[condition.column] += gains[node]
        if not condition.splits_only_missing:
            rows = rows[~np.isnan(view.column(condition.column)[rows])]
        goes_right = condition.sends_right(view.column(condition.column)[rows])
        weights = np.ones(len(rows)) if all_weights is None else all_weights[rows]
        minority = min(weights @ goes_right, weights @ ~goes_right)
        if minority <= 0:
            continue
        agreements = np.zeros(schema.width)
        for column in set(range(schema.width)) - {condition.column}:
            values, is_category = view.column(column)[rows], schema.kinds[column] == Kind.CATEGORY
            agreements[column] = best_agreement(values, goes_right, weights, is_category)
        best = np.argsort(-agreements, kind="stable")[:MAX_SURROGATES]
        beyond_majority = 1 - (weights.sum() - agreements[best]) / minority
        importances[best] += gains[node] * np.maximum(beyond_majority, 0)
    by_name = pd.Series(importances, names_of(schema), name="importance")
    return by_name.sort_values(ascending=False, kind="stable")

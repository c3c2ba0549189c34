"""rpart's variable importance, which also credits the columns that could stand in for a split."""

from typing import Any

import numpy as np

from clearwood.data.schema import Kind
from clearwood.explain.feature_groups import names_of
from clearwood.explain.training_view import TrainingView
from clearwood.model.statistics import falls_in, statistics_of
from clearwood.runtime.arrays import Array

MAX_SURROGATES = 5
# As in rpart, a surrogate must send at least this many rows each way.
MIN_ROWS = 2


def best_agreement(values: Array, goes_right: Array, weights: Array, is_category: bool) -> float:
    """Find the most weight that any split of one column sends the same way as `goes_right`.

    Rows in which the column is missing never agree.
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
    """Credit each column with its own splits, and with those that it could stand in for.

    A column earns each of its splits' fall in total impurity. At every split, the five
    other columns that best imitate it earn that fall times their agreement beyond what
    sending all rows the commoner way achieves.

    Parameters
    ----------
    tree : fitted tree
    X, y, sample_weight
        The training data.

    Returns
    -------
    Series
        By column name, greatest first.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, surrogate_importance
    >>> X, y = [[1, 9], [2, 8], [3, 7], [4, 6]], [0, 0, 1, 1]
    >>> surrogate_importance(DecisionTreeClassifier().fit(X, y), X, y).to_dict()
    {'feature_0': 2.0, 'feature_1': 2.0}
    """
    import pandas as pd

    visit = TrainingView(tree, X, y, sample_weight)
    schema, statistics = visit.schema, statistics_of(visit.model)
    gains = falls_in(visit.tree.nodes, statistics.weights * statistics.impurities)
    all_weights = visit.training.weights
    importances = np.zeros(schema.width)
    for node in visit.branches:
        condition, rows = visit.condition(node), visit.rows_in(node)
        importances[condition.column] += gains[node]
        if not condition.asks_only_missing:
            rows = rows[~np.isnan(visit.column(condition.column)[rows])]
        goes_right = condition.sends_right(visit.column(condition.column)[rows])
        weights = np.ones(len(rows)) if all_weights is None else all_weights[rows]
        minority = min(weights @ goes_right, weights @ ~goes_right)
        if minority <= 0:
            continue
        agreements = np.zeros(schema.width)
        for column in set(range(schema.width)) - {condition.column}:
            values, is_category = visit.column(column)[rows], schema.kinds[column] == Kind.CATEGORY
            agreements[column] = best_agreement(values, goes_right, weights, is_category)
        best = np.argsort(-agreements, kind="stable")[:MAX_SURROGATES]
        beyond_majority = 1 - (weights.sum() - agreements[best]) / minority
        importances[best] += gains[node] * np.maximum(beyond_majority, 0)
    by_name = pd.Series(importances, names_of(schema), name="importance")
    return by_name.sort_values(ascending=False, kind="stable")

"""A fitted tree together with its training set."""

from functools import cache
from typing import Any

import numpy as np

from clearwood.estimators.base import TrainingData, model_of
from clearwood.model.conditions import Condition, answers, condition_at
from clearwood.model.model import Model
from clearwood.model.nodes import is_internal
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.statistics import subtree_ends
from clearwood.runtime.arrays import Array

# A split's text names at most this many categories.
MAX_LEVELS_NAMED = 6


def split_text(condition: Condition) -> str:
    name = condition.schema.name(condition.column)
    return f"{name} {answers(condition, most_levels=MAX_LEVELS_NAMED)[0]}"


def checked_training_set(estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> TrainingData:
    """Read the training set again, and refuse any other where the model can tell."""
    model = model_of(estimator)
    training = estimator._read_training(X, y, sample_weight, model)
    fitted, given = model.fingerprint, training.fingerprint(estimator.n_jobs)
    if fitted is None or fitted == given:
        return training
    if given.n_rows != fitted.n_rows:
        difference = f"X has {given.n_rows:,} rows, and that table had {fitted.n_rows:,}"
    elif given.rows != fitted.rows:
        difference = "X has other values"
    else:
        difference = "y differs" if given.order == fitted.order else "the rows are in another order"
    raise ValueError(
        f"This needs the very table that the model was fitted on, but {difference}. "
        "Pass the X and y that were given to fit."
    )


class TrainingView:
    """Finds the training samples that reach each node."""

    def __init__(self, model: Model, training: TrainingData, n_jobs: int | None) -> None:
        self.model, self.training = model, training
        self.tree, self.schema = model.trees[0], model.schema
        self.internal_nodes = np.flatnonzero(is_internal(self.tree.nodes)).tolist()
        features = training.features
        self.column = cache(lambda column: features.columns(column, column + 1)[0])
        leaves = find_leaves(model, features, n_jobs)[:, 0]
        self.by_leaf = np.argsort(leaves, kind="stable")
        self.firsts = np.searchsorted(leaves[self.by_leaf], np.arange(len(self.tree.nodes) + 1))
        """By node: where its samples start in `by_leaf`. Those of a subtree are contiguous."""
        self.ends = subtree_ends(self.tree.nodes)

    def rows_in(self, node: int) -> Array:
        return np.sort(self.by_leaf[self.firsts[node] : self.firsts[self.ends[node]]])

    def condition(self, node: int) -> Condition:
        return condition_at(self.tree, self.schema, node)

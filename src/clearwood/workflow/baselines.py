"""The baselines that trees must beat: a constant prediction, and a linear or logistic model."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge

from clearwood.data.containers import conform, describe, open_table
from clearwood.evaluation.folds import Fold
from clearwood.evaluation.metrics import Predictions
from clearwood.runtime.arrays import Array
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import last_improving
from clearwood.workflow.validation import QUARTERS, losses_of

# The most rows on which the model is fitted, and on which its penalty is chosen.
MAX_LINEAR_ROWS, MAX_PENALTY_ROWS = 50_000, 5000
# Strongest first: each is tried only if the one before did better than its predecessor.
PENALTIES = (100.0, 10.0, 1.0, 0.01)
MAX_STEPS = 200
# Up to this many indicators, a dense matrix is quicker than a sparse one.
MAX_DENSE_INDICATORS = 50


def constant_guess(problem: Problem, splits: list[Fold]) -> Predictions:
    """Guess the mean, or the class shares, of all rows that were ever trained on.

    Guessing anew in each fold would lean away from that fold's own rows, and make the
    guess look worse than it is.
    """
    truth = problem.truth[np.unique(np.concatenate([split.train for split in splits]))]
    count = sum(len(split.test) for split in splits)
    if problem.classes is None:
        return Predictions(*np.full((2, count), truth.mean()))
    shares = np.bincount(truth, minlength=len(problem.classes)) / len(truth)
    return Predictions(np.tile(shares, (count, 1)), np.full(count, shares.argmax()))


class LinearModel:
    """Ridge or logistic regression on standardised numbers, with indicators for labels and gaps."""

    def __init__(self, problem: Problem) -> None:
        self.feature_names_in_, self.y = list(problem.X), problem.y
        self.schema, features = describe(open_table(problem.X))
        self.is_number = ~np.isin(np.arange(self.schema.width), list(self.schema.levels))
        columns = features.columns(0, self.schema.width)
        numbers = np.ma.masked_invalid(columns[self.is_number])
        self.centres = numbers.mean(axis=1).filled(0)[:, None]
        spreads = numbers.std(axis=1).filled(0)
        self.spreads = np.where(spreads > 0, spreads, 1)[:, None]
        self.has_missing = np.isnan(columns).any(axis=1)
        self.classes_ = None if problem.classes is None else np.unique(problem.y)
        self.training = self.design(columns)

    def design(self, columns: Array) -> Any:
        numbers = np.nan_to_num((columns[self.is_number] - self.centres) / self.spreads)
        dense = np.vstack([numbers, np.isnan(columns[self.has_missing])]).T
        blocks = [indicators(columns[k], len(levels)) for k, levels in self.schema.levels.items()]
        if sum(block.shape[1] for block in blocks) > MAX_DENSE_INDICATORS:
            return hstack([csr_array(dense), *blocks], format="csr")
        return np.hstack([dense, *(block.toarray() for block in blocks)])

    def read(self, X: pd.DataFrame) -> Any:
        return self.design(conform(open_table(X), self.schema).columns(0, self.schema.width))

    def fit(self, penalty: float) -> "LinearModel":
        if self.classes_ is None:
            self.regression = Ridge(penalty).fit(self.training, self.y)
        elif len(self.classes_) > 1:
            self.regression = LogisticRegression(max_iter=MAX_STEPS, tol=1e-3)
            # Lighter rows are a stronger penalty, whose parameter scikit-learn has renamed.
            weights = np.full(len(self.y), 1 / penalty)
            # The last steps change the coefficients, but hardly the predictions.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self.regression.fit(self.training, np.searchsorted(self.classes_, self.y), weights)
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        return self.regression.predict(self.read(X))

    def predict_proba(self, X: pd.DataFrame) -> Array:
        if self.classes_ is not None and len(self.classes_) == 1:
            return np.ones((len(X), 1))
        return self.regression.predict_proba(self.read(X))


def indicators(positions: Array, count: int) -> Any:
    rows = np.flatnonzero(np.isfinite(positions))
    cells = rows.astype(np.int32), positions[rows].astype(np.int32)
    return csr_array((np.ones(len(rows)), cells), (len(positions), count))


def choose_linear(problem: Problem) -> LinearModel:
    """Weaken the penalty for as long as that lowers the loss on a quarter of the samples."""
    sample, best = problem.subsample(MAX_PENALTY_ROWS), 1.0
    if folds := sample.cv.k_fold(QUARTERS):
        trial, tested = LinearModel(sample.take(folds[0].train)), sample.take(folds[0].test)
        best = last_improving(PENALTIES, lambda one: losses_of(trial.fit(one), tested).sum())
    return LinearModel(problem.subsample(MAX_LINEAR_ROWS)).fit(best)

"""The baselines that trees must beat: a constant prediction, and a linear or logistic model."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from clearwood.data.containers import conform, describe, open_table
from clearwood.evaluation.folds import Fold
from clearwood.evaluation.metrics import Predictions
from clearwood.runtime.arrays import Array
from clearwood.workflow.holdout import QUARTERS, losses_of
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import last_improving

# The most samples on which the model is fitted, and on which its penalty is chosen.
MAX_LINEAR_SAMPLES, MAX_PENALTY_SAMPLES = 50_000, 5000
# Strongest first: each is tried only if the one before did better than its predecessor.
PENALTIES = (100.0, 10.0, 1.0, 0.01)
MAX_ITER = 200
# Up to this many indicators, a dense matrix is quicker than a sparse one.
MAX_DENSE_INDICATORS = 50


def constant_predictions(problem: Problem, folds: list[Fold]) -> Predictions:
    """Predict the mean, or the class priors, of all samples that were ever trained on.

    Refitting in each fold would be biased away from that fold's own samples, and make
    the baseline look worse than it is.
    """
    y = problem.y_encoded[np.unique(np.concatenate([fold.train for fold in folds]))]
    count = sum(len(fold.test) for fold in folds)
    if problem.classes is None:
        return Predictions(*np.full((2, count), y.mean()))
    priors = np.bincount(y, minlength=len(problem.classes)) / len(y)
    return Predictions(np.tile(priors, (count, 1)), np.full(count, priors.argmax()))


class LinearModel:
    """Ridge or logistic regression on scaled numbers, missing indicators and one-hot categories."""

    def __init__(self, problem: Problem) -> None:
        self.feature_names_in_, self.y = list(problem.X), problem.y
        self.classes_ = None if problem.classes is None else np.unique(problem.y)
        self.schema, features = describe(open_table(problem.X))
        X, levels = features.columns(0, self.schema.width).T, self.schema.levels
        # Category codes are NaN where missing and infinite where unseen, and get no indicator.
        codes = FunctionTransformer(partial(np.nan_to_num, nan=-1, posinf=-1))
        categories = {column: np.arange(len(each)) for column, each in levels.items() if each}
        one_hot = OneHotEncoder(categories=list(categories.values()), handle_unknown="ignore")
        numeric = [column for column in range(X.shape[1]) if column not in levels]
        self.preprocessor = make_column_transformer(
            (make_pipeline(StandardScaler(), FunctionTransformer(np.nan_to_num)), numeric),
            (FunctionTransformer(np.isnan), np.isnan(X).any(axis=0)),
            (make_pipeline(codes, one_hot), list(categories)),
            sparse_threshold=float(sum(map(len, levels.values())) > MAX_DENSE_INDICATORS),
        ).set_output(transform="default")
        # A feature that is missing throughout has no mean.
        with np.errstate(invalid="ignore"):
            self.training = self.preprocessor.fit_transform(X)

    def transform(self, X: pd.DataFrame) -> Any:
        features = conform(open_table(X), self.schema)
        return self.preprocessor.transform(features.columns(0, self.schema.width).T)

    def fit(self, penalty: float) -> "LinearModel":
        if self.classes_ is None:
            self.regression = Ridge(penalty).fit(self.training, self.y)
        elif len(self.classes_) > 1:
            self.regression = LogisticRegression(max_iter=MAX_ITER, tol=1e-3)
            # Smaller weights are a stronger penalty, whose parameter scikit-learn has renamed.
            weights = np.full(len(self.y), 1 / penalty)
            # The last iterations change the coefficients, but hardly the predictions.
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self.regression.fit(self.training, np.searchsorted(self.classes_, self.y), weights)
        return self

    def predict(self, X: pd.DataFrame) -> Array:
        return self.regression.predict(self.transform(X))

    def predict_proba(self, X: pd.DataFrame) -> Array:
        if self.classes_ is not None and len(self.classes_) == 1:
            return np.ones((len(X), 1))
        return self.regression.predict_proba(self.transform(X))


def choose_linear(problem: Problem) -> LinearModel:
    """Weaken the penalty for as long as that lowers the loss on a quarter of the samples."""
    sample, best = problem.subsample(MAX_PENALTY_SAMPLES), 1.0
    if folds := sample.cv.k_fold(QUARTERS):
        trial, tested = LinearModel(sample.take(folds[0].train)), sample.take(folds[0].test)
        best = last_improving(PENALTIES, lambda one: losses_of(trial.fit(one), tested).sum())
    return LinearModel(problem.subsample(MAX_LINEAR_SAMPLES)).fit(best)

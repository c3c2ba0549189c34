"""Scoring predictions that are already made, as scikit-learn's scorers would score the model."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer

from clearwood.data.targets import checked_weights, number_targets, sorted_classes, target_columns
from clearwood.estimators.base import TreeEstimator, model_of
from clearwood.evaluation.metrics import (
    accuracy,
    brier_losses,
    mean_squared_error,
    r2_score,
    weighted_mean,
)
from clearwood.runtime.arrays import Array

# Sums taken in another order differ beyond this many decimals, which would break ties.
PROBA_DECIMALS = 12

SCORE_WORDS = {
    "accuracy": "accuracy",
    "neg_brier_score": "Brier score",
    "neg_log_loss": "log loss",
    "neg_mean_absolute_error": "mean absolute error",
    "neg_mean_squared_error": "mean squared error",
    "neg_root_mean_squared_error": "root mean squared error",
    "r2": "R²",
    "roc_auc": "AUC",
}


def needs_only_predictions(estimator: Any, scoring: Any) -> bool:
    """Tell whether a score is known to follow from our own predictions, without a look at X."""
    if not isinstance(estimator, TreeEstimator):
        return False
    if not type(estimator).__module__.startswith("clearwood."):
        return False
    scorings = scoring.values() if isinstance(scoring, Mapping) else [scoring]
    return all(not callable(one) or type(one) is type(get_scorer("r2")) for one in scorings)


def check_one_score(scoring: Any) -> None:
    if isinstance(scoring, list | tuple | set | Mapping):
        raise ValueError("scoring must be one score, not several. Ask for them in turn.")


def score_name(estimator: Any, scoring: Any) -> str:
    """Give scikit-learn's name for a score, or "score" where it has none."""
    if scoring is None and isinstance(estimator, TreeEstimator):
        return "accuracy" if hasattr(estimator, "classes_") else "r2"
    return scoring if isinstance(scoring, str) else "score"


def brier_scale(run: slice) -> float:
    """scikit-learn takes the error of one class of two, but the sum over more classes."""
    return 0.5 if run.stop - run.start == 2 else 1.0


class Scorer:
    """Scores predicted values, (n_samples, value_width), for some samples of one `y`.

    The usual scores use our own metrics, because scikit-learn's checks of the labels
    would take longer than the predictions did.
    """

    def __init__(
        self, estimator: Any, scoring: Any, y: Any, n_samples: int, weights: Any = None
    ) -> None:
        self.estimator, self.outputs = estimator, model_of(estimator).outputs
        columns, name = target_columns(y, n_samples), score_name(estimator, scoring)
        self.scorer, self.y = check_scoring(estimator, scoring), np.asarray(y)
        self.weights = checked_weights(weights, n_samples)
        if columns.shape[1] != self.outputs.count:
            raise ValueError(f"y must have {self.outputs.count} column(s), as in training.")
        own: dict[str, Callable[[Array, Any], float]] = {}
        if self.outputs.classes is None:
            self.y_true = number_targets(columns).values
            own = {"r2": self.r2, "neg_mean_squared_error": self.squared_error}
        else:
            self.y_true = self.class_positions(columns)
            if self.y_true.max() < 0:
                raise ValueError(
                    f"No label in y, such as {columns[:1, 0].tolist()[0]!r}, is one of the model's "
                    "classes. Spell them as its classes_ does."
                )
            if self.y_true.min() >= 0:
                own = {"accuracy": self.accuracy, "neg_brier_score": self.brier}
        self.score = own.get(name, self.by_scikit_learn)

    def __call__(self, values: Array, rows: Any = slice(None)) -> Any:
        return self.score(values.round(PROBA_DECIMALS) if self.outputs.classes else values, rows)

    def if_defined(self, values: Array, rows: Array) -> float:
        """Score some samples; NaN if they lack a class that the score cannot do without."""
        if self.outputs.classes is None or self.score != self.by_scikit_learn:
            return self(values, rows)
        if sum(len(np.unique(some)) for some in self.y_true[rows].T) == self.outputs.value_width:
            return self(values, rows)
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            try:
                return self(values, rows)
            except ValueError:
                return np.nan

    def check_suits_target(self) -> None:
        """Let a score that does not suit this target say so, which `if_defined` would hide."""
        if self.outputs.classes is not None:
            values = np.zeros((len(self.y_true), self.outputs.value_width))
            np.put_along_axis(values, self.y_true + [run.start for run in self.outputs.slots], 1, 1)
            self(values)

    def class_positions(self, columns: Array) -> Array:
        """Find each label among its output's classes; -1 for one unseen in training."""
        known = self.estimator.classes_ if self.outputs.count > 1 else [self.estimator.classes_]
        positions = np.empty(columns.shape, np.intp)
        for output, classes in enumerate(known):
            places = {label: place for place, label in enumerate(classes.tolist())}
            labels, codes = sorted_classes(columns[:, output])
            positions[:, output] = np.array([places.get(one, -1) for one in labels.tolist()])[codes]
        return positions

    def weights_of(self, rows: Any) -> Array | None:
        return None if self.weights is None else self.weights[rows]

    def accuracy(self, values: Array, rows: Any) -> float:
        y_pred = np.column_stack(self.outputs.predicted_classes(values))
        return float(accuracy(self.y_true[rows], y_pred, self.weights_of(rows)))

    def brier(self, values: Array, rows: Any) -> float:
        losses = np.zeros(len(values))
        for y_true, run in zip(self.y_true[rows].T, self.outputs.slots, strict=True):
            losses += brier_losses(y_true, values[:, run]) * brier_scale(run)
        return -float(weighted_mean(losses, self.weights_of(rows))) / self.outputs.count

    def squared_error(self, values: Array, rows: Any) -> float:
        return -float(mean_squared_error(self.y_true[rows], values, self.weights_of(rows)).mean())

    def r2(self, values: Array, rows: Any) -> float:
        return r2_score(self.y_true[rows], values, self.weights_of(rows))

    def by_scikit_learn(self, values: Array, rows: Any) -> Any:
        """Hand the scorer a copy of the estimator that predicts these values."""
        fixed = object.__new__(type(self.estimator))
        vars(fixed).update(vars(self.estimator), _predict_values=lambda *arguments: values)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return self.scorer(fixed, values, self.y[rows], **weights)

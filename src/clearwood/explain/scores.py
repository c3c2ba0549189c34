"""Scoring predictions that are already made, as scikit-learn's scorers would score the model."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import check_scoring, get_scorer

from clearwood.estimators.base import TreeEstimator, model_of
from clearwood.runtime.arrays import Array
from clearwood.schema.targets import checked_weights, number_targets, sorted_classes, target_columns

# Sums taken in another order differ beyond this many decimals, which would break ties.
SHARE_DECIMALS = 12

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


def score_name(estimator: Any, scoring: Any) -> str:
    """Give scikit-learn's name for a score, or "score" where it has none."""
    if scoring is None and isinstance(estimator, TreeEstimator):
        return "accuracy" if hasattr(estimator, "classes_") else "r2"
    return scoring if isinstance(scoring, str) else "score"


class Scorer:
    """Scores predicted slots for some rows of one `y`.

    The usual scores are worked out here, because scikit-learn's checks of the labels
    would take longer than the predictions did.
    """

    def __init__(
        self, estimator: Any, scoring: Any, y: Any, n_rows: int, weights: Any = None
    ) -> None:
        self.estimator, self.outputs = estimator, model_of(estimator).outputs
        columns, name = target_columns(y, n_rows), score_name(estimator, scoring)
        self.scorer, self.y = check_scoring(estimator, scoring), np.asarray(y)
        self.weights = checked_weights(weights, n_rows)
        if columns.shape[1] != self.outputs.count:
            raise ValueError(f"y must have {self.outputs.count} column(s), as in training.")
        quick: dict[str, Callable[[Array, Any], float]] = {}
        if self.outputs.classes is None:
            self.truth = number_targets(columns).values
            quick = {"r2": self.r2, "neg_mean_squared_error": self.squared_error}
        else:
            self.truth = self.class_positions(columns)
            if self.truth.max() < 0:
                raise ValueError(
                    f"No label in y, such as {columns[:1, 0].tolist()[0]!r}, is one of the model's "
                    "classes. Spell them as its classes_ does."
                )
            if self.truth.min() >= 0:
                quick = {"accuracy": self.accuracy, "neg_brier_score": self.brier}
        self.score = quick.get(name, self.by_scikit_learn)

    def __call__(self, slots: Array, rows: Any = slice(None)) -> Any:
        return self.score(slots.round(SHARE_DECIMALS) if self.outputs.classes else slots, rows)

    def if_defined(self, slots: Array, rows: Array) -> float:
        """Score some of the rows; NaN if they lack a class that the score cannot do without."""
        if self.outputs.classes is None or self.score != self.by_scikit_learn:
            return self(slots, rows)
        if sum(len(np.unique(some)) for some in self.truth[rows].T) == self.outputs.n_slots:
            return self(slots, rows)
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            try:
                return self(slots, rows)
            except ValueError:
                return np.nan

    def check_scoring(self) -> None:
        """Let a score that does not suit this target say so, which `if_defined` would hide."""
        if self.outputs.classes is not None:
            slots = np.zeros((len(self.truth), self.outputs.n_slots))
            np.put_along_axis(slots, self.truth + [run.start for run in self.outputs.slots], 1, 1)
            self(slots)

    def class_positions(self, columns: Array) -> Array:
        """Find each label among its output's classes; -1 if it is not there."""
        known = self.estimator.classes_ if self.outputs.count > 1 else [self.estimator.classes_]
        positions = np.empty(columns.shape, np.intp)
        for output, classes in enumerate(known):
            places = {label: place for place, label in enumerate(classes.tolist())}
            labels, codes = sorted_classes(columns[:, output])
            positions[:, output] = np.array([places.get(one, -1) for one in labels.tolist()])[codes]
        return positions

    def mean(self, values: Array, rows: Any) -> Any:
        return np.average(values, 0, None if self.weights is None else self.weights[rows])

    def accuracy(self, slots: Array, rows: Any) -> float:
        verdicts = np.column_stack(self.outputs.verdicts(slots))
        return float(self.mean((verdicts == self.truth[rows]).all(axis=1), rows))

    def brier(self, slots: Array, rows: Any) -> float:
        """As in scikit-learn, the error of one class of two, but the sum over more classes."""
        errors = np.zeros(len(slots))
        for truth, run in zip(self.truth[rows].T, self.outputs.slots, strict=True):
            shares = slots[:, run]
            hits = np.take_along_axis(shares, truth[:, None], 1)[:, 0]
            errors += (np.einsum("rs,rs->r", shares, shares) - 2 * hits + 1) * brier_scale(run)
        return -float(self.mean(errors, rows)) / self.outputs.count

    def squared_error(self, slots: Array, rows: Any) -> float:
        return -float(self.mean((slots - self.truth[rows]) ** 2, rows).mean())

    def r2(self, slots: Array, rows: Any) -> float:
        truth = self.truth[rows]
        spread = self.mean((truth - self.mean(truth, rows)) ** 2, rows)
        return mean_r2(self.mean((slots - truth) ** 2, rows), spread)

    def by_scikit_learn(self, slots: Array, rows: Any) -> Any:
        """Hand the scorer a copy of the estimator that predicts these slots."""
        stand_in = object.__new__(type(self.estimator))
        vars(stand_in).update(vars(self.estimator), _slots=lambda *arguments: slots)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        return self.scorer(stand_in, slots, self.y[rows], **weights)


def brier_scale(run: slice) -> float:
    return 0.5 if run.stop - run.start == 2 else 1.0


def mean_r2(errors: Array, spread: Array) -> float:
    """Average R² over outputs. A constant target scores 1 if it is met exactly, and else 0."""
    varies = spread > 0
    return float(np.where(varies, 1 - errors / np.where(varies, spread, 1), errors == 0).mean())

"""The validation design: which samples are held out, and by which metrics they are scored."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from clearwood.evaluation.folds import Fold
from clearwood.evaluation.intervals import BootstrapScores, Estimate
from clearwood.evaluation.metrics import Predictions, squared_losses
from clearwood.runtime.arrays import Array
from clearwood.workflow.problem import Problem

Recipe = Callable[[Problem], Any]
"""Returns a model that was tuned and fitted on the problem's samples alone."""

QUARTERS = 4
# With fewer independent units than this, or fewer samples of one of two classes, a quarter is
# too small a test set, and all four are tested in turn.
MIN_UNITS_FOR_ONE_TEST = 300
MIN_PER_CLASS_FOR_ONE_TEST = 100
# On this many samples four fits take minutes, and only very few groups are worth that.
SLOW_N_SAMPLES, MIN_UNITS_IF_SLOW = 100_000, 60

# The fraction of the smaller of two classes below which accuracy misleads, and that for AUC.
IMBALANCED_FRACTION, RARE_FRACTION = 0.35, 0.10
# Among many classes, one is rare if it has under this fraction of the average class's samples.
RARE_AMONG_MANY = 0.25


def metrics_for(problem: Problem) -> list[str]:
    """Name the metrics that suit a problem, the primary one first."""
    if problem.classes is None:
        return ["R²", "mean absolute error"]
    priors = np.bincount(problem.y_encoded, minlength=len(problem.classes)) / len(problem.y)
    if len(priors) > 2:
        rare = priors.min() < RARE_AMONG_MANY / len(priors)
        return ["balanced accuracy", "accuracy"] if rare else ["accuracy", "balanced accuracy"]
    if priors[problem.positive_index] < RARE_FRACTION:
        return ["average precision", "AUC", "recall"]
    is_imbalanced = priors.min() < IMBALANCED_FRACTION
    return ["AUC", "accuracy", "recall"] if is_imbalanced else ["accuracy", "AUC"]


def is_scarce(problem: Problem) -> bool:
    fewest = MIN_UNITS_FOR_ONE_TEST if len(problem.y) < SLOW_N_SAMPLES else MIN_UNITS_IF_SLOW
    if problem.units.max() + 1 < fewest:
        return True
    counts = None if problem.positive is None else np.bincount(problem.y_encoded, minlength=2)
    return counts is not None and bool(counts.min() < MIN_PER_CLASS_FOR_ONE_TEST)


def held_out_folds(problem: Problem) -> list[Fold]:
    """Hold out a quarter: the latest, or a random one, or where samples are scarce each in turn.

    With both groups and times, the latest samples of each quarter of the groups are tested on
    the earlier samples of the other groups. No sample is tested twice.
    """
    if problem.times is None:
        folds = problem.cv.k_fold(QUARTERS)[: None if is_scarce(problem) else 1]
    else:
        folds = problem.cv.latest(1 / QUARTERS, QUARTERS)
    if not folds:
        raise ValueError(
            "Every row that could be trained on is a copy of a held-out one, so no test would "
            "be fair. Add columns that tell rows apart, or drop --group or --time."
        )
    return folds


def tested_samples(problem: Problem, folds: list[Fold]) -> Problem:
    return problem.take(np.concatenate([fold.test for fold in folds]))


def features_of(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Keep the features that a model was fitted on."""
    names = list(model.feature_names_in_)
    return X if len(names) == X.shape[1] else X[names]


def predictions_of(model: Any, problem: Problem) -> Predictions:
    """Predict a problem's samples. A class that was unseen in training gets no probability."""
    X = features_of(model, problem.X)
    if problem.classes is None:
        y_pred = model.predict(X)
        return Predictions(y_pred, y_pred)
    classes, proba = pd.Index(problem.classes), np.zeros((len(X), len(problem.classes)))
    proba[:, classes.get_indexer(model.classes_)] = model.predict_proba(X)
    if getattr(model, "costs", None) is None:
        return Predictions(proba, proba.argmax(axis=1))
    return Predictions(proba, classes.get_indexer(model.predict(X)))


def losses_of(model: Any, problem: Problem) -> Array:
    """Give each sample's squared error, or Brier loss."""
    return squared_losses(problem.y_encoded, predictions_of(model, problem).values)


def cross_predict(
    recipe: Recipe, problem: Problem, folds: list[Fold]
) -> tuple[list[Any], Predictions]:
    """Fit a model in each fold. Return the models, and their predictions of `tested_samples`."""
    models = [recipe(problem.take(fold.train)) for fold in folds]
    parts = map(predictions_of, models, (problem.take(fold.test) for fold in folds))
    return models, Predictions(*map(np.concatenate, zip(*parts, strict=True)))


def bootstrap_scores(
    tested: Problem, predictions: Mapping[str, Predictions], metrics: Sequence[str]
) -> BootstrapScores:
    return BootstrapScores(
        tested.y_encoded,
        predictions,
        metrics,
        positive=None if tested.positive is None else tested.positive_index,
        units=tested.units,
        n_records=len(np.unique(tested.records)),
        seed=tested.seed,
    )


def estimate_scores(
    tested: Problem, predictions: Predictions, metrics: Sequence[str]
) -> dict[str, Estimate]:
    scores = bootstrap_scores(tested, {"model": predictions}, metrics)
    return {metric: scores.estimate("model", metric) for metric in metrics}


def held_out_scores(recipe: Recipe, problem: Problem) -> dict[str, Estimate]:
    """Score a recipe as the report does, on the same samples: by metric, the primary one first."""
    folds = held_out_folds(problem)
    _, predictions = cross_predict(recipe, problem, folds)
    return estimate_scores(tested_samples(problem, folds), predictions, metrics_for(problem))

"""Permutation importance on the held-out samples, with confidence intervals."""

from typing import Any

import numpy as np
import pandas as pd

from clearwood.evaluation.intervals import margin_of_mean
from clearwood.evaluation.metrics import LOSS
from clearwood.explain.importance.permutation import permutation_importance
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import GUESS, Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.holdout import losses_of
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import FOREST

MAX_PERMUTED_SAMPLES, N_REPEATS = 10_000, 3
# The subsample grows until it may be expected to hold this many of a rare class.
ENOUGH_POSITIVES = 300
TOP_FEATURES = 10


def test_sets(experiment: Experiment) -> list[Problem]:
    """Take each fold's test samples, or a subsample of them."""
    tested, most = experiment.tested, MAX_PERMUTED_SAMPLES
    if tested.positive is not None:
        positives = int(np.sum(tested.y_encoded == tested.positive_index)) or 1
        most = max(most, ENOUGH_POSITIVES * len(tested.y) // positives)
    parts = [
        experiment.problem.take(fold.test).subsample(most // len(experiment.folds))
        for fold in experiment.folds
    ]
    experiment.record_subsample("importance", sum(len(part.y) for part in parts), len(tested.y))
    return parts


def loss_increases(forest: Any, part: Problem) -> Array:
    """Give for each feature the increase in total loss when it is permuted."""
    if part.classes is not None:
        # A class unseen in training is missed whatever is permuted.
        part = part.take(np.flatnonzero(pd.Index(forest.classes_).get_indexer(part.y) >= 0))
    if not len(part.y):
        return np.zeros(part.X.shape[1])
    found = permutation_importance(
        forest,
        part.X,
        part.y,
        scoring="neg_mean_squared_error" if part.classes is None else "neg_brier_score",
        n_repeats=N_REPEATS,
        random_state=part.seed,
        verbose=False,
    )
    # The scorer counts one class of two, where the report's loss counts both.
    counted = 2 if len(getattr(forest, "classes_", ())) == 2 else 1
    return found.importances_mean * counted * len(part.y)


def margins(experiment: Experiment, parts: list[Problem], names: list[str]) -> Array:
    """Give half the width of each feature's interval, from how its increase varies among units."""
    random, increases = np.random.default_rng(experiment.problem.seed), []
    for forest, part in zip(experiment.models[FOREST], parts, strict=True):
        intact, order = losses_of(forest, part), random.permutation(len(part.y))
        shuffled = (part.with_column(name, part.X[name].array.take(order)) for name in names)
        increases.append([losses_of(forest, one) - intact for one in shuffled])
    labels = [part.records if part.groups is None else part.groups for part in parts]
    units = pd.factorize(np.concatenate(labels))[0]
    return np.array([margin_of_mean(units, increase) for increase in np.hstack(increases)])


def importance(experiment: Experiment) -> list[Data]:
    """Rank features by the increase in held-out loss, relative to the constant baseline's loss."""
    parts, forests = test_sets(experiment), experiment.models[FOREST]
    increases = np.sum(list(map(loss_increases, forests, parts)), axis=0)
    increases /= sum(len(part.y) for part in parts)
    scale = experiment.scores.value(GUESS, LOSS) or 1.0
    impurity = np.mean([forest.feature_importances_ for forest in forests], axis=0)
    names, order = experiment.problem.X.columns, np.lexsort((-impurity, -increases))
    found = [
        {"column": names[k], "permutation": increases[k] / scale, "impurity": impurity[k]}
        for k in order
    ]
    leading = names[order[:TOP_FEATURES]].tolist()
    for column, margin in zip(found, margins(experiment, parts, leading) / scale, strict=False):
        column |= {"low": column["permutation"] - margin, "high": column["permutation"] + margin}
    return found

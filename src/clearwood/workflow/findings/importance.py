"""Which columns matter."""

from typing import Any

import numpy as np
import pandas as pd

from clearwood.evaluation.intervals import margin_of_mean
from clearwood.evaluation.metrics import LOSS
from clearwood.explain.importance.permutation import permutation_importance
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import GUESS, Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import FOREST
from clearwood.workflow.validation import losses_of

MAX_SHUFFLED_ROWS, SHUFFLES = 10_000, 3
# A sample for shuffling grows until it may be expected to hold this many of a rare class.
ENOUGH_POSITIVES = 300
LEADING_COLUMNS = 10


def shuffled_parts(experiment: Experiment) -> list[Problem]:
    """Take each split's held-out rows, or a sample of them."""
    tested, most = experiment.tested, MAX_SHUFFLED_ROWS
    if tested.positive is not None:
        positives = int(np.sum(tested.truth == tested.positive_index)) or 1
        most = max(most, ENOUGH_POSITIVES * len(tested.y) // positives)
    parts = [
        experiment.problem.take(split.test).subsample(most // len(experiment.splits))
        for split in experiment.splits
    ]
    experiment.note_sample("importance", sum(len(part.y) for part in parts), len(tested.y))
    return parts


def rises_in_loss(forest: Any, part: Problem) -> Array:
    """Give for each column the rise in the rows' total loss when it is shuffled."""
    if part.classes is not None:
        # A class that training never met is missed whatever is shuffled.
        part = part.take(np.flatnonzero(pd.Index(forest.classes_).get_indexer(part.y) >= 0))
    if not len(part.y):
        return np.zeros(part.X.shape[1])
    found = permutation_importance(
        forest,
        part.X,
        part.y,
        scoring="neg_mean_squared_error" if part.classes is None else "neg_brier_score",
        n_repeats=SHUFFLES,
        random_state=part.seed,
        verbose=False,
    )
    # The scorer counts one class of two, where the report's loss counts both.
    counted = 2 if len(getattr(forest, "classes_", ())) == 2 else 1
    return found.importances_mean * counted * len(part.y)


def margins(experiment: Experiment, parts: list[Problem], names: list[str]) -> Array:
    """Give half the width of each column's interval, from how much its rise varies among units."""
    random, rises = np.random.default_rng(experiment.problem.seed), []
    for forest, part in zip(experiment.models[FOREST], parts, strict=True):
        intact, order = losses_of(forest, part), random.permutation(len(part.y))
        shuffled = (part.with_column(name, part.X[name].array.take(order)) for name in names)
        rises.append([losses_of(forest, one) - intact for one in shuffled])
    labels = [part.records if part.groups is None else part.groups for part in parts]
    units = pd.factorize(np.concatenate(labels))[0]
    return np.array([margin_of_mean(units, rise) for rise in np.hstack(rises)])


def importance(experiment: Experiment) -> list[Data]:
    """Rank the columns by the rise in held-out loss, as a share of the loss of guessing."""
    parts, forests = shuffled_parts(experiment), experiment.models[FOREST]
    rises = np.sum(list(map(rises_in_loss, forests, parts)), axis=0)
    rises /= sum(len(part.y) for part in parts)
    scale = experiment.scores.value(GUESS, LOSS) or 1.0
    impurity = np.mean([forest.feature_importances_ for forest in forests], axis=0)
    names, order = experiment.problem.X.columns, np.lexsort((-impurity, -rises))
    found = [
        {"column": names[k], "permutation": rises[k] / scale, "impurity": impurity[k]}
        for k in order
    ]
    leading = names[order[:LEADING_COLUMNS]].tolist()
    for column, margin in zip(found, margins(experiment, parts, leading) / scale, strict=False):
        column |= {"low": column["permutation"] - margin, "high": column["permutation"] + margin}
    return found

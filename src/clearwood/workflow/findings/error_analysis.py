"""Held-out errors: the forest's confusion, calibration and residuals, and the tree's by node."""

from typing import Any

import numpy as np

from clearwood.estimators.base import model_of
from clearwood.evaluation.intervals import effective_sample_size, wilson_interval
from clearwood.evaluation.metrics import mean_absolute_error
from clearwood.model.statistics import statistics_of, subtree_ends
from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.privacy import MIN_SHOWN_SAMPLES, rounded
from clearwood.workflow.holdout import features_of
from clearwood.workflow.recipes import FOREST

RATE_EDGES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9)
SAMPLES_PER_BIN, MAX_BINS = 10, 10


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def confusion(experiment: Experiment) -> list[Data]:
    """For each true class, count the forest's predicted classes."""
    tested, y_pred = experiment.tested, experiment.predictions[FOREST].y_pred
    assert tested.classes is not None
    size = len(tested.classes)
    counts = np.bincount(tested.y_encoded * size + y_pred, minlength=size**2).reshape(size, size)
    return [
        {
            "class": str(label),
            "predicted_as": counts[index].tolist(),
            "recall": ratio(counts[index, index], counts[index].sum()),
            "precision": ratio(counts[index, index], counts[:, index].sum()),
        }
        for index, label in enumerate(tested.classes)
    ]


def merged_bins(bins: Array, fewest: int) -> list[Array]:
    """List the samples of each bin, joining neighbours until each has enough."""
    joined: list[Array] = []
    for number in np.unique(bins):
        rows = np.flatnonzero(bins == number)
        if joined and len(joined[-1]) < fewest:
            rows = np.concatenate([joined.pop(), rows])
        joined.append(rows)
    if len(joined) > 1 and len(joined[-1]) < fewest:
        joined[-2:] = [np.concatenate(joined[-2:])]
    return [rows for rows in joined if len(rows) >= MIN_SHOWN_SAMPLES]


def calibration(experiment: Experiment) -> list[Data]:
    """Compare probabilities with observed rates: of the positive, or else the predicted, class."""
    tested, predicted = experiment.tested, experiment.predictions[FOREST]
    classes = predicted.y_pred if tested.positive is None else tested.positive_index
    proba, happened = (
        predicted.values[np.arange(len(tested.y)), classes],
        tested.y_encoded == classes,
    )
    return [
        {"rows": len(rows), "predicted": proba[rows].mean(), "observed": happened[rows].mean()}
        for rows in merged_bins(np.digitize(proba, RATE_EDGES), SAMPLES_PER_BIN)
    ]


def residuals(experiment: Experiment) -> Data:
    """Summarise the errors in bins of the prediction, so that no single sample shows."""
    true, predicted = experiment.tested.y, experiment.predictions[FOREST].values
    errors = true - predicted
    count = int(np.clip(len(true) // SAMPLES_PER_BIN, 1, MAX_BINS))
    edges = np.quantile(predicted, np.arange(1, count) / count)
    bands = [
        {
            "rows": len(rows),
            "predicted": predicted[rows].mean(),
            "observed": true[rows].mean(),
            "mean_absolute_error": np.abs(errors[rows]).mean(),
            "middle_half_of_errors": [
                rounded(error, np.abs(errors[rows]).mean())
                for error in np.quantile(errors[rows], [0.25, 0.75])
            ],
        }
        for rows in merged_bins(np.digitize(predicted, edges), SAMPLES_PER_BIN // 2)
    ]
    half, most = (rounded(size, size) for size in np.quantile(np.abs(errors), [0.5, 0.9]))
    return {"bands": bands, "half_within": half, "nine_tenths_within": most}


def analyse_errors(experiment: Experiment) -> Data:
    if experiment.problem.classes is None:
        return {"residuals": residuals(experiment)}
    return {"confusion": confusion(experiment), "calibration": calibration(experiment)}


def validate_nodes(experiment: Experiment) -> list[Data]:
    """For each node, give the held-out mean, or the rate of the positive or predicted class."""
    tree, model = experiment.tree, model_of(experiment.tree)
    held_out = experiment.problem.take(experiment.folds[0].test)
    leaves, statistics = tree.apply(features_of(tree, held_out.X)), statistics_of(model)
    predictions, ends = tree._labels(statistics.values).tolist(), subtree_ends(model.trees[0].nodes)
    experiment.record_subsample("tree", statistics.rows[0], len(experiment.training.y))

    def validate(node: int) -> Data:
        inside = (node <= leaves) & (leaves < ends[node])
        y, positive = held_out.y[inside], held_out.positive
        if len(y) < MIN_SHOWN_SAMPLES:
            return {"rows": len(y)}
        if held_out.classes is None:
            error = mean_absolute_error(y, predictions[node])
            return {"rows": len(y), "mean": y.mean(), "mean_absolute_error": error}
        hits = y == (predictions[node] if positive is None else positive)
        low, high = wilson_interval(
            hits.mean(), effective_sample_size(held_out.units[inside], hits)
        )
        return {"rows": len(y), "rate": hits.mean(), "low": low, "high": high}

    return [validate(node) for node in range(len(ends))]

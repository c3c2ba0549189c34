"""Where is the forest wrong?"""

from typing import Any

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.workflow.experiment import Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.privacy import MIN_SHOWN_ROWS, rounded
from clearwood.workflow.recipes import FOREST

RATE_EDGES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9)
ROWS_PER_BAND, MAX_BANDS = 10, 10


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def confusion(experiment: Experiment) -> list[Data]:
    """For each true class, count the forest's verdicts."""
    tested, verdicts = experiment.tested, experiment.predictions[FOREST].y_pred
    assert tested.classes is not None
    size = len(tested.classes)
    counts = np.bincount(tested.truth * size + verdicts, minlength=size**2).reshape(size, size)
    return [
        {
            "class": str(label),
            "predicted_as": counts[slot].tolist(),
            "recall": ratio(counts[slot, slot], counts[slot].sum()),
            "precision": ratio(counts[slot, slot], counts[:, slot].sum()),
        }
        for slot, label in enumerate(tested.classes)
    ]


def joined_bands(bands: Array, fewest: int) -> list[Array]:
    """List the rows of each band, joining neighbours until each has enough."""
    joined: list[Array] = []
    for band in np.unique(bands):
        rows = np.flatnonzero(bands == band)
        if joined and len(joined[-1]) < fewest:
            rows = np.concatenate([joined.pop(), rows])
        joined.append(rows)
    if len(joined) > 1 and len(joined[-1]) < fewest:
        joined[-2:] = [np.concatenate(joined[-2:])]
    return [rows for rows in joined if len(rows) >= MIN_SHOWN_ROWS]


def calibration(experiment: Experiment) -> list[Data]:
    """Compare stated chances with observed rates: of the positive class, or else of being right."""
    tested, predicted = experiment.tested, experiment.predictions[FOREST]
    slots = predicted.y_pred if tested.positive is None else tested.positive_index
    stated, happened = predicted.values[np.arange(len(tested.y)), slots], tested.truth == slots
    return [
        {"rows": len(rows), "predicted": stated[rows].mean(), "observed": happened[rows].mean()}
        for rows in joined_bands(np.digitize(stated, RATE_EDGES), ROWS_PER_BAND)
    ]


def residuals(experiment: Experiment) -> Data:
    """Summarise the errors in bands of the prediction, so that no single row shows."""
    true, predicted = experiment.tested.y, experiment.predictions[FOREST].values
    errors = true - predicted
    count = int(np.clip(len(true) // ROWS_PER_BAND, 1, MAX_BANDS))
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
        for rows in joined_bands(np.digitize(predicted, edges), ROWS_PER_BAND // 2)
    ]
    half, most = (rounded(size, size) for size in np.quantile(np.abs(errors), [0.5, 0.9]))
    return {"bands": bands, "half_within": half, "nine_tenths_within": most}


def mistakes(experiment: Experiment) -> Data:
    if experiment.problem.classes is None:
        return {"residuals": residuals(experiment)}
    return {"confusion": confusion(experiment), "calibration": calibration(experiment)}

"""How well can it be predicted, and where is the forest wrong?"""

from typing import Any

import numpy as np

from clearwood.report.plain import Data
from clearwood.report.scores import by_rank
from clearwood.report.study import FEWEST_SHOWN_ROWS, FOREST, GUESS, LINEAR, TREE, Study, rounded
from clearwood.runtime.arrays import Array

# A smaller difference between two models, even if real, is no reason to prefer one.
LEAST_GAIN = 0.01
GAINS_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
MOST_GAINS_LINES = 6
RATE_EDGES = (0.01, 0.1, 0.25, 0.5, 0.75, 0.9)
ROWS_A_BAND, MOST_BANDS = 10, 10


def scoreboard(study: Study) -> Data:
    scores, problem, others = study.scores, study.problem, (FOREST, TREE, LINEAR)
    guess = study.predictions[GUESS].verdicts[0]
    leads = {name: scores.draws[name, study.lead][0] for name in others}

    def is_better(name: str, other: str) -> bool:
        return leads[name] - leads[other] >= LEAST_GAIN and scores.exceeds(name, other, study.lead)

    return {
        "measures": study.measures,
        "models": {name: study.estimates(name) for name in study.predictions},
        "guess": float(guess) if problem.classes is None else str(problem.classes[guess]),
        "beat_guessing": study.winners,
        "clearly_better": {
            name: [other for other in others if is_better(name, other)] for name in others
        },
    }


def agreement(study: Study) -> float | None:
    """Compare tree and forest on the held-out rows: equal verdicts, or the correlation."""
    tree, forest = (study.predictions[name].verdicts for name in (TREE, FOREST))
    if study.problem.classes is not None:
        return float(np.mean(tree == forest))
    return float(np.corrcoef(tree, forest)[0, 1]) if tree.std() and forest.std() else None


def gains(study: Study) -> Data | None:
    """Count the positives among the rows that the forest ranks first. Ties share them evenly."""
    tested = study.tested
    if tested.positive is None:
        return None
    n_rows = len(tested.y)
    hits, misses = by_rank(tested, study.predictions[FOREST], np.ones((1, n_rows)))
    reached, acted_on = (np.append(0, one[0].cumsum()) for one in (hits, hits + misses))
    total = int(reached[-1])
    if not total:
        return None
    # The table starts where acting on so few could still reach a fair part of the positives.
    shares = [share for share in GAINS_SHARES if share >= min(total / n_rows / 3, 0.1)]
    counts = sorted({round(share * n_rows) for share in shares[:MOST_GAINS_LINES]})
    lines = [
        {"rows": count, "reached": round(float(np.interp(count, acted_on, reached)))}
        for count in counts
        if count >= FEWEST_SHOWN_ROWS
    ]
    return {"rows": n_rows, "positives": total, "lines": lines} if lines else None


def ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def confusion(study: Study) -> list[Data]:
    """For each true class, count the forest's verdicts."""
    tested, verdicts = study.tested, study.predictions[FOREST].verdicts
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
    return [rows for rows in joined if len(rows) >= FEWEST_SHOWN_ROWS]


def calibration(study: Study) -> list[Data]:
    """Compare stated chances with observed rates: of the positive class, or else of being right."""
    tested, predicted = study.tested, study.predictions[FOREST]
    slots = predicted.verdicts if tested.positive is None else tested.positive_slot
    stated, happened = predicted.values[np.arange(len(tested.y)), slots], tested.truth == slots
    return [
        {"rows": len(rows), "predicted": stated[rows].mean(), "observed": happened[rows].mean()}
        for rows in joined_bands(np.digitize(stated, RATE_EDGES), ROWS_A_BAND)
    ]


def residuals(study: Study) -> Data:
    """Summarise the errors in bands of the prediction, so that no single row shows."""
    true, predicted = study.tested.y, study.predictions[FOREST].values
    errors = true - predicted
    count = int(np.clip(len(true) // ROWS_A_BAND, 1, MOST_BANDS))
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
        for rows in joined_bands(np.digitize(predicted, edges), ROWS_A_BAND // 2)
    ]
    half, most = (rounded(size, size) for size in np.quantile(np.abs(errors), [0.5, 0.9]))
    return {"bands": bands, "half_within": half, "nine_tenths_within": most}


def mistakes(study: Study) -> Data:
    if study.problem.classes is None:
        return {"residuals": residuals(study)}
    return {"confusion": confusion(study), "calibration": calibration(study)}

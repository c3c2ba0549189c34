"""The models' held-out scores side by side, their agreement, and the cumulative gains."""

import numpy as np

from clearwood.evaluation.metrics import accuracy, counts_by_score
from clearwood.workflow.experiment import GUESS, LINEAR, Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.privacy import MIN_SHOWN_SAMPLES
from clearwood.workflow.recipes import FOREST, TREE

# A smaller difference between two models, even if real, is no reason to prefer one.
MIN_GAIN = 0.01
GAINS_FRACTIONS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75)
MAX_GAINS_LINES = 6


def compare_models(experiment: Experiment) -> Data:
    scores, problem, others = experiment.scores, experiment.problem, (FOREST, TREE, LINEAR)
    guess = experiment.predictions[GUESS].y_pred[0]
    values = {name: scores.value(name, experiment.primary) for name in others}

    def is_better(name: str, other: str) -> bool:
        return values[name] - values[other] >= MIN_GAIN and scores.exceeds(
            name, other, experiment.primary
        )

    return {
        "measures": experiment.metrics,
        "models": {name: experiment.estimates(name) for name in experiment.predictions},
        "guess": float(guess) if problem.classes is None else str(problem.classes[guess]),
        "beat_guessing": experiment.winners,
        "clearly_better": {
            name: [other for other in others if is_better(name, other)] for name in others
        },
    }


def agreement(experiment: Experiment) -> float | None:
    """Compare tree and forest on the held-out samples: equal classes, or the correlation."""
    tree, forest = (experiment.predictions[name].y_pred for name in (TREE, FOREST))
    if experiment.problem.classes is not None:
        return float(accuracy(tree, forest))
    return float(np.corrcoef(tree, forest)[0, 1]) if tree.std() and forest.std() else None


def gains(experiment: Experiment) -> Data | None:
    """Count the positives among the samples that the forest ranks first, interpolating ties."""
    tested = experiment.tested
    if tested.positive is None:
        return None
    n_samples = len(tested.y)
    y_score = experiment.predictions[FOREST].values[:, tested.positive_index]
    is_positive = tested.y_encoded == tested.positive_index
    hits, misses = counts_by_score(is_positive, y_score, np.ones((1, n_samples)))
    reached, acted_on = (np.append(0, one[0].cumsum()) for one in (hits, hits + misses))
    total = int(reached[-1])
    if not total:
        return None
    # The table starts where acting on so few could still reach a fair part of the positives.
    fractions = [
        fraction for fraction in GAINS_FRACTIONS if fraction >= min(total / n_samples / 3, 0.1)
    ]
    counts = sorted({round(fraction * n_samples) for fraction in fractions[:MAX_GAINS_LINES]})
    lines = [
        {"rows": count, "reached": round(float(np.interp(count, acted_on, reached)))}
        for count in counts
        if count >= MIN_SHOWN_SAMPLES
    ]
    return {"rows": n_samples, "positives": total, "lines": lines} if lines else None

"""Depth and out-of-bag curves, split stability, ablation, and tests on unseen entities."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from clearwood.data.schema import TIMES, Kind
from clearwood.estimators.base import model_of
from clearwood.evaluation.metrics import score_by_name
from clearwood.explain.diagnostics.depth_curve import depth_curve
from clearwood.explain.diagnostics.oob_curve import oob_curve
from clearwood.explain.diagnostics.stability import stability
from clearwood.workflow.experiment import GUESS, Experiment
from clearwood.workflow.findings import Data
from clearwood.workflow.findings.dependence import FeatureGrids
from clearwood.workflow.findings.importance import TOP_FEATURES
from clearwood.workflow.holdout import (
    QUARTERS,
    bootstrap_scores,
    cross_predict,
    estimate_scores,
    features_of,
    held_out_folds,
    predictions_of,
    tested_samples,
)
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import (
    FOREST,
    choose_forest,
    grow_forest,
    tree_leaf_size,
    unpruned_tree,
)

MAX_DEPTH, MAX_DEPTH_SAMPLES = 12, 20_000
# Resamples, and cells of the table, for a greedy tree and for one with lookahead.
REFITS = {False: (50, 1_000_000), True: (20, 100_000)}
MAX_ENTITIES, MAX_RANGES = 2, 6


def scores_by_depth(experiment: Experiment) -> Data | None:
    """Cross-validate an unpruned tree at each depth, within the training set."""
    sample = experiment.subsample("depth curve", experiment.training, MAX_DEPTH_SAMPLES)
    folds, metric = sample.cv.k_fold(QUARTERS), experiment.primary
    if sample.positive is not None:
        folds = [one for one in folds if all(np.ptp(sample.y_encoded[rows]) for rows in one)]
    if not folds:
        return None

    positive = None if sample.positive is None else sample.positive_index

    def primary_score(tree: Any, X: Any, y: Any) -> float:
        rows = replace(sample, X=X, y=y)
        predicted, weights = predictions_of(tree, rows), np.ones((1, len(y)))
        with np.errstate(invalid="ignore"):
            return score_by_name(metric, rows.y_encoded, predicted, positive, weights)[0]

    # The two usual metrics are read off the deepest tree without predicting again.
    scoring = None if metric in ("accuracy", "R²") else primary_score
    X = features_of(experiment.tree, sample.X)
    curve = depth_curve(unpruned_tree(sample), X, sample.y, folds, scoring, max_depth=MAX_DEPTH)
    return {"measure": metric} | curve[["depth", "train", "validation"]].to_dict("list")


def errors_by_forest_size(experiment: Experiment) -> Data | None:
    """Trace the forest's Brier score, or root mean squared error, as trees are added."""
    training = experiment.training
    scoring = "neg_mean_squared_error" if training.classes is None else "neg_brier_score"
    curve = oob_curve(experiment.forest, training.X, training.y, scoring, verbose=False).dropna()
    errors = (-curve["score"]) ** (0.5 if training.classes is None else 1)
    return {"trees": curve["trees"].tolist(), "error": errors.tolist()} if len(curve) > 1 else None


def split_stability(experiment: Experiment) -> Data | None:
    """Regrow the small tree to its depth on bootstrap samples. Pruning each would be far slower."""
    tree = experiment.tree
    if tree.get_n_leaves() == 1:
        return None
    count, most_cells = REFITS[tree.lookahead]
    sample = experiment.subsample(
        "stability", experiment.training, max(most_cells // tree.n_features_in_, 100)
    )
    template = unpruned_tree(
        sample,
        max_depth=tree.get_depth(),
        min_samples_leaf=tree_leaf_size(sample),
        lookahead=tree.lookahead,
    )
    if getattr(tree, "costs", None) is not None:
        template.set_params(class_weight="balanced")
    # With no fingerprint it accepts a subsample in place of its own training set.
    template._adopt(replace(model_of(tree), fingerprint=None))
    X = features_of(tree, sample.X)
    found = stability(template, X, sample.y, count, sample.units, random_state=sample.seed)
    names = {"feature": "column", "frequency": "same_question", "feature_frequency": "same_column"}
    records = found[["node", "depth", *names]].rename(columns=names).to_dict("records")
    return {"resamples": count, "questions": records}


def ranges(ranked: list[Data], grids: FeatureGrids) -> list[Data]:
    """Give the usual range of the top features that are numbers or times."""
    found = []
    for name in [one["column"] for one in ranked[:TOP_FEATURES]]:
        if grids.kind(name) in (Kind.NUMBER, *TIMES) and name not in grids.training.private:
            ends = [grids.text(name, end) for end in grids.usual(name, 2)]
            if len(ends) == 2 and ends != ["0", "1"]:
                found.append({"column": name, "low": ends[0], "high": ends[1]})
    return found[:MAX_RANGES]


def without_feature(experiment: Experiment, name: str) -> Data:
    """Grow the forest again without one feature, and test it on the same samples."""
    predicted = experiment.predictions[GUESS]
    if experiment.problem.X.shape[1] > 1:
        sizes = (forest.min_samples_leaf for forest in experiment.models[FOREST])

        def regrow(training: Problem) -> Any:
            return grow_forest(training, next(sizes))

        _, predicted = cross_predict(regrow, experiment.problem.without(name), experiment.folds)
    both = {"without": predicted, "with": experiment.predictions[FOREST]}
    scores = bootstrap_scores(experiment.tested, both, experiment.metrics)
    return {
        "column": name,
        "scores": experiment.estimates("without", scores),
        "clearly_lower": scores.exceeds("with", "without", experiment.primary),
    }


def on_unseen(experiment: Experiment, name: str) -> Data | None:
    """Score the forest as ``--group`` would."""
    problem = replace(experiment.problem, groups=experiment.problem.entities[name])
    problem = problem.without(name) if name in problem.X else problem
    if not problem.X.shape[1]:
        return None
    try:
        folds = held_out_folds(problem)
    except ValueError:  # Every entity has the same records as the others.
        return None
    _, predicted = cross_predict(choose_forest, problem, folds)
    scores = estimate_scores(tested_samples(problem, folds), predicted, experiment.metrics)
    estimates = {metric: asdict(score) for metric, score in scores.items()}
    return {"column": name, "count": int(problem.units.max()) + 1, "scores": estimates}


def unseen_entities(experiment: Experiment) -> list[Data]:
    """Check the columns with the most entities, unless the user has chosen the groups."""
    entities = experiment.problem.entities if experiment.problem.groups is None else {}
    names = sorted(entities, key=lambda name: -entities[name].max())
    # A code and a name for the same things need only one check.
    distinct = {entities[name].tobytes(): name for name in reversed(names)}
    chosen = [name for name in names if name in distinct.values()][:MAX_ENTITIES]
    return [found for name in chosen if (found := on_unseen(experiment, name))]

"""Can it be trusted? Each check changes one thing, and looks again."""

from dataclasses import replace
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
from clearwood.workflow.findings.dependence import Columns
from clearwood.workflow.findings.importance import LEADING_COLUMNS
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import (
    FOREST,
    choose_forest,
    grow_forest,
    plain_tree,
    tree_leaf_size,
)
from clearwood.workflow.validation import (
    QUARTERS,
    bootstrap_scores,
    cross_predict,
    features_of,
    held_out_folds,
    predictions_of,
    tested_samples,
)

DEEPEST, MAX_DEPTH_ROWS = 12, 20_000
# Resamples, and cells of the table, for a greedy tree and for one that looks ahead.
REFITS = {False: (50, 1_000_000), True: (20, 100_000)}
MAX_ENTITIES, MAX_RANGES = 2, 6


def depths(experiment: Experiment) -> Data | None:
    """Cross-validate an unpruned tree at each depth, within the training rows."""
    sample = experiment.sample("depth curve", experiment.training, MAX_DEPTH_ROWS)
    splits, measure = sample.cv.k_fold(QUARTERS), experiment.lead
    if sample.positive is not None:
        splits = [one for one in splits if all(np.ptp(sample.truth[rows]) for rows in one)]
    if not splits:
        return None

    positive = None if sample.positive is None else sample.positive_index

    def lead_score(tree: Any, X: Any, y: Any) -> float:
        rows = replace(sample, X=X, y=y)
        predicted = predictions_of(tree, rows)
        with np.errstate(invalid="ignore"):
            return score_by_name(measure, rows.truth, predicted, positive, np.ones((1, len(y))))[0]

    # The two usual measures are read off the deepest tree without predicting again.
    scoring = None if measure in ("accuracy", "R²") else lead_score
    X = features_of(experiment.tree, sample.X)
    curve = depth_curve(plain_tree(sample), X, sample.y, splits, scoring, max_depth=DEEPEST)
    return {"measure": measure} | curve[["depth", "train", "validation"]].to_dict("list")


def out_of_bag(experiment: Experiment) -> Data | None:
    """Trace the forest's Brier score, or root mean squared error, as trees are added."""
    training = experiment.training
    scoring = "neg_mean_squared_error" if training.classes is None else "neg_brier_score"
    curve = oob_curve(experiment.forest, training.X, training.y, scoring, verbose=False).dropna()
    errors = (-curve["score"]) ** (0.5 if training.classes is None else 1)
    return {"trees": curve["trees"].tolist(), "error": errors.tolist()} if len(curve) > 1 else None


def steadiness(experiment: Experiment) -> Data | None:
    """Regrow the small tree to its depth on bootstrap samples. Pruning each would be far slower."""
    tree = experiment.tree
    if tree.get_n_leaves() == 1:
        return None
    count, most_cells = REFITS[tree.lookahead]
    sample = experiment.sample(
        "stability", experiment.training, max(most_cells // tree.n_features_in_, 100)
    )
    stand_in = plain_tree(
        sample,
        max_depth=tree.get_depth(),
        min_samples_leaf=tree_leaf_size(sample),
        lookahead=tree.lookahead,
    )
    if getattr(tree, "costs", None) is not None:
        stand_in.set_params(class_weight="balanced")
    # With no fingerprint it accepts a sample in place of the very rows that it was fitted on.
    stand_in._adopt(replace(model_of(tree), fingerprint=None))
    X = features_of(tree, sample.X)
    found = stability(stand_in, X, sample.y, count, sample.units, random_state=sample.seed)
    names = {"feature": "column", "frequency": "same_question", "feature_frequency": "same_column"}
    questions = found[["node", "depth", *names]].rename(columns=names).to_dict("records")
    return {"resamples": count, "questions": questions}


def ranges(ranked: list[Data], columns: Columns) -> list[Data]:
    """Give the usual range of the leading columns that lie on a scale."""
    found = []
    for name in [one["column"] for one in ranked[:LEADING_COLUMNS]]:
        if columns.kind(name) in (Kind.NUMBER, *TIMES) and name not in columns.training.private:
            ends = [columns.text(name, end) for end in columns.usual(name, 2)]
            if len(ends) == 2 and ends != ["0", "1"]:
                found.append({"column": name, "low": ends[0], "high": ends[1]})
    return found[:MAX_RANGES]


def without_column(experiment: Experiment, name: str) -> Data:
    """Grow the forest again without one column, and test it on the same rows."""
    predicted = experiment.predictions[GUESS]
    if experiment.problem.X.shape[1] > 1:
        sizes = (forest.min_samples_leaf for forest in experiment.models[FOREST])

        def regrow(training: Problem) -> Any:
            return grow_forest(training, next(sizes))

        _, predicted = cross_predict(regrow, experiment.problem.without(name), experiment.splits)
    both = {"without": predicted, "with": experiment.predictions[FOREST]}
    scores = bootstrap_scores(experiment.tested, both, experiment.measures)
    return {
        "column": name,
        "scores": experiment.estimates("without", scores),
        "clearly_lower": scores.exceeds("with", "without", experiment.lead),
    }


def on_unseen(experiment: Experiment, name: str) -> Data | None:
    """Score the forest as ``--group`` would."""
    problem = replace(experiment.problem, groups=experiment.problem.entities[name])
    problem = problem.without(name) if name in problem.X else problem
    if not problem.X.shape[1]:
        return None
    try:
        splits = held_out_folds(problem)
    except ValueError:  # Every entity has the same records as the others.
        return None
    _, predicted = cross_predict(choose_forest, problem, splits)
    scores = bootstrap_scores(
        tested_samples(problem, splits), {FOREST: predicted}, experiment.measures
    )
    count = int(problem.units.max()) + 1
    return {"column": name, "count": count, "scores": experiment.estimates(FOREST, scores)}


def unseen_entities(experiment: Experiment) -> list[Data]:
    """Check the columns with the most entities, unless the user has chosen the groups."""
    entities = experiment.problem.entities if experiment.problem.groups is None else {}
    names = sorted(entities, key=lambda name: -entities[name].max())
    # A code and a name for the same things need only one check.
    distinct = {entities[name].tobytes(): name for name in reversed(names)}
    chosen = [name for name in names if name in distinct.values()][:MAX_ENTITIES]
    return [found for name in chosen if (found := on_unseen(experiment, name))]

"""Runs every analysis of an experiment, and gathers the findings."""

import numpy as np

from clearwood.workflow.baselines import MAX_LINEAR_SAMPLES
from clearwood.workflow.experiment import Announce, Experiment
from clearwood.workflow.findings import Data, diagnostics, model_comparison
from clearwood.workflow.findings.dependence import FeatureGrids, dependence
from clearwood.workflow.findings.error_analysis import analyse_errors, validate_nodes
from clearwood.workflow.findings.importance import importance
from clearwood.workflow.problem import Problem
from clearwood.workflow.recipes import MAX_TUNING_SAMPLES


def describe_target(problem: Problem) -> Data:
    found: Data = {"target": problem.target, "task": problem.task, "classes": None}
    if problem.classes is not None:
        counts = zip(problem.classes, np.bincount(problem.y_encoded), strict=True)
        found["classes"] = [{"class": str(label), "rows": rows} for label, rows in counts]
    positive = None if problem.positive is None else str(problem.positive)
    return found | {"positive": positive, "threshold": problem.threshold, "seed": problem.seed}


def design(experiment: Experiment) -> Data:
    problem = experiment.problem
    return {
        "rows": len(problem.y),
        "training_rows": len(experiment.training.y),
        "held_out_rows": len(experiment.tested.y),
        "held_out_units": experiment.scores.n_units,
        "folds": len(experiment.folds),
        "group": problem.options.group,
        "time": problem.options.time,
        "copies": len(problem.y) - len(np.unique(problem.records)),
        "rows_without_target": problem.rows_without_target,
        "rows_without_time": problem.rows_without_time,
        "trees": experiment.forest.n_estimators,
        "leaf_size": experiment.forest.min_samples_leaf,
    }


def analyse(experiment: Experiment, announce: Announce) -> Data:
    n_samples = len(experiment.training.y)
    experiment.record_subsample("linear model", MAX_LINEAR_SAMPLES, n_samples)
    experiment.record_subsample("leaf size", MAX_TUNING_SAMPLES, n_samples)
    found = describe_target(experiment.problem) | {
        "design": design(experiment),
        "scores": model_comparison.compare_models(experiment),
        "gains": model_comparison.gains(experiment),
        "tree": validate_nodes(experiment),
        "mistakes": analyse_errors(experiment),
    }

    announce("Shuffling each column")
    ranked, grids = importance(experiment), FeatureGrids(experiment)
    found["importance"] = ranked
    found["dependence"] = dependence(experiment, ranked, grids) if experiment.winners else []
    found["agreement"] = model_comparison.agreement(experiment)

    announce("Checking depth, forest size and stability")
    checks = found["trust"] = {
        "depth_curve": diagnostics.scores_by_depth(experiment),
        "oob_curve": diagnostics.errors_by_forest_size(experiment),
        "stability": diagnostics.split_stability(experiment),
        "ranges": diagnostics.ranges(ranked, grids),
    }
    announce("Growing the forest again, without its top column")
    checks["without_top_column"] = diagnostics.without_feature(experiment, ranked[0]["column"])
    if experiment.problem.entities and experiment.problem.groups is None:
        announce("Testing on unseen entities")
    checks["unseen_entities"] = diagnostics.unseen_entities(experiment)
    return found

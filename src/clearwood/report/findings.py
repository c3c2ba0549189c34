"""The whole analysis, as data that can be written as JSON."""

import numpy as np

from clearwood.report import contest, trust
from clearwood.report.dependence import Columns, dependence
from clearwood.report.importance import importance
from clearwood.report.linear import MOST_LINEAR_ROWS
from clearwood.report.mistakes import mistakes
from clearwood.report.models import MOST_TRIAL_ROWS
from clearwood.report.plain import Data, plain
from clearwood.report.problem import Problem
from clearwood.report.reading import columns_read, file_read
from clearwood.report.small_tree import small_tree
from clearwood.report.study import Announce, Study
from clearwood.table import Table


def question(problem: Problem, source: str | None) -> Data:
    found: Data = {
        "source": source,
        "target": problem.target,
        "task": problem.task,
        "classes": None,
    }
    if problem.classes is not None:
        counts = zip(problem.classes, np.bincount(problem.truth), strict=True)
        found["classes"] = [{"class": str(label), "rows": rows} for label, rows in counts]
    positive = None if problem.positive is None else str(problem.positive)
    return found | {"positive": positive, "threshold": problem.threshold, "seed": problem.seed}


def design(study: Study) -> Data:
    problem = study.problem
    return {
        "rows": len(problem.y),
        "training_rows": len(study.training.y),
        "held_out_rows": len(study.tested.y),
        "held_out_units": study.scores.n_units,
        "folds": len(study.splits),
        "group": problem.options.group,
        "time": problem.options.time,
        "copies": len(problem.y) - len(np.unique(problem.records)),
        "rows_without_target": problem.rows_without_target,
        "rows_without_time": problem.rows_without_time,
        "trees": study.forest.n_estimators,
        "leaf_size": study.forest.min_samples_leaf,
    }


def analyse(study: Study, table: Table, announce: Announce) -> Data:
    n_rows = len(study.training.y)
    study.note_sample("linear model", MOST_LINEAR_ROWS, n_rows)
    study.note_sample("leaf size", MOST_TRIAL_ROWS, n_rows)
    found = question(study.problem, table.reading.source or None) | {"design": design(study)}
    found |= {"scores": contest.scoreboard(study), "gains": contest.gains(study)}
    found |= {"tree": small_tree(study), "mistakes": mistakes(study)}

    announce("Shuffling each column")
    ranked, columns = importance(study), Columns(study)
    found["importance"] = ranked
    found["dependence"] = dependence(study, ranked, columns) if study.winners else []
    found["agreement"] = contest.agreement(study)

    announce("Checking depth, forest size and stability")
    checks = found["trust"] = {
        "depth_curve": trust.depths(study),
        "oob_curve": trust.out_of_bag(study),
        "stability": trust.steadiness(study),
        "ranges": trust.ranges(ranked, columns),
    }
    announce("Growing the forest again, without its top column")
    checks["without_top_column"] = trust.without_column(study, ranked[0]["column"])
    if study.problem.entities and study.problem.groups is None:
        announce("Testing on unseen entities")
    checks["unseen_entities"] = trust.unseen_entities(study)

    found["reading"] = file_read(table.reading) | {"columns": columns_read(study, table)}
    return plain(found | {"samples": study.samples})

"""The whole analysis, as data that can be written as JSON."""

import re

import numpy as np

from clearwood.estimators.base import model_of
from clearwood.report import contest, influence, trust
from clearwood.report.linear import MOST_LINEAR_ROWS
from clearwood.report.models import MOST_TRIAL_ROWS
from clearwood.report.plain import Data, plain
from clearwood.report.problem import Problem
from clearwood.report.small_tree import small_tree
from clearwood.report.study import Announce, Study
from clearwood.schema.schema import Kind
from clearwood.table import FileReading, Table

# A reader's remark may quote the cells of a line that it skipped, or one cell as an example.
QUOTED_LINE = re.compile(r' \(".*"\)')
QUOTED_CELL = re.compile(r'such as "|^Read ".*" as [-\d]|^Merged labels')


def question(problem: Problem, source: str | None) -> Data:
    found: Data = {"source": source, "target": problem.target, "task": problem.task}
    found["classes"] = None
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


def without_cells(remark: str) -> str:
    if not QUOTED_CELL.search(remark):
        return QUOTED_LINE.sub("", remark)
    if remark.startswith("Merged"):
        return "Merged labels that differ only in case or spacing."
    return "Read numbers that are written with separators or brackets."


def columns_read(study: Study, table: Table) -> list[Data]:
    problem, schema, frame = study.problem, model_of(study.forest).schema, table.frame
    kinds = dict(zip(problem.X, (Kind(kind).name.lower() for kind in schema.kinds), strict=True))
    missing = frame.isna().sum()
    return [
        {
            "column": column.name,
            "kind": kinds.get(column.name, column.kind),
            "missing": missing[column.name],
            "distinct": None if column.kind == "other" else frame[column.name].nunique(),
            "left_out": problem.left_out.get(column.name),
            "remarks": list(dict.fromkeys(map(without_cells, column.remarks))),
        }
        for column in table.reading.columns
    ]


def file_read(reading: FileReading) -> Data:
    settings = ("format", "sheet", "encoding", "separator", "header_line")
    remarks = [without_cells(remark) for remark in reading.remarks]
    return {name: getattr(reading, name) for name in settings} | {"remarks": remarks}


def analyse(study: Study, table: Table, announce: Announce) -> Data:
    n_rows = len(study.training.y)
    study.note_sample("linear model", MOST_LINEAR_ROWS, n_rows)
    study.note_sample("leaf size", MOST_TRIAL_ROWS, n_rows)
    found = question(study.problem, table.reading.source or None) | {"design": design(study)}
    found |= {"scores": contest.scoreboard(study), "gains": contest.gains(study)}
    found |= {"tree": small_tree(study), "mistakes": contest.mistakes(study)}

    announce("Shuffling each column")
    ranked, columns = influence.importance(study), influence.Columns(study)
    found["importance"] = ranked
    found["dependence"] = influence.dependence(study, ranked, columns) if study.winners else []
    found["agreement"] = influence.agreement(study)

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

"""The analysis: three models fitted on some rows and scored on the others, as plain data."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from clearwood.explain.rules import extract_rules
from clearwood.explain.text import export_text
from clearwood.report.problem import CLASSIFICATION, Problem, held_out_rows, is_text, record_numbers
from clearwood.runtime.arrays import Array

SMALL_TREE_DEPTH = 3
# A leaf of the small tree stands for at least this share of the rows.
SMALL_TREE_LEAF = 0.01
# A question that lists more labels than this cannot be read.
SMALL_TREE_LABELS = 30
IMPORTANT_COLUMNS = 10


@dataclass(frozen=True)
class Findings:
    target: str
    task: str
    training_rows: int
    held_out_rows: int
    rows_without_target: int
    left_out: dict[str, str]
    forest_only: list[str]
    """Columns with too many labels for a tree that is meant to be read."""
    tree: list[str]
    """The small tree, line by line."""
    rules: list[str]
    """The same tree in plain English."""
    scores: dict[str, dict[str, float | None]]
    """By model and by measure, on the held-out rows. None where a measure is undefined."""
    importances: dict[str, float]
    """The forest's share of the fall in impurity, for the leading columns."""


def class_scores(true: Array, predicted: Array) -> dict[str, float | None]:
    right = true == predicted
    _, classes = np.unique(true, return_inverse=True)
    recalls = np.bincount(classes, right) / np.bincount(classes)
    return {"accuracy": float(right.mean()), "balanced accuracy": float(recalls.mean())}


def number_scores(true: Array, predicted: Array) -> dict[str, float | None]:
    errors = true - predicted
    explained = float(1 - np.mean(errors**2) / true.var()) if true.var() else None
    return {"R²": explained, "mean absolute error": float(np.abs(errors).mean())}


def unreadable_columns(X: pd.DataFrame) -> list[str]:
    """Name the columns that the small tree does without, unless it has no others."""
    names = [name for name in X if is_text(X[name]) and X[name].nunique() > SMALL_TREE_LABELS]
    return names if len(names) < X.shape[1] else []


def analyse(problem: Problem, seed: int, verbose: bool) -> Findings:
    records = record_numbers(problem.X)
    test = held_out_rows(problem, records, seed)
    X, y, X_test, y_test = problem.X[~test], problem.y[~test], problem.X[test], problem.y[test]
    if classifies := problem.task == CLASSIFICATION:
        labels, counts = np.unique(y, return_counts=True)
        guess, score = labels[counts.argmax()], class_scores
    else:
        guess, score = y.mean(), number_scores
    tree_class = DecisionTreeClassifierCV if classifies else DecisionTreeRegressorCV
    forest_class = RandomForestClassifier if classifies else RandomForestRegressor
    tree = tree_class(
        max_depth=SMALL_TREE_DEPTH, min_samples_leaf=SMALL_TREE_LEAF, random_state=seed
    )
    forest_only = unreadable_columns(X)
    groups = records[~test] if records.max() + 1 < len(records) else None
    tree.fit(X.drop(columns=forest_only), y, groups=groups)
    # "95% are 1" would not say what they are.
    codes = classifies and (y.dtype.kind == "i" or set(labels) == {"False", "True"})
    class_names = [f"{problem.target.strip()}={label}" for label in labels] if codes else None
    forest = forest_class(random_state=seed, verbose=verbose).fit(X, y)
    importances = forest.feature_importances_
    leading = np.argsort(-importances, kind="stable")[:IMPORTANT_COLUMNS]
    return Findings(
        target=problem.target,
        task=problem.task,
        training_rows=len(y),
        held_out_rows=len(y_test),
        rows_without_target=problem.rows_without_target,
        left_out=problem.left_out,
        forest_only=forest_only,
        tree=export_text(tree).splitlines(),
        rules=[str(rule) for rule in extract_rules(tree, class_names=class_names)],
        scores={
            f"always {guess}" if classifies else "always the mean": score(y_test, guess),
            "small tree": score(y_test, tree.predict(X_test.drop(columns=forest_only))),
            "forest": score(y_test, forest.predict(X_test)),
        },
        importances={X.columns[column]: float(importances[column]) for column in leading},
    )

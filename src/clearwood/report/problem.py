"""Turning a table and a target's name into a prediction problem."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearwood.runtime.arrays import Array
from clearwood.table import find_column

CLASSIFICATION, REGRESSION = "classification", "regression"

FEWEST_ROWS = 8
# Whole numbers with no more values than this, each seen a few times, are taken as classes.
MOST_NUMBERED_CLASSES = 10
ROWS_A_NUMBERED_CLASS = 4
# Text with more values than this, most of them unique, names rows instead of describing them.
MOST_LABELS_OF_NAMES = 15

HELD_OUT_SHARE = 0.25
# Where fewer rows than this share are distinct, repeats are natural, not entered twice.
LEAST_DISTINCT_SHARE = 0.25


@dataclass(frozen=True)
class Problem:
    target: str
    task: str
    X: pd.DataFrame
    y: Array
    rows_without_target: int
    left_out: dict[str, str]
    """The reason for each column that is not a predictor."""


def is_number(column: pd.Series) -> bool:
    return bool(column.dtype.kind in "iuf")


def is_text(column: pd.Series) -> bool:
    return column.dtype.kind not in "iufbmM"


def looks_like_names(column: pd.Series) -> bool:
    return bool(column.nunique() > max(MOST_LABELS_OF_NAMES, column.count() / 2))


def inferred_task(target: pd.Series) -> str:
    if not is_number(target):
        return CLASSIFICATION
    distinct = target.nunique()
    few = distinct <= min(MOST_NUMBERED_CLASSES, len(target) / ROWS_A_NUMBERED_CLASS)
    return CLASSIFICATION if distinct <= 2 or (few and (target % 1 == 0).all()) else REGRESSION


def target_values(target: pd.Series, task: str) -> Array:
    name = f'The target "{target.name}"'
    if target.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Make it a number, such as days.")
    if target.nunique() < 2:
        raise ValueError(f"{name} has the same value in every row, so there is nothing to predict.")
    if task == REGRESSION:
        if is_text(target):
            raise ValueError(f"{name} holds text, so the task must be classification.")
        return np.asarray(target.to_numpy(np.float64))
    if looks_like_names(target):
        raise ValueError(
            f"{name} has {target.nunique():,} different values in {len(target):,} rows, too many "
            "for classes. If it should be a number, `clearwood inspect` shows how it was read."
        )
    whole = is_number(target) and (target % 1 == 0).all()
    return np.asarray(target.to_numpy(np.int64) if whole else target.astype(str).to_numpy(object))


def reason_to_leave_out(column: pd.Series) -> str | None:
    if column.dtype == object and not column.map(pd.api.types.is_scalar).all():
        return "not made of single values"
    if column.nunique(dropna=False) < 2:
        return "the same in every row" if column.count() else "empty"
    if is_text(column) and looks_like_names(column):
        return "an identifier or free text"
    if is_number(column) and not column.hasnans and (column.diff().iloc[1:] == 1).all():
        return "a row number"
    return None


def refuse_infinity(column: pd.Series, source: str) -> None:
    infinite = column.isin([np.inf, -np.inf]).to_numpy() if is_number(column) else np.False_
    if infinite.any():
        raise ValueError(
            f'Column "{column.name}" of {source} is infinite in data row {infinite.argmax() + 1}. '
            "Write a number there, or leave the cell empty."
        )


def pose_problem(table: pd.DataFrame, target: str, source: str, task: str | None) -> Problem:
    name = find_column(table, target, source)
    known = table[name].notna()
    if known.sum() < FEWEST_ROWS:
        raise ValueError(
            f'Only {known.sum()} rows of {source} have a value for "{name}". '
            f"Fitting and testing need at least {FEWEST_ROWS}."
        )
    task = task or inferred_task(table[name][known])
    y = target_values(table[name][known], task)
    reasons = {other: reason_to_leave_out(table[other]) for other in table if other != name}
    left_out = {other: reason for other, reason in reasons.items() if reason}
    if not reasons:
        raise ValueError(f'{source} has no other column to predict "{name}" from.')
    if len(left_out) == len(reasons):
        listed = "; ".join(f'"{other}" is {reason}' for other, reason in left_out.items())
        raise ValueError(f'No column of {source} is fit to predict "{name}" from: {listed}')
    X = table.loc[known, [other for other in reasons if other not in left_out]]
    for other in (name, *X):
        refuse_infinity(table[other].where(known), source)
    return Problem(name, task, X, y, int((~known).sum()), left_out)


def record_numbers(X: pd.DataFrame) -> Array:
    """Give copies of a record one number, so that they can stay on one side of any split.

    The target is ignored. Otherwise the twins that a tested row leaves behind would be
    exactly those that disagree with it, and models would score too low.
    """
    records, distinct = pd.factorize(pd.util.hash_pandas_object(X, index=False))
    natural = len(distinct) < max(FEWEST_ROWS, LEAST_DISTINCT_SHARE * len(records))
    return np.arange(len(records)) if natural else np.asarray(records)


def held_out_rows(problem: Problem, records: Array, seed: int) -> Array:
    """Mark a share of the records, and of each class."""
    _, first_rows = np.unique(records, return_index=True)
    order = np.random.default_rng(seed).permutation(len(first_rows))
    if problem.task == CLASSIFICATION:
        order = order[np.argsort(problem.y[first_rows[order]], kind="stable")]
    is_held_out = np.zeros(len(first_rows), np.bool_)
    step = round(1 / HELD_OUT_SHARE)
    is_held_out[order[step - 1 :: step]] = True
    return is_held_out[records]

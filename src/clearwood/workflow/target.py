"""From the target column to class labels or regression values."""

import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from clearwood.model.conditions import number_text
from clearwood.runtime.arrays import Array
from clearwood.table.labels import label_key
from clearwood.table.remarks import quoted
from clearwood.workflow.column_roles import is_int64, is_number, is_text, is_whole, looks_like_names

CLASSIFICATION, REGRESSION = "classification", "regression"

# Whole numbers with no more values than this, each seen a few times, are taken as classes.
MAX_NUMBERED_CLASSES = 10
ROWS_PER_NUMBERED_CLASS = 4

AFFIRMATIVE = {"1", "true", "yes", "y"}
# Where a larger fraction than this says yes, the no is the positive class.
MAX_POSITIVE_FRACTION = 2 / 3


@dataclass(frozen=True, eq=False)
class ParsedTarget:
    values: Array
    classes: Array | None = None
    positive: str | int | None = None
    threshold: float | None = None


def inferred_task(column: pd.Series) -> str:
    if not is_number(column):
        return CLASSIFICATION
    distinct = column.nunique()
    few = distinct <= min(MAX_NUMBERED_CLASSES, len(column) / ROWS_PER_NUMBERED_CLASS)
    return CLASSIFICATION if distinct <= 2 or (few and is_whole(column)) else REGRESSION


def threshold_of(column: pd.Series, above: str | float) -> float:
    if not is_number(column):
        raise ValueError(f'--above needs a target of numbers, but "{column.name}" is not one.')
    if above == "median":
        return float(f"{column.median():.15g}")
    with suppress(TypeError, ValueError):
        if math.isfinite(float(above)):
            return float(above)
    raise ValueError(f'--above must be "median" or a number such as 2.5, not "{above}".')


def binarize(column: pd.Series, above: str | float, positive: object) -> ParsedTarget:
    threshold = threshold_of(column, above)
    is_above, shown = column.to_numpy(np.float64) > threshold, number_text(threshold)
    if is_above.all() or not is_above.any():
        raise ValueError(
            f'{"Every" if is_above.any() else "No"} value of "{column.name}" is above {shown}, so '
            "there is nothing to predict. Give --above another number."
        )
    classes = np.array([f"above {shown}", f"at most {shown}"], object)
    chosen = classes[0] if positive is None else find_class(classes, positive)
    return ParsedTarget(classes[1 - is_above], classes, chosen, threshold)


def find_class(classes: Array, wanted: object) -> str | int:
    labels = classes.tolist()
    for key in (str, lambda label: label_key(str(label))):
        if found := [label for label in labels if key(label) == key(wanted)]:
            return found[0]
    with suppress(ValueError):
        # The classes 1 and 1.1 may have been written "+1" and "1.10".
        return labels[list(map(float, labels)).index(float(str(wanted)))]
    raise ValueError(
        f'--positive names "{wanted}", but the classes are {quoted(map(str, labels))}. '
        "Give one of those."
    )


def default_positive(classes: Array, counts: Array) -> str | int:
    """Choose the yes of a yes and a no, and otherwise the rarer class."""
    labels = classes.tolist()
    for label, fraction in zip(labels, counts / counts.sum(), strict=True):
        if str(label).lower() in AFFIRMATIVE and fraction <= MAX_POSITIVE_FRACTION:
            return label
    return labels[int(counts[1] <= counts[0])]


def class_target(column: pd.Series, positive: object) -> ParsedTarget:
    if looks_like_names(column):
        raise ValueError(
            f'The target "{column.name}" has {column.nunique():,} different values in '
            f"{len(column):,} rows, too many for classes. If it should be a number, "
            "`clearwood inspect` shows how it was read."
        )
    values = column.to_numpy(np.int64) if is_int64(column) else column.astype(str).to_numpy(object)
    codes, classes = pd.factorize(values, sort=True)
    if positive is None:
        usual = default_positive(classes, np.bincount(codes)) if len(classes) == 2 else None
        return ParsedTarget(values, classes, usual)
    label = find_class(classes, positive)
    if len(classes) == 2:
        return ParsedTarget(values, classes, label)
    both = np.array([str(label), f"not {label}"], object)
    return ParsedTarget(both[1 - (values == label)], np.sort(both), str(label))


def read_target(
    column: pd.Series, task: str | None, positive: object, above: str | float | None
) -> ParsedTarget:
    """Read a column that has no missing values."""
    name = f'The target "{column.name}"'
    if task not in (None, CLASSIFICATION, REGRESSION):
        raise ValueError(f'The task must be "{CLASSIFICATION}" or "{REGRESSION}", not "{task}".')
    if column.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Make it a number, such as days.")
    if column.nunique() < 2:
        raise ValueError(f"{name} has the same value in every row, so there is nothing to predict.")
    if above is not None:
        if task == REGRESSION:
            raise ValueError("--above makes two classes, so the task cannot be regression.")
        return binarize(column, above, positive)
    if (task or inferred_task(column)) == CLASSIFICATION:
        return class_target(column, positive)
    if is_text(column):
        raise ValueError(f"{name} holds text, so the task must be classification.")
    if positive is not None:
        raise ValueError(
            f"{name} is predicted as a number, so --positive has no class to name. "
            "Make classes with --above or --task classification."
        )
    return ParsedTarget(column.to_numpy(np.float64))

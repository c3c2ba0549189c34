"""The columns that are added to each row: a prediction, probabilities and reasons."""

from typing import Any

import numpy as np
import pyarrow as pa

from clearwood.data.features import Features
from clearwood.data.targets import Outputs, exceeds_int64
from clearwood.estimators.base import model_of
from clearwood.explain.contributions import contributions
from clearwood.explain.shap.reasons import top_reasons
from clearwood.export.levels import output_column_names
from clearwood.runtime.arrays import Array

# Rows are explained a few at a time, so that there are no more contributions than this.
CONTRIBUTIONS_AT_ONCE = 2_000_000

ArrowColumns = dict[str, pa.Array]


def predict_at_threshold(threshold: float, column: int, proba: Array) -> Array:
    """Predict a class wherever its probability reaches a threshold, and nowhere else."""
    others = np.where(np.arange(proba.shape[1]) == column, -1, proba).argmax(axis=1)
    return np.where(proba[:, column] >= threshold, column, others)


def label_array(classes: Array) -> pa.Array:
    """Integers that no Arrow type holds become text."""
    is_too_long = classes.dtype == object and exceeds_int64(classes)
    return pa.array(classes.astype(str) if is_too_long else classes)


def prediction_columns(outputs: Outputs, values: Array, y_pred: list[Array]) -> ArrowColumns:
    """Name the columns as `to_sql` does. A row whose values are NaN is left blank."""
    blank = np.isnan(values[:, 0])
    numbers = [pa.array(column, mask=blank) for column in np.ascontiguousarray(values.T)]
    classes = outputs.classes or ()
    predictions = [
        label_array(labels).take(pa.array(chosen, mask=blank))
        for labels, chosen in zip(classes, y_pred, strict=False)
    ]
    names = output_column_names(outputs, [labels.tolist() for labels in classes])
    return dict(zip(names, predictions + numbers, strict=True))


def reason_columns(reasons: Array) -> ArrowColumns:
    return {
        f"reason_{place}": pa.array(texts, pa.string(), mask=texts == "")
        for place, texts in enumerate(reasons.T, 1)
    }


def no_reasons(n_rows: int, count: int) -> Array:
    return np.full((n_rows, count), "", object)


def reasons_for(estimator: Any, features: Features, count: int, towards: Any) -> Array:
    """Word each row's largest contributions to one class, or if None to its own prediction."""
    model, (n_rows, width) = model_of(estimator), features.shape
    reasons = no_reasons(n_rows, count)
    if not count:
        return reasons
    step = max(CONTRIBUTIONS_AT_ONCE // (width * model.outputs.value_width), 1)
    for first in range(0, n_rows, step):
        rows = np.arange(first, min(first + step, n_rows))
        found = contributions(model, features.take(rows), estimator.n_jobs, verbose=False)
        reasons[rows] = top_reasons(estimator, found, count, towards=towards)
    return reasons


def reasons_remark(outputs: Outputs, towards: Any) -> str:
    if outputs.classes is None:
        return "Reasons show how far each value moved the prediction from the average."
    subject = "the likeliest class" if towards is None else f'"{towards}"'
    return f"Reasons show how far each value moved the probability of {subject}."


def _free_names(written: list[str], added: list[str]) -> dict[str, str]:
    """Find another name for each of the input's columns that has an added column's."""
    taken, renamed = {name.strip() for name in (*written, *added)}, {}
    for name in (name for name in written if name.strip() in added):
        other = name.strip()
        while other in taken:
            other = f"input_{other}"
        renamed[name] = other
        taken.add(other)
    return renamed


def append_columns(written: pa.Table, added: ArrowColumns, remarks: list[str]) -> pa.Table:
    """Put the added columns after the input's, and remark once on any that had to be renamed."""
    renamed = _free_names(written.column_names, list(added))
    for name, other in renamed.items():
        if (remark := f'The input\'s column "{name}" is written as "{other}".') not in remarks:
            remarks.append(remark)
    names = [renamed.get(name, name) for name in written.column_names]
    return pa.table([*written.columns, *added.values()], [*names, *added])

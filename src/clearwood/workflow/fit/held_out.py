"""Out-of-bag or cross-validated predictions and reasons for each training sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from clearwood.estimators.base import model_of
from clearwood.estimators.ensemble import Forest
from clearwood.evaluation.folds import Fold, non_empty
from clearwood.explain.contributions import contributions
from clearwood.explain.shap.reasons import top_reasons
from clearwood.model.prediction.predict import predict_out_of_bag
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_if_slow
from clearwood.table import ReadOptions, read_chunks
from clearwood.table.writing import write_rows
from clearwood.workflow.fit.final_model import FitResult
from clearwood.workflow.holdout import QUARTERS, features_of, predictions_of
from clearwood.workflow.predict.output_columns import (
    append_columns,
    no_reasons,
    prediction_columns,
    reason_columns,
    reasons_for,
    reasons_remark,
)
from clearwood.workflow.problem import Problem

FOLDS = 5
# Samples in time are cut into this many periods. The first has no training set.
PERIODS = 10


@dataclass
class HeldOutPredictions:
    """By sample. `values` are NaN until the sample is predicted."""

    values: Array
    y_pred: Array
    reasons: Array
    out_of_bag: int = 0

    @property
    def pending(self) -> Array:
        return np.asarray(np.isnan(self.values[:, 0]))


def _predict_out_of_bag(forest: Any, problem: Problem, found: HeldOutPredictions) -> None:
    """Skip samples that have a duplicate: a tree that left one out has mostly seen the other."""
    model, features = model_of(forest), forest._features(problem.X)
    values = predict_out_of_bag(model, features, forest.n_jobs)
    is_single = np.bincount(problem.records)[problem.records] == 1
    rows = np.flatnonzero(is_single & ~np.isnan(values[:, 0]))
    found.values[rows], found.out_of_bag = values[rows], len(rows)
    found.y_pred[rows] = model.outputs.predicted_classes(values[rows])[0]
    if (count := found.reasons.shape[1]) and len(rows):
        explained = contributions(model, features, forest.n_jobs, out_of_bag=True)[rows]
        found.reasons[rows] = top_reasons(forest, explained, count, towards=problem.positive)


def _predict_rows(estimator: Any, problem: Problem, rows: Array, found: HeldOutPredictions) -> None:
    tested, towards = problem.take(rows), problem.positive
    predicted = predictions_of(estimator, tested)
    found.values[rows] = predicted.values.reshape(len(rows), -1)
    if problem.classes is not None:
        found.y_pred[rows] = predicted.y_pred
    if towards is None or towards in estimator.classes_.tolist():
        features = estimator._features(features_of(estimator, tested.X))
        found.reasons[rows] = reasons_for(estimator, features, found.reasons.shape[1], towards)


def _predict_held_out(fit: FitResult, reasons: int) -> HeldOutPredictions:
    """Predict out of bag where that is unbiased, and cross-validate for the rest."""
    estimator, problem = fit.estimator, fit.problem
    n_rows, is_forest = len(problem.y), isinstance(estimator, Forest)
    values = np.full((n_rows, model_of(estimator).outputs.value_width), np.nan)
    found = HeldOutPredictions(values, np.zeros(n_rows, np.intp), no_reasons(n_rows, reasons))
    if is_forest and estimator.bootstrap and problem.groups is None and problem.times is None:
        _predict_out_of_bag(estimator, problem, found)
    cv, pending = problem.cv, found.pending
    folds = cv.k_fold(FOLDS) if problem.times is None else cv.forward_chaining(PERIODS, QUARTERS)
    needed = non_empty(Fold(train, test[pending[test]]) for train, test in folds)
    with progress_if_slow("Cross-validating", len(needed), None) as advance:
        for train, test in needed:
            part = problem.take(train)
            # A tree's size is chosen anew in each fold. A forest keeps its parameters.
            fitted = clone(estimator).fit(part.X, part.y) if is_forest else fit.recipe(part)
            _predict_rows(fitted, problem, test, found)
            advance(1)
    return found


def _method_remark(found: HeldOutPredictions, n_rows: int) -> str:
    scored = int((~found.pending).sum())
    counts = {
        "out of bag": found.out_of_bag,
        "cross-validated": scored - found.out_of_bag,
        "blank, for having no earlier or unrelated row to learn from": len(found.values) - scored,
        "blank, for being left out of the fit": n_rows - len(found.values),
    }
    return f"Rows scored: {'; '.join(f'{n:,} {how}' for how, n in counts.items() if n)}."


def write_held_out_predictions(
    fit: FitResult, file: Path, options: ReadOptions, n_rows: int, reasons: int, output: Path
) -> list[str]:
    """Write each of the training file's `n_rows` with its held-out prediction; return remarks."""
    problem, outputs = fit.problem, model_of(fit.estimator).outputs
    found = _predict_held_out(fit, reasons)
    columns = prediction_columns(outputs, found.values, [found.y_pred])
    columns |= reason_columns(found.reasons)
    places = np.full(n_rows, -1)
    places[problem.rows] = np.arange(len(problem.rows))
    remarks = [_method_remark(found, n_rows)]

    def tables() -> Iterator[pa.Table]:
        read = 0
        for chunk in read_chunks(file, [], options):
            read = chunk.first_row + len(chunk.written)
            if read > n_rows:
                break
            rows = places[chunk.first_row : read]
            taken = pa.array(rows, mask=rows < 0)
            added = {name: column.take(taken) for name, column in columns.items()}
            yield append_columns(chunk.written, added, remarks)
        if read != n_rows:
            raise ValueError(
                f"{file.name} had {n_rows:,} rows at first, and others when "
                "it was read again for --scores. Give a file that stays as it is."
            )

    write_rows(tables(), output)
    if reasons:
        remarks.append(reasons_remark(outputs, problem.positive))
    return remarks

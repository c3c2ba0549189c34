"""From a model file and a table's file to predictions, a chunk at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from clearwood.data.containers import conform, open_table
from clearwood.data.features import Features
from clearwood.estimators.base import model_of
from clearwood.explain.diagnostics.out_of_range import are_outside
from clearwood.export.model_file import load
from clearwood.model.prediction.predict import predict_values
from clearwood.runtime.arrays import Array
from clearwood.table import Chunk, ColumnReading, ReadOptions, read_chunks
from clearwood.table.numbers import require_finite
from clearwood.table.writing import Destination, write_rows
from clearwood.workflow.origin import read_origin
from clearwood.workflow.predict.output_columns import (
    ArrowColumns,
    append_columns,
    predict_at_threshold,
    prediction_columns,
    reason_columns,
    reasons_for,
    reasons_remark,
)
from clearwood.workflow.predict.ranking import PredictedChunk, best_rows
from clearwood.workflow.predict.train_overlap import OverlapDetector
from clearwood.workflow.target import find_class


@dataclass(frozen=True)
class PredictOptions:
    """What to write. The fields are options of ``clearwood predict``."""

    reasons: int = 0
    positive: str | None = None
    threshold: float | None = None
    top: int | None = None


class FilePredictor:
    """One run of a saved model over a file, with counts of what it saw."""

    def __init__(self, path: Path, request: PredictOptions) -> None:
        self.estimator, self.request = load(path), request
        self.model = model = model_of(self.estimator)
        self.origin = read_origin(self.estimator, str(path))
        self._check_request()
        self.positive = self._positive_class()
        labels = [None] if self.positive is None else self.classes.tolist()
        self.score_column = labels.index(self.positive)
        self.detector = OverlapDetector(model.fingerprint, self.origin.bloom_filter)
        self.remarks: list[str] = []
        self.n_written = self.n_positive = self.n_outside = 0
        self.outside_by_column = np.zeros(model.schema.width, np.int64)

    @property
    def classes(self) -> Array:
        return (self.model.outputs.classes or ())[0]

    def _check_request(self) -> None:
        request, outputs = self.request, self.model.outputs
        if outputs.count > 1 and request != PredictOptions():
            raise ValueError(
                f"The model predicts {outputs.count} columns at once, and --why, --positive, "
                "--threshold and --top need it to predict one. Leave them out."
            )
        if outputs.classes is None and (request.positive, request.threshold) != (None, None):
            raise ValueError(
                "The model predicts a number, so --positive and --threshold have no class to go "
                "by. --top alone lists the highest predictions."
            )
        if request.threshold is not None and not 0 <= request.threshold <= 1:
            raise ValueError(
                f"--threshold is a probability from 0 to 1, such as 0.3, not {request.threshold:g}."
            )

    def _positive_class(self) -> Any:
        request = self.request
        if request.positive is not None:
            return find_class(self.classes, request.positive)
        is_needed = (request.threshold, request.top) != (None, None)
        if is_needed and self.model.outputs.classes and self.origin.positive is None:
            raise ValueError(
                "--threshold and --top go by the probability of one class. "
                f'Name it, as in --positive "{self.classes[-1]}".'
            )
        return self.origin.positive

    def _readings(self, file: Path, options: ReadOptions) -> list[ColumnReading]:
        """A model fitted on an array has no names to match, so its columns go by position."""
        readings = self.origin.columns
        # A pipe can be read only once, so it must have the names feature_0, feature_1, ...
        if self.model.schema.names or file.expanduser().is_fifo():
            return readings
        names = next(read_chunks(file, [], options)).written.column_names
        if {reading.name for reading in readings} <= set(names):
            return readings
        if len(names) != len(readings):
            fitted = "1 column" if len(readings) == 1 else f"{len(readings):,} columns"
            raise ValueError(
                f"The model was fitted on {fitted} without names, but "
                f"{file.name} has {len(names)}. Keep just those, in order, or name them "
                f"feature_0 to feature_{len(readings) - 1}."
            )
        self.remarks.append("The model's columns have no names, so they were matched by position.")
        return [replace(reading, name=name) for reading, name in zip(readings, names, strict=True)]

    def _features(self, chunk: Chunk, source: str) -> Features:
        for _, column in chunk.frame.items():
            require_finite(column, source, chunk.first_row)
        try:
            return conform(open_table(chunk.frame), self.model.schema)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{str(error).replace(' of X:', f' of {source}:', 1)}.") from None

    def _count_outside(self, features: Features) -> None:
        if self.model.ranges is None:
            return
        for _, block in features.blocks(0, features.shape[0]):
            is_outside = are_outside(block, self.model.ranges)
            self.n_outside += int(is_outside.any(axis=1).sum())
            self.outside_by_column += is_outside.sum(axis=0)

    def _predicted(
        self, file: Path, options: ReadOptions, on_progress: Callable[[int], None]
    ) -> Iterator[PredictedChunk]:
        for chunk in read_chunks(file, self._readings(file, options), options):
            features = self._features(chunk, file.name)
            self.remarks += chunk.remarks
            self.detector.update(features)
            self._count_outside(features)
            values = predict_values(self.model, features, self.estimator.n_jobs)
            yield PredictedChunk(chunk.written, features, values)
            on_progress(self.detector.n_rows)

    def _output_table(self, part: PredictedChunk) -> pa.Table:
        request, outputs = self.request, self.model.outputs
        y_pred = outputs.predicted_classes(part.values)
        if request.threshold is not None:
            y_pred = [predict_at_threshold(request.threshold, self.score_column, part.values)]
        self.n_written += len(part.values)
        self.n_positive += int((y_pred[0] == self.score_column).sum())
        added: ArrowColumns = {}
        if request.top:
            added["rank"] = pa.array(np.arange(1, len(part.values) + 1))
        added |= prediction_columns(outputs, part.values, y_pred)
        reasons = reasons_for(self.estimator, part.features, request.reasons, self.positive)
        return append_columns(part.written, added | reason_columns(reasons), self.remarks)

    def run(
        self,
        file: Path,
        options: ReadOptions,
        destination: Destination,
        on_progress: Callable[[int], None],
    ) -> list[str]:
        """Write the predictions, and return remarks on the input and the added columns."""
        parts = self._predicted(file, options, on_progress)
        top, threshold = self.request.top, self.request.threshold
        if top:
            least = -np.inf if threshold is None else threshold
            parts = iter([best_rows(parts, self.score_column, top, least)])
        write_rows(map(self._output_table, parts), destination)
        if self.request.reasons:
            self.remarks.append(reasons_remark(self.model.outputs, self.positive))
        return self.remarks

"""Streaming top-k: the highest-scoring rows of a table that is read in chunks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from clearwood.data.features import Features, MatrixFeatures, copy_rows
from clearwood.runtime.arrays import Array


class PredictedChunk(NamedTuple):
    """Some rows: as they were written, as features, and their predicted values."""

    written: pa.Table
    features: Features
    values: Array


def _best_of(parts: list[PredictedChunk], column: int, count: int) -> PredictedChunk:
    values = np.concatenate([part.values for part in parts])
    order = np.argsort(-values[:, column], kind="stable")[:count]
    written = pa.concat_tables([part.written for part in parts]).take(order)
    matrix = np.concatenate([_matrix(part.features) for part in parts])
    return PredictedChunk(written, MatrixFeatures(matrix[order]), values[order])


def _matrix(features: Features) -> Array:
    return copy_rows(features, np.arange(features.shape[0]), np.empty(features.shape))


def best_rows(
    parts: Iterable[PredictedChunk], column: int, count: int, least: float
) -> PredictedChunk:
    """Keep the `count` rows that are highest in a column of the values, if they reach `least`.

    The highest comes first, and of equal rows the earlier. Beside the current chunk, at most
    twice `count` rows are held, so that each row is sorted only a few times.
    """
    kept: list[PredictedChunk] = []
    held = 0
    for written, features, values in parts:
        rows = np.flatnonzero(values[:, column] >= least)
        if len(rows) or not kept:
            kept.append(PredictedChunk(written.take(rows), features.take(rows), values[rows]))
        held += len(rows)
        if held >= 2 * count:
            kept, held = [_best_of(kept, column, count)], count
            least = np.nextafter(kept[0].values[-1, column], np.inf)
    return _best_of(kept, column, count)

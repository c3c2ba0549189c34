"""`Partition`: validated training samples, stored in the narrowest lossless dtypes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import vstack

from clearwood.data.features import ColumnFeatures, Features, SparseFeatures
from clearwood.data.targets import Targets
from clearwood.runtime.arrays import Array

NARROW_TYPES = (np.uint8, np.int16, np.float16, np.float32, np.int32)
# Most types that cannot hold a column fail on its first rows.
TRIAL_ROWS = 64
COLUMNS_AT_ONCE = 8
# A partition's cost is estimated from about this many cells, and at least a few rows.
MEASURED_CELLS, MIN_MEASURED_ROWS, MAX_MEASURED_ROWS = 200_000, 100, 2000


def holds(dtype: Any, values: Array) -> bool:
    """Tell whether a dtype represents every value exactly, NaN included."""
    with np.errstate(invalid="ignore", over="ignore"):
        kept = values.astype(dtype)
    return bool(((kept == values) | np.isnan(kept)).all())


def narrowed(values: Array) -> Array:
    """Copy float64 values into the smallest type that changes none of them."""
    fitting = (
        one for one in NARROW_TYPES if holds(one, values[:TRIAL_ROWS]) and holds(one, values)
    )
    return values.astype(next(fitting, np.float64))


def compact(features: Features) -> ColumnFeatures | SparseFeatures:
    if isinstance(features, SparseFeatures):
        return features
    starts = range(0, features.shape[1], COLUMNS_AT_ONCE)
    blocks = (features.columns(start, start + COLUMNS_AT_ONCE) for start in starts)
    return ColumnFeatures([narrowed(column) for block in blocks for column in block])


@dataclass(frozen=True)
class Partition:
    features: Features
    targets: Targets
    weights: Array | None

    def take(self, rows: Any) -> "Partition":
        targets = Targets(self.targets.outputs, self.targets.values[rows])
        weights = None if self.weights is None else self.weights[rows]
        return Partition(self.features.take(rows), targets, weights)

    def compact(self) -> "Partition":
        return Partition(compact(self.features), self.targets, self.weights)


def join_targets(parts: list[Targets]) -> Targets:
    return Targets(parts[0].outputs, np.concatenate([part.values for part in parts]))


def join_weights(parts: list[Any]) -> Array | None:
    return None if parts[0] is None else np.concatenate(parts)


def join(partitions: list[Partition]) -> Partition:
    """Concatenate compact partitions. NumPy promotes each column's dtype as needed."""
    parts: list[Any] = [partition.features for partition in partitions]
    features: Features
    if isinstance(parts[0], SparseFeatures):
        features = SparseFeatures(vstack([part.matrix for part in parts], format="csr"))
    else:
        columns = zip(*(part.arrays for part in parts), strict=True)
        features = ColumnFeatures([np.concatenate(column) for column in columns])
    targets = join_targets([partition.targets for partition in partitions])
    return Partition(
        features, targets, join_weights([partition.weights for partition in partitions])
    )


class RowBytes(NamedTuple):
    """Bytes per row of X."""

    compact: float
    encoded: float


def row_bytes(features: Features) -> RowBytes:
    """Estimate a row's bytes from evenly spaced rows."""
    n_samples, width = features.shape
    if isinstance(features, SparseFeatures):
        # A cell is a value and an index. Encoded, it is a row, a code, a value and a sort buffer.
        cells = features.matrix.nnz / n_samples
        return RowBytes(8 + 12 * cells, 32 * cells)
    count = min(max(MEASURED_CELLS // width, MIN_MEASURED_ROWS), MAX_MEASURED_ROWS, n_samples)
    sample: Any = compact(features.take(np.arange(count) * n_samples // count))
    encoded = 0
    for column in sample.arrays:
        # Codes are held by column and by row. If values seldom repeat, each row adds a value too.
        repeats = column.itemsize <= 2 or len(np.unique(column)) <= count / 2
        encoded += 2 * min(column.itemsize, 2) if repeats else 2 * 3 + 8
    return RowBytes(sum(column.itemsize for column in sample.arrays), encoded)

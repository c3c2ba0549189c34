"""A fast path for a few plain samples, where the general path's overhead would dominate.

It returns None for anything unusual. The general path then reads that, or raises the error.
"""

import math
from typing import Any

import numpy as np

from clearwood.data.schema import TIMES, Schema
from clearwood.runtime.arrays import Array

MAX_ARRAY_CELLS = 4096
# These are read one at a time, in Python.
MAX_OBJECT_CELLS = 1024

# Up to this many rows, pandas extracts them one by one faster than it converts the frame.
MAX_SINGLE_ROWS = 4

INTEGER_TYPES = {int, *(np.dtype(code).type for code in np.typecodes["AllInteger"])}
NUMBER_TYPES = {bool, float, np.bool_, np.float32, np.float64, *INTEGER_TYPES}
LABEL_TYPES = {str, *INTEGER_TYPES}


def read_small_array(X: Array, schema: Schema) -> Array | None:
    if X.ndim != 2 or X.shape[1] != schema.width or not 0 < X.size <= MAX_ARRAY_CELLS:
        return None
    block = X.astype(np.float64, order="C")
    return None if np.count_nonzero(np.isinf(block)) else block


def is_finite(number: Any) -> bool:
    return abs(number) < 2**1023 if type(number) is int else math.isfinite(number)


def read_cells(rows: list[Any], schema: Schema) -> Array | None:
    if any(kind in TIMES for kind in schema.kinds.tolist()):
        return None
    levels = [
        schema.positions_of_levels(column) if column in schema.levels else None
        for column in range(schema.width)
    ]
    numbers = []
    for row in rows:
        if type(row) not in (list, tuple) or len(row) != schema.width:
            return None
        for cell, known in zip(row, levels, strict=True):
            if cell is None:
                numbers.append(known.get(None, math.nan) if known else math.nan)
            elif isinstance(cell, float) and math.isnan(cell):
                numbers.append(math.nan)
            elif known is None and type(cell) in NUMBER_TYPES and is_finite(cell):
                numbers.append(cell)
            elif known is not None and type(cell) in LABEL_TYPES and cell in known:
                numbers.append(known[cell])
            else:
                return None
    return np.array(numbers, np.float64).reshape(len(rows), -1)


def read_few_rows(X: Any, schema: Schema) -> Array | None:
    """Give a C-ordered float64 block, as `conform` would, or None."""
    if type(X) is np.ndarray:
        is_plain = X.dtype.kind in "fiu" and schema.names is None and schema.is_all_numbers
        return read_small_array(X, schema) if is_plain else None
    shape: Any = (len(X), schema.width) if type(X) is list else getattr(X, "shape", ())
    if len(shape) != 2 or type(shape[0]) is not int:
        return None
    if not 0 < shape[0] * shape[1] <= MAX_OBJECT_CELLS:
        return None
    library = type(X).__module__.partition(".")[0]
    if type(X) is list and schema.names is None:
        return read_cells(X, schema)
    if library == "pandas" and tuple(X.columns.tolist()) == schema.names:
        if shape[0] <= MAX_SINGLE_ROWS:
            return read_cells([X.iloc[row].tolist() for row in range(shape[0])], schema)
        return read_cells(X.to_numpy(object).tolist(), schema)
    if library == "polars" and tuple(X.columns) == schema.names:
        return read_cells(X.rows(), schema)
    if library == "pyarrow" and tuple(X.column_names) == schema.names:
        return read_cells(list(zip(*X.to_pydict().values(), strict=True)), schema)
    return None

"""A quick way to read a few plain rows, for which the usual way's set-up would be all the cost.

It declines whatever is out of the ordinary. The usual way then reads that, or says what is wrong.
"""

import math
from typing import Any

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.schema.schema import TIMES, Schema

MOST_ARRAY_CELLS = 4096
# These are read one at a time, in Python.
MOST_OBJECT_CELLS = 1024

NUMBER_TYPES = {bool, int, float}
LABEL_TYPES = {str, int}


def few_numbers(X: Array, schema: Schema) -> Array | None:
    if X.ndim != 2 or X.shape[1] != schema.width or not 0 < X.size <= MOST_ARRAY_CELLS:
        return None
    block = X.astype(np.float64, order="C")
    # The sum is finite unless a cell is missing or infinite, or they are huge.
    return block if math.isfinite(block.sum()) or not np.isinf(block).any() else None


def few_cells(rows: list[Any], schema: Schema) -> Array | None:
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
            if cell is None or (type(cell) is float and math.isnan(cell)):
                numbers.append(math.nan)
            elif known is None and type(cell) in NUMBER_TYPES and abs(cell) < 1e300:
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
        return few_numbers(X, schema) if is_plain else None
    shape = (len(X), schema.width) if type(X) is list else getattr(X, "shape", ())
    if len(shape) != 2 or type(shape[0]) is not int:
        return None
    if not 0 < shape[0] * shape[1] <= MOST_OBJECT_CELLS:
        return None
    library = type(X).__module__.partition(".")[0]
    if type(X) is list and schema.names is None:
        return few_cells(X, schema)
    if library == "pandas" and tuple(X.columns.tolist()) == schema.names:
        return few_cells(X.to_numpy(object).tolist(), schema)
    if library == "polars" and tuple(X.columns) == schema.names:
        return few_cells(X.rows(), schema)
    if library == "pyarrow" and tuple(X.column_names) == schema.names:
        return few_cells(list(zip(*X.to_pydict().values(), strict=True)), schema)
    return None

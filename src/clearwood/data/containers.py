"""From any container passed as X to a schema and features: `describe` fits, `conform` applies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse

from clearwood.data.columns import (
    Column,
    arrow_column,
    as_labels,
    labels_in_use,
    pandas_column,
    polars_column,
    typed_column,
)
from clearwood.data.features import ColumnFeatures, Features, MatrixFeatures, SparseFeatures
from clearwood.data.schema import UNSEEN, Kind, Schema
from clearwood.data.text import LabelParser, are_booleans, as_values, parse_if_values
from clearwood.runtime.arrays import Array

# A sample index takes 30 bits of a sort key, and a feature index 26 bits of a node.
MAX_ROWS = 1 << 30
MAX_COLUMNS = 1 << 26

KIND_NAMES = {
    Kind.NUMBER: "numbers",
    Kind.BOOLEAN: "numbers",
    Kind.DATE: "dates",
    Kind.DURATION: "durations",
}


class Source(NamedTuple):
    """X, with its container recognised and its columns not yet read."""

    shape: tuple[int, int]
    names: tuple[str, ...] | None
    column: Callable[[int], Column]
    whole: MatrixFeatures | SparseFeatures | None = None
    """The whole matrix, if it is purely numeric."""


def column_names(names: list[Any]) -> tuple[str, ...] | None:
    textual = [isinstance(name, str) for name in names]
    if not any(textual):
        return None
    if not all(textual):
        raise TypeError(
            "Feature names are only supported if all input features have string names. "
            "Convert them with X.columns = X.columns.astype(str)."
        )
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f'X has more than one column named "{repeated}". Rename or drop one.')
    return tuple(map(str, names))


def open_array(X: Any, names: tuple[str, ...] | None = None) -> Source:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data)
    try:
        array = np.asarray(X)
        if array.dtype.kind in "US" and isinstance(X, list | tuple):
            array = np.asarray(X, object)
    except ValueError:
        raise ValueError("The rows of X differ in length. Give every row every column.") from None
    if array.ndim == 0 and array.dtype.kind in "OUS":
        raise TypeError(
            f"X must be an array, a list of rows or a table, not {type(X).__name__}. "
            "clearwood.read_table reads a file, and pandas.DataFrame takes a dict of columns."
        )
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim == 1 and isinstance(array[0], dict):
        raise TypeError("The rows of X are dicts. Make them a table with pandas.DataFrame(X).")
    if array.ndim > 2:
        raise ValueError(f"Found array with dim {array.ndim}, while X must be rows by columns.")
    if array.ndim < 2:
        raise ValueError(
            f"Expected 2D array, got {array.ndim}D array instead. Reshape your data: "
            "X.reshape(-1, 1) if it is one column, X.reshape(1, -1) if it is one row."
        )
    shape = len(array), array.shape[1]
    whole = MatrixFeatures(array) if array.dtype.kind in "biuf" else None
    return Source(shape, names, lambda j: typed_column(array[:, j]), whole)


def open_sparse(X: Any) -> Source:
    if X.ndim != 2:
        raise ValueError("Expected 2D input, got a 1D sparse array. Reshape your data.")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    # SciPy's own conversions trust the indices, as our kernels do.
    try:
        checked = X.copy()
        if hasattr(checked, "check_format"):
            checked.check_format(full_check=True)
        matrix = csr_array(checked, dtype=np.float64)
        matrix.check_format(full_check=True)
    except (IndexError, ValueError) as error:
        raise ValueError(f"X is a corrupt sparse matrix: {error}. Build it again.") from None
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        raise ValueError(
            "Input X contains NaN or infinity. Only a dense X can have missing values."
        )

    def refuse(column: int) -> Column:
        raise ValueError("a sparse X holds only numbers; categories need a dense array or a frame")

    return Source(X.shape, None, refuse, SparseFeatures(matrix))


def open_pandas(frame: Any) -> Source:
    import pandas as pd

    names, dtypes = column_names(frame.columns.tolist()), set(frame.dtypes.tolist())
    if len(dtypes) == 1 and all(isinstance(one, np.dtype) and one.kind in "iuf" for one in dtypes):
        return open_array(frame.to_numpy(), names)
    if dtypes and all(isinstance(one, pd.SparseDtype) and one.fill_value == 0 for one in dtypes):
        return open_sparse(frame.sparse.to_coo())._replace(names=names)
    columns = [series for _, series in frame.items()]
    return Source(frame.shape, names, lambda j: pandas_column(columns[j]))


def open_table(X: Any) -> Source:
    """Recognise the container, and refuse one that is empty or too large."""
    if issparse(X):
        source = open_sparse(X)
    elif hasattr(X, "iloc") and X.ndim == 2:
        source = open_pandas(X)
    elif hasattr(X, "to_series") and hasattr(X, "columns"):
        source = Source(X.shape, column_names(X.columns), lambda j: polars_column(X.to_series(j)))
    elif hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        import pyarrow as pa

        table = pa.table(X)
        source = Source(
            table.shape, column_names(table.column_names), lambda j: arrow_column(table[j])
        )
    elif hasattr(X, "collect_schema"):
        raise TypeError("X is a lazy frame. Call .collect() on it first.")
    else:
        source = open_array(X)
    for count, limit, noun in zip(
        source.shape, (MAX_ROWS, MAX_COLUMNS), ("sample", "feature"), strict=True
    ):
        if count == 0:
            raise ValueError(
                f"Found array with 0 {noun}(s) (shape={source.shape}) "
                "while a minimum of 1 is required. X is empty."
            )
        if count >= limit:
            raise ValueError(f"X has {count:,} {noun}s, and the limit is {limit - 1:,}.")
    return source


@contextmanager
def naming_column(schema: Schema, column: int) -> Iterator[None]:
    """Name the column in any error."""
    try:
        yield
    except (OverflowError, TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"Cannot read {schema.mention(column)} of X: {error}") from None


def chosen_columns(choice: Any, width: int, names: tuple[str, ...] | None) -> Array:
    """Turn `categorical_features`, given as names, indices, a mask or None, into a mask."""
    chosen = np.array([None])
    with suppress(ValueError):
        chosen = np.asarray([] if choice is None else list(choice))
    mask = np.zeros(width, np.bool_)
    if chosen.size == 0:
        return mask
    if chosen.dtype.kind == "b" and chosen.shape == (width,):
        return chosen
    if chosen.dtype.kind in "iu" and chosen.min() >= 0 and chosen.max() < width:
        mask[chosen] = True
        return mask
    if chosen.dtype.kind in "OU" and names and set(chosen.flat) <= set(names):
        return np.isin(names, chosen)
    raise ValueError(
        f"categorical_features must be {width} booleans, indices from 0 to {width - 1}, "
        f"or names of X's columns. Got {choice!r}."
    )


def levels_of(column: Column) -> tuple[Any, ...]:
    """An ordered column keeps all its labels; another keeps those in use, sorted."""
    labels = column.labels or []
    if column.kind == Kind.ORDERED:
        return tuple(labels)
    present = [labels[index] for index in labels_in_use(column)]
    try:
        return tuple(sorted(present, key=lambda label: (isinstance(label, str), label)))
    except TypeError:
        return tuple(sorted(present, key=repr))


def positions_among(levels: dict[Any, int], column: Column) -> Array:
    labels = column.labels or []
    positions = [levels.get(label, UNSEEN) for label in labels]
    # Single precision holds up to 2**24 positions exactly, in half the memory.
    dtype = np.float32 if len(levels) < 1 << 24 else np.float64
    return np.array([*positions, np.nan], dtype)[column.values]


def check_finite(values: Array, schema: Schema, first_column: int = 0) -> None:
    if values.dtype.kind != "f":
        return
    step = max(1, (1 << 18) // (values.size // len(values)))
    for start in range(0, len(values), step):
        infinite = np.isinf(values[start : start + step])
        if infinite.any():
            row, *column = np.argwhere(infinite)[0]
            raise ValueError(
                f"Input X contains infinity in {schema.mention(first_column + sum(column))}, "
                f"row {start + row}. Use NaN for a missing value, or a finite number."
            )


def describe(source: Source, categorical: Any = "from_dtype") -> tuple[Schema, Features]:
    """Infer the schema of the training data, and convert its columns to numbers."""
    by_type = isinstance(categorical, str)
    chosen = chosen_columns(None if by_type else categorical, source.shape[1], source.names)
    schema = Schema(np.zeros(source.shape[1], np.uint8), source.names)
    if source.whole is not None and not chosen.any():
        if isinstance(source.whole, MatrixFeatures):
            check_finite(source.whole.matrix, schema)
            schema.kinds[:] = source.column(0).kind
        return schema, source.whole
    arrays = []
    for position in range(schema.width):
        with naming_column(schema, position):
            column = given = source.column(position)
            if chosen[position]:
                column = as_labels(column)
            elif not by_type:
                column = as_values(
                    column, "it holds text such as {}. Add it to categorical_features"
                )
            else:
                column = parse_if_values(column)
            if column.labels is not None:
                schema.levels[position] = levels_of(column)
            elif column.is_text and are_booleans(given.labels or []):
                column = Column(Kind.BOOLEAN, column.values)
            elif column.is_text:
                schema.from_text.add(position)
        schema.kinds[position] = column.kind
        if column.time_zone:
            schema.time_zones[position] = column.time_zone
        arrays.append(values_of(column, schema, position))
    return schema, ColumnFeatures(arrays)


def values_of(column: Column, schema: Schema, position: int) -> Array:
    if position in schema.levels:
        return positions_among(schema.positions_of_levels(position), column)
    check_finite(column.values, schema, position)
    return column.values


def labels_as_in_training(column: Column, levels: tuple[Any, ...]) -> Column:
    """Refuse labels that could only be unseen because text became numbers, or the reverse."""
    was_text = {isinstance(level, str) for level in levels[:1] + levels[-1:] if level is not None}
    column = as_labels(column)
    labels = column.labels or []
    if not was_text or was_text & {isinstance(label, str) for label in labels}:
        return column
    if was_text == {False} and (numbers := LabelParser(column).numbers()):
        return as_labels(numbers)
    raise ValueError(
        f"it had labels such as {levels[0]!r} in training, but now {labels[0]!r}. Convert it first"
    )


def as_in_training(column: Column, schema: Schema, position: int) -> Column:
    """Read a column as the kind that it had in training, or say why that is impossible."""
    levels, rows = schema.levels.get(position), len(column.values)
    if column.is_empty or levels == ():
        missing = Column(Kind.NUMBER, np.full(rows, np.nan))
        return missing if levels is None else as_labels(missing)
    if levels is not None:
        return labels_as_in_training(column, levels)
    expected = KIND_NAMES[Kind(schema.kinds[position])]
    changed = f"it had {expected} in training, but now {{}}. Convert it first"
    column = as_values(column, changed.format("text such as {}"))
    if column.is_text and column.is_empty:
        return column
    if KIND_NAMES[column.kind] != expected:
        raise ValueError(changed.format(KIND_NAMES[column.kind]))
    if (column.time_zone is None) == (position in schema.time_zones):
        raise ValueError("its dates must have a time zone if, and only if, they had in training")
    return column


def with_none_as_level(values: Array, column: Column, level: int | None) -> Array:
    """Only a model from scikit-learn can have None among its levels."""
    if level is not None and column.nones:
        values[column.nones()] = level
    return values


def conform(source: Source, schema: Schema) -> Features:
    """Read a table by a schema with as many columns, matching them by position."""
    if source.shape[1] != schema.width:
        raise ValueError(f"X has {source.shape[1]} columns, but the model has {schema.width}.")
    if source.whole is not None and schema.is_all_numbers:
        if isinstance(source.whole, MatrixFeatures):
            check_finite(source.whole.matrix, schema)
        return source.whole
    arrays = []
    for position in range(schema.width):
        with naming_column(schema, position):
            given = source.column(position)
            column = as_in_training(given, schema, position)
        values = values_of(column, schema, position)
        if position in schema.levels:
            level = schema.positions_of_levels(position).get(None)
            values = with_none_as_level(values, given, level)
        arrays.append(values)
    return ColumnFeatures(arrays)

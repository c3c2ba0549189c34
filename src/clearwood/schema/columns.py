"""One column of a pandas, polars or Arrow table, or of an array, in a common form."""

from typing import Any, NamedTuple

import numpy as np

from clearwood.runtime.arrays import Array
from clearwood.schema.schema import Kind


class Column(NamedTuple):
    kind: Kind
    values: Array
    """Numbers with NaN for missing, or where there are `labels` their indices with -1."""
    labels: list[Any] | None = None
    time_zone: str | None = None


def seconds(moments: Array) -> Array:
    """Count seconds in such a way that an instant gives one number whatever its unit."""
    if np.datetime_data(moments.dtype)[0] not in ("ms", "us", "ns"):
        moments = moments.astype(f"{moments.dtype.kind}8[ms]")
    ticks = np.timedelta64(1, "s") // np.timedelta64(1, np.datetime_data(moments.dtype)[0])
    whole, part = np.divmod(moments.view(np.int64), ticks)
    return np.where(np.isnat(moments), np.nan, whole + part / ticks)


def typed_column(values: Array) -> Column:
    """Read a one-dimensional array by its type."""
    match values.dtype.kind:
        case "b":
            return Column(Kind.BOOLEAN, values)
        case "i" | "u" | "f":
            return Column(Kind.NUMBER, values)
        case "M":
            return Column(Kind.DATE, seconds(values))
        case "m":
            return Column(Kind.DURATION, seconds(values))
        case "c":
            raise ValueError("Complex data not supported")
    return object_column(values)


def object_column(values: Any) -> Column:
    """Read Python objects by what they turn out to be."""
    import pandas as pd

    series = pd.Series(values, dtype=object, copy=False)
    present = series.notna().to_numpy()
    content = pd.api.types.infer_dtype(series[present])
    if content in ("date", "datetime", "datetime64"):
        aware = getattr(series[present].iloc[0], "tzinfo", None) is not None
        return pandas_column(pd.to_datetime(series, utc=aware))
    if content in ("timedelta", "timedelta64"):
        return pandas_column(pd.to_timedelta(series))
    if content == "time":
        return pandas_column(pd.to_timedelta(series.map(str, na_action="ignore")))
    if content == "string" or any(isinstance(cell, str | bytes) for cell in series):
        codes, labels = pd.factorize(series)
        return Column(Kind.CATEGORY, codes, labels.tolist())
    numbers = np.full(len(series), np.nan)
    numbers[present] = series.to_numpy()[present].astype(np.float64)
    return Column(Kind.BOOLEAN if content == "boolean" else Kind.NUMBER, numbers)


def pandas_column(series: Any) -> Column:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return typed_column(series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        kind = Kind.ORDERED if dtype.ordered else Kind.CATEGORY
        return Column(kind, series.array.codes, dtype.categories.tolist())
    if isinstance(dtype, pd.DatetimeTZDtype):
        return Column(
            Kind.DATE, seconds(series.dt.tz_convert(None).to_numpy()), None, str(dtype.tz)
        )
    if isinstance(dtype, pd.PeriodDtype):
        return pandas_column(series.dt.to_timestamp())
    if isinstance(dtype, pd.StringDtype):
        codes, labels = pd.factorize(series)
        return Column(Kind.CATEGORY, codes, labels.tolist())
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        return arrow_column(pa.chunked_array(pa.array(series)))
    if dtype.kind in "biuf":
        kind = Kind.BOOLEAN if dtype.kind == "b" else Kind.NUMBER
        return Column(kind, series.to_numpy(np.float64, na_value=np.nan))
    return object_column(series.to_numpy(object))


def arrow_column(array: Any) -> Column:
    """Read a chunked array. Polars hands its columns over in this form without copying."""
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        array = array.cast(pa.large_string()).dictionary_encode()
    if types.is_dictionary(array.type):
        joined = array.unify_dictionaries().combine_chunks()
        codes = joined.indices.cast(pa.int32()).fill_null(-1).to_numpy()
        ordered = Kind.ORDERED if array.type.ordered else Kind.CATEGORY
        return Column(ordered, codes, joined.dictionary.to_pylist())
    if types.is_boolean(kind):
        return Column(Kind.BOOLEAN, array.cast(pa.int8()).to_numpy())
    if types.is_decimal(kind) or types.is_null(kind):
        return Column(Kind.NUMBER, array.cast(pa.large_string()).cast(pa.float64()).to_numpy())
    if types.is_nested(kind):
        raise TypeError(f"its cells are of type {kind}, not single values")
    return typed_column(array.to_numpy())._replace(time_zone=getattr(kind, "tz", None))


def array_column(values: Array) -> Column:
    """Read a column of an array, whose one type for all columns may have made numbers text."""
    column = typed_column(values)
    if column.labels is None:
        return column
    try:
        return as_numbers(column)
    except ValueError:
        return column


def as_numbers(column: Column) -> Column:
    """Read labels as the numbers that they spell."""
    if column.labels is None:
        return column
    return Column(Kind.NUMBER, np.array([*column.labels, np.nan], np.float64)[column.values])


def as_labels(column: Column) -> Column:
    """Read numbers as labels."""
    if column.labels is not None:
        return column
    if column.kind in (Kind.DATE, Kind.DURATION):
        raise ValueError("it holds dates or durations; to treat them as categories, make them text")
    distinct, codes = np.unique(column.values, return_inverse=True)
    present = distinct[distinct == distinct]
    if np.isinf(present).any():
        raise ValueError("it contains infinity")
    label = bool if column.kind == Kind.BOOLEAN else plain_number
    labels = [label(number) for number in present.tolist()]
    return Column(Kind.CATEGORY, np.where(codes < len(labels), codes, -1), labels)


def plain_number(number: float) -> float:
    """A gap turns a column of integer codes into floats, but 3 should not be shown as 3.0."""
    return int(number) if number == int(number) else number

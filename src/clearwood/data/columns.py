"""One column of a pandas, polars or Arrow table, or of an array, in a common form."""

from collections.abc import Callable
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from clearwood.data.schema import Kind
from clearwood.runtime.arrays import Array

TICKS_PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}


class Column(NamedTuple):
    kind: Kind
    values: Array
    """Numbers with NaN for missing, or where there are `labels` their indices with -1."""
    labels: list[Any] | None = None
    time_zone: str | None = None
    is_text: bool = False
    """Whether it came as plain text or objects, which unlike a category may spell values."""
    nones: Callable[[], Array] | None = None
    """Marks the missing cells that are None and not NaN. scikit-learn takes those for a level."""

    @property
    def is_empty(self) -> bool:
        """Whether every value is missing. The type of such a column is an accident."""
        return bool((np.isnan(self.values) if self.labels is None else self.values < 0).all())


def seconds(times: Array) -> Array:
    """Count seconds in such a way that an instant gives one number whatever its unit."""
    unit = np.datetime_data(times.dtype)[0]
    unit = unit if unit in TICKS_PER_SECOND else "ms"
    times, ticks = times.astype(f"{times.dtype.kind}8[{unit}]"), TICKS_PER_SECOND[unit]
    whole, part = np.divmod(times.view(np.int64), ticks)
    return np.where(np.isnat(times), np.nan, whole + part / ticks)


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
    """Read Python objects, inferring their type."""

    def nones() -> Array:
        return np.array([cell is None for cell in values], np.bool_)

    return inferred_column(values)._replace(nones=nones)


def inferred_column(values: Any) -> Column:
    import pandas as pd

    series = pd.Series(values, dtype=object, copy=False)
    present = series.notna().to_numpy()
    content = pd.api.types.infer_dtype(series[present])
    if content in ("date", "datetime", "datetime64"):
        aware = {getattr(cell, "tzinfo", None) is not None for cell in series[present]}
        if len(aware) > 1:
            raise ValueError("only some of its dates have a time zone. Give one to all or to none")
        return pandas_column(as_datetimes(series, aware.pop()))
    if content in ("timedelta", "timedelta64"):
        return pandas_column(pd.to_timedelta(series))
    if content == "time":
        return pandas_column(pd.to_timedelta(series.map(str, na_action="ignore")))
    cell_types = set(map(type, series.to_numpy()[present]))
    if all(issubclass(one, Real | Decimal | np.bool_) for one in cell_types):
        numbers = np.full(len(series), np.nan)
        numbers[present] = series.to_numpy()[present].astype(np.float64)
        return Column(Kind.BOOLEAN if content == "boolean" else Kind.NUMBER, numbers)
    for one in cell_types:
        if issubclass(one, complex | list | tuple | set | dict | np.ndarray):
            raise TypeError(
                "its cells must be single values. Each argument must be a string, "
                f"a real number or a date, not {one.__name__}"
            )
    return label_column(series)


def as_datetimes(series: Any, aware: bool = False) -> Any:
    """Before pandas 3, `to_datetime` counts nanoseconds, which end in the year 2262."""
    import pandas as pd

    try:
        return pd.to_datetime(series, utc=aware)
    except pd.errors.OutOfBoundsDatetime:
        return series.astype("datetime64[us, UTC]" if aware else "datetime64[us]")


def label_column(series: Any) -> Column:
    codes, labels = series.factorize()
    return Column(Kind.CATEGORY, codes, labels.tolist(), is_text=True)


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
        return label_column(series)
    if isinstance(dtype, pd.ArrowDtype):
        import pyarrow as pa

        return arrow_column(pa.chunked_array(pa.array(series)))._replace(nones=None)
    if dtype.kind in "biuf":
        kind = Kind.BOOLEAN if dtype.kind == "b" else Kind.NUMBER
        return Column(kind, series.to_numpy(np.float64, na_value=np.nan))
    return object_column(series.to_numpy(object))


def polars_column(series: Any) -> Column:
    import pyarrow as pa

    # Arrow lacks these types. It would take the addresses of objects for their values.
    if series.dtype.is_object():
        return object_column(series.to_list())
    if str(series.dtype).endswith("Int128"):
        series = series.cast(float)
    return arrow_column(pa.chunked_array(series))


def dictionary_column(array: Any) -> Column:
    """Join chunks that may each have their own dictionary, perhaps with a null in it."""
    import pyarrow as pa

    positions: dict[Any, int] = {}
    codes = [np.empty(0, np.int32)]
    dictionary = None
    for chunk in array.chunks:
        if dictionary is None or not chunk.dictionary.equals(dictionary):
            dictionary = chunk.dictionary
            known = [
                -1 if label is None else positions.setdefault(label, len(positions))
                for label in dictionary.to_pylist()
            ]
            renumbered = np.array([*known, -1], np.int32)
        codes.append(renumbered[chunk.indices.cast(pa.int32()).fill_null(-1).to_numpy()])
    kind = Kind.ORDERED if array.type.ordered else Kind.CATEGORY
    values = np.concatenate(codes)
    return Column(kind, values, list(positions), nones=lambda: values < 0)


def arrow_column(array: Any) -> Column:
    """Read a chunked array."""
    import pyarrow as pa

    kind, types = array.type, pa.types
    if types.is_run_end_encoded(kind):
        import pyarrow.compute as pc

        return arrow_column(pc.run_end_decode(array))
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        encoded = array.cast(pa.large_string()).dictionary_encode()
        return dictionary_column(encoded)._replace(is_text=True)
    if types.is_dictionary(kind):
        return dictionary_column(array)
    if types.is_boolean(kind):
        return Column(Kind.BOOLEAN, array.cast(pa.int8()).to_numpy())
    if types.is_decimal(kind) or types.is_null(kind):
        return Column(Kind.NUMBER, array.cast(pa.large_string()).cast(pa.float64()).to_numpy())
    if types.is_nested(kind):
        raise TypeError(f"its cells are of type {kind}, not single values")
    return typed_column(array.to_numpy())._replace(time_zone=getattr(kind, "tz", None))


def labels_in_use(column: Column) -> list[int]:
    """List the indices of the labels that occur in the column."""
    return np.flatnonzero(np.bincount(column.values.astype(np.intp) + 1)[1:]).tolist()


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
    """A missing value turns integer codes into floats, but 3 should not be shown as 3.0."""
    return int(number) if number == int(number) else number

"""Parquet, whose columns have their types already."""

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pandas.api import types

from clearwood.table.reading import ColumnReading, Kind
from clearwood.table.source import check_bytes, check_shape

PARQUET_SIGNATURE = b"PAR1"


def read_parquet(content: bytes, remarks: list[str]) -> pd.DataFrame:
    """Return the stored values as they are, except decimals, which become floats."""
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        metadata = file.metadata
        check_shape(metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        stored = file.read()
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Its Parquet data is damaged ({error}). Get a fresh copy.") from error
    for position, field in enumerate(stored.schema):
        if pa.types.is_decimal(field.type):
            # Going through text gives the nearest float.
            floats = stored[position].cast(pa.string()).cast(pa.float64())
            stored = stored.set_column(position, field.name, floats)
            remarks.append(f'Read the decimals of "{field.name}" as floats.')
    frame = stored.to_pandas(date_as_object=False)
    # An index that pandas stored is data only if it has a name.
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype == object and types.infer_dtype(values) == "boolean":
            frame.isetitem(position, values.astype("boolean"))
    return frame


def reading_of(name: str, values: pd.Series) -> ColumnReading:
    """Describe a column that came with its type."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        labels = [str(label) for label in values.cat.categories]
        return ColumnReading(name, "category", [""], labels=labels)
    return ColumnReading(name, _kind_of(values), [""])


def _kind_of(values: pd.Series) -> Kind:
    if values.isna().all():
        return "empty"
    if types.is_bool_dtype(values):
        return "boolean"
    if types.is_numeric_dtype(values):
        return "number"
    if types.is_datetime64_any_dtype(values):
        return "date"
    return "text" if types.infer_dtype(values) == "string" else "other"

"""Parquet, whose columns have their types already."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet
from pandas.api import types

from clearwood.table.limits import check_bytes, check_shape
from clearwood.table.numbers import LARGEST_EXACT_FLOAT

PARQUET_SIGNATURE = b"PAR1"
BATCH_CELLS = 1 << 20
BUFFER_BYTES = 1 << 16
PLAIN_TYPES = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}
NULLABLE_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


@contextmanager
def _opened(stream: IO[bytes], buffer_size: int = 0) -> Iterator[pyarrow.parquet.ParquetFile]:
    try:
        yield pyarrow.parquet.ParquetFile(stream, buffer_size=buffer_size, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise ValueError(f"Its Parquet data is damaged ({error}). Get a fresh copy.") from error


def read_parquet(stream: IO[bytes], remarks: list[str]) -> pd.DataFrame:
    """Return the whole file as a frame."""
    with _opened(stream) as file:
        metadata = file.metadata
        check_shape(metadata.num_rows, metadata.num_columns)
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        check_bytes(sum(group.total_byte_size for group in groups))
        stored = file.read()
    frame = to_frame(stored, remarks)
    # An index that pandas stored is data only if it has a name.
    return frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)


def _without_views(field: pa.Field) -> pa.Field:
    """Arrow cannot pick rows out of text that is held as views, at any depth of a cell."""
    kind = field.type
    if pa.types.is_struct(kind):
        kind = pa.struct(map(_without_views, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(_without_views(kind.key_field), _without_views(kind.item_field))
    elif pa.types.is_fixed_size_list(kind):
        kind = pa.list_(_without_views(kind.value_field), kind.list_size)
    elif pa.types.is_list(kind) or pa.types.is_large_list(kind):
        kind = (pa.list_ if pa.types.is_list(kind) else pa.large_list)(
            _without_views(kind.value_field)
        )
    return field.with_type(PLAIN_TYPES.get(kind.id, kind))


def parquet_batches(stream: IO[bytes]) -> Iterator[pa.Table]:
    """Yield the stored rows a batch at a time, with the columns that `read_parquet` gives."""
    with _opened(stream, BUFFER_BYTES) as file:
        n_rows = 0
        size = max(1, BATCH_CELLS // max(1, file.metadata.num_columns))
        for batch in file.iter_batches(size):
            plain = pa.schema(map(_without_views, batch.schema), batch.schema.metadata)
            yield _index_first(pa.Table.from_batches([batch]).cast(plain), n_rows)
            n_rows += len(batch)


def _index_first(stored: pa.Table, first_row: int) -> pa.Table:
    """Turn a named index that pandas stored into leading columns, and drop an unnamed one."""
    indexes = (stored.schema.pandas_metadata or {}).get("index_columns", [])
    leading = {}
    for index in indexes:
        if isinstance(index, str) and index in stored.column_names:
            if not index.startswith("__index_level_"):
                leading[index] = stored[index]
            stored = stored.drop_columns(index)
        elif isinstance(index, dict) and index["name"]:
            counted = pd.RangeIndex(index["start"], index["stop"], index["step"])
            leading[index["name"]] = pa.array(counted[first_row : first_row + len(stored)])
    return pa.table([*leading.values(), *stored.columns], [*leading, *stored.column_names])


def to_frame(stored: pa.Table, remarks: list[str]) -> pd.DataFrame:
    """Return the stored values as they are, except decimals, which become floats."""
    for position, field in enumerate(stored.schema):
        if pa.types.is_decimal(field.type):
            # Going through text gives the nearest float.
            floats = stored[position].cast(pa.string()).cast(pa.float64())
            stored = stored.set_column(position, field.name, floats)
            remarks.append(f'Read the decimals of "{field.name}" as floats.')
    frame = stored.to_pandas(date_as_object=False)
    for position, (_, values) in enumerate(frame.items()):
        if values.dtype == object and types.infer_dtype(values) == "boolean":
            frame.isetitem(position, values.astype("boolean"))
    for name, cells in zip(stored.column_names, stored.columns, strict=True):
        if name in frame and _would_be_rounded(cells):
            frame[name] = cells.to_pandas(types_mapper=NULLABLE_INTEGERS.get).array
    return frame


def _would_be_rounded(cells: pa.ChunkedArray) -> bool:
    """Tell whether these are long identifiers with gaps, which pandas would turn into floats."""
    if cells.type not in NULLABLE_INTEGERS or not 0 < cells.null_count < len(cells):
        return False
    return max(map(abs, pc.min_max(cells).as_py().values())) >= LARGEST_EXACT_FLOAT

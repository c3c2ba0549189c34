"""Turn a column of text cells into values, as a reading prescribes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table import dates, numbers
from clearwood.table.grid import as_mask, matches, trim
from clearwood.table.labels import label_key
from clearwood.table.reading import ColumnReading
from clearwood.table.remarks import quoted

BOOLEAN = "true|false"


def apply_reading(reading: ColumnReading, cells: pa.ChunkedArray) -> pd.Series:
    """Convert text cells to values without deciding anything anew.

    Parameters
    ----------
    reading : ColumnReading
        How the column is read, perhaps decided on another file.
    cells : pyarrow.ChunkedArray of string
        The cells as they were written.

    Returns
    -------
    pandas.Series
        One value for each cell. A label that the reading lacks becomes a further category.

    Raises
    ------
    ValueError
        If a cell is not of the column's kind.
    """
    return convert_encoded(reading, *encode(cells))


def encode(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct cells, trimmed, and each row's position among them.

    Most columns repeat themselves, so each spelling is examined and converted only once.
    """
    encoded = pc.dictionary_encode(cells.fill_null("")).combine_chunks()
    return trim(encoded.dictionary), encoded.indices.to_numpy()


def convert_encoded(reading: ColumnReading, spellings: pa.Array, codes: np.ndarray) -> pd.Series:
    """Convert a column that `encode` has taken apart."""
    spellings = blank_out(spellings, reading.missing)
    values = CONVERTERS[reading.kind](reading, spellings)
    return pd.Series(values.array.take(codes), copy=False)


def blank_out(cells: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """Replace the spellings of a missing value with nulls."""
    is_missing = pc.is_in(cells, pa.array(missing, pa.string()))
    return pc.if_else(is_missing, None, cells) if pc.any(is_missing).as_py() else cells


def _require(reading: ColumnReading, spellings: pa.Array, is_readable: np.ndarray) -> None:
    unreadable = spellings.filter(~is_readable).drop_null()
    if len(unreadable):
        raise ValueError(
            f'Column "{reading.name}" is read as {reading.kind}s, which does not fit '
            f"{quoted(unreadable.to_pylist())}. Correct or empty those cells."
        )


def _to_numbers(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    _require(reading, spellings, numbers.is_number(spellings, reading.decimal))
    if other_units := set(numbers.units_of(spellings)) - {reading.unit}:
        raise ValueError(
            f'Column "{reading.name}" is read in {reading.unit or "plain numbers"}, but has '
            f"numbers in {quoted(sorted(other_units))}. Convert them to one unit."
        )
    plain = numbers.to_plain(spellings, reading.decimal)
    values = numbers.parse_plain(plain)
    return plain.cast(pa.float64()).to_pandas() if values is None else values


def _to_dates(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    values = dates.parse_dates(spellings, reading.date_order)
    _require(reading, spellings, values.notna().to_numpy())
    return values


def _to_booleans(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    _require(reading, spellings, matches(spellings, BOOLEAN))
    values = pd.Series(matches(spellings, "true"))
    is_missing = as_mask(spellings.is_null())
    return values.astype("boolean").mask(is_missing) if is_missing.any() else values


def _to_categories(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    key = str if reading.exact_labels else label_key
    known = {key(label): label for label in reading.labels}
    labels = [
        None if spelling is None else known.setdefault(key(spelling), spelling)
        for spelling in spellings.to_pylist()
    ]
    return pd.Series(pd.Categorical(labels, categories=list(known.values())))


def _to_text(_: ColumnReading, spellings: pa.Array) -> pd.Series:
    return spellings.to_pandas()


def _to_nothing(_: ColumnReading, spellings: pa.Array) -> pd.Series:
    if spellings.null_count < len(spellings):
        return spellings.to_pandas()
    return pd.Series(np.full(len(spellings), np.nan))


CONVERTERS = {
    "number": _to_numbers,
    "date": _to_dates,
    "boolean": _to_booleans,
    "category": _to_categories,
    "text": _to_text,
    "other": _to_text,
    "empty": _to_nothing,
}

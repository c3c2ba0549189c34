"""Turn a column of text cells into values, as a reading prescribes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from clearwood.table import dates, numbers
from clearwood.table.grid import as_mask, matches, trim
from clearwood.table.labels import label_key
from clearwood.table.missing import blank_out
from clearwood.table.options import how_to_set
from clearwood.table.parquet import to_frame
from clearwood.table.reading import ColumnReading
from clearwood.table.remarks import quoted
from clearwood.table.typed import kind_of

BOOLEAN = "true|false"
# pandas would take a bare number for nanoseconds.
DURATION = r".*\d ?[a-z:].*"
# Pairs of a stored kind and a wanted one.
KEPT_AS_STORED = {("boolean", "boolean"), ("boolean", "number"), ("duration", "duration")}


class UnreadableCell(ValueError):
    """A cell that does not fit its column's reading. `row` is its position, from 0."""

    def __init__(self, message: str, row: int) -> None:
        super().__init__(message)
        self.row = row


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

    Examples
    --------
    >>> price = ColumnReading("price", "number", decimal=",")
    >>> apply_reading(price, pa.chunked_array([["1,234"]])).tolist()
    [1.234]
    """
    if reading.kind == "number":
        filled = blank_out(trim(cells), reading.missing)
        values = numbers.parse_plain(filled, reading.decimal or ".")
        if values is not None:
            return values
    return convert_encoded(reading, *encode(cells))


def apply_to_stored(reading: ColumnReading, stored: pa.ChunkedArray) -> pd.Series:
    """Convert a column that has a type. Only one of another kind is read through its text."""
    values = to_frame(pa.table([stored], ["values"]), [])["values"]
    kind = kind_of(values)
    if kind == "number" and reading.kind == "number":
        spellings = pa.array(reading.missing, pa.string())
        codes = spellings.filter(matches(spellings, r"-?\d+\.?\d*")).cast(pa.float64())
        return values.mask(values.isin(codes.to_pylist())) if len(codes) else values
    if kind == "date" and reading.kind == "date":
        return values.dt.tz_convert(None) if values.dt.tz and reading.from_text else values
    if (kind, reading.kind) in KEPT_AS_STORED:
        return values
    if not reading.from_text and reading.kind in ("category", "text", "other", "empty"):
        if kind != "number" or reading.kind == "empty":
            return values
    elif kind == "other":
        stored = pa.chunked_array([values.map(str, na_action="ignore")], pa.string())
    return apply_reading(reading, stored.cast(pa.string()))


def encode(cells: pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct cells, trimmed, and each row's position among them.

    Most columns repeat themselves, so each spelling is examined and converted only once.
    """
    if not len(cells):
        return pa.array([], pa.string()), np.empty(0, np.int32)
    parts = pc.dictionary_encode(cells.fill_null("") if cells.null_count else cells).chunks
    return trim(parts[-1].dictionary), np.concatenate([part.indices.to_numpy() for part in parts])


def convert_encoded(reading: ColumnReading, spellings: pa.Array, codes: np.ndarray) -> pd.Series:
    """Convert a column that `encode` has taken apart."""
    try:
        values = CONVERTERS[reading.kind](reading, blank_out(spellings, reading.missing))
    except UnreadableCell as cell:
        cell.row = int(np.argmax(codes == cell.row))
        raise
    return pd.Series(values.array.take(codes), copy=False)


def _require(
    reading: ColumnReading,
    spellings: pa.Array,
    is_readable: np.ndarray,
    how: str = "",
    way_out: str = "Correct or empty that cell, or name it with --missing",
) -> None:
    """Refuse the first cell that is neither readable nor missing."""
    unreadable = np.flatnonzero(~is_readable & as_mask(spellings.is_valid()))
    if len(unreadable):
        raise UnreadableCell(
            f'Column "{reading.name.strip()}" is read as {reading.kind}s{how}, which does not fit '
            f"{quoted([spellings[unreadable[0]].as_py()])}. {way_out}.",
            int(unreadable[0]),
        )


def _to_numbers(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    decimal = reading.decimal or "."
    is_number = numbers.is_number(spellings, decimal)
    if reading.decimal is None:
        is_number &= ~numbers.is_number(spellings, ",") | ~matches(spellings, ".*,.*")
    if not (is_number | as_mask(spellings.is_null())).all():
        other = "," if decimal == "." else "."
        _require(reading, spellings, is_number | numbers.is_number(spellings, other))
        how = f' with the decimal mark "{decimal}"' if reading.decimal else ""
        way_out = f"Correct it, or name the file's decimal mark: {how_to_set('decimal', other)}"
        _require(reading, spellings, is_number, how, way_out)
    if set(numbers.units_of(spellings)) - {reading.unit}:
        in_unit = pc.is_in(numbers.unit_of_each(spellings), pa.array([None, reading.unit], "str"))
        how = f" in {reading.unit}" if reading.unit else " without a unit"
        _require(reading, spellings, as_mask(in_unit), how, "Write all its numbers that way")
    plain = numbers.to_plain(spellings, decimal)
    values = numbers.parse_plain(plain)
    return plain.cast(pa.float64()).to_pandas() if values is None else values


def _to_dates(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    values = dates.parse_dates(spellings, reading.date_order)
    is_read = values.notna().to_numpy()
    if not is_read.all():
        _require(reading, spellings, is_read | dates.needs_order(spellings))
        first = {"dmy": " with the day first", "mdy": " with the month first", None: ""}
        other = "mdy" if reading.date_order == "dmy" else "dmy"
        way_out = f"Correct it, or name the file's order: {how_to_set('date_order', other)}"
        _require(reading, spellings, is_read, first[reading.date_order], way_out)
    return values


def _to_durations(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    values = pd.to_timedelta(spellings.to_pandas(), errors="coerce")
    is_read = values.notna().to_numpy() & matches(spellings, DURATION)
    _require(reading, spellings, is_read, way_out='Write it like "3 days" or "01:30:00"')
    return values


def _to_booleans(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    _require(reading, spellings, matches(spellings, f"{BOOLEAN}|0|1"))
    values = pd.Series(matches(spellings, "true|1"))
    is_missing = as_mask(spellings.is_null())
    return values.astype("boolean").mask(is_missing) if is_missing.any() else values


def _to_categories(reading: ColumnReading, spellings: pa.Array) -> pd.Series:
    labels = pa.array(reading.labels, pa.string())
    codes = pc.index_in(spellings, labels).fill_null(-1).to_numpy().copy()
    if len(others := np.flatnonzero((codes < 0) & as_mask(spellings.is_valid()))):
        key = str.strip if reading.exact_labels else label_key
        positions = {key(label): position for position, label in enumerate(reading.labels)}
        unseen: list[str] = []
        for other, spelling in zip(others, spellings.take(others).to_pylist(), strict=True):
            codes[other] = positions.setdefault(key(spelling), len(labels) + len(unseen))
            if codes[other] == len(labels) + len(unseen):
                unseen.append(spelling)
        labels = pa.concat_arrays([labels, pa.array(unseen, pa.string())])
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(labels.to_pandas())))


def _to_text(_: ColumnReading, spellings: pa.Array) -> pd.Series:
    return spellings.to_pandas()


def _to_nothing(_: ColumnReading, spellings: pa.Array) -> pd.Series:
    """Read a column that was empty. Any cells that another file has there stay text."""
    if spellings.null_count < len(spellings):
        return spellings.to_pandas()
    return pd.Series(np.full(len(spellings), np.nan))


CONVERTERS = {
    "number": _to_numbers,
    "date": _to_dates,
    "duration": _to_durations,
    "boolean": _to_booleans,
    "category": _to_categories,
    "text": _to_text,
    "other": _to_text,
    "empty": _to_nothing,
}

"""Parsing numbers and ISO dates that are stored as text, once for all the folds."""

from collections.abc import Iterable

import pandas as pd

from clearwood.data.columns import Column, label_column
from clearwood.data.placeholders import ALWAYS_MISSING
from clearwood.data.schema import Kind
from clearwood.data.text import as_values, parse_if_values
from clearwood.workflow.column_roles import is_number, is_text, looks_like_names, reason_unusable
from clearwood.workflow.target import REGRESSION, inferred_task

# Identifiers are recognised from this many rows, which saves factorizing the whole column.
HEAD_ROWS = 1000
# Amounts this large seldom all have the same number of digits.
MIN_CODE_DIGITS = 7


def _as_series(parsed: Column, text: pd.Series) -> pd.Series:
    values = pd.Series(parsed.values, text.index, name=text.name)
    if parsed.kind == Kind.NUMBER:
        return values
    return values.mul(1e6).round().astype("datetime64[us]").dt.tz_localize(parsed.time_zone)


def _is_fixed_width_code(column: pd.Series) -> bool:
    """Recognise account, card and phone numbers, which as quantities would hide a leak."""
    present = column.dropna()
    first = present.iloc[:1].astype(str).iloc[0]
    if len(first) < MIN_CODE_DIGITS or not first.isdecimal():
        return False
    labels = pd.Series(present.unique()).astype(str)
    return bool(labels.str.fullmatch(rf"\d{{{len(first)}}}").all())


def _parse(column: pd.Series) -> pd.Series | None:
    if not is_text(column) or isinstance(column.dtype, pd.CategoricalDtype):
        return None
    head = column.iloc[:HEAD_ROWS]
    is_varied = len(column) > HEAD_ROWS and not reason_unusable(head) and looks_like_names(head)
    if (is_varied and _parse(head) is None) or reason_unusable(column):
        return None
    try:
        parsed = parse_if_values(label_column(column))
    except ValueError:
        # Only some of the dates have a time zone, so they have no order.
        return None
    return _as_series(parsed, column) if parsed.labels is None else None


def parse_text_columns(frame: pd.DataFrame, names: Iterable[str]) -> dict[str, pd.Series]:
    """Parse those of the named columns whose text is all numbers or all dates, but not codes."""
    parsed = {name: column for name in names if (column := _parse(frame[name])) is not None}
    return {name: parsed[name] for name in parsed if not _is_fixed_width_code(frame[name])}


def parse_target(column: pd.Series, task: str | None) -> pd.Series | None:
    """Parse a target whose text is all numbers. Words such as "none" beside classes are classes."""
    parsed = _parse(column)
    if parsed is None or not is_number(parsed):
        return None
    if (task or inferred_task(parsed.dropna())) == REGRESSION:
        return parsed
    dropped = column[parsed.isna()].dropna().astype(str).str.strip()
    return parsed if dropped.isin(ALWAYS_MISSING).all() else None


def with_columns(frame: pd.DataFrame, columns: dict[str, pd.Series]) -> pd.DataFrame:
    """Replace columns. Unlike ``assign``, this takes one called "self", and copies no others."""
    frame = frame.copy(deep=False)
    for name, column in columns.items():
        frame[name] = column
    return frame


def parse_as(column: pd.Series, dtype: object) -> pd.Series:
    """Parse one file's part of a column that is known to hold numbers or dates."""
    if not is_text(column):
        return column
    try:
        parsed = as_values(label_column(column), "it has text such as {} among its values")
    except ValueError as error:
        raise ValueError(f'Cannot read the column "{column.name}": {error}.') from None
    if parsed.is_empty:
        return pd.Series(index=column.index, dtype=dtype)
    return _as_series(parsed, column)

"""Columns that come with their types: from Parquet, or known to a model fitted in Python."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from clearwood.data.placeholders import ALWAYS_MISSING
from clearwood.table.reading import ColumnReading, Kind


def reading_for(name: str, kind: Kind, levels: Sequence[Any] = ()) -> ColumnReading:
    """Make the reading of a column that was never read from text.

    Parameters
    ----------
    name : str
    kind : {"number", "boolean", "category", "date", "duration"}
    levels : sequence
        The levels of a category. They may be text, numbers or booleans.

    Returns
    -------
    ColumnReading
        It takes the usual spellings of a missing value, unless they are levels, and leaves the
        decimal mark and the order of day and month to the file.

    Examples
    --------
    >>> "NA" in reading_for("region", "category", ["EU", "NA"]).missing
    False
    """
    if kind == "category" and len(levels):
        if all(isinstance(level, bool | np.bool_) for level in levels):
            return reading_for(name, "boolean")
        if all(isinstance(level, Real) for level in levels):
            return reading_for(name, "number")
    labels = [str(level) for level in levels]
    taken = {label.strip() for label in labels} - {""}
    missing = [spelling for spelling in ALWAYS_MISSING if spelling not in taken]
    return ColumnReading(name, kind, missing, decimal=None, labels=labels, from_text=False)


def reading_of(name: str, values: pd.Series) -> ColumnReading:
    """Describe a column that came with its type."""
    kind = kind_of(values)
    if kind == "category":
        return reading_for(name, kind, values.cat.categories.tolist())
    if kind == "text":
        missing = reading_for(name, kind, values[values.isin(ALWAYS_MISSING)].unique()).missing
        return ColumnReading(name, kind, missing, from_text=False)
    return reading_for(name, kind)


def kind_of(values: pd.Series) -> Kind:
    """Name the kind of values that a series holds."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "category"
    if values.isna().all():
        return "empty"
    if types.is_bool_dtype(values):
        return "boolean"
    if types.is_numeric_dtype(values):
        return "number"
    if types.is_datetime64_any_dtype(values):
        return "date"
    if types.is_timedelta64_dtype(values):
        return "duration"
    return "text" if types.infer_dtype(values) == "string" else "other"

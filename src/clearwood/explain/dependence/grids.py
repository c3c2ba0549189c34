"""The grid of feature values on which partial dependence is computed."""

from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from clearwood.data.columns import object_column
from clearwood.data.containers import as_in_training, naming_column, values_of
from clearwood.data.schema import TIMES, Kind, Schema
from clearwood.runtime.arrays import Array


class GridAxis(NamedTuple):
    points: Array
    """Encoded as the model reads them."""
    values: Array
    """In the feature's own type."""


def check_spacing(percentiles: Any, resolution: Any) -> None:
    if np.shape(percentiles) != (2,) or not 0 <= percentiles[0] < percentiles[1] <= 1:
        raise ValueError(f"percentiles must be two rising shares from 0 to 1. Got {percentiles!r}.")
    if not isinstance(resolution, Integral) or resolution < 2:
        raise ValueError(f"grid_resolution must be a whole number above 1. Got {resolution!r}.")


def table_values(points: Array, schema: Schema, column: int) -> Array:
    """Decode the model's numbers to a feature's values. Dates with a time zone come in UTC."""
    kind = schema.kinds[column]
    if column in schema.levels:
        levels = schema.levels[column]
        labels = np.fromiter((levels[int(point)] for point in points), object)
        are_numbers = all(type(label) in (int, float) for label in labels)
        return np.array(labels.tolist()) if are_numbers else labels
    if kind in TIMES:
        microseconds = np.round(points * 1e6).astype(np.int64)
        return microseconds.view("M8[us]" if kind == Kind.DATE else "m8[us]")
    return points.astype(np.bool_) if kind == Kind.BOOLEAN and set(points) <= {0, 1} else points


def spaced_axis(
    cells: Array, schema: Schema, column: int, percentiles: Any, resolution: int | None
) -> GridAxis:
    """Use the distinct values if they are few or `resolution` is None, or else an even grid."""
    present = cells[np.isfinite(cells)]
    if not len(present):
        raise ValueError(f"X has no known value in {schema.mention(column)}. Give custom_values.")
    points = np.unique(present)
    if resolution is not None and len(points) >= resolution:
        # In halves, because the distance between two finite numbers may not be finite.
        low, high = np.quantile(present / 2, percentiles)
        if low == high:
            low, high = points[0] / 2, points[-1] / 2
        points = 2 * np.linspace(low, high, resolution)
    return GridAxis(points, table_values(points, schema, column))


def given_axis(values: Any, schema: Schema, column: int) -> GridAxis:
    """Encode a feature's `custom_values` as its values in X would be encoded."""
    cells = np.fromiter(values, object) if np.ndim(values) == 1 else np.empty(0)
    if not len(cells):
        raise ValueError(f"custom_values needs a flat list of values for {schema.mention(column)}.")
    if column in schema.time_zones and isinstance(cells[0], np.datetime64):
        # NumPy's dates cannot have a zone. As in `table_values`, they are in UTC.
        schema = replace(schema, time_zones={})
    with naming_column(schema, column):
        points = values_of(as_in_training(object_column(cells), schema, column), schema, column)
    is_text = any(isinstance(cell, str) for cell in cells)
    return GridAxis(np.array(points, np.float64), cells if is_text else np.asarray(values))

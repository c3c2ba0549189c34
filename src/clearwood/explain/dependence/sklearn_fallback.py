"""Partial dependence of pipelines and other libraries' models, computed by scikit-learn.

It accepts neither integer features nor polars and Arrow tables, and missing values can spoil its
grids. So it is given floats, pandas, and the grids that our own models would get.
"""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from clearwood.data.containers import chosen_columns
from clearwood.data.schema import Schema
from clearwood.explain.dependence.grids import spaced_axis
from clearwood.explain.feature_groups import position_of, positions_of


def with_floats(X: Any, column: int) -> Any:
    """Cast an integer feature to float, so that it can take the grid's values."""
    if isinstance(X, np.ndarray):
        return X.astype(np.float64)
    X = X.copy(deep=False)
    X.isetitem(column, X.iloc[:, column].astype(np.float64))
    return X


def by_scikit_learn(options: dict[str, Any]) -> Any:
    """Compute `partial_dependence` from its arguments, with the extra fields of our result."""
    import pandas as pd
    from sklearn import inspection

    X, names = options["X"], options["feature_names"]
    if issparse(X):
        raise TypeError("With this model X cannot be sparse. Pass X.toarray().")
    if not isinstance(X, pd.DataFrame):
        X = X.to_pandas() if hasattr(X, "to_pandas") else np.asarray(X)
    names = getattr(X, "columns", None) if names is None else names
    schema = Schema(np.zeros(X.shape[1]), None if names is None else tuple(map(str, names)))
    columns = positions_of(schema, options["features"])
    discrete = chosen_columns(options["categorical_features"], schema.width, schema.names)
    given = options["custom_values"] or {}
    grids = {position_of(schema, key): values for key, values in given.items()}
    for column in columns:
        cells = pd.Series(X[:, column]) if isinstance(X, np.ndarray) else X.iloc[:, column]
        kind = cells.infer_objects().dtype.kind
        discrete[column] |= kind in "Ob"
        if cells.dtype.kind in "iu" and not discrete[column]:
            X = with_floats(X, column)
        if column not in grids and discrete[column]:
            grids[column] = cells.dropna().drop_duplicates().sort_values().to_numpy()
        elif column not in grids and kind in "iuf":
            numbers = cells.to_numpy(np.float64, na_value=np.nan)
            spacing = options["percentiles"], options["grid_resolution"]
            grids[column] = spaced_axis(numbers, schema, column, *spacing).points
    prepared = {"X": X, "features": columns, "categorical_features": discrete}
    result = inspection.partial_dependence(**options | prepared | {"custom_values": grids})
    result.feature_names = [schema.name(column) for column in columns]
    result.is_categorical = discrete[columns].tolist()
    classes = getattr(options["estimator"], "classes_", None)
    result.output_names = None if classes is None else classes[len(classes) == 2 :].tolist()
    result.classes = None if classes is None else classes.tolist()
    return result

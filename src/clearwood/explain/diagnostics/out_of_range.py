"""Feature values outside the range of the training set."""

from typing import Any

import numpy as np
from scipy.sparse import csc_array, vstack

from clearwood.data.features import SparseFeatures
from clearwood.data.schema import Ranges
from clearwood.estimators.base import model_of
from clearwood.explain.feature_groups import names_of
from clearwood.runtime.arrays import Array


def are_outside(rows: Array, ranges: Ranges) -> Array:
    """An unseen label is infinite, and an empty column's range is NaN, so neither is inside."""
    inside = (ranges.lowest <= rows) & (rows <= ranges.highest)
    return np.asarray(~(inside | (np.isnan(rows) & ranges.has_missing)))


def out_of_range(model: Any, X: Any) -> Any:
    """Mark the values for which a model has to extrapolate.

    Trees predict the same for a value beyond the training range as for one at its edge.
    These are marked:

    - a number, date or ordered category below the minimum or above the maximum in training;
    - a category not seen in training;
    - a missing value in a feature that had none.

    Each feature is checked alone: a new combination of familiar values is not marked.

    Parameters
    ----------
    model : estimator
        A fitted tree or forest, but not one converted from scikit-learn, which does not keep
        the training ranges.
    X : array-like or dataframe of shape (n_samples, n_features)
        The samples to check.

    Returns
    -------
    DataFrame of bool, of shape (n_samples, n_features)
        With X's index if it has one, and with sparse columns if X is sparse.
        ``.any(axis=1)`` marks the samples.

    Examples
    --------
    >>> import pandas as pd
    >>> from clearwood import DecisionTreeRegressor, out_of_range
    >>> seen = pd.DataFrame({"age": [20, 60], "town": ["Ayr", "Bath"]})
    >>> tree = DecisionTreeRegressor().fit(seen, [1, 2])
    >>> out_of_range(tree, pd.DataFrame({"age": [35, 90], "town": ["Cork", "Ayr"]}))
         age   town
    0  False   True
    1   True  False
    """
    import pandas as pd

    fitted = model_of(model)
    schema, ranges = fitted.schema, fitted.ranges
    if ranges is None:
        raise ValueError(
            "The model was converted from scikit-learn, which does not keep the range of each "
            "training column. Fit it with clearwood to use out_of_range."
        )
    features = model._features(X)
    blocks = features.blocks(0, features.shape[0])
    names = names_of(schema)
    index = X.index if hasattr(X, "iloc") else None
    if isinstance(features, SparseFeatures):
        marked = vstack([csc_array(are_outside(block, ranges)) for _, block in blocks])
        return pd.DataFrame.sparse.from_spmatrix(marked, index, names)
    marks = np.empty(features.shape, np.bool_)
    for first, block in blocks:
        marks[first : first + len(block)] = are_outside(block, ranges)
    return pd.DataFrame(marks, index, names, copy=False)

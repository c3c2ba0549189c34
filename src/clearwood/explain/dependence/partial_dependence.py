"""Partial dependence: the predictions if every sample had the same value of a feature."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from clearwood.data.containers import chosen_columns
from clearwood.data.features import Features
from clearwood.data.schema import Kind, Schema
from clearwood.data.targets import checked_weights
from clearwood.estimators.base import TreeEstimator, model_of
from clearwood.explain.contributions import value_names
from clearwood.explain.dependence.grids import check_spacing, given_axis, spaced_axis
from clearwood.explain.dependence.kernel import TILE, GridTile, add_tile, with_grid_splits
from clearwood.explain.dependence.sklearn_fallback import by_scikit_learn
from clearwood.explain.feature_groups import position_of, positions_of
from clearwood.model.model import Model
from clearwood.model.prediction.predict import TRAVERSALS_PER_THREAD
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_if_slow
from clearwood.runtime.threads import run_tasks, thread_count

KINDS = ("average", "individual", "both")
# The samples are divided in the same way for any number of threads, so sums keep their order.
MIN_TASKS, MAX_TASK_ROWS = 16, 2048
NO_WEIGHTS = np.empty(0)


def predict_on_grid(
    model: Model,
    features: Features,
    axes: dict[int, Array],
    weights: Array | None,
    n_jobs: int | None,
    verbose: bool | None,
) -> Array:
    """Predict in shape (n_samples, *grid, value_width). With `weights`, sum over the samples."""
    first, *others = axes.values()
    # All features after the first make up the second axis together.
    points = [first, *(mesh.ravel() for mesh in np.meshgrid(*others, indexing="ij"))]
    sizes, value_width = (len(first), len(points[1]) if others else 1), model.outputs.value_width
    routes, masks = with_grid_splits(model.routes, list(axes), points)
    n_rows, n_trees = features.shape[0], len(model.trees)
    found = np.zeros((n_rows if weights is None else 1, *sizes, value_width))
    size = min(max(n_rows // MIN_TASKS, TRAVERSALS_PER_THREAD // n_trees, 1), MAX_TASK_ROWS)

    def predict_part(task: int, worker: int) -> Array | float:
        """Fill in some samples of `found` or, with weights, return those samples' sum."""
        total = np.zeros_like(found) if weights is not None else None
        for start, block in features.blocks(task * size, min(n_rows, (task + 1) * size)):
            rows = slice(start, start + len(block))
            differences = (found[rows] if total is None else total).reshape(-1, value_width)
            factors = NO_WEIGHTS if weights is None else weights[rows]
            for tile, other in product(*(range(-(-length // TILE)) for length in sizes)):
                add_tile(routes, block, GridTile(sizes, masks, (tile, other), factors, differences))
            advance(len(block))
        return 0.0 if total is None else total

    with progress_if_slow("Varying the column", n_rows, verbose) as advance:
        collect = None if weights is None else found.__iadd__
        run_tasks(predict_part, -(-n_rows // size), thread_count(n_jobs), collect)
    # The walks leave differences between neighbouring points.
    for axis in (1, 2):
        np.cumsum(found, axis, out=found)
    found /= n_trees
    if model.outputs.classes:
        np.clip(found, 0, 1, out=found)
    return found.reshape(len(found), *map(len, axes.values()), value_width)


def check_choices(model: Model, response_method: str, method: str, kind: str) -> None:
    classes = model.outputs.classes
    if classes and len(classes) > 1:
        raise ValueError("Multiclass-multioutput estimators are not supported. Fit one output.")
    if response_method != "auto" and not (classes and response_method == "predict_proba"):
        raise ValueError(f'response_method must be "auto" for this model. Got {response_method!r}.')
    if method not in ("auto", "brute"):
        raise ValueError(
            f'method must be "auto" or "brute", which averages over X. Got {method!r}.'
        )
    if kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(KINDS)}. Got {kind!r}.")


def renamed(schema: Schema, names: Any) -> Schema:
    if names is None:
        return schema
    if len(set(names)) != schema.width:
        raise ValueError(f"feature_names must be {schema.width} different names.")
    return Schema(schema.kinds, tuple(map(str, names)), schema.levels, schema.time_zones)


def partial_dependence(
    estimator: Any,
    X: Any,
    features: Any,
    *,
    sample_weight: Any = None,
    categorical_features: Any = None,
    feature_names: Any = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: dict[Any, Any] | None = None,
    method: str = "auto",
    kind: str = "average",
    verbose: bool | None = None,
) -> Any:
    """Compute the partial dependence of the predictions on one or two features.

    The results equal those of scikit-learn's ``method="brute"``, for regressors too. Integers,
    missing values, categories and dates need no preprocessing. An estimator that is not one of
    clearwood's trees or forests is passed to scikit-learn.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator or pipeline.
    X : array-like or dataframe of shape (n_samples, n_features)
        The samples to average over.
    features : str or int, or a list, slice or boolean mask of them
        The features to vary.
    sample_weight, feature_names, response_method, percentiles, grid_resolution, custom_values
        As in `sklearn.inspection.partial_dependence`. For dates with a time zone,
        `datetime64` values are in UTC.
    categorical_features : array-like of str, int or bool, default=None
        Numeric features whose grid is all their distinct values, as for categorical ones.
    method : {"auto", "brute"}, default="auto"
    kind : {"average", "individual", "both"}, default="average"
        Whether to return the average over samples, each sample's curve (ICE), or both.
    verbose : bool, default=None
        Whether to show a progress bar. If None, show one on a terminal once the work is slow.

    Returns
    -------
    Bunch
        `grid_values` for each feature; `average` of shape (n_outputs, *grid); `individual` of
        shape (n_outputs, n_samples, *grid); `feature_names`, `is_categorical`, `output_names`
        and `classes`. For binary classification only the second class is returned.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor, partial_dependence
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> partial_dependence(DecisionTreeRegressor().fit(X, [0, 2, 10, 12]), X, 0).average
    array([[ 1., 11.]])
    """
    if not isinstance(estimator, TreeEstimator):
        # So far the only locals are the arguments.
        options = {k: v for k, v in locals().items() if k != "verbose"}
        check_spacing(percentiles, grid_resolution)
        return by_scikit_learn(options | {"method": "brute" if method == "auto" else method})
    model, table = model_of(estimator), estimator._features(X)
    check_choices(model, response_method, method, kind)
    check_spacing(percentiles, grid_resolution)
    schema = renamed(model.schema, feature_names)
    columns = positions_of(schema, features)
    if not columns or len(set(columns)) < len(columns):
        raise ValueError(f"features must name one column, or different ones. Got {features!r}.")
    discrete = np.isin(schema.kinds, (Kind.CATEGORY, Kind.ORDERED, Kind.BOOLEAN))
    discrete |= chosen_columns(categorical_features, table.shape[1], schema.names)
    given = {position_of(schema, key): values for key, values in (custom_values or {}).items()}
    axes = {}
    for column in columns:
        if column in given:
            axes[column] = given_axis(given[column], schema, column)
        else:
            cells = table.columns(column, column + 1)[0]
            resolution = None if discrete[column] else grid_resolution
            axes[column] = spaced_axis(cells, schema, column, percentiles, resolution)
    weights = checked_weights(1.0 if sample_weight is None else sample_weight, table.shape[0])
    assert weights is not None
    fractions = weights / weights.sum() if kind == "average" else None
    points = {column: axis.points for column, axis in axes.items()}
    found = predict_on_grid(model, table, points, fractions, estimator.n_jobs, verbose)
    outputs, shown = value_names(model), slice(None)
    if model.outputs.classes and model.outputs.value_width == 2:
        shown = slice(1, 2)
    found = np.moveaxis(found[..., shown], -1, 0)
    result = Bunch(
        grid_values=[axis.values for axis in axes.values()],
        feature_names=[schema.name(column) for column in columns],
        is_categorical=discrete[columns].tolist(),
        output_names=outputs and outputs[shown],
        classes=outputs if model.outputs.classes else None,
    )
    if kind != "individual":
        result.average = found[:, 0] if kind == "average" else np.average(found, 1, weights)
    if kind != "average":
        result.individual = found
    return result

"""Lazy predictions, one partition at a time."""

from dataclasses import dataclass, replace
from typing import Any

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta
from distributed import default_client

from clearwood.dask.graph import by_rows
from clearwood.dask.transport import Payload, place, placed
from clearwood.data.containers import column_names, conform, open_table
from clearwood.estimators.base import Classifier, Regressor, model_of
from clearwood.model.model import Model
from clearwood.model.prediction.predict import predict_values
from clearwood.runtime.arrays import Array

# A local table is split into partitions of this many rows.
LOCAL_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class BlockPredictor:
    model: Model
    classes: Any
    """The estimator's ``classes_``; None for a regressor."""

    def predictions(self, values: Array, proba_columns: slice | None) -> Array:
        """Return one output's class probabilities, or else the output of `predict`."""
        if proba_columns is not None:
            return values[:, proba_columns]
        reader = Regressor() if self.classes is None else Classifier()
        reader._model, reader.classes_ = self.model, self.classes
        return reader._labels(values)

    def empty_output(self, proba_columns: slice | None) -> Array:
        return self.predictions(np.empty((0, self.model.outputs.value_width)), proba_columns)


def predict_block(
    block: Any, payload: Payload[BlockPredictor], proba_columns: slice | None
) -> Array:
    predictor = payload.content
    if block.shape[0] == 0:
        return predictor.empty_output(proba_columns)
    features = conform(open_table(block), predictor.model.schema)
    return predictor.predictions(predict_values(predictor.model, features, n_jobs=1), proba_columns)


def as_pandas(predictions: Array, index: pd.Index, columns: Any) -> Any:
    # Left to itself, pandas would give text one type here and another in an empty partition.
    dtype = "str" if predictions.dtype.kind in "OUT" else predictions.dtype
    if predictions.ndim == 1:
        return pd.Series(predictions, index, dtype, name="prediction")
    return pd.DataFrame(predictions, index, columns, dtype)


def predict_partition(
    part: pd.DataFrame,
    payload: Payload[BlockPredictor],
    proba_columns: slice | None,
    labels: Payload[Any],
) -> Any:
    return as_pandas(predict_block(part, payload, proba_columns), part.index, labels.content)


def partitioned(X: Any) -> Any:
    if isinstance(X, pd.DataFrame):
        with dask.config.set({"dataframe.convert-string": False}):
            return dd.from_pandas(X, chunksize=LOCAL_ROWS, sort=False)
    if isinstance(X, np.ndarray) and X.ndim == 2:
        return da.from_array(X, chunks=(LOCAL_ROWS, -1), name=False)
    if isinstance(X, dd.DataFrame) or (isinstance(X, da.Array) and X.ndim == 2):
        return X
    raise TypeError(
        f"X must be a Dask, pandas or NumPy table of rows and columns, not {type(X).__name__}. "
        "The model's own predict takes any local table."
    )


def check_columns(estimator: Any, X: Any) -> None:
    """Validate the features eagerly, instead of when the result is computed."""
    schema = model_of(estimator).schema
    names = column_names(X.columns.tolist()) if isinstance(X, dd.DataFrame) else None
    if names != schema.names:
        estimator._check_names(names)
    if not np.isnan(X.shape[1]):
        estimator._check_width(X.shape[1])


def shared(predictor: BlockPredictor) -> Any:
    """Make the model one task, which a worker fetches once for all its partitions."""
    try:
        client = default_client()
    except ValueError:
        return dask.delayed(Payload(predictor), traverse=False)
    return dask.delayed(placed)(place(client, predictor))


def predict(model: Any, X: Any, *, probabilities: bool = False) -> Any:
    """Predict lazily, with any fitted tree or forest.

    If there is a current client the model is sent to its cluster now, and reaches each worker
    once. Otherwise the result can be computed by any of Dask's schedulers.

    Parameters
    ----------
    model : a fitted tree or forest
    X : Dask DataFrame or array
        A pandas DataFrame or a NumPy array is split into partitions.
    probabilities : bool, default=False
        Whether to return the output of `predict_proba` instead of `predict`.

    Returns
    -------
    Dask collection
        With X's partitions. For an array, an array. For a DataFrame, a Series named
        ``prediction`` with X's index, or a DataFrame with a column for each class or output.
        The probabilities of several outputs are a list of those.

    Examples
    --------
    >>> import dask.array as da
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
    >>> proba = predict(forest, da.from_array(X, chunks=50), probabilities=True)
    >>> proba[0].compute(scheduler="threads")
    array([1., 0., 0.])
    """
    fitted, X = model_of(model), partitioned(X)
    classes = fitted.outputs.classes
    if probabilities and classes is None:
        raise ValueError(f"{type(model).__name__} predicts numbers, so it has no probabilities.")
    check_columns(model, X)
    # A weighted sampler has an entry per training sample, and prediction does not need it.
    predictor = BlockPredictor(replace(fitted, bags=None), model.classes_ if classes else None)
    payload = shared(predictor)

    def lazily(proba_columns: slice | None, columns: Any = None) -> Any:
        like = predictor.empty_output(proba_columns)
        if isinstance(X, dd.DataFrame):
            meta = as_pandas(like, make_meta(X).index, columns)
            return X.map_partitions(
                predict_partition,
                payload,
                proba_columns,
                Payload(columns),
                meta=meta,
                enforce_metadata=False,
            )
        rows = by_rows(X)
        shape = {"drop_axis": 1} if like.ndim == 1 else {"chunks": (rows.chunks[0], like.shape[1:])}
        return rows.map_blocks(predict_block, payload, proba_columns, meta=like, **shape)

    if not probabilities or classes is None:
        return lazily(None)
    by_output = [lazily(*output) for output in zip(fitted.outputs.slots, classes, strict=True)]
    return by_output if len(by_output) > 1 else by_output[0]

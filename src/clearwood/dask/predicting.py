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

from clearwood.dask.partitions import by_rows
from clearwood.dask.transport import Payload, place, placed
from clearwood.data.containers import column_names, conform, open_table
from clearwood.estimators.base import Classifier, Regressor, model_of
from clearwood.model.model import Model
from clearwood.model.prediction.predict import predict_values
from clearwood.runtime.arrays import Array

# A local table is cut into partitions of this many rows.
LOCAL_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Predictor:
    model: Model
    classes: Any
    """The estimator's ``classes_``; None for numbers."""

    def answers(self, slots: Array, shares: slice | None) -> Array:
        """Give the shares of some classes, or else what `predict` would."""
        if shares is not None:
            return slots[:, shares]
        reader = Regressor() if self.classes is None else Classifier()
        reader._model, reader.classes_ = self.model, self.classes
        return reader._labels(slots)

    def no_answers(self, shares: slice | None) -> Array:
        return self.answers(np.empty((0, self.model.outputs.value_width)), shares)


def predict_block(block: Any, payload: Payload[Predictor], shares: slice | None) -> Array:
    predictor = payload.content
    if block.shape[0] == 0:
        return predictor.no_answers(shares)
    features = conform(open_table(block), predictor.model.schema)
    return predictor.answers(predict_values(predictor.model, features, n_jobs=1), shares)


def labelled(answers: Array, index: pd.Index, columns: Any) -> Any:
    # Left to itself, pandas would give text one type here and another in an empty partition.
    dtype = "str" if answers.dtype.kind in "OUT" else answers.dtype
    if answers.ndim == 1:
        return pd.Series(answers, index, dtype, name="prediction")
    return pd.DataFrame(answers, index, columns, dtype)


def predict_partition(
    part: pd.DataFrame, payload: Payload[Predictor], shares: slice | None, labels: Payload[Any]
) -> Any:
    return labelled(predict_block(part, payload, shares), part.index, labels.content)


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
    """Refuse the wrong columns now, and not once the result is computed."""
    schema = model_of(estimator).schema
    names = column_names(X.columns.tolist()) if isinstance(X, dd.DataFrame) else None
    if names != schema.names:
        estimator._check_names(names)
    if not np.isnan(X.shape[1]):
        estimator._check_width(X.shape[1])


def shared(predictor: Predictor) -> Any:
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
        A pandas DataFrame or a NumPy array is cut into partitions.
    probabilities : bool, default=False
        Give what `predict_proba` would, and not what `predict` would.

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
    >>> shares = predict(forest, da.from_array(X, chunks=50), probabilities=True)
    >>> shares[0].compute(scheduler="threads")
    array([1., 0., 0.])
    """
    fitted, X = model_of(model), partitioned(X)
    classes = fitted.outputs.classes
    if probabilities and classes is None:
        raise ValueError(f"{type(model).__name__} predicts numbers, so it has no probabilities.")
    check_columns(model, X)
    # A bag drawn by weight has an entry for every training row, and predicting needs none.
    predictor = Predictor(replace(fitted, bags=None), model.classes_ if classes else None)
    payload = shared(predictor)

    def lazily(shares: slice | None, columns: Any = None) -> Any:
        like = predictor.no_answers(shares)
        if isinstance(X, dd.DataFrame):
            meta = labelled(like, make_meta(X).index, columns)
            return X.map_partitions(
                predict_partition,
                payload,
                shares,
                Payload(columns),
                meta=meta,
                enforce_metadata=False,
            )
        rows = by_rows(X)
        shape = {"drop_axis": 1} if like.ndim == 1 else {"chunks": (rows.chunks[0], like.shape[1:])}
        return rows.map_blocks(predict_block, payload, shares, meta=like, **shape)

    if not probabilities or classes is None:
        return lazily(None)
    by_output = [lazily(*output) for output in zip(fitted.outputs.slots, classes, strict=True)]
    return by_output if len(by_output) > 1 else by_output[0]

"""The quantile regression forest, which stores its training targets by leaf."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from clearwood.data.duplicates import find_copies
from clearwood.estimators.base import TrainingData
from clearwood.estimators.docstrings import with_shared_docs
from clearwood.estimators.ensemble import ForestRegressor
from clearwood.model.model import Model
from clearwood.model.quantile_fitting import (
    Calibration,
    find_intervals,
    fit_leaf_distributions,
    validation_error,
)
from clearwood.model.quantiles import Distributions, find_quantiles
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import thread_count


def check_quantiles(quantiles: Any) -> Array:
    try:
        array = np.array(quantiles, np.float64, ndmin=1)
    except (TypeError, ValueError):
        array = np.empty(0)
    if array.ndim != 1 or not len(array) or not ((array >= 0) & (array <= 1)).all():
        raise ValueError(
            f"quantiles must be numbers from 0 to 1, such as [0.1, 0.5, 0.9]. Got {quantiles!r}."
        )
    return array


@with_shared_docs
class QuantileForestRegressor(ForestRegressor):
    """A quantile regression forest, for quantiles and prediction intervals of one target.

    `predict` returns the mean, as `RandomForestRegressor` does, and that is what explanations
    and exports describe. Unlike any other model this one stores every training target, and
    so does a file saved from it.

    {parameters}

    {attributes}

    Notes
    -----
    `min_samples_leaf` and `max_features` default to other values than in `RandomForestRegressor`,
    because quantile estimates benefit from more varied neighbours.

    Duplicate samples, equal in X and y, are drawn together, so that an out-of-bag sample has no
    duplicate in the bag. They count as one sample for `min_samples_leaf`.

    `warm_start` needs the same data each time. After an edit of `estimators_` only `predict`
    works, until the next `fit`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from clearwood import QuantileForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> forest = QuantileForestRegressor(random_state=0).fit(X, y)
    >>> forest.predict_quantiles(X[:5], [0.25, 0.5, 0.75]).shape
    (5, 3)
    >>> forest.predict_interval(X[:5], coverage=0.8).shape
    (5, 2)
    """

    # Quantiles come from the leaves' targets, which no constraint could bind.
    monotonic_cst = None
    # The training targets by leaf with their calibration scores, and the trees that they index.
    _kept: dict[str, Array]
    _kept_for: Trees

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 2,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 0.6,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _grow(
        self, training: TrainingData, earlier: Model | None, copies: Array | None = None
    ) -> Model:
        _, features, targets, weights = training
        if targets.outputs.count != 1:
            raise ValueError(
                f"y has {targets.outputs.count} columns, but quantiles are of one target. "
                "Fit a QuantileForestRegressor for each."
            )
        if earlier is not None and earlier.fingerprint != training.fingerprint(self.n_jobs):
            raise ValueError(
                "warm_start needs the X and y of the earlier trees, in the same order, because "
                "all trees share the kept targets. Fit from the start."
            )
        y = targets.values[:, 0]
        if copies is None:
            copies = find_copies(features, y, weights, thread_count(self.n_jobs))
        model = super()._grow(training, earlier, copies)
        kept = fit_leaf_distributions(model, features, y, weights, copies, self.n_jobs)
        self._kept, self._kept_for = kept, model.trees
        return model

    def _check_kept(self) -> None:
        """Raise a ValueError unless the stored targets are safe to index with these trees."""
        model, attributes = self._fitted_model(), vars(self)
        # A forest that was just loaded has no `_kept_for` yet.
        if (
            not attributes.get("_kept")
            or attributes.get("_kept_for", model.trees) is not model.trees
        ):
            raise ValueError(
                "The forest has no training targets for its present trees, which were edited or "
                "grown elsewhere. Call fit again."
            )
        if fault := validation_error(self._kept, model):
            raise ValueError(f"The forest's kept targets are damaged: {fault}.")
        self._kept_for = model.trees

    def _distributions(self) -> Distributions:
        if self._fitted_model().trees is not vars(self).get("_kept_for"):
            self._check_kept()
        return Distributions(*(self._kept[name] for name in Distributions._fields))

    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        """Predict conditional quantiles of the target.

        Each is a quantile of the training targets, weighted by how often they share a leaf with
        the sample (Meinshausen, 2006). They are neither interpolated nor calibrated.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        quantiles : float or sequence of floats
            Between 0 and 1, in any order.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
        """
        kept, quantiles = self._distributions(), check_quantiles(quantiles)
        return find_quantiles(self._model, kept, self._features(X), quantiles, self.n_jobs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Predict calibrated prediction intervals.

        The bounds are a pair of quantiles, widened or narrowed until they cover that fraction of
        the training samples out of bag. They stay within the range of the training targets.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        coverage : float, default=0.9
            Between 0 and 1. It is marginal: it holds on average over the training distribution.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            Lower and upper bounds, both inclusive.
        """
        kept = self._distributions()
        if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
            raise ValueError(f"coverage must lie between 0 and 1, such as 0.9. Got {coverage!r}.")
        calibration = Calibration(self._kept["depths"], self._kept["misses"])
        if not len(calibration.depths):
            raise ValueError(
                "Intervals are calibrated on rows that trees left out, and there were none. "
                "Fit with bootstrap=True, or use predict_quantiles."
            )
        threshold = calibration.depth_for(coverage)
        if threshold == -np.inf:
            warnings.warn(
                f"{len(calibration.depths):,} out-of-bag rows are too few to vouch for a coverage "
                f"of {coverage}. Each interval is the whole range of the training targets.",
                stacklevel=2,
            )
        return find_intervals(self._model, kept, self._features(X), threshold, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

"""A regression forest that keeps its training targets, to predict quantiles and intervals."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from clearwood.data.duplicates import find_copies
from clearwood.estimators.base import Training
from clearwood.estimators.docstrings import with_parameters
from clearwood.estimators.ensemble import ForestRegressor
from clearwood.model.intervals import Calibration, fault_in, find_intervals, keep_targets
from clearwood.model.model import Model
from clearwood.model.quantiles import Distributions, find_quantiles
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import thread_count


def checked_levels(quantiles: Any) -> Array:
    try:
        levels = np.array(quantiles, np.float64, ndmin=1)
    except (TypeError, ValueError):
        levels = np.empty(0)
    if levels.ndim != 1 or not len(levels) or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(
            f"quantiles must be numbers from 0 to 1, such as [0.1, 0.5, 0.9]. Got {quantiles!r}."
        )
    return levels


@with_parameters
class QuantileForestRegressor(ForestRegressor):
    """A random forest that also predicts quantiles and intervals of one target.

    `predict` gives the mean, as `RandomForestRegressor` does, and that is what explanations
    and exports describe. Unlike any other model this one keeps every training target, and
    so does a file saved from it.

    {parameters}

    Attributes
    ----------
    estimators_, estimators_samples_, feature_importances_, oob_score_
    n_outputs_, n_features_in_, feature_names_in_, is_categorical_
    oob_prediction_
        As in scikit-learn.

    Notes
    -----
    `min_samples_leaf` and `max_features` have other defaults than in `RandomForestRegressor`,
    because quantiles gain from more varied neighbours.

    Copies of a row, equal in X and y, are drawn together, so that an out-of-bag row has no
    copy in the bag. To `min_samples_leaf` they are one row.

    `warm_start` needs the same table each time. After an edit of `estimators_` only `predict`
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
    # The training targets by leaf, with their calibration; and the trees whose leaves those are.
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
        self, training: Training, earlier: Model | None, copies: Array | None = None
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
        kept = keep_targets(model, features, y, weights, copies, self.n_jobs)
        self._kept, self._kept_for = kept, model.trees
        return model

    def _check_kept(self) -> None:
        """Raise a ValueError unless the kept arrays are safe to use with these very trees."""
        model, held = self._fitted_model(), vars(self)
        # A forest that was just loaded has no `_kept_for` yet.
        if not held.get("_kept") or held.get("_kept_for", model.trees) is not model.trees:
            raise ValueError(
                "The forest has no training targets for its present trees, which were edited or "
                "grown elsewhere. Call fit again."
            )
        if fault := fault_in(self._kept, model):
            raise ValueError(f"The forest's kept targets are damaged: {fault}.")
        self._kept_for = model.trees

    def _distributions(self) -> Distributions:
        if self._fitted_model().trees is not vars(self).get("_kept_for"):
            self._check_kept()
        return Distributions(*(self._kept[name] for name in Distributions._fields))

    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        """Give quantiles of each row's target, as rows by quantiles.

        Each is the lowest training target with at least that share of the row's
        neighbours at or below it (Meinshausen, 2006). They are not calibrated.

        Parameters
        ----------
        X : table with the model's columns
        quantiles : float or sequence of floats
            From 0 to 1, in any order.
        """
        kept, levels = self._distributions(), checked_levels(quantiles)
        return find_quantiles(self._model, kept, self._features(X), levels, self.n_jobs)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Give for each row a lowest and a highest value, both of which count as covered.

        They are a pair of quantiles, moved in or out until they cover that share of the
        training rows when each is predicted by the trees that did not draw it. They never
        leave the range of the training targets.

        Parameters
        ----------
        X : table with the model's columns
        coverage : float, default=0.9
            Between 0 and 1. It holds on average over rows like those of training.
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
        depth = calibration.depth_for(coverage)
        if depth == -np.inf:
            warnings.warn(
                f"{len(calibration.depths):,} out-of-bag rows are too few to vouch for a coverage "
                f"of {coverage}. Each interval is the whole range of the training targets.",
                stacklevel=2,
            )
        return find_intervals(self._model, kept, self._features(X), depth, self.n_jobs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags

"""Base classes of trees and forests: input validation, prediction, scoring and pickling."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from clearwood.data.containers import conform, describe, open_table
from clearwood.data.features import ColumnFeatures, Features
from clearwood.data.fingerprint import Fingerprint, fingerprint_of
from clearwood.data.schema import UNSEEN, Schema
from clearwood.data.small_inputs import read_few_rows
from clearwood.data.targets import (
    Targets,
    as_array,
    checked_weights,
    class_targets,
    exceeds_int64,
    number_targets,
    target_columns,
)
from clearwood.estimators.parameters import (
    CLASS_CRITERIA,
    CONSTRAINTS,
    NUMBER_CRITERIA,
    ParamCheck,
    check_parameters,
    check_poisson_targets,
    one_of,
)
from clearwood.estimators.state import (
    FORMAT_KEY,
    check_format,
    estimator_state,
    refusing_damage,
    restore,
)
from clearwood.model.model import Model
from clearwood.model.prediction.predict import predict_block, predict_values
from clearwood.model.statistics import impurity_importances
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import thread_count

MAX_NAMES_LISTED = 5
# More classes than this, with under two samples each, suggest that y is a regression target.
MANY_CLASSES = 20


class TrainingData(NamedTuple):
    """The validated arguments of `fit`."""

    schema: Schema
    features: Features
    targets: Targets
    weights: Array | None

    def fingerprint(self, n_jobs: int | None) -> Fingerprint:
        return fingerprint_of(self.features, self.targets, thread_count(n_jobs))


def format_names(heading: str, names: set[str]) -> str:
    lines = [f"- {name}\n" for name in sorted(names)]
    if len(lines) > MAX_NAMES_LISTED:
        lines[MAX_NAMES_LISTED:] = ["- ...\n"]
    return f"{heading}:\n" + "".join(lines) if names else ""


def refuse_new_levels(features: Features, schema: Schema) -> None:
    """Raise if a warm start's X has categories that the earlier `schema` lacks."""
    if isinstance(features, ColumnFeatures):
        for column in schema.levels:
            if (features.arrays[column] == UNSEEN).any():
                raise ValueError(
                    f"warm_start cannot add levels to {schema.mention(column)}. Fit from the start."
                )


def check_n_outputs(n_outputs: int, earlier: Model | None) -> None:
    if earlier is not None and n_outputs != earlier.outputs.count:
        raise ValueError(
            f"y must have {earlier.outputs.count} column(s), as for the earlier trees."
        )


def model_of(estimator: Any) -> Model:
    """Return the fitted `Model` of a clearwood estimator, or raise a `TypeError`."""
    if not isinstance(estimator, TreeEstimator):
        raise TypeError(
            f"Expected a clearwood tree or forest, not {type(estimator).__name__}. "
            "clearwood.from_sklearn converts scikit-learn's. Of a pipeline pass the last step, "
            "and of a search its best_estimator_."
        )
    return estimator._fitted_model()


class TreeEstimator(MultiOutputMixin, BaseEstimator):
    """An estimator whose fitted state is a `Model`."""

    _allowed: ClassVar[dict[str, ParamCheck]] = CONSTRAINTS
    _model: Model
    criterion: str
    class_weight: Any
    categorical_features: Any
    n_jobs: int | None
    classes_: Any
    n_classes_: Any
    # Set on the trees of a forest, which are given arrays as often as dataframes.
    _warns_of_names = True

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of ``__init__`` under their own names, as scikit-learn asks."""
        self.__dict__.update({k: v for k, v in arguments.items() if k not in ("self", "__class__")})

    def _check_arguments(self, y: Any) -> None:
        criteria = CLASS_CRITERIA if isinstance(self, ClassifierMixin) else NUMBER_CRITERIA
        check_parameters(self, self._allowed | {"criterion": one_of(criteria)})
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )

    def _read_training(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        earlier: Model | None = None,
        keep_names: bool = True,
    ) -> TrainingData:
        """Validate parameters and data, against the `earlier` model's features and classes too."""
        self._check_arguments(y)
        is_classifier = isinstance(self, ClassifierMixin)
        if earlier is None:
            schema, features = describe(open_table(X), self.categorical_features)
            schema = schema if keep_names else replace(schema, names=None)
        else:
            schema, features = earlier.schema, self._features(X)
            refuse_new_levels(features, schema)
        n_samples = features.shape[0]
        columns = target_columns(y, n_samples)
        check_n_outputs(columns.shape[1], earlier)
        if is_classifier:
            targets = class_targets(columns, earlier.outputs if earlier else None)
        else:
            targets = number_targets(columns)
        has_one_label = is_classifier and columns.shape[1] == 1
        if (
            has_one_label
            and n_samples > MANY_CLASSES
            and targets.outputs.value_width > round(n_samples / 2)
        ):
            warnings.warn(
                "The number of unique classes is greater than 50% of the number of samples. "
                "If y is a quantity, use a regressor.",
                stacklevel=3,
            )
        weights = checked_weights(sample_weight, n_samples)
        if self.criterion == "poisson":
            check_poisson_targets(targets, weights)
        return TrainingData(schema, features, targets, weights)

    def _adopt(self, model: Model) -> None:
        """Store a model, and set the fitted attributes that derive from it."""
        self._model = model
        schema, classes = model.schema, model.outputs.classes
        self.n_features_in_, self.n_outputs_ = schema.width, model.outputs.count
        for name in ("feature_names_in_", "origin_"):
            self.__dict__.pop(name, None)
        if schema.names:
            self.feature_names_in_ = np.array(schema.names, object)
        self.is_categorical_ = None
        if schema.levels:
            self.is_categorical_ = np.isin(np.arange(schema.width), list(schema.levels))
        if classes:
            sizes = [len(labels) for labels in classes]
            self.classes_ = list(classes) if len(classes) > 1 else classes[0]
            self.n_classes_ = np.array(sizes) if len(classes) > 1 else sizes[0]

    def _fitted_model(self) -> Model:
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    def _check_names(self, given: tuple[str, ...] | None) -> None:
        fitted, name = self._model.schema.names, type(self).__name__
        if fitted and given:
            unseen = format_names("Feature names unseen at fit time", set(given) - set(fitted))
            absent = format_names(
                "Feature names seen at fit time, yet now missing", set(fitted) - set(given)
            )
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + (
                    unseen + absent
                    or "Feature names must be in the same order as they were in fit.\n"
                )
            )
        if self._warns_of_names and given:
            warnings.warn(
                f"X has feature names, but {name} was fitted without feature names", stacklevel=4
            )
        elif self._warns_of_names:
            warnings.warn(
                f"X does not have valid feature names, but {name} was fitted with feature names",
                stacklevel=4,
            )

    def _check_width(self, n_features: int) -> None:
        if n_features != self._model.schema.width:
            raise ValueError(
                f"X has {n_features} features, but {type(self).__name__} "
                f"is expecting {self._model.schema.width} features as input."
            )

    def _features(self, X: Any, check_names: bool = True) -> Features:
        """Validate X for prediction, against the features seen in `fit`."""
        schema = self._fitted_model().schema
        source = open_table(X)
        if check_names and source.names != schema.names:
            self._check_names(source.names)
        self._check_width(source.shape[1])
        return conform(source, schema)

    def _labels(self, values: Array) -> Array:
        """Convert leaf values of shape (n_samples, value_width) to the output of `predict`."""
        raise NotImplementedError

    def _predict_values(self, X: Any, check_names: bool = True) -> Array:
        model = self._fitted_model()
        block = read_few_rows(X, model.schema)
        if block is None:
            return predict_values(model, self._features(X, check_names), self.n_jobs)
        return predict_block(model, block, self.n_jobs)

    @property
    def feature_importances_(self) -> Array:
        """Normalized mean decrease in impurity per feature; all zeros if there is no split."""
        return impurity_importances(self._fitted_model())

    def __getstate__(self) -> dict[str, Any]:
        """Once fitted, pickle the versioned state that a model file holds."""
        if not self.__sklearn_is_fitted__():
            return dict(super().__getstate__())
        self._fitted_model()
        return estimator_state(self, super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        if FORMAT_KEY not in state:
            super().__setstate__(state)
            return
        check_format(state[FORMAT_KEY], "The pickled model")
        with refusing_damage("The pickled model"):
            restore(self, state)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        if tags.classifier_tags:
            tags.classifier_tags.multi_label = True
        return tags


class Classifier(ClassifierMixin, TreeEstimator):
    def _split_by_output(self, values: Array) -> Any:
        outputs = self._model.outputs.slots
        return values if len(outputs) == 1 else [values[:, output].copy() for output in outputs]

    def _labels(self, values: Array) -> Array:
        class_indices = self._model.outputs.predicted_classes(values)
        if len(class_indices) == 1:
            return np.asarray(self.classes_.take(class_indices[0]))
        pairs = zip(self.classes_, class_indices, strict=True)
        return np.column_stack([known.take(chosen) for known, chosen in pairs])

    def predict(self, X: Any) -> Array:
        """Predict the most probable class of each sample; on a tie, the first in `classes_`.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        return self._labels(self._predict_values(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on X and y. With several outputs, all must be correct."""
        from sklearn.metrics import accuracy_score

        predicted = self.predict(X)
        # On a small table, scikit-learn's checks of plain labels take longer than a fit.
        is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuU"
        is_alike = is_plain and (y.shape, y.dtype.kind) == (predicted.shape, predicted.dtype.kind)
        if is_alike and sample_weight is None:
            return float(np.count_nonzero(predicted == y) / len(y))
        y_true = target_columns(y, len(predicted))
        if any(map(exceeds_int64, self._model.outputs.classes or ())):
            # scikit-learn would take such classes for a continuous target.
            correct = (y_true == predicted.reshape(len(y_true), -1)).all(axis=1)
            return float(np.average(correct, weights=checked_weights(sample_weight, len(y_true))))
        weights = None if sample_weight is None else as_array(sample_weight)
        return float(accuracy_score(y, predicted, sample_weight=weights))

    def predict_proba(self, X: Any) -> Any:
        """Predict class probabilities: the class fractions in the leaf, averaged over trees.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes), or a list of one per output
            Columns are in the order of `classes_`.
        """
        return self._split_by_output(self._predict_values(X))

    def predict_log_proba(self, X: Any) -> Any:
        """Predict class log-probabilities, in the shape of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return self._split_by_output(np.log(self._predict_values(X)))


class Regressor(RegressorMixin, TreeEstimator):
    class_weight = None

    def _labels(self, values: Array) -> Array:
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> Array:
        """Predict the target of each sample: the leaf value, averaged over trees.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        return self._labels(self._predict_values(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the coefficient of determination R² on X and y, averaged over outputs."""
        from sklearn.metrics import r2_score

        predicted = self.predict(X)
        # scikit-learn's conversion would hide the nulls of a chunked Arrow dictionary.
        y_true = y if type(y) is np.ndarray else target_columns(y, len(predicted))
        weights = None if sample_weight is None else as_array(sample_weight)
        return float(r2_score(y_true, predicted, sample_weight=weights))

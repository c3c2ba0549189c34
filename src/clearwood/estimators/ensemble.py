"""Base classes of the forests: the fit sequence, out-of-bag scores and access to the trees."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from scipy.sparse import hstack
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_random_state

from clearwood.data.schema import Schema
from clearwood.data.targets import Targets
from clearwood.estimators.base import Classifier, Regressor, TrainingData, TreeEstimator, model_of
from clearwood.estimators.parameters import (
    CONSTRAINTS,
    FOREST_POLICY,
    NONE,
    UNLIMITED,
    WEIGHTS,
    one_of,
    tree_params_of,
)
from clearwood.estimators.plan import ForestPlan, collecting_trees, n_bootstrap_samples
from clearwood.estimators.structure import paths_to
from clearwood.estimators.trees import DecisionTree, DecisionTreeClassifier, DecisionTreeRegressor
from clearwood.estimators.weights import class_factors, with_class_weights
from clearwood.model.bootstrap import make_sampler
from clearwood.model.model import Model
from clearwood.model.prediction.predict import (
    check_warm_out_of_bag,
    find_leaves,
    predict_out_of_bag,
)
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import thread_count

OOB_ATTRIBUTES = ("oob_score_", "oob_decision_function_", "oob_prediction_")


class Backend(Protocol):
    """The steps of a forest's fit that depend on where the training data is."""

    def check_warm_oob(self, earlier: Model) -> None:
        """Raise unless the earlier trees can be scored out of bag on this data."""

    def grow(self, earlier: Model | None) -> Model:
        """Return a model of the earlier trees, if any, and the new ones."""

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        """Compute `oob_score_` and the out-of-bag predictions."""


class LocalBackend(NamedTuple):
    """Fits on this process's threads. `clearwood.dask` has the backends for a cluster."""

    forest: "Forest"
    training: TrainingData

    def check_warm_oob(self, earlier: Model) -> None:
        check_warm_out_of_bag(earlier, self.training.fingerprint(self.forest.n_jobs))

    def grow(self, earlier: Model | None) -> Model:
        return self.forest._grow(self.training, earlier)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        _, features, targets, weights = self.training
        values = predict_out_of_bag(model, features, self.forest.n_jobs)
        return self.forest._oob_attributes(values, targets, weights)


class Forest(TreeEstimator):
    """Base class of forests. `len`, indexing and iteration apply to `estimators_`."""

    _allowed: ClassVar = CONSTRAINTS | {
        "class_weight": WEIGHTS | one_of(["balanced", "balanced_subsample"]) | NONE
    }
    _tree_class: ClassVar[type[DecisionTree]]
    _splitter = "best"
    n_estimators: int
    bootstrap: bool
    oob_score: Any
    warm_start: bool
    max_samples: Any
    max_bins: int | None
    random_state: Any
    verbose: int
    _members: list[DecisionTree]
    _members_in_model: list[Model] | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest on the training set (X, y).

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            Training samples. Missing values and categorical features need no preprocessing.
            Dataframes may be pandas, polars or Arrow.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels or regression targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Relative sampling probabilities if `bootstrap` is set, and otherwise weights.

        Returns
        -------
        self
        """
        earlier = self._earlier_model()
        training = self._read_training(X, y, sample_weight, earlier)
        self._check_sampling(earlier)
        if training.targets.outputs.count == 1 and np.asarray(y).ndim == 2:
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        return self._fit(LocalBackend(self, training), earlier)

    def _fit(self, backend: Backend, earlier: Model | None) -> Self:
        """Fit to validated data, locally or on a cluster. `earlier` is a warm start's model."""
        if earlier is not None and self.oob_score:
            backend.check_warm_oob(earlier)
        if earlier is not None and self.n_estimators == len(earlier.trees):
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=3)
            model = earlier
        else:
            model = backend.grow(earlier)
        attributes = backend.oob_attributes(model) if self.oob_score else {}
        self._adopt(model)
        self.__dict__.update(attributes)
        return self

    def _earlier_model(self) -> Model | None:
        return self._fitted_model() if self.warm_start and self.__sklearn_is_fitted__() else None

    def _check_sampling(self, earlier: Model | None) -> None:
        if not self.bootstrap and self.max_samples is not None:
            raise ValueError(
                "`max_sample` cannot be set if `bootstrap=False`. "
                "Either switch to `bootstrap=True` or set `max_sample=None`."
            )
        if not self.bootstrap and self.oob_score:
            raise ValueError("Out of bag estimation only available if bootstrap=True")
        if earlier is not None and self.n_estimators < len(earlier.trees):
            raise ValueError(
                f"n_estimators={self.n_estimators} must be larger or equal to "
                f"len(estimators_)={len(earlier.trees)} when warm_start==True"
            )

    def _plan_trees(self, schema: Schema, targets: Targets, earlier: Model | None) -> ForestPlan:
        """Plan all but the sampling. Only the length and outputs of `targets` are used."""
        params = tree_params_of(self, schema, targets, self._splitter == "random", FOREST_POLICY)
        if earlier is not None and earlier.impurity != params.impurity:
            raise ValueError("warm_start cannot change the criterion. Fit from the start.")
        seeds = check_random_state(self.random_state).randint(UNLIMITED, size=self.n_estimators)
        new_seeds = seeds[len(earlier.trees) if earlier else 0 :].tolist()
        balance_subsample = bool(self.bootstrap) and self.class_weight == "balanced_subsample"
        return ForestPlan(
            schema,
            targets.outputs,
            params,
            self.max_bins,
            new_seeds,
            len(targets.values),
            balance_subsample,
        )

    def _plan(
        self,
        schema: Schema,
        targets: Targets,
        weights: Array | None,
        earlier: Model | None,
        copies: Array | None = None,
    ) -> ForestPlan:
        """Resolve the tree parameters, seeds, sample weights and bootstrap sampler."""
        plan = self._plan_trees(schema, targets, earlier)
        if not self.bootstrap:
            plan = replace(plan, class_factors=class_factors(self.class_weight, targets, weights))
        if not plan.balance_subsample:
            weights = with_class_weights(self.class_weight, targets, weights, weights)
        if not self.bootstrap:
            return replace(plan, weights=weights)
        total = plan.n_samples if weights is None else weights.sum()
        draws = n_bootstrap_samples(self.max_samples, plan.n_samples, total)
        sampler = make_sampler(plan.n_samples, draws, weights, copies)
        return replace(plan, weights=weights, sampler=sampler)

    def _grow(
        self, training: TrainingData, earlier: Model | None, copies: Array | None = None
    ) -> Model:
        """Grow the new trees. Samples with the same id in `copies` are drawn together."""
        schema, features, targets, weights = training
        plan = self._plan(schema, targets, weights, earlier, copies)
        threads = thread_count(self.n_jobs)
        with collecting_trees(plan, earlier, self.verbose > 0) as (joiner, collect):
            encoded = plan.encode(features, threads)
            plan.grow(encoded, targets, plan.seeds, threads, collect)
        fingerprint = training.fingerprint(self.n_jobs)
        return plan.assemble(joiner.finish(), encoded.ranges, fingerprint, earlier)

    def _oob_attributes(
        self, values: Array, targets: Targets, weights: Array | None
    ) -> dict[str, Any]:
        """Compute the fitted attributes from out-of-bag predictions."""
        scored = ~np.isnan(values[:, 0])
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {np.count_nonzero(~scored)} of {len(scored)} "
                "rows were drawn by every tree. oob_score_ leaves them out; use more trees.",
                stacklevel=5,
            )
        if weights is not None:
            scored &= weights > 0
        metric = self.oob_score if callable(self.oob_score) else None
        return self._score_oob(targets, values, scored, metric)

    def _score_oob(
        self, targets: Targets, values: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        raise NotImplementedError

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        for name in (*OOB_ATTRIBUTES, "_members", "_members_in_model"):
            self.__dict__.pop(name, None)

    @property
    def estimator(self) -> DecisionTree:
        """An unfitted tree of the kind that the forest grows, with default parameters."""
        tree = self._tree_class()
        tree.splitter = self._splitter
        return tree

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """Names of the parameters that the forest passes to its trees."""
        shared = vars(self._tree_class()).keys() & vars(self).keys()
        return tuple(sorted(shared - {"class_weight", "verbose"}))

    def _new_tree(self) -> DecisionTree:
        tree = self.estimator
        tree.__dict__.update({name: vars(self)[name] for name in self.estimator_params})
        return tree

    @property
    def estimator_(self) -> DecisionTree:
        """An unfitted tree with the forest's parameters."""
        self._fitted_model()
        return self._new_tree()

    @property
    def estimators_(self) -> list[DecisionTree]:
        """The fitted trees, which predict class indices. The forest follows edits of the list."""
        if "_members" not in vars(self):
            model = self._fitted_model()
            members = [self._member(model, index) for index in range(len(model.trees))]
            self._members_in_model = [tree._model for tree in members]
            self._members = members
        return self._members

    @estimators_.setter
    def estimators_(self, trees: list[DecisionTree]) -> None:
        self._members, self._members_in_model = list(trees), None

    def _member(self, model: Model, index: int) -> DecisionTree:
        tree = self._new_tree()
        tree._adopt(model.member(index))
        tree._warns_of_names = False
        tree.random_state = model.bags[index].seed if model.bags else None
        if model.outputs.classes:
            indices = [np.arange(float(len(labels))) for labels in model.outputs.classes]
            tree.classes_ = indices if len(indices) > 1 else indices[0]
        return tree

    def _fitted_model(self) -> Model:
        """Return the model, rebuilt if `estimators_` was edited or a tree in it refitted."""
        model = super()._fitted_model()
        if "_members" in vars(self):
            members = [model_of(tree) for tree in self._members]
            if members != self._members_in_model:
                model = self._model = forest_from_members(model, members)
                self._members_in_model = members
        return model

    @property
    def estimators_samples_(self) -> list[Array]:
        """Indices of each tree's in-bag samples, ascending and with repeats."""
        bags = self._fitted_model().bags
        if bags is None:
            raise AttributeError(
                "The forest does not know which rows its trees drew: it was converted, or drew "
                "them by weight from a table that no one worker of a cluster could hold."
            )
        return [bag.drawn_rows() for bag in bags]

    def __len__(self) -> int:
        return len(self._fitted_model().trees)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[DecisionTree]:
        return iter(self.estimators_)

    def apply(self, X: Any) -> Array:
        """Return the leaf index of each sample in each tree, as (n_samples, n_estimators)."""
        return find_leaves(self._fitted_model(), self._features(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """Return the nodes that each sample passes through in all trees.

        Returns
        -------
        indicator : sparse matrix of shape (n_samples, n_nodes)
        n_nodes_ptr : ndarray of shape (n_estimators + 1,)
            Tree `i` has the columns from ``n_nodes_ptr[i]`` up to ``n_nodes_ptr[i + 1]``.
        """
        trees = self._fitted_model().trees
        paths = [
            paths_to(trees[index].nodes, leaves) for index, leaves in enumerate(self.apply(X).T)
        ]
        return hstack(paths, format="csr"), trees.starts[:, 0].copy()


def forest_from_members(forest: Model, members: list[Model]) -> Model:
    """Replace the trees of a forest model with those of single-tree models."""
    if not members or not all(forest.is_like(member) for member in members):
        raise ValueError(
            "estimators_ must hold at least one tree, and all must have been fitted with "
            "the forest's columns, levels, classes and criterion."
        )
    bags = tuple(bag for member in members for bag in member.bags or ())
    ranges = forest.ranges
    for member in members:
        ranges = ranges and member.ranges and ranges.union(member.ranges)
    trees = Trees.of(*(member.trees[0] for member in members))
    fingerprints = {member.fingerprint for member in members}
    return replace(
        forest,
        trees=trees,
        ranges=ranges,
        bags=bags if len(bags) == len(trees) else None,
        fingerprint=fingerprints.pop() if len(fingerprints) == 1 else None,
    )


class ForestClassifier(Forest, Classifier):
    _tree_class = DecisionTreeClassifier

    def _score_oob(
        self, targets: Targets, values: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        """A custom metric receives class indices, as in scikit-learn."""
        outputs = targets.outputs.slots
        proba = np.zeros(
            (len(values), max(columns.stop - columns.start for columns in outputs), len(outputs))
        )
        for output, columns in enumerate(outputs):
            proba[:, : columns.stop - columns.start, output] = values[:, columns]
        true = targets.values[scored] - [columns.start for columns in outputs]
        predicted = proba[scored].argmax(axis=1)
        if len(outputs) == 1:
            proba = proba[:, :, 0]
        if not scored.any():
            score = np.nan
        elif metric is None:
            score = float((true == predicted).all(axis=1).mean())
        else:
            score = metric(
                *(labels[:, 0] if len(outputs) == 1 else labels for labels in (true, predicted))
            )
        return {"oob_decision_function_": proba, "oob_score_": score}


class ForestRegressor(Forest, Regressor):
    _tree_class = DecisionTreeRegressor

    def _score_oob(
        self, targets: Targets, values: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        from sklearn.metrics import r2_score

        true, predicted = self._labels(targets.values), self._labels(values)
        score = (metric or r2_score)(true[scored], predicted[scored]) if scored.any() else np.nan
        return {"oob_prediction_": predicted, "oob_score_": score}

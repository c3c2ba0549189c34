"""How every forest is fitted, and what it offers once it is."""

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
from clearwood.estimators.base import Classifier, Regressor, Training, TreeEstimator, model_of
from clearwood.estimators.parameters import (
    ALLOWED,
    FOREST_POLICY,
    NONE,
    UNLIMITED,
    WEIGHTS,
    one_of,
    tree_params_of,
)
from clearwood.estimators.plan import ForestPlan, collecting_trees, draw_count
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

OUT_OF_BAG_RESULTS = ("oob_score_", "oob_decision_function_", "oob_prediction_")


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
    training: Training

    def check_warm_oob(self, earlier: Model) -> None:
        check_warm_out_of_bag(earlier, self.training.fingerprint(self.forest.n_jobs))

    def grow(self, earlier: Model | None) -> Model:
        return self.forest._grow(self.training, earlier)

    def oob_attributes(self, model: Model) -> dict[str, Any]:
        _, features, targets, weights = self.training
        values = predict_out_of_bag(model, features, self.forest.n_jobs)
        return self.forest._oob_attributes(values, targets, weights)


class Forest(TreeEstimator):
    """A sequence of trees: `len`, indexing and iteration reach `estimators_`."""

    _allowed: ClassVar = ALLOWED | {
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
        """Grow the trees.

        Parameters
        ----------
        X : array, list of rows, sparse matrix, or pandas, polars or Arrow table
            Missing values and categories need no preparation.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            With `bootstrap`, each row's chance of being drawn; otherwise its weight.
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
        """Settle all but which rows the trees draw. The targets are only counted."""
        params = tree_params_of(self, schema, targets, self._splitter == "random", FOREST_POLICY)
        if earlier is not None and earlier.impurity != params.impurity:
            raise ValueError("warm_start cannot change the criterion. Fit from the start.")
        seeds = check_random_state(self.random_state).randint(UNLIMITED, size=self.n_estimators)
        new_seeds = seeds[len(earlier.trees) if earlier else 0 :].tolist()
        balances = bool(self.bootstrap) and self.class_weight == "balanced_subsample"
        return ForestPlan(
            schema, targets.outputs, params, self.max_bins, new_seeds, len(targets.values), balances
        )

    def _plan(
        self,
        schema: Schema,
        targets: Targets,
        weights: Array | None,
        earlier: Model | None,
        copies: Array | None = None,
    ) -> ForestPlan:
        """Settle the recipe, the seeds, the rows' weights and the bootstrap's lottery."""
        plan = self._plan_trees(schema, targets, earlier)
        if not self.bootstrap:
            plan = replace(plan, class_factors=class_factors(self.class_weight, targets, weights))
        if not plan.balances:
            weights = with_class_weights(self.class_weight, targets, weights, weights)
        if not self.bootstrap:
            return replace(plan, weights=weights)
        total = plan.n_rows if weights is None else weights.sum()
        draws = draw_count(self.max_samples, plan.n_rows, total)
        sampler = make_sampler(plan.n_rows, draws, weights, copies)
        return replace(plan, weights=weights, sampler=sampler)

    def _grow(
        self, training: Training, earlier: Model | None, copies: Array | None = None
    ) -> Model:
        """Rows with one number in `copies` are equal, and are drawn together."""
        schema, features, targets, weights = training
        plan = self._plan(schema, targets, weights, earlier, copies)
        threads = thread_count(self.n_jobs)
        with collecting_trees(plan, earlier, self.verbose > 0) as (joiner, collect):
            encoded = plan.encode(features, threads)
            plan.grow(encoded, targets, plan.seeds, threads, collect)
        fingerprint = training.fingerprint(self.n_jobs)
        return plan.assemble(joiner.finish(), encoded.ranges, fingerprint, earlier)

    def _oob_attributes(
        self, slots: Array, targets: Targets, weights: Array | None
    ) -> dict[str, Any]:
        """Turn out-of-bag predictions into the fitted attributes."""
        scored = ~np.isnan(slots[:, 0])
        if not scored.all():
            warnings.warn(
                f"Some inputs do not have OOB scores: {np.count_nonzero(~scored)} of {len(scored)} "
                "rows were drawn by every tree. oob_score_ leaves them out; use more trees.",
                stacklevel=5,
            )
        if weights is not None:
            scored &= weights > 0
        metric = self.oob_score if callable(self.oob_score) else None
        return self._out_of_bag_results(targets, slots, scored, metric)

    def _out_of_bag_results(
        self, targets: Targets, slots: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        raise NotImplementedError

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        for name in (*OUT_OF_BAG_RESULTS, "_members", "_members_in_model"):
            self.__dict__.pop(name, None)

    @property
    def estimator(self) -> DecisionTree:
        """An unfitted tree of the forest's kind, with default parameters."""
        tree = self._tree_class()
        tree.splitter = self._splitter
        return tree

    @property
    def estimator_params(self) -> tuple[str, ...]:
        """The names of the parameters that the forest hands on to its trees."""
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
        """The trees. As in scikit-learn they predict class indices, and the list may be edited."""
        if "_members" not in vars(self):
            model = self._fitted_model()
            members = [self._member(model, number) for number in range(len(model.trees))]
            self._members_in_model = [tree._model for tree in members]
            self._members = members
        return self._members

    @estimators_.setter
    def estimators_(self, trees: list[DecisionTree]) -> None:
        self._members, self._members_in_model = list(trees), None

    def _member(self, model: Model, number: int) -> DecisionTree:
        tree = self._new_tree()
        tree._adopt(model.member(number))
        tree._warns_of_names = False
        tree.random_state = model.bags[number].seed if model.bags else None
        if model.outputs.classes:
            indices = [np.arange(float(len(labels))) for labels in model.outputs.classes]
            tree.classes_ = indices if len(indices) > 1 else indices[0]
        return tree

    def _fitted_model(self) -> Model:
        """Follow any edit of `estimators_`, and any new fit of a tree in it."""
        model = super()._fitted_model()
        if "_members" in vars(self):
            members = [model_of(tree) for tree in self._members]
            if members != self._members_in_model:
                model = self._model = rejoined(model, members)
                self._members_in_model = members
        return model

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each tree the rows that it drew, ascending, each as often as it was drawn."""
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
        """Give the number of each row's leaf in each tree, as rows by trees."""
        return find_leaves(self._fitted_model(), self._features(X), self.n_jobs)

    def decision_path(self, X: Any) -> tuple[Any, Array]:
        """Mark each row's nodes in a sparse matrix, and say where each tree's columns start."""
        trees = self._fitted_model().trees
        paths = [
            paths_to(trees[number].nodes, leaves) for number, leaves in enumerate(self.apply(X).T)
        ]
        return hstack(paths, format="csr"), trees.starts[:, 0].copy()


def rejoined(forest: Model, members: list[Model]) -> Model:
    """Make a forest like the given one from some trees."""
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

    def _out_of_bag_results(
        self, targets: Targets, slots: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        """A metric is given class indices, as in scikit-learn."""
        runs = targets.outputs.slots
        shares = np.zeros((len(slots), max(run.stop - run.start for run in runs), len(runs)))
        for output, run in enumerate(runs):
            shares[:, : run.stop - run.start, output] = slots[:, run]
        true = targets.values[scored] - [run.start for run in runs]
        predicted = shares[scored].argmax(axis=1)
        if len(runs) == 1:
            shares = shares[:, :, 0]
        if not scored.any():
            score = np.nan
        elif metric is None:
            score = float((true == predicted).all(axis=1).mean())
        else:
            score = metric(
                *(labels[:, 0] if len(runs) == 1 else labels for labels in (true, predicted))
            )
        return {"oob_decision_function_": shares, "oob_score_": score}


class ForestRegressor(Forest, Regressor):
    _tree_class = DecisionTreeRegressor

    def _out_of_bag_results(
        self, targets: Targets, slots: Array, scored: Array, metric: Callable[..., float] | None
    ) -> dict[str, Any]:
        from sklearn.metrics import r2_score

        true, predicted = self._labels(targets.values), self._labels(slots)
        score = (metric or r2_score)(true[scored], predicted[scored]) if scored.any() else np.nan
        return {"oob_prediction_": predicted, "oob_score_": score}

"""Single decision trees."""

from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state, metadata_routing

from clearwood.data.encoding.dense import encode
from clearwood.estimators.base import Classifier, Regressor, Training, TreeEstimator
from clearwood.estimators.docstrings import with_parameters
from clearwood.estimators.parameters import (
    TREE_POLICY,
    UNLIMITED,
    check_lookahead,
    column_count,
    tree_params_of,
)
from clearwood.estimators.structure import TreeStructure, paths_to, structure_of
from clearwood.estimators.weights import class_factors, commonest_on_a_tie, with_class_weights
from clearwood.growing.builder import TreeBuilder
from clearwood.growing.lookahead.search import Lookahead
from clearwood.growing.pruning.cost_complexity import pruning_path
from clearwood.growing.split.integer_gini.packed_labels import are_integer_counts
from clearwood.model.model import Model
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.statistics import statistics_of
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import Advance, progress_bar
from clearwood.runtime.threads import thread_count

NOT_METADATA = {"check_input": metadata_routing.UNUSED}


class FitContext(NamedTuple):
    """All that is needed to grow a tree."""

    builder: TreeBuilder
    weights: Array
    seed: int


def seed_of(random_state: Any) -> int:
    """A number is used as it is, so that a clone of a forest's tree draws as the tree did."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(UNLIMITED))


class DecisionTree(TreeEstimator):
    """What the classifier and the regressor share."""

    __metadata_request__fit: ClassVar = NOT_METADATA
    __metadata_request__predict: ClassVar = NOT_METADATA
    splitter: str
    max_features: Any
    max_bins: int | None
    lookahead: bool
    random_state: Any
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree.

        Parameters
        ----------
        X : array, list of rows, sparse matrix, or pandas, polars or Arrow table
            Missing values and categories need no preparation.
        y : array-like of shape (rows,) or (rows, outputs)
        sample_weight : array-like of shape (rows,), optional
            A whole-number weight acts as that many copies of the row.
        check_input : bool, default=True
            If False, column names are not recorded. The values are checked either way.
        """
        self._adopt(self._grow(self._read_training(X, y, sample_weight, keep_names=check_input)))
        return self

    def _prepare(self, training: Training, factors: Array | None = None) -> FitContext:
        """Weigh the rows, times any further `factors`, and encode the table."""
        schema, features, targets, weights = training
        weights = with_class_weights(self.class_weight, targets, weights, None)
        weights = np.ones(features.shape[0]) if weights is None else weights
        weights = weights if factors is None else weights * factors
        # Whole-number weights stand for copies; other weights have no natural unit.
        unit = 1.0 if (weights == np.floor(weights)).all() else weights[weights > 0].mean()
        policy = TREE_POLICY._replace(level_penalty=TREE_POLICY.level_penalty * unit)
        params = tree_params_of(self, schema, targets, self.splitter == "random", policy)
        if self.lookahead:
            check_lookahead(params, schema.width)
        seed = seed_of(self.random_state) if params.split_params.shuffles else 0
        threads = thread_count(self.n_jobs)
        encoded = encode(features, schema, weights, self.max_bins, params.random_cuts, threads)
        return FitContext(
            TreeBuilder(encoded, targets, params, threads, are_integer_counts(weights)),
            weights,
            seed,
        )

    def _build(self, context: FitContext, advance: Advance) -> Tree:
        builder, weights, seed = context
        if self.lookahead:
            return Lookahead(builder).grow_tree(weights, advance)
        return builder.grow_tree(weights, seed, advance)

    def _model_of(self, tree: Tree, training: Training, builder: TreeBuilder) -> Model:
        factors = class_factors(self.class_weight, training.targets, None)
        return Model(
            training.schema,
            builder.encoded.ranges,
            training.targets.outputs,
            builder.params.impurity,
            Trees.single(tree),
            class_factors=factors if training.targets.outputs.count == 1 else None,
            fingerprint=training.fingerprint(self.n_jobs),
        )

    def _grow(self, training: Training) -> Model:
        context = self._prepare(training)
        rows = int(np.count_nonzero(context.weights))
        with progress_bar("Growing the tree", rows, self.verbose > 0) as advance:
            tree = self._build(context, advance)
        model = self._model_of(tree, training, context.builder)
        return commonest_on_a_tie(model, class_factors(self.class_weight, training.targets, None))

    def _refit(self, training: Training, groups: Array | None) -> Model:
        """Do all that `fit` does to checked data, but leave the estimator as it is."""
        return self._grow(training)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.max_features_ = column_count(self.max_features, model.schema.width)

    @property
    def tree_(self) -> TreeStructure:
        """The nodes, as read-only arrays."""
        return structure_of(self._fitted_model())

    def _html_repr(self) -> str:
        """In a notebook, a fitted tree shows its top levels. scikit-learn's display calls this."""
        if not self.__sklearn_is_fitted__():
            return str(super()._html_repr())
        from clearwood.drawing.notebook import tree_html

        return tree_html(self)

    def get_depth(self) -> int:
        """Count the questions on the longest way to a leaf."""
        return int(self.tree_.max_depth)

    def get_n_leaves(self) -> int:
        """Count the leaves."""
        return len(self._fitted_model().trees.joined.leaf_rows)

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Give each row's leaf's class or number. `check_input=False` ignores column names."""
        return self._labels(self._predict_values(X, check_input))

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """Give the number of each row's leaf in `tree_`."""
        return find_leaves(self._fitted_model(), self._features(X, check_input), self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Mark the nodes that each row passes, in a sparse matrix of rows by nodes."""
        return paths_to(self._fitted_model().trees[0].nodes, self.apply(X, check_input))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Grow an unpruned tree, and list the values of `ccp_alpha` that would cut it back.

        Returns
        -------
        Bunch
            `ccp_alphas`, ascending from 0, and the leaves' total `impurities` at each.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0)
        model = unpruned._grow(unpruned._read_training(X, y, sample_weight))
        alphas, impurities = pruning_path(model.trees[0].nodes, statistics_of(model))
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@with_parameters
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A tree of questions that predicts a class, with exact splits.

    {parameters}

    Attributes
    ----------
    classes_, n_classes_, n_outputs_, n_features_in_, feature_names_in_, max_features_
    is_categorical_, feature_importances_, tree_
        As in scikit-learn.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier
    >>> X = [[1.0, "red"], [2.0, "blue"], [3.0, "red"], [4.0, "blue"]]
    >>> tree = DecisionTreeClassifier().fit(X, ["hot", "cold", "hot", "cold"])
    >>> tree.predict([[9.0, "red"]]).tolist()
    ['hot']
    """

    __metadata_request__predict_proba: ClassVar = NOT_METADATA

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        lookahead: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Give the class shares in each row's leaf; for several outputs, a list of them."""
        return self._shares(self._predict_values(X, check_input))


@with_parameters
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A tree of questions that predicts a number, with exact splits.

    {parameters}

    Attributes
    ----------
    n_outputs_, n_features_in_, feature_names_in_, max_features_
    is_categorical_, feature_importances_, tree_
        As in scikit-learn.

    Examples
    --------
    >>> from clearwood import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [1, 2, 7, 8])
    >>> tree.predict([[0], [6]]).tolist()
    [1.5, 7.5]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        categorical_features: Any = "from_dtype",
        max_bins: int | None = None,
        lookahead: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self._keep_parameters(locals())

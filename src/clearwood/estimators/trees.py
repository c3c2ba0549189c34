"""Single decision trees."""

from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch, check_random_state, metadata_routing

from clearwood.data.encoding.dense import encode
from clearwood.estimators.base import Classifier, Regressor, TrainingData, TreeEstimator
from clearwood.estimators.docstrings import with_shared_docs
from clearwood.estimators.parameters import (
    TREE_POLICY,
    UNLIMITED,
    check_lookahead,
    resolve_max_features,
    tree_params_of,
)
from clearwood.estimators.structure import TreeStructure, paths_to, structure_of
from clearwood.estimators.weights import break_balanced_tie, class_factors, with_class_weights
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
    """The builder, sample weights and seed that determine a tree."""

    builder: TreeBuilder
    weights: Array
    seed: int


def seed_of(random_state: Any) -> int:
    """Use an int as it is, so that a clone of a forest's tree makes the same random draws."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(UNLIMITED))


class DecisionTree(TreeEstimator):
    """Base class of single trees."""

    __metadata_request__fit: ClassVar = NOT_METADATA
    __metadata_request__predict: ClassVar = NOT_METADATA
    splitter: str
    max_features: Any
    max_bins: int | None
    lookahead: bool
    random_state: Any
    verbose: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree on the training set (X, y).

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
            Training samples. Missing values and categorical features need no preprocessing.
            Dataframes may be pandas, polars or Arrow.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            Class labels or regression targets.
        sample_weight : array-like of shape (n_samples,), default=None
            An integer weight is equivalent to repeating the sample.
        check_input : bool, default=True
            If False, feature names are not recorded. Values are validated either way.

        Returns
        -------
        self
        """
        self._adopt(self._grow(self._read_training(X, y, sample_weight, keep_names=check_input)))
        return self

    def _prepare(self, training: TrainingData, factors: Array | None = None) -> FitContext:
        """Compute the sample weights, times any extra `factors`, and encode X."""
        schema, features, targets, weights = training
        weights = with_class_weights(self.class_weight, targets, weights, None)
        weights = np.ones(features.shape[0]) if weights is None else weights
        weights = weights if factors is None else weights * factors
        # Integer weights stand for repeated samples; other weights have no natural unit.
        unit = 1.0 if (weights == np.floor(weights)).all() else weights[weights > 0].mean()
        policy = TREE_POLICY._replace(level_penalty=TREE_POLICY.level_penalty * unit)
        params = tree_params_of(self, schema, targets, self.splitter == "random", policy)
        if self.lookahead:
            check_lookahead(params, schema.width)
        seed = seed_of(self.random_state) if params.split_params.shuffles else 0
        threads = thread_count(self.n_jobs)
        encoded = encode(
            features, schema, weights, self.max_bins, params.random_thresholds, threads
        )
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

    def _model_of(self, tree: Tree, training: TrainingData, builder: TreeBuilder) -> Model:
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

    def _grow(self, training: TrainingData) -> Model:
        context = self._prepare(training)
        n_samples = int(np.count_nonzero(context.weights))
        with progress_bar("Growing the tree", n_samples, self.verbose > 0) as advance:
            tree = self._build(context, advance)
        return self._break_tie(self._model_of(tree, training, context.builder), training)

    def _break_tie(self, model: Model, training: TrainingData) -> Model:
        if len(model.trees.joined.nodes) > 1:
            return model
        return break_balanced_tie(model, class_factors(self.class_weight, training.targets, None))

    def _refit(self, training: TrainingData, groups: Array | None) -> Model:
        """Return the model that `fit` would store, without changing the estimator."""
        return self._grow(training)

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.max_features_ = resolve_max_features(self.max_features, model.schema.width)

    @property
    def tree_(self) -> TreeStructure:
        """The nodes, as read-only arrays."""
        return structure_of(self._fitted_model())

    def _html_repr(self) -> str:
        """Draw a fitted tree's top levels in a notebook. scikit-learn's HTML repr calls this."""
        if not self.__sklearn_is_fitted__():
            return str(super()._html_repr())
        from clearwood.drawing.notebook import tree_html

        return tree_html(self)

    def get_depth(self) -> int:
        """Return the number of splits on the longest path from the root to a leaf."""
        return int(self.tree_.max_depth)

    def get_n_leaves(self) -> int:
        """Return the number of leaves."""
        return len(self._fitted_model().trees.joined.leaf_rows)

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Predict the class or regression target of each sample.

        Parameters
        ----------
        X : {array-like, sparse matrix, dataframe} of shape (n_samples, n_features)
        check_input : bool, default=True
            If False, feature names are not checked.

        Returns
        -------
        y : ndarray of shape (n_samples,) or (n_samples, n_outputs)
        """
        return self._labels(self._predict_values(X, check_input))

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """Return the index in `tree_` of each sample's leaf."""
        return find_leaves(self._fitted_model(), self._features(X, check_input), self.n_jobs)[:, 0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """Return the nodes on each sample's path, as a sparse (n_samples, n_nodes) indicator."""
        return paths_to(self._fitted_model().trees[0].nodes, self.apply(X, check_input))

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """Compute the minimal cost-complexity pruning path of a tree grown on (X, y).

        Returns
        -------
        Bunch
            `ccp_alphas`, the effective alphas in ascending order from 0, and `impurities`, the
            total leaf impurity of the subtree at each.
        """
        unpruned = clone(self).set_params(ccp_alpha=0.0)
        model = unpruned._grow(unpruned._read_training(X, y, sample_weight))
        alphas, impurities = pruning_path(model.trees[0].nodes, statistics_of(model))
        return Bunch(ccp_alphas=alphas, impurities=impurities)


@with_shared_docs
class DecisionTreeClassifier(DecisionTree, Classifier):
    """A decision tree classifier.

    Grows a CART tree with exact splits. Missing values and categorical features are
    supported natively.

    {parameters}

    {attributes}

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
        """Predict class probabilities: the weighted class fractions in each sample's leaf.

        Returns
        -------
        proba : ndarray of shape (n_samples, n_classes), or a list of one per output
            Columns are in the order of `classes_`.
        """
        return self._split_by_output(self._predict_values(X, check_input))


@with_shared_docs
class DecisionTreeRegressor(DecisionTree, Regressor):
    """A decision tree regressor.

    Grows a CART tree with exact splits. Missing values and categorical features are
    supported natively.

    {parameters}

    {attributes}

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

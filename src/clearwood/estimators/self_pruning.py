"""Trees that choose their own size by cross-validation, as rpart's do."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from clearwood.data.targets import Outputs, group_numbers
from clearwood.estimators.base import Training
from clearwood.estimators.docstrings import with_parameters
from clearwood.estimators.folds import Fold, folds_of
from clearwood.estimators.trees import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    FitContext,
)
from clearwood.estimators.weights import TIE_MARGIN, class_factors, commonest_on_a_tie
from clearwood.growing.pruning.cost_complexity import cut_back
from clearwood.growing.pruning.cp_table import Loss, Prunable, chosen_row, typical_cps
from clearwood.model.model import Model
from clearwood.model.statistics import with_statistics
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar
from clearwood.runtime.threads import run_tasks


def cost_matrix(costs: Any, outputs: Outputs) -> Array | None:
    """Read a frame, a dict of dicts or a matrix, in the order of the classes."""
    if costs is None:
        return None
    labels = (outputs.classes or ())[0].tolist()
    advice = f"costs[true][predicted] must give a number for each pair of the classes {labels}"
    try:
        if hasattr(costs, "loc") and costs.ndim == 2:
            costs = costs.loc[labels, labels]
        elif isinstance(costs, Mapping):
            costs = [
                [costs[a].get(b, 0) if a == b else costs[a][b] for b in labels] for a in labels
            ]
        matrix = np.array(costs, np.float64)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError(f"{advice}.") from None
    if outputs.count > 1 or matrix.shape != (len(labels),) * 2:
        raise ValueError(f"{advice}, of a single output.")
    is_usable = np.isfinite(matrix).all() and matrix.min() >= 0 and matrix.any(axis=1).all()
    if not is_usable or matrix.trace():
        raise ValueError(
            f"{advice}: 0 when right, not negative, and above 0 for some mistake on each."
        )
    return matrix


class SelfPruningTree(DecisionTree):
    """What the classifier and the regressor share."""

    cv: Any
    rule: str
    cp: float

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        check_input: bool = True,
        *,
        groups: Any = None,
    ) -> Self:
        """Grow a tree, and prune it to the size that does best on held-out folds.

        Parameters
        ----------
        X, y, sample_weight, check_input
            As for the plain tree.
        groups : array-like of shape (rows,), optional
            Rows with the same label, such as one patient's, stay in one fold.
        """
        import pandas as pd

        training = self._read_training(X, y, sample_weight, keep_names=check_input)
        groups = group_numbers(groups, len(training.targets.values))
        model, table, row = self._prune(training, groups)
        self._adopt(model)
        self.cp_table_, self.best_index_ = pd.DataFrame(table), row
        self.cp_ = float(table["cp"][row])
        return self

    def _refit(self, training: Training, groups: Array | None) -> Model:
        return self._prune(training, groups)[0]

    def _skip_hopeless(
        self, training: Training, context: FitContext, loss: Loss, folds: list[Fold]
    ) -> None:
        """Leave whole the nodes whose risk is below the penalty: any split would be pruned."""
        builder, weights, _ = context
        # Entropy in bits and Gini impurity are at least the Brier score and the error rate.
        if not self.cp or self.lookahead or loss.costs is not None or builder.is_constrained:
            return
        root = builder.finish(builder.sample(weights), 0, 0)
        model = self._model_of(root, training, builder)
        least_share = min(weights[fold.train].sum() for fold in folds) / weights.sum()
        risk = Prunable(model, loss).root_risk / model.outputs.count
        builder.stop_at_impurity(self.cp * risk * least_share)

    def _grow_all(self, training: Training, context: FitContext, masks: list[Array]) -> list[Model]:
        """Grow a tree on each set of rows."""
        builder, weights, seed = context
        trees: list[Tree] = []

        def draw(numbers: slice) -> Array:
            return np.asarray(weights * np.array(masks[numbers]))

        with progress_bar("Cross-validating", len(masks), self.verbose > 0) as advance:

            def collect(grown: Trees) -> None:
                trees.extend(grown)
                advance(len(grown))

            if self.lookahead:
                for mask in masks:
                    tree = self._build(FitContext(builder, weights * mask, seed), lambda rows: None)
                    collect(Trees.single(tree))
            else:
                builder.grow_forest([seed] * len(masks), draw, collect)
        first = self._model_of(trees[0], training, builder)
        return [first, *(replace(first, trees=Trees.single(tree)) for tree in trees[1:])]

    def _prune(
        self, training: Training, groups: Array | None
    ) -> tuple[Model, dict[str, Array], int]:
        """Give the pruned tree, the columns of `cp_table_`, and the chosen row."""
        targets = training.targets
        costs = cost_matrix(getattr(self, "costs", None), targets.outputs)
        loss = Loss(getattr(self, "risk", None) == "error", costs)
        # Costs reweight the classes for growing. Risks are measured by the rows' own weights.
        factors = None if costs is None else costs.sum(axis=1)[targets.values[:, 0]]
        context = self._prepare(training, factors)
        weights = context.weights if factors is None else context.weights / factors
        folds = folds_of(self.cv, targets, weights, groups, self.random_state)
        self._skip_hopeless(training, context, loss, folds)
        masks = [weights > 0, *(fold.train for fold in folds)]
        grown, *by_fold = self._grow_all(training, context, masks)
        whole = Prunable(grown, loss)
        cps, n_splits, rel_errors = whole.subtrees(float(self.cp))

        def score_fold(number: int, worker: int) -> Array:
            train, test = folds[number].train, np.flatnonzero(folds[number].test)
            penalties = typical_cps(cps) * whole.root_risk * weights[train].sum() / weights.sum()
            rows = training.features.take(test), targets.values[test], weights[test]
            return Prunable(by_fold[number], loss).held_out_losses(*rows, penalties)

        losses: list[Array] = []
        run_tasks(score_fold, len(folds), context.builder.threads, losses.append)
        errors, deviations = relative_risks(losses, folds, weights, whole.root_risk)
        table = {"cp": cps, "n_splits": n_splits, "rel_error": rel_errors}
        row = chosen_row(errors, deviations, self.rule)
        by_class = class_factors(self.class_weight, targets, None)
        model = commonest_on_a_tie(pruned(whole, cps[row], loss), by_class)
        return model, table | {"xerror": errors, "xstd": deviations}, row


def relative_risks(
    losses: list[Array], folds: list[Fold], weights: Array, root_risk: float
) -> tuple[Array, Array]:
    """Turn the folds' sums of losses and of their squares into rpart's `xerror` and `xstd`."""
    total, squares = np.sum(losses, axis=0).T
    tested = sum(weights[fold.test].sum() for fold in folds)
    # Some splitters hold out only part of the rows, or each more than once.
    scale = (root_risk or 1.0) * tested / weights.sum()
    return np.maximum(total, 0) / scale, np.sqrt(np.maximum(squares - total**2 / tested, 0)) / scale


def tie_breaking(costs: Array | None) -> Array | None:
    """Add a trifle to each mistake, so that of classes that cost the same the likelier wins.

    Costs that balance the classes tie at the root, where rounding would decide.
    """
    if costs is None:
        return None
    return np.asarray(costs + TIE_MARGIN * costs[costs > 0].min() * (1 - np.eye(len(costs))))


def pruned(whole: Prunable, cp: float, loss: Loss) -> Model:
    """Cut a tree back. Its probabilities become the observed ones, whatever the costs."""
    model, tree = whole.model, whole.model.trees[0]
    nodes, statistics = cut_back(tree.nodes, whole.statistics, whole.kept(cp))
    if loss.costs is not None:
        by_class = loss.class_weights(statistics)
        weights = by_class.sum(axis=1)
        statistics = statistics._replace(weights=weights, values=by_class / weights[:, None])
    of_classes, summarised = model.outputs.classes is not None, len(tree.summaries) > 0
    trees = Trees.of(with_statistics(nodes, tree.levels, statistics, of_classes, summarised))
    outputs = replace(model.outputs, costs=tie_breaking(loss.costs))
    return replace(model, trees=trees, outputs=outputs)


@with_parameters
class DecisionTreeClassifierCV(SelfPruningTree, DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that prunes itself by cross-validation.

    {parameters}

    Attributes
    ----------
    cp_table_ : DataFrame
        A row for each nested subtree: its `cp`, its `n_splits`, its training risk `rel_error`
        and cross-validated risk `xerror` as shares of the root's, and the standard error `xstd`.
    best_index_, cp_
        The chosen row, and its `cp`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from clearwood import DecisionTreeClassifierCV
    >>> tree = DecisionTreeClassifierCV().fit(*load_iris(return_X_y=True))
    >>> tree.get_n_leaves()
    3
    """

    def __init__(
        self,
        *,
        cv: Any = 10,
        rule: str = "1se",
        cp: float = 0.0,
        risk: str = "brier",
        costs: Any = None,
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


@with_parameters
class DecisionTreeRegressorCV(SelfPruningTree, DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that prunes itself by cross-validation.

    {parameters}

    Attributes
    ----------
    cp_table_ : DataFrame
        A row for each nested subtree: its `cp`, its `n_splits`, its training risk `rel_error`
        and cross-validated risk `xerror` as shares of the root's, and the standard error `xstd`.
    best_index_, cp_
        The chosen row, and its `cp`.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from clearwood import DecisionTreeRegressorCV
    >>> tree = DecisionTreeRegressorCV().fit(*load_diabetes(return_X_y=True))
    >>> tree.get_n_leaves()
    5
    """

    def __init__(
        self,
        *,
        cv: Any = 10,
        rule: str = "1se",
        cp: float = 0.0,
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

"""Decision trees pruned by cross-validation, as in rpart."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from clearwood.data.targets import Outputs, group_numbers
from clearwood.estimators.base import TrainingData
from clearwood.estimators.docstrings import with_shared_docs
from clearwood.estimators.folds import folds_of
from clearwood.estimators.trees import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    FitContext,
)
from clearwood.estimators.weights import TIE_MARGIN
from clearwood.evaluation.folds import Fold
from clearwood.growing.pruning.cost_complexity import cut_back
from clearwood.growing.pruning.cp_table import Loss, Prunable, chosen_row, typical_cps
from clearwood.model.model import Model
from clearwood.model.statistics import with_statistics
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar
from clearwood.runtime.threads import run_tasks


def cost_matrix(costs: Any, outputs: Outputs) -> Array | None:
    """Convert a dataframe, a dict of dicts or an array to a matrix in class order."""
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
    """Base class of the trees that are pruned by cross-validation."""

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
        """Grow a tree, and prune it to the size that cross-validation selects.

        Parameters
        ----------
        X, y, sample_weight, check_input
            As in `DecisionTreeClassifier.fit`.
        groups : array-like of shape (n_samples,), default=None
            Group labels, such as patient ids. The samples of a group stay in one fold.

        Returns
        -------
        self
        """
        import pandas as pd

        training = self._read_training(X, y, sample_weight, keep_names=check_input)
        groups = group_numbers(groups, len(training.targets.values))
        model, table, row = self._prune(training, groups)
        self._adopt(model)
        self.cp_table_, self.best_index_ = pd.DataFrame(table), row
        self.cp_ = float(table["cp"][row])
        return self

    def _refit(self, training: TrainingData, groups: Array | None) -> Model:
        return self._prune(training, groups)[0]

    def _stop_below_penalty(
        self, training: TrainingData, context: FitContext, loss: Loss, folds: list[Fold]
    ) -> None:
        """Do not split nodes whose risk is below the penalty: any split would be pruned."""
        builder, weights, _ = context
        # Entropy in bits and Gini impurity are at least the Brier score and the error rate.
        if not self.cp or self.lookahead or loss.costs is not None or builder.is_constrained:
            return
        root = builder.finish(builder.sample(weights), 0, 0)
        model = self._model_of(root, training, builder)
        min_train_fraction = min(weights[fold.train].sum() for fold in folds) / weights.sum()
        risk = Prunable(model, loss).root_risk / model.outputs.count
        builder.stop_at_impurity(self.cp * risk * min_train_fraction)

    def _grow_all(
        self, training: TrainingData, context: FitContext, masks: list[Array]
    ) -> list[Model]:
        """Grow one tree per sample mask."""
        builder, weights, seed = context
        trees: list[Tree] = []

        def draw(batch: slice) -> Array:
            return np.asarray(weights * np.array(masks[batch]))

        with progress_bar("Cross-validating", len(masks), self.verbose > 0) as advance:

            def collect(grown: Trees) -> None:
                trees.extend(grown)
                advance(len(grown))

            if self.lookahead:
                for mask in masks:
                    tree = self._build(FitContext(builder, weights * mask, seed), lambda _: None)
                    collect(Trees.single(tree))
            else:
                builder.grow_forest([seed] * len(masks), draw, collect)
        first = self._model_of(trees[0], training, builder)
        return [first, *(replace(first, trees=Trees.single(tree)) for tree in trees[1:])]

    def _prune(
        self, training: TrainingData, groups: Array | None
    ) -> tuple[Model, dict[str, Array], int]:
        """Return the pruned tree, the columns of `cp_table_`, and the selected row."""
        targets = training.targets
        costs = cost_matrix(getattr(self, "costs", None), targets.outputs)
        loss = Loss(getattr(self, "risk", None) == "error", costs)
        # Costs reweight the classes for growing. Risks are measured by the original sample weights.
        factors = None if costs is None else costs.sum(axis=1)[targets.values[:, 0]]
        context = self._prepare(training, factors)
        weights = context.weights if factors is None else context.weights / factors
        folds = folds_of(self.cv, targets, weights, groups, self.random_state)
        self._stop_below_penalty(training, context, loss, folds)
        masks = [weights > 0, *(fold.train for fold in folds)]
        grown, *by_fold = self._grow_all(training, context, masks)
        full_tree = Prunable(grown, loss)
        cps, n_splits, rel_errors = full_tree.subtrees(float(self.cp))

        def score_fold(index: int, worker: int) -> Array:
            train, test = folds[index].train, np.flatnonzero(folds[index].test)
            penalties = (
                typical_cps(cps) * full_tree.root_risk * weights[train].sum() / weights.sum()
            )
            held_out = training.features.take(test), targets.values[test], weights[test]
            return Prunable(by_fold[index], loss).held_out_losses(*held_out, penalties)

        losses: list[Array] = []
        run_tasks(score_fold, len(folds), context.builder.threads, losses.append)
        errors, deviations = relative_risks(losses, folds, weights, full_tree.root_risk)
        table = {"cp": cps, "n_splits": n_splits, "rel_error": rel_errors}
        row = chosen_row(errors, deviations, self.rule)
        model = self._break_tie(pruned(full_tree, cps[row], loss), training)
        return model, table | {"xerror": errors, "xstd": deviations}, row


def relative_risks(
    losses: list[Array], folds: list[Fold], weights: Array, root_risk: float
) -> tuple[Array, Array]:
    """Compute rpart's `xerror` and `xstd` from each fold's sums of losses and squared losses."""
    total, squares = np.sum(losses, axis=0).T
    tested = sum(weights[fold.test].sum() for fold in folds)
    # Some splitters hold out only some of the samples, or each more than once.
    scale = (root_risk or 1.0) * tested / weights.sum()
    return np.maximum(total, 0) / scale, np.sqrt(np.maximum(squares - total**2 / tested, 0)) / scale


def with_tie_margin(costs: Array | None) -> Array | None:
    """Add a tiny cost to every error, so that the more probable class wins a tie in cost.

    Costs that balance the classes tie at the root, where rounding would otherwise decide.
    """
    if costs is None:
        return None
    return np.asarray(costs + TIE_MARGIN * costs[costs > 0].min() * (1 - np.eye(len(costs))))


def pruned(full_tree: Prunable, cp: float, loss: Loss) -> Model:
    """Prune a tree at `cp`. Its probabilities become the observed ones, whatever the costs."""
    model, tree = full_tree.model, full_tree.model.trees[0]
    nodes, statistics = cut_back(tree.nodes, full_tree.statistics, full_tree.kept(cp))
    if loss.costs is not None:
        by_class = loss.class_weights(statistics)
        weights = by_class.sum(axis=1)
        statistics = statistics._replace(weights=weights, values=by_class / weights[:, None])
    of_classes, summarised = model.outputs.classes is not None, len(tree.summaries) > 0
    trees = Trees.of(with_statistics(nodes, tree.levels, statistics, of_classes, summarised))
    outputs = replace(model.outputs, costs=with_tie_margin(loss.costs))
    return replace(model, trees=trees, outputs=outputs)


@with_shared_docs
class DecisionTreeClassifierCV(SelfPruningTree, DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that prunes itself by cross-validation.

    {parameters}

    {attributes}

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


@with_shared_docs
class DecisionTreeRegressorCV(SelfPruningTree, DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that prunes itself by cross-validation.

    {parameters}

    {attributes}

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

"""Trees that choose their own size by cross-validation, as rpart's do."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.utils import check_random_state

from clearwood.estimators.base import Training
from clearwood.estimators.docstrings import with_parameters
from clearwood.estimators.trees import (
    DecisionTree,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Seedbed,
)
from clearwood.growing.cross_validation import Loss, Prunable, chosen_row, typical_cps
from clearwood.growing.pruning import cut_back
from clearwood.growing.sample import rows_of
from clearwood.model.model import Model
from clearwood.model.statistics import with_statistics
from clearwood.model.trees import Tree, Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar
from clearwood.runtime.threads import run_tasks
from clearwood.schema.targets import Outputs, group_numbers


def cost_matrix(costs: Any, outputs: Outputs) -> Array | None:
    if costs is None:
        return None
    labels = (outputs.classes or ())[0].tolist()
    advice = f"costs[true][predicted] must give a number for each pair of the classes {labels}"
    try:
        if hasattr(costs, "loc"):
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
    if (
        not (np.isfinite(matrix).all() and matrix.min() >= 0 and matrix.any(axis=1).all())
        or matrix.trace()
    ):
        raise ValueError(
            f"{advice}: 0 when right, not negative, and above 0 for some mistake on each."
        )
    return matrix


def dealt_folds(
    training: Training, counted: Array, groups: Array | None, count: int, seed: Any
) -> Array:
    """Give each row that counts a fold: rows are dealt out class by class, groups by size."""
    random, targets = check_random_state(0 if seed is None else seed), training.targets
    if groups is None:
        units = np.arange(len(counted))
        strata = targets.values[counted, 0] if targets.outputs.classes else np.zeros(len(counted))
    else:
        _, units, strata = np.unique(groups[counted], return_inverse=True, return_counts=True)
    order = random.permutation(len(strata))
    folds = np.empty(len(strata), np.intp)
    folds[order[np.argsort(strata[order], kind="stable")]] = np.arange(len(strata)) % count
    return folds[units]


class SelfPruningTree(DecisionTree):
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
        model, table, row = self._prune(
            training, group_numbers(groups, len(training.targets.values))
        )
        self._adopt(model)
        self.cp_table_, self.best_index_ = pd.DataFrame(table), row
        self.cp_ = float(table["cp"][row])
        return self

    def _refit(self, training: Training, groups: Array | None) -> Model:
        return self._prune(training, groups)[0]

    def _folds(
        self, training: Training, weights: Array, groups: Array | None
    ) -> list[tuple[Array, Array]]:
        """Mark each fold's training rows and its held-out rows."""
        n_rows, counted = len(weights), np.flatnonzero(weights)
        if isinstance(self.cv, Integral):
            folds = dealt_folds(training, counted, groups, int(self.cv), self.random_state)
            splits = [(counted[folds != k], counted[folds == k]) for k in range(folds.max() + 1)]
        elif hasattr(self.cv, "split"):
            values = training.targets.values
            y = values[:, 0] if values.shape[1] == 1 else values
            splits = list(self.cv.split(np.empty((n_rows, 1)), y, groups))
        else:
            splits = list(self.cv)
        masks = np.zeros((len(splits), 2, n_rows), np.bool_)
        try:
            for fold, (train, test) in enumerate(splits):
                masks[fold, 0, train] = masks[fold, 1, test] = True
        except (IndexError, TypeError, ValueError):
            raise ValueError(
                f"cv must give pairs of lists of row numbers below {n_rows}."
            ) from None
        usable = [
            (train, test) for train, test in masks & (weights > 0) if train.any() and test.any()
        ]
        if not usable:
            raise ValueError(
                f"No fold has rows both to fit and to test (n_samples={len(counted)}). "
                "Cross-validation needs at least two rows, or two groups."
            )
        return usable

    def _skip_hopeless(
        self, training: Training, seedbed: Seedbed, loss: Loss, folds: list[tuple[Array, Array]]
    ) -> None:
        """Leave whole the nodes whose risk is below the penalty: any split would be pruned."""
        nursery, weights, _ = seedbed
        # Entropy in bits and Gini impurity are at least the Brier score and the error rate.
        if not self.cp or self.lookahead or loss.costs is not None or nursery.is_constrained:
            return
        root = nursery.finish(nursery.sample(rows_of(weights), weights, 0), 0, 0)
        model = self._model_of(root, training, nursery)
        least_share = min(weights[train].sum() for train, _ in folds) / weights.sum()
        risk = Prunable(model, loss).root_risk / model.outputs.count
        nursery.stop_at_impurity(self.cp * risk * least_share)

    def _grow_all(
        self, seedbed: Seedbed, masks: list[Array], collect: Callable[[Tree], None]
    ) -> None:
        """Grow a tree on each set of rows."""
        nursery, weights, seed = seedbed
        if self.lookahead:
            for mask in masks:
                collect(self._plant(Seedbed(nursery, weights * mask, seed), lambda rows: None))
            return

        def draw(number: int) -> tuple[Array, Array]:
            return rows_of(masks[number]), weights * masks[number]

        nursery.grow_forest([seed] * len(masks), draw, collect)

    def _prune(
        self, training: Training, groups: Array | None
    ) -> tuple[Model, dict[str, Array], int]:
        targets = training.targets
        costs = cost_matrix(getattr(self, "costs", None), targets.outputs)
        loss = Loss(getattr(self, "risk", None) == "error", costs)
        factors = None if costs is None else costs.sum(axis=1)[targets.values[:, 0]]
        seedbed = self._prepare(training, factors)
        weights = seedbed.weights if factors is None else seedbed.weights / factors
        folds = self._folds(training, weights, groups)
        self._skip_hopeless(training, seedbed, loss, folds)
        models: list[Model] = []
        with progress_bar("Cross-validating", len(folds) + 1, self.verbose > 0) as advance:

            def collect(tree: Tree) -> None:
                if models:
                    models.append(replace(models[0], trees=Trees.single(tree)))
                else:
                    models.append(self._model_of(tree, training, seedbed.nursery))
                advance(1)

            self._grow_all(seedbed, [weights > 0, *(train for train, _ in folds)], collect)
        whole = Prunable(models[0], loss)
        cps, n_splits, rel_errors = whole.subtrees(float(self.cp))

        def score_fold(number: int, worker: int) -> Array:
            train, test = folds[number][0], np.flatnonzero(folds[number][1])
            penalties = typical_cps(cps) * whole.root_risk * weights[train].sum() / weights.sum()
            rows = training.features.take(test), targets.values[test], weights[test]
            return Prunable(models[number + 1], loss).held_out_losses(*rows, penalties)

        scored: list[Array] = []
        run_tasks(score_fold, len(folds), seedbed.nursery.threads, scored.append)
        total, squares = np.sum(scored, axis=0).T
        tested = sum(weights[test].sum() for _, test in folds)
        # Some splitters hold out only part of the rows, or each more than once.
        scale = (whole.root_risk or 1.0) * tested / weights.sum()
        errors = np.maximum(total, 0) / scale
        deviations = np.sqrt(np.maximum(squares - total**2 / tested, 0)) / scale
        table = {"cp": cps, "n_splits": n_splits, "rel_error": rel_errors}
        row = chosen_row(errors, deviations, self.rule)
        return pruned(whole, cps[row], loss), table | {"xerror": errors, "xstd": deviations}, row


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
    return replace(model, trees=trees, outputs=replace(model.outputs, costs=loss.costs))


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

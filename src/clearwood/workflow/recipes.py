"""Model selection: how the forest and the small tree are tuned and fitted.

A recipe takes a problem and returns a model that was tuned and fitted on those samples alone.
The report gives it the training set; given all samples, it makes the model to deploy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from clearwood.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from clearwood.evaluation.folds import Fold, subsample_indices
from clearwood.workflow.holdout import IMBALANCED_FRACTION, QUARTERS, losses_of, predictions_of
from clearwood.workflow.problem import Problem

FOREST, TREE = "forest", "tree"

LEAF_SIZES = (1, 3, 10, 30, 100)
# Leaf sizes are compared with smaller forests, on at most this many samples,
TUNING_TREES, MAX_TUNING_SAMPLES = 50, 40_000
# and on as many folds as it takes to test this many.
ENOUGH_TEST_SAMPLES = 2000

MAX_LEAVES = 8
GREEDY_DEPTH, LOOKAHEAD_DEPTH = 4, 3
TREE_FOLDS = 5
# A leaf holds at least this fraction of the samples, or this of the smaller of two classes.
LEAF_FRACTION, LEAF_FRACTION_OF_CLASS = 0.01, 0.1
# Fewer samples than this could point at an individual.
MIN_LEAF_SAMPLES = 3
# Lookahead tries thousands of subtrees, so it sees no more cells than this.
MAX_LOOKAHEAD_CELLS = 120_000
# Where one standard error prunes every split, the best size is kept if its risk is below this.
WORTHWHILE_RISK = 0.9


def last_improving(candidates: Sequence[Any], loss: Callable[[Any], float]) -> Any:
    """Try the candidates in order, for as long as each lowers the loss."""
    best, least = candidates[0], np.inf
    for candidate in candidates:
        if (found := loss(candidate)) >= least:
            break
        best, least = candidate, found
    return best


def grow_forest(problem: Problem, leaf_size: int, **parameters: Any) -> Any:
    kind = RandomForestRegressor if problem.classes is None else RandomForestClassifier
    forest = kind(min_samples_leaf=leaf_size, random_state=problem.seed, **parameters)
    return forest.fit(problem.X, problem.y)


def choose_leaf_size(problem: Problem) -> int:
    """Enlarge the leaves for as long as that lowers the cross-validated squared error."""
    sample = problem.subsample(MAX_TUNING_SAMPLES)
    parts: list[tuple[Problem, Problem]] = []
    for train, test in sample.cv.k_fold(QUARTERS):
        if sum(len(tested.y) for _, tested in parts) < ENOUGH_TEST_SAMPLES:
            parts.append((sample.take(train), sample.take(test)))

    def loss(size: int) -> float:
        return sum(
            losses_of(grow_forest(train, size, n_estimators=TUNING_TREES), test).sum()
            for train, test in parts
        )

    return last_improving(LEAF_SIZES, loss)


def choose_forest(problem: Problem, verbose: bool = False, **parameters: Any) -> Any:
    """Fit a forest with the leaf size that cross-validates best, unless `parameters` set one."""
    leaf_size = parameters.pop("min_samples_leaf", None) or choose_leaf_size(problem)
    forest = grow_forest(problem, leaf_size, verbose=int(verbose), **parameters)
    return forest.set_params(verbose=0)


def tree_features(problem: Problem) -> list[str]:
    """Leave out the features that name individuals or have many categories, unless all do."""
    return [name for name in problem.X if name not in problem.private] or list(problem.X)


def tree_leaf_size(problem: Problem) -> int:
    size = LEAF_FRACTION * len(problem.y)
    if problem.positive is not None:
        size = min(size, LEAF_FRACTION_OF_CLASS * np.bincount(problem.y_encoded, minlength=2).min())
    return max(MIN_LEAF_SAMPLES, int(size))


def pruned_tree(problem: Problem, **parameters: Any) -> Any:
    """Fit a tree, and prune it to the size up to `MAX_LEAVES` that cross-validation supports."""
    X, folds = problem.X[tree_features(problem)], problem.cv.k_fold(TREE_FOLDS)
    # With nothing to test on, no split has any support.
    everything = np.arange(len(X))
    support = {"cv": folds} if folds else {"cv": [Fold(everything, everything)], "cp": 1.0}
    kind = DecisionTreeRegressorCV if problem.classes is None else DecisionTreeClassifierCV
    parameters |= {"min_samples_leaf": tree_leaf_size(problem), "random_state": problem.seed}
    tree = kind(**support, **parameters).fit(X, problem.y)
    # `max_leaf_nodes` would have a first run compile the best-first grower as well.
    is_small = tree.cp_table_["n_splits"] < MAX_LEAVES
    if not is_small.all():
        tree.set_params(cp=float(tree.cp_table_["cp"][is_small].min())).fit(X, problem.y)
    risks = tree.cp_table_["xerror"]
    if tree.get_n_leaves() == 1 and risks.min() < WORTHWHILE_RISK * risks.iloc[0]:
        tree.set_params(rule="min").fit(X, problem.y)
    # The folds list sample indices, which mean nothing to a later fit.
    return tree.set_params(cv=TREE_FOLDS)


def cross_validated_risk(tree: Any) -> float:
    return float(tree.cp_table_["xerror"][tree.best_index_])


def greedy_or_lookahead(problem: Problem) -> Any:
    """Grow the small tree both ways, and keep the better."""
    greedy = pruned_tree(problem, max_depth=GREEDY_DEPTH)
    n_samples, most = len(problem.y), max(MAX_LOOKAHEAD_CELLS // len(tree_features(problem)), 100)
    seen = subsample_indices(n_samples, most, problem.seed)
    lookahead_tree = pruned_tree(problem.take(seen), max_depth=LOOKAHEAD_DEPTH, lookahead=True)
    if len(seen) == n_samples:
        # As in pruning, more leaves must lower the risk by a standard error.
        is_larger = lookahead_tree.get_n_leaves() > greedy.get_n_leaves()
        margin = is_larger * lookahead_tree.cp_table_["xstd"][lookahead_tree.best_index_]
        is_better = cross_validated_risk(lookahead_tree) + margin < cross_validated_risk(greedy)
        return lookahead_tree if is_better else greedy
    # The greedy tree has seen every sample, so this comparison favours it.
    return min(greedy, lookahead_tree, key=lambda tree: losses_of(tree, problem).sum())


def choose_tree(problem: Problem) -> Any:
    """Fit a tree of at most eight leaves, on the features of `tree_features`.

    If it never predicts a rare positive class, both classes are given the same total cost.
    Its probabilities remain the observed rates. That tree is kept only if it finds a split.
    """
    tree = greedy_or_lookahead(problem)
    if problem.positive is None:
        return tree
    fraction = float(np.mean(problem.y_encoded == problem.positive_index))
    if not 0 < fraction < IMBALANCED_FRACTION:
        return tree
    if (predictions_of(tree, problem).y_pred == problem.positive_index).any():
        return tree
    costs = 1 - np.eye(2)
    costs[problem.positive_index] *= (1 - fraction) / fraction
    balanced = pruned_tree(problem, max_depth=GREEDY_DEPTH, costs=costs.tolist())
    return balanced if balanced.get_n_leaves() > 1 else tree


def unpruned_tree(problem: Problem, **parameters: Any) -> Any:
    """Make an unfitted tree that does not prune itself."""
    kind = DecisionTreeRegressor if problem.classes is None else DecisionTreeClassifier
    return kind(random_state=problem.seed, **parameters)

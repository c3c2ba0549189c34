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
from clearwood.workflow.problem import Problem
from clearwood.workflow.validation import IMBALANCED_FRACTION, QUARTERS, losses_of, predictions_of

FOREST, TREE = "forest", "tree"

LEAF_SIZES = (1, 3, 10, 30, 100)
# Leaf sizes are compared with smaller forests, on at most this many rows,
TRIAL_TREES, MAX_TRIAL_ROWS = 50, 40_000
# and on as many folds as it takes to test this many.
ENOUGH_TESTED_ROWS = 2000

MAX_LEAVES = 8
GREEDY_DEPTH, LOOKAHEAD_DEPTH = 4, 3
TREE_FOLDS = 5
# A leaf stands for at least this share of the rows, or this part of the smaller of two classes.
LEAF_SHARE, LEAF_PART_OF_CLASS = 0.01, 0.1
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
    sample = problem.subsample(MAX_TRIAL_ROWS)
    parts: list[tuple[Problem, Problem]] = []
    for train, test in sample.cv.k_fold(QUARTERS):
        if sum(len(tested.y) for _, tested in parts) < ENOUGH_TESTED_ROWS:
            parts.append((sample.take(train), sample.take(test)))

    def loss(size: int) -> float:
        return sum(
            losses_of(grow_forest(train, size, n_estimators=TRIAL_TREES), test).sum()
            for train, test in parts
        )

    return last_improving(LEAF_SIZES, loss)


def choose_forest(problem: Problem, verbose: bool = False) -> Any:
    """Fit a default forest, but with the leaf size that cross-validates best."""
    forest = grow_forest(problem, choose_leaf_size(problem), verbose=int(verbose))
    return forest.set_params(verbose=0)


def tree_columns(problem: Problem) -> list[str]:
    """Leave out the columns that name individuals or have many labels, unless all do."""
    return [name for name in problem.X if name not in problem.private] or list(problem.X)


def tree_leaf_size(problem: Problem) -> int:
    rows = LEAF_SHARE * len(problem.y)
    if problem.positive is not None:
        rows = min(rows, LEAF_PART_OF_CLASS * np.bincount(problem.truth, minlength=2).min())
    return max(MIN_LEAF_SAMPLES, int(rows))


def pruned_tree(problem: Problem, **parameters: Any) -> Any:
    """Fit a tree, and prune it to the size up to `MAX_LEAVES` that cross-validation supports."""
    X, splits = problem.X[tree_columns(problem)], problem.cv.k_fold(TREE_FOLDS)
    # With nothing to test on, no split has any support.
    everything = np.arange(len(X))
    support = {"cv": splits} if splits else {"cv": [Fold(everything, everything)], "cp": 1.0}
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
    # The folds list row numbers, which mean nothing to a later fit.
    return tree.set_params(cv=TREE_FOLDS)


def cross_validated_risk(tree: Any) -> float:
    return float(tree.cp_table_["xerror"][tree.best_index_])


def greedy_or_lookahead(problem: Problem) -> Any:
    """Grow the small tree both ways, and keep the better."""
    greedy = pruned_tree(problem, max_depth=GREEDY_DEPTH)
    n_rows, most = len(problem.y), max(MAX_LOOKAHEAD_CELLS // len(tree_columns(problem)), 100)
    seen = subsample_indices(n_rows, most, problem.seed)
    planned = pruned_tree(problem.take(seen), max_depth=LOOKAHEAD_DEPTH, lookahead=True)
    if len(seen) == n_rows:
        # As in pruning, more leaves must earn their place by a standard error.
        is_larger = planned.get_n_leaves() > greedy.get_n_leaves()
        margin = is_larger * planned.cp_table_["xstd"][planned.best_index_]
        is_better = cross_validated_risk(planned) + margin < cross_validated_risk(greedy)
        return planned if is_better else greedy
    # The greedy tree has seen every row, so this comparison leans its way.
    return min(greedy, planned, key=lambda tree: losses_of(tree, problem).sum())


def choose_tree(problem: Problem) -> Any:
    """Fit a tree of at most eight leaves, on the columns of `tree_columns`.

    If it never predicts a rare positive class, both classes are given the same total cost.
    Its probabilities remain the observed rates. That tree is kept only if it finds a split.
    """
    tree = greedy_or_lookahead(problem)
    if problem.positive is None:
        return tree
    share = float(np.mean(problem.truth == problem.positive_index))
    if not 0 < share < IMBALANCED_FRACTION:
        return tree
    if (predictions_of(tree, problem).y_pred == problem.positive_index).any():
        return tree
    costs = 1 - np.eye(2)
    costs[problem.positive_index] *= (1 - share) / share
    evened = pruned_tree(problem, max_depth=GREEDY_DEPTH, costs=costs.tolist())
    return evened if evened.get_n_leaves() > 1 else tree


def plain_tree(problem: Problem, **parameters: Any) -> Any:
    """Make an unfitted tree that does not prune itself."""
    kind = DecisionTreeRegressor if problem.classes is None else DecisionTreeClassifier
    return kind(random_state=problem.seed, **parameters)

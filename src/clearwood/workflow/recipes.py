"""The recipes for the forest and the small tree, and how a recipe is tested.

A recipe takes a problem and returns a model that was chosen and fitted on those rows alone.
The report hands it training rows; handed all rows, it gives the model to put to use.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from clearwood.estimators.forests import RandomForestClassifier, RandomForestRegressor
from clearwood.estimators.self_pruning import DecisionTreeClassifierCV, DecisionTreeRegressorCV
from clearwood.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from clearwood.workflow.privacy import MIN_SHOWN_ROWS
from clearwood.workflow.problem import Problem
from clearwood.workflow.scores import (
    UNEVEN_SHARE,
    Estimate,
    Predictions,
    Resampled,
    losses,
    measures_for,
)
from clearwood.workflow.splits import (
    QUARTERS,
    Split,
    folds,
    held_out_splits,
    sample_of,
    sample_rows,
)

Recipe = Callable[[Problem], Any]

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
# Lookahead tries thousands of subtrees, so it sees no more cells than this.
MAX_LOOKAHEAD_CELLS = 120_000
# Where one standard error prunes every split, the best size is kept if its risk is below this.
WORTHWHILE_RISK = 0.9


def columns_of(model: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Keep the columns that a model was fitted on."""
    names = list(model.feature_names_in_)
    return X if len(names) == X.shape[1] else X[names]


def predictions_of(model: Any, problem: Problem) -> Predictions:
    """Predict a problem's rows. A class that the model never met gets no probability."""
    X = columns_of(model, problem.X)
    if problem.classes is None:
        numbers = model.predict(X)
        return Predictions(numbers, numbers)
    classes, shares = pd.Index(problem.classes), np.zeros((len(X), len(problem.classes)))
    shares[:, classes.get_indexer(model.classes_)] = model.predict_proba(X)
    if getattr(model, "costs", None) is None:
        return Predictions(shares, shares.argmax(axis=1))
    return Predictions(shares, classes.get_indexer(model.predict(X)))


def loss_of(model: Any, problem: Problem) -> float:
    return float(losses(problem, predictions_of(model, problem)).sum())


def grow_forest(problem: Problem, leaf_size: int, **parameters: Any) -> Any:
    kind = RandomForestRegressor if problem.classes is None else RandomForestClassifier
    forest = kind(min_samples_leaf=leaf_size, random_state=problem.seed, **parameters)
    return forest.fit(problem.X, problem.y)


def choose_leaf_size(problem: Problem) -> int:
    """Enlarge the leaves for as long as that lowers the cross-validated squared error."""
    sample = sample_of(problem, MAX_TRIAL_ROWS)
    parts: list[tuple[Problem, Problem]] = []
    for train, test in folds(sample, QUARTERS):
        if sum(len(tested.y) for _, tested in parts) < ENOUGH_TESTED_ROWS:
            parts.append((sample.take(train), sample.take(test)))
    best, least = LEAF_SIZES[0], np.inf
    for size in LEAF_SIZES:
        loss = sum(
            loss_of(grow_forest(train, size, n_estimators=TRIAL_TREES), test)
            for train, test in parts
        )
        if loss >= least:
            break
        best, least = size, loss
    return best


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
    return max(MIN_SHOWN_ROWS, int(rows))


def pruned_tree(problem: Problem, **parameters: Any) -> Any:
    """Fit a tree, and prune it to the size up to `MAX_LEAVES` that cross-validation supports."""
    X, splits = problem.X[tree_columns(problem)], folds(problem, TREE_FOLDS)
    # With nothing to test on, no split has any support.
    everything = np.arange(len(X))
    support = {"cv": splits} if splits else {"cv": [Split(everything, everything)], "cp": 1.0}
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
    seen = sample_rows(n_rows, most, problem.seed)
    planned = pruned_tree(problem.take(seen), max_depth=LOOKAHEAD_DEPTH, lookahead=True)
    if len(seen) == n_rows:
        # As in pruning, more leaves must earn their place by a standard error.
        is_larger = planned.get_n_leaves() > greedy.get_n_leaves()
        margin = is_larger * planned.cp_table_["xstd"][planned.best_index_]
        is_better = cross_validated_risk(planned) + margin < cross_validated_risk(greedy)
        return planned if is_better else greedy
    # The greedy tree has seen every row, so this comparison leans its way.
    return min(greedy, planned, key=lambda tree: loss_of(tree, problem))


def choose_tree(problem: Problem) -> Any:
    """Fit a tree of at most eight leaves, on the columns of `tree_columns`.

    If it never predicts a rare positive class, both classes are given the same total cost.
    Its probabilities remain the observed rates. That tree is kept only if it finds a split.
    """
    tree = greedy_or_lookahead(problem)
    if problem.positive is None:
        return tree
    share = float(np.mean(problem.truth == problem.positive_index))
    if not 0 < share < UNEVEN_SHARE:
        return tree
    if (predictions_of(tree, problem).verdicts == problem.positive_index).any():
        return tree
    costs = 1 - np.eye(2)
    costs[problem.positive_index] *= (1 - share) / share
    evened = pruned_tree(problem, max_depth=GREEDY_DEPTH, costs=costs.tolist())
    return evened if evened.get_n_leaves() > 1 else tree


def plain_tree(problem: Problem, **parameters: Any) -> Any:
    """Make an unfitted tree that does not prune itself."""
    kind = DecisionTreeRegressor if problem.classes is None else DecisionTreeClassifier
    return kind(random_state=problem.seed, **parameters)


@dataclass(frozen=True, eq=False)
class Trial:
    """A recipe's model for each split, and their predictions of the held-out rows in turn."""

    models: list[Any]
    predictions: Predictions


def tested_rows(problem: Problem, splits: list[Split]) -> Problem:
    return problem.take(np.concatenate([split.test for split in splits]))


def try_recipe(recipe: Recipe, problem: Problem, splits: list[Split]) -> Trial:
    models = [recipe(problem.take(split.train)) for split in splits]
    parts = [
        predictions_of(model, problem.take(split.test))
        for model, split in zip(models, splits, strict=True)
    ]
    return Trial(models, Predictions(*map(np.concatenate, zip(*parts, strict=True))))


def held_out_scores(recipe: Recipe, problem: Problem) -> dict[str, Estimate]:
    """Score a recipe as the report does, on the same rows: by measure, the most telling first."""
    splits, measures = held_out_splits(problem), measures_for(problem)
    predictions = {"model": try_recipe(recipe, problem, splits).predictions}
    scores = Resampled(tested_rows(problem, splits), predictions, measures)
    return {measure: scores.score("model", measure) for measure in measures}

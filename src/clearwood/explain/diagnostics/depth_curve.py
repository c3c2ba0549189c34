"""Training and validation scores by depth: where a tree starts to overfit."""

from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.metrics import check_scoring
from sklearn.model_selection import GroupKFold, check_cv
from sklearn.utils import _safe_indexing, indexable

from clearwood.data.targets import group_numbers
from clearwood.estimators.base import TrainingData
from clearwood.estimators.trees import DecisionTree
from clearwood.evaluation.metrics import accuracy, r2_score
from clearwood.explain.scorer import check_one_score
from clearwood.growing.pruning.cost_complexity import cut_back
from clearwood.model.model import Model
from clearwood.model.nodes import is_internal
from clearwood.model.prediction.predict import find_leaves
from clearwood.model.statistics import parents_and_depths, statistics_of, with_statistics
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import run_tasks, thread_count


def subset(training: TrainingData, rows: Array) -> TrainingData:
    targets = replace(training.targets, values=training.targets.values[rows])
    return training._replace(features=training.features.take(rows), targets=targets)


def has_nested_depths(tree: Any) -> bool:
    """Tell whether a shallower tree is sure to be the top of a deeper one."""
    unpredictable = tree.splitter == "random" or tree.max_features is not None or tree.lookahead
    return not (unpredictable or tree.max_leaf_nodes or tree.ccp_alpha)


def truncate(model: Model, depth: int) -> Model:
    """Cut a tree off at a depth."""
    tree = model.trees[0]
    kept = is_internal(tree.nodes) & (parents_and_depths(tree.nodes)[1] < depth)
    nodes, statistics = cut_back(tree.nodes, statistics_of(model), kept)
    top = with_statistics(nodes, tree.levels, statistics, bool(model.outputs.classes), True)
    return replace(model, trees=Trees.single(top))


def scores_upwards(model: Model, data: TrainingData, deepest: int) -> Iterator[float]:
    """Give accuracy or R² at each depth from `deepest` to 1, moving samples up the tree."""
    parents, depths = parents_and_depths(model.trees[0].nodes)
    predictions, outputs = statistics_of(model).values, model.outputs
    if outputs.classes:
        offsets = [run.start for run in outputs.slots]
        predictions = np.column_stack(outputs.predicted_classes(predictions)) + offsets
    score = accuracy if outputs.classes else r2_score
    leaves, ancestors = find_leaves(model, data.features, 1)[:, 0], np.arange(len(parents))
    for depth in range(deepest, 0, -1):
        ancestors = np.where(depths[ancestors] > depth, parents[ancestors], ancestors)
        yield score(data.targets.values, predictions[ancestors][leaves])


def splitter_for(cv: Any, y: Any, classifies: bool, has_groups: bool, random_state: Any) -> Any:
    """A number of folds must not follow the order of the samples, which are often sorted."""
    if not isinstance(cv, Integral | None):
        return check_cv(cv)
    splitter = check_cv(cv, y, classifier=classifies, shuffle=True, random_state=random_state)
    return GroupKFold(splitter.n_splits) if has_groups else splitter


def depth_curve(
    tree: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Any = None,
    groups: Any = None,
    *,
    max_depth: int | None = None,
    random_state: Any = 0,
) -> Any:
    """Cross-validate a tree at every depth, growing it only once in each fold where it can.

    Parameters
    ----------
    tree : tree, fitted or not
        Only its parameters are used. A self-pruning tree is left unpruned.
    X, y
    cv : int, splitter or list of splits, default=5
        Number of shuffled folds: stratified for classes, grouped if `groups` is given.
        To test only on later samples, pass a ``TimeSeriesSplit``.
    scoring : str or scorer, optional
        By default accuracy or R².
    groups : array-like, optional
        Group label of each sample.
    max_depth : int, optional
        The last depth. By default the tree's `max_depth`, or as deep as it grows.
    random_state : int, RandomState or None, default=0
        For the shuffle.

    Returns
    -------
    DataFrame
        `depth`, the mean `train` and `validation` scores, and `validation_std` over folds.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from clearwood import DecisionTreeClassifier, depth_curve
    >>> curve = depth_curve(DecisionTreeClassifier(), *load_wine(return_X_y=True))
    >>> bool(curve.validation[0] < 0.7 < curve.validation[2] < curve.train[2])
    True
    """
    import pandas as pd

    if not isinstance(tree, DecisionTree):
        raise TypeError(f"Expected a single clearwood tree, not a {type(tree).__name__}.")
    check_one_score(scoring)
    if tree.__sklearn_is_fitted__():
        # Refuse an X with other features.
        tree._features(X)
    deep = clone(tree).set_params(
        max_depth=tree.max_depth if max_depth is None else max_depth, verbose=0
    )
    training = deep._read_training(X, y, None)
    groups = group_numbers(groups, training.features.shape[0])
    splitter = splitter_for(cv, y, is_classifier(tree), groups is not None, random_state)
    folds = list(splitter.split(training.targets.values, np.asarray(y), groups))
    parts = [[subset(training, rows) for rows in fold] for fold in folds]
    models = [deep._grow(train) for train, _ in parts]
    depths_reached = (int(parents_and_depths(one.trees[0].nodes)[1].max()) for one in models)
    deepest = deep.max_depth or max(1, *depths_reached)
    # By fold, side (train, then validation) and depth.
    scores = np.empty((len(folds), 2, deepest))

    def read_off(task: int, worker: int) -> None:
        fold, side = divmod(task, 2)
        scores[fold, side, ::-1] = list(scores_upwards(models[fold], parts[fold][side], deepest))

    if scoring is None and has_nested_depths(deep):
        run_tasks(read_off, 2 * len(folds), thread_count(tree.n_jobs))
    else:
        scorer, (table,) = check_scoring(deep, scoring), indexable(X)
        for fold, model in enumerate(models):
            given = [(_safe_indexing(table, rows), np.asarray(y)[rows]) for rows in folds[fold]]
            for depth in range(1, deepest + 1):
                shallow = clone(deep).set_params(max_depth=depth)
                if has_nested_depths(deep):
                    shallow._adopt(truncate(model, depth))
                else:
                    shallow._adopt(shallow._grow(parts[fold][0]))
                scores[fold, :, depth - 1] = [scorer(shallow, *side) for side in given]
    train, validation = scores.mean(axis=0)
    curve = {"depth": np.arange(1, deepest + 1), "train": train, "validation": validation}
    return pd.DataFrame(curve | {"validation_std": scores[:, 1].std(axis=0)})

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

from clearwood.estimators.base import Training
from clearwood.estimators.trees import DecisionTree
from clearwood.explain.scores import mean_r2
from clearwood.growing.pruning import cut_back
from clearwood.model.model import Model
from clearwood.model.predicting import find_leaves
from clearwood.model.statistics import parents_and_depths, statistics_of, with_statistics
from clearwood.model.trees import Trees
from clearwood.runtime.arrays import Array
from clearwood.runtime.threads import run_tasks, thread_count
from clearwood.schema.targets import Targets, group_numbers


def subset(training: Training, rows: Array) -> Training:
    targets = replace(training.targets, values=training.targets.values[rows])
    return training._replace(features=training.features.take(rows), targets=targets)


def grows_downwards(tree: Any) -> bool:
    """Tell whether a shallower tree is sure to be the top of a deeper one."""
    unpredictable = tree.splitter == "random" or tree.max_features is not None or tree.lookahead
    return not (unpredictable or tree.max_leaf_nodes or tree.ccp_alpha)


def top_of(model: Model, depth: int) -> Model:
    tree = model.trees[0]
    kept = (tree.nodes["code"] >= 0) & (parents_and_depths(tree.nodes)[1] < depth)
    nodes, statistics = cut_back(tree.nodes, statistics_of(model), kept)
    top = with_statistics(nodes, tree.levels, statistics, bool(model.outputs.classes), True)
    return replace(model, trees=Trees.single(top))


def usual_score(predicted: Array, targets: Targets) -> float:
    """Accuracy from predicted slots, or R² from predicted numbers, as `score` gives them."""
    if targets.outputs.classes:
        return float((predicted == targets.values).all(axis=1).mean())
    return mean_r2(((predicted - targets.values) ** 2).mean(axis=0), targets.values.var(axis=0))


def scores_upwards(model: Model, data: Training, deepest: int) -> Iterator[float]:
    """Score at each depth from `deepest` to 1, moving rows up from their leaves."""
    parents, depths = parents_and_depths(model.trees[0].nodes)
    predictions, outputs = statistics_of(model).values, model.outputs
    if outputs.classes:
        predictions = np.column_stack(outputs.verdicts(predictions)) + [
            run.start for run in outputs.slots
        ]
    leaves, stand_ins = find_leaves(model, data.features, 1)[:, 0], np.arange(len(parents))
    for depth in range(deepest, 0, -1):
        stand_ins = np.where(depths[stand_ins] > depth, parents[stand_ins], stand_ins)
        yield usual_score(predictions[stand_ins][leaves], data.targets)


def depth_curve(
    tree: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    scoring: Any = None,
    groups: Any = None,
    *,
    max_depth: int | None = None,
) -> Any:
    """Cross-validate a tree at every depth, growing it only once in each fold where it can.

    Parameters
    ----------
    tree : tree, fitted or not
        Only its parameters are used. A self-pruning tree is left unpruned.
    X, y
    cv, scoring, groups
        As for scikit-learn's `validation_curve`, except that with `groups` a number of
        folds keeps each group whole. Those folds are not shuffled: for sorted rows pass
        ``KFold(5, shuffle=True)``.
    max_depth : int, optional
        The last depth. By default the tree's `max_depth`, or as deep as it grows.

    Returns
    -------
    DataFrame
        `depth`, the mean `train` and `validation` scores, and `validation_std` over folds.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from clearwood import DecisionTreeClassifier, depth_curve
    >>> curve = depth_curve(DecisionTreeClassifier(), *load_wine(return_X_y=True))
    >>> round(float(curve.validation[0]), 3)
    0.646
    """
    import pandas as pd

    if not isinstance(tree, DecisionTree):
        raise TypeError(f"Expected a single clearwood tree, not a {type(tree).__name__}.")
    if tree.__sklearn_is_fitted__():
        tree._features(X)
    deep = clone(tree).set_params(
        max_depth=tree.max_depth if max_depth is None else max_depth, verbose=0
    )
    training = deep._read_training(X, y, None)
    groups = group_numbers(groups, training.features.shape[0])
    if groups is not None and isinstance(cv, Integral):
        cv = GroupKFold(int(cv))
    splitter = check_cv(cv, y, classifier=is_classifier(tree))
    folds = list(splitter.split(training.targets.values, np.asarray(y), groups))
    parts = [[subset(training, rows) for rows in fold] for fold in folds]
    models = [deep._grow(train) for train, _ in parts]
    deepest = deep.max_depth or max(
        1, *(int(parents_and_depths(m.trees[0].nodes)[1].max()) for m in models)
    )
    scores = np.empty((len(folds), 2, deepest))

    def read_off(task: int, worker: int) -> None:
        fold, side = divmod(task, 2)
        scores[fold, side, ::-1] = list(scores_upwards(models[fold], parts[fold][side], deepest))

    if scoring is None and grows_downwards(deep):
        run_tasks(read_off, 2 * len(folds), thread_count(tree.n_jobs))
    else:
        scorer, (table,) = check_scoring(deep, scoring), indexable(X)
        for fold, model in enumerate(models):
            given = [(_safe_indexing(table, rows), np.asarray(y)[rows]) for rows in folds[fold]]
            for depth in range(1, deepest + 1):
                shallow = clone(deep).set_params(max_depth=depth)
                shallow._adopt(
                    top_of(model, depth) if grows_downwards(deep) else shallow._grow(parts[fold][0])
                )
                scores[fold, :, depth - 1] = [scorer(shallow, *side) for side in given]
    train, validation = scores.mean(axis=0)
    curve = {"depth": np.arange(1, deepest + 1), "train": train, "validation": validation}
    return pd.DataFrame(curve | {"validation_std": scores[:, 1].std(axis=0)})

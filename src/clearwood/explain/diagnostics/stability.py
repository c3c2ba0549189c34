"""How often a tree's splits recur when it is refitted on bootstrap samples."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from clearwood.data.targets import group_numbers
from clearwood.estimators.base import TrainingData
from clearwood.explain.arguments import checked_count, tree_model
from clearwood.explain.training_view import TrainingView, checked_training_set, split_text
from clearwood.model.conditions import Condition, condition_at
from clearwood.model.nodes import is_internal
from clearwood.model.statistics import parents_and_depths
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar

# Two splits match if they disagree on at most this fraction of the smaller child's samples.
MAX_DISAGREEMENT = 0.2
# A parent and its child often swap splits, so a match may be this many levels deeper.
LEVELS_LATER = 1


class RefitSplits(NamedTuple):
    """The splits of the refitted trees on one feature."""

    resamples: Array
    depths: Array
    thresholds: Array
    """(n_splits,), or for a categorical feature (n_splits, n_levels): the levels that go right."""
    missing_right: Array

    @classmethod
    def of(cls, found: list[tuple[int, int, Condition]]) -> "RefitSplits":
        rows = []
        for resample, depth, one in found:
            threshold = one.right_levels if one.column in one.schema.levels else one.number
            rows.append((resample, depth, threshold, one.missing_right))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def disagreements(self, values: Array, goes_right: Array) -> Array:
        """Count for each split the samples that it sends otherwise than `goes_right`."""
        present = np.isfinite(values)
        missing_sides = goes_right[~present]
        differing = np.where(self.missing_right, (~missing_sides).sum(), missing_sides.sum())
        left, right = values[present & ~goes_right], values[present & goes_right]
        if self.thresholds.ndim == 1:
            differing += len(left) - np.searchsorted(np.sort(left), self.thresholds, side="right")
            differing += np.searchsorted(np.sort(right), self.thresholds, side="right")
        else:
            n_levels = self.thresholds.shape[1]
            differing += self.thresholds @ np.bincount(left.astype(np.intp), minlength=n_levels)
            differing += ~self.thresholds @ np.bincount(right.astype(np.intp), minlength=n_levels)
        # A split with its sides swapped makes the same partition.
        return np.minimum(differing, len(values) - differing)


def splits_of_refits(
    tree: Any, training: TrainingData, groups: Array | None, n_resamples: int, random: Any
) -> dict[int, RefitSplits]:
    """Refit on bootstrap samples of rows or groups, and gather the splits by feature."""
    units = np.arange(training.features.shape[0]) if groups is None else groups
    n_units, quiet = units.max() + 1, clone(tree).set_params(verbose=0)
    found = defaultdict(list)
    with progress_bar("Refitting", n_resamples, tree.verbose > 0) as advance:
        for resample in range(n_resamples):
            counts = np.bincount(random.randint(n_units, size=n_units), minlength=n_units)
            drawn = training._replace(weights=counts[units].astype(np.float64))
            refit = quiet._refit(drawn, groups).trees[0]
            depths = parents_and_depths(refit.nodes)[1]
            for node in np.flatnonzero(is_internal(refit.nodes)).tolist():
                condition = condition_at(refit, training.schema, node)
                found[condition.column].append((resample, depths[node], condition))
            advance(1)
    return {column: RefitSplits.of(splits) for column, splits in found.items()}


def stability(
    tree: Any, X: Any, y: Any, n_resamples: int = 100, groups: Any = None, *, random_state: Any = 0
) -> Any:
    """Refit a tree on bootstrap samples, and count how often each of its splits recurs.

    A split recurs in a refitted tree if that has, at most one level deeper, a split on the same
    feature that divides the node's samples almost identically.

    Parameters
    ----------
    tree : estimator
        A fitted decision tree.
    X, y : array-like
        The data that was passed to `fit`.
    n_resamples : int, default=100
        Number of bootstrap samples.
    groups : array-like of shape (n_samples,), default=None
        Group labels. If given, whole groups are drawn.
    random_state : int, RandomState instance or None, default=0
        Controls the bootstrap.

    Returns
    -------
    DataFrame
        For each internal node its `node`, `depth`, `feature`, `question` (the split as text)
        and `rows`; `frequency`, the fraction of refitted trees in which the split recurs; and
        `feature_frequency`, the fraction that split on its feature at all by that depth.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, stability
    >>> X, y = [[x] for x in range(100)], [x >= 50 for x in range(100)]
    >>> stability(DecisionTreeClassifier().fit(X, y), X, y).frequency.tolist()
    [1.0]
    """
    import pandas as pd

    checked_count(n_resamples, "n_resamples")
    model = tree_model(tree)
    view = TrainingView(model, checked_training_set(tree, X, y), tree.n_jobs)
    random = check_random_state(random_state)
    groups = group_numbers(groups, view.training.features.shape[0])
    by_feature = splits_of_refits(tree, view.training, groups, n_resamples, random)
    depths, table = parents_and_depths(view.tree.nodes)[1], []
    for node in view.internal_nodes:
        condition = view.condition(node)
        values = view.column(condition.column)[view.rows_in(node)]
        same_column = same = np.empty(0)
        if others := by_feature.get(condition.column):
            goes_right = condition.sends_right(values)
            early = others.depths <= depths[node] + LEVELS_LATER
            allowed = MAX_DISAGREEMENT * min(goes_right.sum(), (~goes_right).sum())
            same_column = others.resamples[early]
            same = others.resamples[early & (others.disagreements(values, goes_right) <= allowed)]
        frequencies = (len(np.unique(resamples)) / n_resamples for resamples in (same, same_column))
        name = view.schema.name(condition.column)
        table.append((node, depths[node], name, split_text(condition), len(values), *frequencies))
    columns = ["node", "depth", "feature", "question", "rows", "frequency", "feature_frequency"]
    return pd.DataFrame(table, columns=columns)

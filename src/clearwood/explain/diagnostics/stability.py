"""Would another sample of the same kind have asked the same questions?"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state

from clearwood.data.targets import group_numbers
from clearwood.estimators.base import Training
from clearwood.explain.shap.reasons import checked_count
from clearwood.explain.training_view import TrainingView, question_text
from clearwood.model.statistics import parents_and_depths
from clearwood.model.wording import Condition, condition_at
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_bar

# Two questions are the same if they disagree on no more rows than this share of the smaller side.
MAX_DISAGREEMENT = 0.2
# Neighbouring questions often swap places, so one may come this many levels later.
LEVELS_LATER = 1


class Asked(NamedTuple):
    """The questions that the refitted trees ask of one column."""

    resamples: Array
    depths: Array
    cuts: Array
    """A threshold, or for a category a row of each level's side."""
    missing_right: Array

    @classmethod
    def of(cls, found: list[tuple[int, int, Condition]]) -> "Asked":
        rows = []
        for resample, depth, one in found:
            cut = one.right_levels if one.column in one.schema.levels else one.number
            rows.append((resample, depth, cut, one.missing_right))
        return cls(*map(np.array, zip(*rows, strict=True)))

    def disagreements(self, values: Array, goes_right: Array) -> Array:
        """Count for each question the rows that it parts otherwise than `goes_right`."""
        present = np.isfinite(values)
        gaps_right = goes_right[~present]
        differing = np.where(self.missing_right, (~gaps_right).sum(), gaps_right.sum())
        left, right = values[present & ~goes_right], values[present & goes_right]
        if self.cuts.ndim == 1:
            differing += len(left) - np.searchsorted(np.sort(left), self.cuts, side="right")
            differing += np.searchsorted(np.sort(right), self.cuts, side="right")
        else:
            n_levels = self.cuts.shape[1]
            differing += self.cuts @ np.bincount(left.astype(np.intp), minlength=n_levels)
            differing += ~self.cuts @ np.bincount(right.astype(np.intp), minlength=n_levels)
        # A question with its sides swapped parts the rows alike.
        return np.minimum(differing, len(values) - differing)


def questions_of_refits(
    tree: Any, training: Training, groups: Array | None, n_resamples: int, random: Any
) -> dict[int, Asked]:
    """Refit on bootstrap samples of rows or groups, and gather the questions by column."""
    units = np.arange(training.features.shape[0]) if groups is None else groups
    n_units, quiet = units.max() + 1, clone(tree).set_params(verbose=0)
    found = defaultdict(list)
    with progress_bar("Refitting", n_resamples, tree.verbose > 0) as advance:
        for resample in range(n_resamples):
            counts = np.bincount(random.randint(n_units, size=n_units), minlength=n_units)
            drawn = training._replace(weights=counts[units].astype(np.float64))
            refit = quiet._refit(drawn, groups).trees[0]
            depths = parents_and_depths(refit.nodes)[1]
            for node in np.flatnonzero(refit.nodes["code"] >= 0).tolist():
                condition = condition_at(refit, training.schema, node)
                found[condition.column].append((resample, depths[node], condition))
            advance(1)
    return {column: Asked.of(questions) for column, questions in found.items()}


def stability(
    tree: Any, X: Any, y: Any, n_resamples: int = 100, groups: Any = None, *, random_state: Any = 0
) -> Any:
    """Refit a tree on bootstrap samples, and count how often each of its questions comes back.

    A refitted tree asks a question too if, at most one level further down, it asks one
    of the same column that parts the node's rows almost alike.

    Parameters
    ----------
    tree : fitted tree
    X, y
        The training data.
    n_resamples : int, default=100
    groups : array-like, optional
        Draw whole groups of rows.
    random_state : int, RandomState or None, default=0

    Returns
    -------
    DataFrame
        For each branch its `node`, `depth`, `feature`, `question` and `rows`; `frequency`,
        the share of refitted trees that ask it too; and `feature_frequency`, that of those
        that ask anything of its column by that depth.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, stability
    >>> X, y = [[x] for x in range(100)], [x >= 50 for x in range(100)]
    >>> stability(DecisionTreeClassifier().fit(X, y), X, y).frequency.tolist()
    [1.0]
    """
    import pandas as pd

    checked_count(n_resamples, "n_resamples")
    visit, random = TrainingView(tree, X, y), check_random_state(random_state)
    groups = group_numbers(groups, visit.training.features.shape[0])
    asked = questions_of_refits(tree, visit.training, groups, n_resamples, random)
    depths, table = parents_and_depths(visit.tree.nodes)[1], []
    for node in visit.branches:
        condition = visit.condition(node)
        values = visit.column(condition.column)[visit.rows_in(node)]
        same_column = same = np.empty(0)
        if rivals := asked.get(condition.column):
            goes_right = condition.sends_right(values)
            early = rivals.depths <= depths[node] + LEVELS_LATER
            allowed = MAX_DISAGREEMENT * min(goes_right.sum(), (~goes_right).sum())
            same_column = rivals.resamples[early]
            same = rivals.resamples[early & (rivals.disagreements(values, goes_right) <= allowed)]
        shares = (len(np.unique(resamples)) / n_resamples for resamples in (same, same_column))
        name = visit.schema.name(condition.column)
        table.append((node, depths[node], name, question_text(condition), len(values), *shares))
    columns = ["node", "depth", "feature", "question", "rows", "frequency", "feature_frequency"]
    return pd.DataFrame(table, columns=columns)

"""Permutation importance: the decrease in a score when a feature is permuted."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import Bunch, check_random_state
from sklearn.utils.random import sample_without_replacement

from clearwood.estimators.base import model_of
from clearwood.explain.arguments import checked_count
from clearwood.explain.feature_groups import column_groups
from clearwood.explain.importance.out_of_bag import out_of_bag_set, subset_scorer
from clearwood.explain.importance.permuted_scores import TablePermuter, TreePermuter
from clearwood.explain.scorer import SCORE_WORDS, Scorer, needs_only_predictions, score_name
from clearwood.runtime.arrays import Array
from clearwood.runtime.progress import progress_if_slow

# One traversal of a sample serves this many repeats. Their predictions are held at once.
REPEATS_PER_BATCH = 8


def importances_from(decreases: Array, names: list[str], scoring: str) -> Bunch:
    """Summarise the decreases in a score, of shape (n_groups, n_repeats or n_trees)."""
    return Bunch(
        importances_mean=decreases.mean(axis=1),
        importances_std=decreases.std(axis=1),
        importances=decreases,
        feature_names=names,
        scoring=SCORE_WORDS.get(scoring, scoring),
    )


def summarised(baseline: Any, scores: list[list[Any]], names: list[str], scoring: str) -> Any:
    """Several scorers at once give dicts of scores, and get a dict of summaries."""
    if not isinstance(baseline, dict):
        return importances_from(baseline - np.array(scores), names, scoring)
    return {
        key: summarised(plain, [[one[key] for one in group] for group in scores], names, key)
        for key, plain in baseline.items()
    }


def sample_size(max_samples: Any, n_rows: int) -> int:
    if isinstance(max_samples, Integral) and 1 <= int(max_samples) <= n_rows:
        return int(max_samples)
    if isinstance(max_samples, Real) and 1 / n_rows <= float(max_samples) <= 1:
        return max(1, int(float(max_samples) * n_rows))
    raise ValueError(
        f"max_samples must be a count from 1 to {n_rows}, or a share of the rows. "
        f"Got {max_samples!r}."
    )


def permutations(
    n_rows: int, size: int, n_repeats: int, seed: int
) -> Iterator[tuple[Array, Array]]:
    """Yield the samples to score and a batch of their permutations, as scikit-learn draws them."""
    random, order = np.random.RandomState(seed), np.arange(size)
    rows = order.copy()
    if size < n_rows:
        rows = sample_without_replacement(n_rows, size, random_state=random)
    permuted = rows
    for first in range(0, n_repeats, REPEATS_PER_BATCH):
        sources = np.empty((size, min(REPEATS_PER_BATCH, n_repeats - first)), np.intp)
        for repeat in sources.T:
            random.shuffle(order)
            repeat[:] = permuted = permuted[order]
        yield rows, sources


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    max_samples: float = 1.0,
    feature_groups: Any = None,
    verbose: bool | None = None,
) -> Any:
    """Compute the decrease in a score when each feature is permuted. Use held-out data.

    The same `random_state` gives the same result as scikit-learn. Any estimator or pipeline
    works; clearwood's trees and forests are traversed again only where a sample's path changes.

    Parameters
    ----------
    estimator : estimator
        A fitted estimator or pipeline.
    X, y, scoring, n_repeats, random_state, sample_weight, max_samples
        As in `sklearn.inspection.permutation_importance`, so a classifier is scored by
        accuracy. With a rare class that is noise: pass ``scoring="neg_brier_score"``.
    n_jobs : int, default=None
        Number of parallel jobs. If None, a clearwood model's own `n_jobs` is used.
    feature_groups : dict or list of lists, default=None
        Features to permute together, such as ``{"size": ["length", "width"]}``.
    verbose : bool, default=None
        Whether to show a progress bar. If None, show one on a terminal once the work is slow.

    Returns
    -------
    Bunch, or dict of Bunch if there are several scorers
        `importances` of shape (n_features or n_groups, n_repeats), `importances_mean`,
        `importances_std`, `feature_names`, and `scoring`, the name of the score.

    Examples
    --------
    >>> from clearwood import DecisionTreeClassifier, permutation_importance
    >>> X, y = [[1, 5], [2, 5], [3, 5], [4, 5]] * 25, [0, 0, 1, 1] * 25
    >>> tree = DecisionTreeClassifier().fit(X, y)
    >>> permutation_importance(tree, X, y, random_state=0).importances_mean.round(1)
    array([0.5, 0. ])
    """
    checked_count(n_repeats, "n_repeats")
    permuter: TreePermuter | TablePermuter
    if needs_only_predictions(estimator, scoring):
        model, features = model_of(estimator), estimator._features(X)
        scorer = Scorer(estimator, scoring, y, features.shape[0], sample_weight)
        n_jobs = estimator.n_jobs if n_jobs is None else n_jobs
        permuter = TreePermuter(model, features, scorer, n_jobs)
    else:
        permuter = TablePermuter(estimator, X, y, scoring, sample_weight, n_jobs)
    groups, n_rows = column_groups(permuter.schema, feature_groups), permuter.n_rows
    size = sample_size(max_samples, n_rows)
    seed = check_random_state(random_state).randint(np.iinfo(np.int32).max + 1)
    scores: list[list[Any]] = [[] for _ in groups]
    with progress_if_slow("Shuffling columns", len(groups) * n_repeats, verbose) as advance:
        for rows, sources in permutations(n_rows, size, n_repeats, seed):
            if permuter.weights is not None and not permuter.weights[rows].any():
                raise ValueError("The rows drawn all have a sample_weight of 0. Raise max_samples.")
            found = permuter.scores(rows, sources, list(groups.values()))
            for earlier, latest in zip(scores, found, strict=True):
                earlier += latest
                advance(len(latest))
    return summarised(permuter.baseline, scores, list(groups), score_name(estimator, scoring))


def oob_importance(
    forest: Any,
    X: Any,
    y: Any,
    scoring: Any = None,
    feature_groups: Any = None,
    *,
    random_state: Any = 0,
    verbose: bool | None = None,
) -> Any:
    """Compute the permutation importance of each feature on each tree's out-of-bag samples.

    This is Breiman's importance, as in ranger. It needs no held-out data. It scores single
    trees, so its values are larger than those of `permutation_importance`.

    Parameters
    ----------
    forest : estimator
        A forest fitted with ``bootstrap=True``.
    X, y : array-like
        The data that was passed to `fit`. Any other is refused.
    scoring : str or scorer, default=None
        If None, the Brier score for a classifier and the mean squared error for a regressor.
        A tree is skipped if its samples lack a class that the score needs, as AUC and log
        loss do.
    feature_groups : dict or list of lists, default=None
        Features to permute together, such as ``{"size": ["length", "width"]}``.
    random_state : int, RandomState instance or None, default=0
        Controls the permutations.
    verbose : bool, default=None
        Whether to show a progress bar. If None, show one on a terminal once the work is slow.

    Returns
    -------
    Bunch
        The fields of `permutation_importance`, with trees in place of repeats, and
        `importances_error`, the standard error of the mean over trees.

    Examples
    --------
    >>> from clearwood import RandomForestRegressor, oob_importance
    >>> X, y = [[number, 5] for number in range(100)], list(range(100))
    >>> forest = RandomForestRegressor(random_state=0).fit(X, y)
    >>> oob_importance(forest, X, y).importances_mean > 0
    array([ True, False])
    """
    oob = out_of_bag_set(forest, X, y, scoring)
    groups = column_groups(oob.model.schema, feature_groups)
    default = "neg_brier_score" if oob.model.outputs.classes else "neg_mean_squared_error"
    scoring, random = default if scoring is None else scoring, check_random_state(random_state)
    with progress_if_slow("Shuffling columns", len(forest), verbose) as advance:
        if scoring == default and oob.model.outputs.count == 1:
            decreases = oob.error_increases(list(groups.values()), random, advance)
        else:
            score = subset_scorer(forest, scoring, y, oob.n_rows)
            decreases = oob.score_decreases(score, list(groups.values()), random, advance)
    decreases = decreases[:, ~np.isnan(decreases).any(axis=0)]
    if not decreases.size:
        raise ValueError(
            "No tree left out enough rows, or classes, to be scored. "
            "Use more rows or trees, or the default scoring."
        )
    found = importances_from(decreases, list(groups), score_name(forest, scoring))
    found.importances_error = found.importances_std / np.sqrt(max(decreases.shape[1] - 1, 1))
    return found
